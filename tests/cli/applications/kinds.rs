//! Each kind of server, from its real program.

use crate::world::World;

/// `prepare` stores 1 and each use adds 1, so a fresh copy always shows 2.
fn serves_fresh_copies(world: &World, service: &str, prepare: &str, count: &str) {
    let settings = format!(
        "prepare = 'sh prepare.sh'\n[env]\nURL = '{{db.url}}'\n[services]\ndb = {{ {service} }}\n"
    );
    world.write("devgate.toml", settings);
    world.write("prepare.sh", format!("echo >> \"$TMPDIR/prepared\"\n{prepare}"));
    assert_eq!([world.exec(count), world.exec(count)], ["2", "2"]);
    assert_eq!(world.noted("prepared").len(), 1);
    assert_eq!(world.leftovers(), [""; 0]);
}

const ACCOUNT: &str = "user = 'sh op', password = \"p'w@/\", database = 'shop-1'";

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres() {
    serves_fresh_copies(
        &World::empty().with_programs(&["postgres"]),
        &format!("kind = 'postgres', {ACCOUNT}"),
        "psql -c 'create table t as select 1 as n'",
        r#"psql "$URL" -Atqc "update t set n = n + 1 where user = 'sh op' returning n""#,
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_in_a_private_folder() {
    let world = World::empty();
    let real = devgate_testkit::tools::tool("services/postgres/bin");
    for name in ["postgres", "initdb"] {
        let script = format!("exec '{}' \"$@\"", real.join(name).display());
        world.program(&format!("bin/{name}"), &script);
    }
    let world = world.with_programs(&["postgres"]);
    world.sh("chmod 700 ../bin");
    world.write("devgate.toml", "[services]\npostgres = {}");
    assert_eq!(world.exec("psql -Atc 'select current_database()'"), "test");
}

fn mysql_family(tools: &[&str], image: &str, product: &str) {
    let world = World::empty().with_programs(tools);
    serves_fresh_copies(
        &world,
        &format!("image = '{image}', {ACCOUNT}"),
        "mariadb --no-defaults -u root shop-1 -e 'create table t as select 1 as n'",
        &format!(
            "mariadb --no-defaults -u 'sh op' shop-1 -Nse \"update t set n = n + 1; select n from t where {product}\""
        ),
    );
}

#[test]
#[ignore = "needs MySQL, and MariaDB's client"]
fn mysql() {
    mysql_family(&["mysql"], "mysql:9", "version() not like '%MariaDB%'");
}

/// Prints the server's answer to a driver that will not fetch a key. `0103` lets it in.
const QUICK_LOGIN: &str = r#"
import os, socket, struct
from hashlib import sha256
server = socket.create_connection(("127.0.0.1", int(os.environ["MYSQL_TCP_PORT"]))).makefile("rwb", 0)
receive = lambda: server.read(int.from_bytes(server.read(4)[:3], "little"))
greeting = receive().split(b"\0", 1)[1]
once = sha256(b"secret").digest()
mask = sha256(sha256(once).digest() + greeting[4:12] + greeting[31:43]).digest()
digest = bytes(a ^ b for a, b in zip(once, mask))
body = struct.pack("<IIB23x", 0x88200, 0, 45) + b"shop\0\x20" + digest + b"caching_sha2_password\0"
server.write(len(body).to_bytes(3, "little") + b"\1" + body)
print(receive().hex())
"#;

#[test]
#[ignore = "needs MySQL"]
fn mysql_asks_for_no_key_at_the_first_login() {
    let world = World::empty().with_programs(&["mysql"]);
    let service = "db = { image = 'mysql:9', user = 'shop', password = 'secret' }";
    world.write("devgate.toml", format!("[services]\n{service}")).write("login.py", QUICK_LOGIN);
    assert_eq!(world.exec("python3 login.py"), "0103");
}

#[test]
#[ignore = "needs MariaDB"]
fn mariadb() {
    mysql_family(&["mysql"], "mariadb:10", "version() like '%MariaDB%'");
}

#[test]
#[ignore = "needs Redis and Valkey"]
fn redis_and_valkey() {
    for (name, account) in [("redis", ""), ("valkey", ", password = 'p@w'")] {
        serves_fresh_copies(
            &World::empty().with_programs(&[name]),
            &format!("image = '{name}'{account}"),
            &format!("{name}-cli -u \"$URL\" set n 1"),
            &format!("{name}-cli -u \"$URL\" incr n"),
        );
    }
}

#[test]
#[ignore = "needs MongoDB"]
fn mongodb() {
    let run = |code: &str| {
        format!(
            "python3 -c \"import os, pymongo; t = pymongo.MongoClient(os.environ['URL']).get_database().t; {code}\""
        )
    };
    serves_fresh_copies(
        &World::empty().with_programs(&["py", "mongodb"]),
        &format!("kind = 'mongodb', {ACCOUNT}"),
        &run("t.insert_one({})"),
        &run("t.insert_one({}); print(t.count_documents({}))"),
    );
}
