//! The same thin change in each language, under each runner that is kept warm.

use devgate_testkit::tools::tool;

use super::FEE;
use crate::world::{Ran, World};

/// A project whose check notes each time that it is started.
fn project(files: &[(&str, &str)], command: &str, programs: &[&str]) -> World {
    let folders = programs.iter().map(|folder| tool(folder).display().to_string());
    let path = folders.chain(std::env::var("PATH")).collect::<Vec<_>>().join(":");
    let world = World::python().env("PATH", path);
    world.git("rm -q slug.py test_slug.py");
    for (path, text) in files {
        world.write(path, text);
    }
    world.with_strength(&format!("[checks]\ntest = {command:?}"))
}

/// One survivor and one unreached line, and no plain edit but the one that confirms the survivor.
#[track_caller]
fn expect_the_gaps(ran: Ran, survivor: &str, unreached: u64) {
    let ran = ran.ends("pass");
    assert_eq!((ran.survivors(), ran.unreached()), (vec![survivor.to_owned()], vec![unreached]));
    assert_eq!(ran.output().matches("plain edits").count(), 1, "{}", ran.output());
}

#[test]
#[ignore = "needs pytest"]
fn pytest() {
    let settings = "[pytest]\nfilterwarnings = error\n";
    let world = project(
        &[("pytest.ini", settings), ("test_old.py", "def test_old(): pass")],
        "pytest",
        &["py/bin"],
    );
    let tests = "import pytest\nfrom fee import fee\n@pytest.mark.parametrize('age, due', [(30, 10), (0, 5)])\n\
        def test_fee(age, due):\n    assert fee(age) == due\n";
    expect_the_gaps(
        world.check_files(&[("fee.py", FEE), ("test_fee.py", tests)], &["-v"]),
        "2: >= to >",
        6,
    );
}

const SCRIPT: &str = "function fee(age) {
  if (age >= 18) return 10
  if (age < 0) {
    throw new Error('not born')
  }
  return 5
}
";

#[test]
#[ignore = "needs Vitest, Jest and Mocha"]
fn javascript() {
    let common = "module.exports = { fee }";
    let required = "const { fee } = require('./fee'), { equal } = require('assert')";
    let imported =
        "import { it } from 'vitest'; import { equal } from 'assert'; import { fee } from './fee'";
    let built_in = format!("{required}, {{ it }} = require('node:test')");
    let runners = [
        ("vitest run", "ts", "export { fee }", imported),
        ("jest", "js", common, required),
        ("mocha '*.test.js'", "js", common, required),
        ("node --test", "js", common, &built_in),
    ];
    for (command, ending, exports, imports) in runners {
        let old = format!("{}\nit('old', () => {{}})", imports.replace("./fee", "path"));
        let old_file = format!("old.test.{ending}");
        let world = project(
            &[("package.json", "{}"), (&old_file, &old)],
            command,
            &["js/node_modules/.bin"],
        );
        let tests = format!(
            "{imports}\nit('adult', () => equal(fee(30), 10))\nit('child', () => equal(fee(0), 5))"
        );
        let (source, test_file) = (format!("fee.{ending}"), format!("fee.test.{ending}"));
        let files = [(&*source, &*format!("{SCRIPT}{exports}\n")), (&*test_file, &*tests)];
        expect_the_gaps(world.check_files(&files, &["-v"]), "2: >= to >", 4);
    }
}

#[test]
#[ignore = "needs cargo"]
fn rust() {
    let manifest = "[package]\nname = 'fee'\nversion = '0.1.0'\nedition = '2021'\n";
    let old = "#![deny(warnings)]\n#[test]\nfn old() {}\n";
    let files =
        [("Cargo.toml", manifest), (".gitignore", "target\nCargo.lock"), ("src/lib.rs", old)];
    let rustup =
        std::env::var("RUSTUP_HOME").unwrap_or(std::env::var("HOME").unwrap() + "/.rustup");
    let world = project(&files, "cargo test --offline", &[]).env("RUSTUP_HOME", rustup);
    let source = format!(
        "{old}pub fn fee(age: i32, name: &str) -> String {{
    let label = name.to_owned() + name;
    if age >= 18 {{
        return label;
    }} else if age < 0 {{
        panic!(\"not born\");
    }}
    String::from(\"free\")
}}
#[test]
fn fees() {{ assert_eq!([fee(30, \"a\"), fee(0, \"a\")], [\"aa\", \"free\"]); }}
"
    );
    expect_the_gaps(world.check_files(&[("src/lib.rs", &source)], &["-v"]), "6: >= to >", 9);
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let old = "package fee\nimport \"testing\"\nfunc TestOld(t *testing.T) {}\n";
    let files = [("go.mod", "module fee\ngo 1.16\n"), ("old_test.go", old)];
    let cache = tool("").join("go-cache").display().to_string();
    let world = project(&files, "go test ./...", &["conda/bin"])
        .env("GOCACHE", cache)
        .env("CGO_ENABLED", "0");
    let source = "package fee\nfunc Fee(age int) int {\n\tdue := age + 2\n\tif age >= 18 {\n\t\treturn 10\n\t\
        } else if age < 0 {\n\t\tpanic(\"not born\")\n\t}\n\treturn due\n}\n";
    let tests = "package fee\nimport \"testing\"\n\
        func TestFee(t *testing.T) { if Fee(30) != 10 || Fee(0) != 2 { t.Fail() } }\n";
    expect_the_gaps(
        world.check_files(&[("fee.go", source), ("fee_test.go", tests)], &["-v"]),
        "4: >= to >",
        7,
    );
}

#[test]
#[ignore = "needs a C compiler"]
fn another_language_gets_plain_edits() {
    let files =
        [(".gitignore", "a.out"), ("fee.c", ""), ("tests/fee.c", "int main() { return 0; }")];
    let world = project(&files, "cc fee.c tests/fee.c && ./a.out", &[]);
    let source = "int fee(int age) {\n  if (age >= 18) return 10;\n  return age + 2;\n}\n";
    let tests = "int fee(int);\nint main() { return fee(30) != 10 || fee(1) != 3; }\n";
    let ran = world.check_files(&[("fee.c", source), ("tests/fee.c", tests)], &[]).ends("pass");
    assert_eq!(ran.survivors(), ["2: >= to >"]);
    assert_eq!(ran.strength()["killed"], 1);
}
