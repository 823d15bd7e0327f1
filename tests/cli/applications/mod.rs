//! Projects that need a database: each run gets its own, and none gets the user's.

mod cleanup;
mod containers;
mod kinds;
mod migrations;
mod own_data;
mod without_servers;

use std::fs;

use devgate_testkit::tools::tool;
use serde_json::json;

use crate::world::{World, script};

const SETTINGS: &str = r#"prepare = "sh migrate.sh"
[env]
DATABASE_URL = "{postgres.url}"
PORT = "{port}"
[services]
postgres = {}
"#;

/// Notes each of its runs in `prepared`.
const MIGRATE: &str = r#"echo >> "$TMPDIR/prepared"
cat migrations/*.sql | psql "$DATABASE_URL" -q -v ON_ERROR_STOP=1
"#;

const SHOP: &str = r#"import os
import subprocess


def sql(query):
    command = ["psql", os.environ["DATABASE_URL"], "-Atqc", query]
    return subprocess.run(command, text=True, stdout=subprocess.PIPE).stdout.strip()


def add(name):
    return sql(f"insert into items (name) values ('{name}') returning *")
"#;

/// It passes only on a database that no test has used.
const SHOP_TESTS: &str = r#"import unittest
from shop import add, sql


class ShopTest(unittest.TestCase):
    def test_first_item(self):
        self.assertEqual(add("pen").split("|")[:2], ["1", "pen"])
"#;

const ADD_MIGRATION: &str =
    "echo 'alter table items add stock int default 7;' > migrations/2_stock.sql";
const ADD_STOCK: &str = r#"grep -q 'def stock' shop.py || printf '%s\n' '' '' 'def stock():' '    return sql("select stock from items")' >> shop.py"#;
const ADD_STOCK_TEST: &str = r#"grep -q test_stock test_shop.py || printf '%s\n' '' '    def test_stock(self):' '        self.assertEqual(add("ink").split("|")[2:], ["7"])' >> test_shop.py"#;

impl World {
    /// Puts installed programs on `PATH`, behind container engines that answer nothing.
    pub fn with_programs(self, tools: &[&str]) -> Self {
        for engine in ["docker", "podman"] {
            self.program(&format!("bin/{engine}"), "echo 'no daemon is running' >&2; exit 1");
        }
        // As root, PostgreSQL runs as another user, who must get to `tmp`.
        self.sh("chmod 755 ..");
        let own = tools.iter().map(|name| tool(&format!("services/{name}/bin")));
        let folders = [self.path("bin")].into_iter().chain(own).map(|it| it.display().to_string());
        let path = Vec::from_iter(folders).join(":") + ":/usr/local/bin:/usr/bin:/bin";
        self.env("PATH", path)
    }

    /// A shop on PostgreSQL, and an agent that gives items a stock through a migration.
    fn shop() -> Self {
        let world = Self::empty().with_programs(&["postgres"]);
        world.write("devgate.toml", SETTINGS).write("migrate.sh", MIGRATE);
        world.write("migrations/1_items.sql", "create table items (id serial, name text);\n");
        world.write("shop.py", SHOP).write("test_shop.py", SHOP_TESTS);
        world.commit("start");
        let plan = json!({"title": "keep stock", "type": "feat"});
        world.agent("plan", script::report(script::with(script::plan_report(), plan)));
        world.agent("implement", script::edits(&[ADD_MIGRATION, ADD_STOCK, ADD_STOCK_TEST]));
        world.agent("test", script::qa("python3 -m unittest test_shop.ShopTest.test_stock"));
        world
    }

    fn exec(&self, script: &str) -> String {
        self.devgate(&["exec", "--", "sh", "-ec", script]).exits(0).stdout.trim().to_owned()
    }

    fn noted(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.path("tmp").join(name)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    /// The data folders that exist, and the processes that were started in this world.
    fn leftovers(&self) -> Vec<String> {
        let names = self.path("tmp").read_dir().unwrap().flatten().map(|it| it.file_name());
        let folders = names.map(|name| name.display().to_string());
        let folders = folders.filter(|name| name.starts_with("devgate-services-"));
        let root = self.path("");
        let is_ours = |process: &fs::DirEntry| {
            let variables = fs::read(process.path().join("environ")).unwrap_or_default();
            let works_here =
                process.path().join("cwd").read_link().is_ok_and(|it| it.starts_with(&root));
            works_here || String::from_utf8_lossy(&variables).contains(root.to_str().unwrap())
        };
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten().filter(is_ours);
        let commands =
            processes.filter_map(|it| fs::read_to_string(it.path().join("cmdline")).ok());
        folders.chain(commands).collect()
    }
}
