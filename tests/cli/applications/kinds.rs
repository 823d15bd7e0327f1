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
