//! The user's databases and queues see no connection.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::world::{World, script};

/// Stands for a server of the user's. Connections wait in its queue, where they can be counted.
struct Users(TcpListener);

impl Users {
    fn on(port: u16) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    fn was_reached(&self) -> bool {
        !self.0.accept().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

/// Writes to every database that the environment or `.env` names, and notes what it reached.
const MIGRATE: &str = r#"export PGCONNECT_TIMEOUT=2
note() { psql "$@" -Atqc 'create table t (); select current_database()' >> "$TMPDIR/reached" || :; }
note "$DATABASE_URL"
note -d postgres
(. ./.env; note "$ORDERS"; note -h "$DB_HOST" -p "$DB_PORT" -U "$DB_USER" "$DB_NAME")
(. ./.env; echo "$QUEUE$AMQP_URL$KEPT" >> "$TMPDIR/others")
"#;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_named_in_the_shell_or_a_copied_file_is_replaced() {
    let users = Users::on(0);
    let (port, url) = (users.port(), format!("postgres://me:pw@127.0.0.1:{}", users.port()));
    let world = World::python()
        .with_programs(&["postgres"])
        .env("DATABASE_URL", format!("{url}/dev"))
        .env("CI", "true")
        .env("PGHOST", "127.0.0.1")
        .env("PGPORT", port.to_string())
        .env("AMQP_URL", format!("amqp://127.0.0.1:{port}"));
    let dotenv = format!(
        "ORDERS={url}/orders\nDB_CONNECTION=pgsql\nDB_HOST=127.0.0.1\nDB_PORT={port}\nDB_USER=me\n\
         DB_NAME=pieces\nQUEUE=nats://127.0.0.1:{port}\nKEPT=kept\n"
    );
    let settings = "copy = ['.env']\nsetup = 'sh migrate.sh'\n\
        [checks]\ntest = 'sh migrate.sh && python3 -m unittest'\n";
    world.write("devgate.toml", settings).write("migrate.sh", MIGRATE).write(".gitignore", ".env");
    world.write(".env", &dotenv).publish("migrate");
    world.agent("implement", script::fixes_and(&["sh migrate.sh"]));

    let run = world.implement().ends("ready");
    run.says("A throw-away postgres takes the place of yours in DATABASE_URL, PGHOST, PGPORT")
        .says("AMQP_URL, QUEUE in .env");
    assert!(!users.was_reached());
    let reached = world.noted("reached");
    assert!(reached.len() >= 16, "{reached:?}");
    // Two trees are set up at once, so their notes are interleaved.
    for name in ["dev", "postgres", "orders", "pieces"] {
        let count = reached.iter().filter(|seen| *seen == name).count();
        assert_eq!(4 * count, reached.len(), "{reached:?}");
    }
    assert!(world.noted("others").iter().all(|seen| seen == "kept"));
    assert_eq!(world.read(".env"), dotenv);

    assert_eq!(world.exec(r#"psql "$ORDERS" -Atc 'select current_database()'"#), "orders");
    assert!(!users.was_reached());
}

fn seen_by_a_check(world: &World) -> String {
    let note = r#"echo \"$AMQP_URL|$FAR_AMQP_URL|$(cat .env)\" > \"$TMPDIR/seen\""#;
    let settings = format!("copy = ['.env']\n[checks]\ntest = false\nlint = \"{note}\"");
    world.write("devgate.toml", settings).write(".env", "MQ=amqp://localhost:1");
    world.devgate(&["doctor"]).exits(0);
    world.noted("seen").concat()
}

fn with_queues() -> World {
    let world = World::python().env("AMQP_URL", "amqp://queue:1");
    world.env("FAR_AMQP_URL", "amqp://queue.example:1")
}

#[test]
fn only_pass_env_and_a_ci_jobs_own_addresses_get_through() {
    let withheld = "||# MQ is withheld by devgate";
    assert_eq!(seen_by_a_check(&with_queues().env("CI", "true")), withheld);
    let in_ci = with_queues().env("CI", "true").env("GITLAB_CI", "true");
    assert_eq!(seen_by_a_check(&in_ci), "amqp://queue:1||MQ=amqp://localhost:1");
    let world = with_queues();
    world.user_settings("[sandbox]\npass_env = ['FAR_AMQP_URL', 'MQ']");
    assert_eq!(seen_by_a_check(&world), "|amqp://queue.example:1|MQ=amqp://localhost:1");
}

/// Beanstalk's, since no other test has a use for it.
const USUAL_PORT: u16 = 11300;

fn with_address_in_the_code() -> World {
    let world = World::python();
    let knock = format!("import socket\nsocket.socket().connect_ex(('127.0.0.1', {USUAL_PORT}))\n");
    world.write("test_queue.py", knock).publish("use the queue");
    world
}

#[test]
fn an_address_in_the_code_is_blocked_or_asked_about() {
    let users = Users::on(USUAL_PORT);
    World::python().json(&["check", "--no-sandbox"]).ends("pass");

    let world = with_address_in_the_code();
    let check = world.json(&["check"]);
    assert!(["is blocked", "local-service"].iter().any(|it| check.output().contains(it)));
    world.json(&["check", "--no-sandbox"]).ends("error").says("--use-local-services");
    let run = world.json(&["implement", "drop punctuation", "--no-sandbox"]);
    assert!(!users.was_reached() && world.calls().is_empty());
    world.answer_to(run, "local-service", &["use"]).ends("ready");
    assert!(users.was_reached());
    world.json(&["check", "--no-sandbox"]).ends("pass");

    while users.was_reached() {}
    with_address_in_the_code().json(&["check", "--use-local-services"]).ends("pass");
    assert!(users.was_reached());
}

#[test]
#[ignore = "needs Redis"]
fn mutants_get_the_services_but_no_secret_of_a_copied_file() {
    let world = World::python().with_programs(&["redis"]);
    let secret = ["q8Zr4Lw2", "Vt7Xn1Kd", "5Hs9Bm3Y"].concat();
    // A test that fails where the key is gone shows that it is, as a skipped gate.
    let test = String::from(
        "import subprocess\nscript = '. ./.env; redis-cli -u $CACHE ping; echo $SHOP_KEY'\n\
         words = subprocess.check_output(script, shell=True, text=True).split()\n\
         assert words[0] == 'PONG'\n",
    );
    world.write("test_cache.py", &test).write(".gitignore", ".env");
    world.write(".env", format!("CACHE=redis://127.0.0.1:1\nSHOP_KEY={secret}\n"));
    world.write("devgate.toml", "copy = ['.env']\n[strength]\nbudget = '5m'");
    world.publish("use a cache");
    let add = r#"printf '%s\n' 'def sign(n):' '    return 0 if n < 0 else 1' >> slug.py"#;
    let try_it = r#"printf '%s\n' '    def test_sign(self):' '        self.assertEqual(__import__("slug").sign(-1), 0)' >> test_slug.py"#;
    world.on_work_branch(&[add, try_it], "Add sign");
    let check = world.json(&["check"]).ends("pass");
    assert_eq!(check.gate("strength")["status"], "pass", "{}", check.output());
    world.write("test_cache.py", test + "assert len(words) == 2\n").commit("need the key");
    assert_eq!(world.json(&["check"]).ends("pass").gate("strength")["status"], "skipped");
}

#[test]
#[ignore = "needs Redis"]
fn a_committed_env_file_is_overridden_for_a_declared_service() {
    let world = World::python().with_programs(&["redis"]);
    let note = r#"redis-cli -u $CACHE ping > $TMPDIR/seen; echo \"$FAR$MQ\" >> $TMPDIR/seen"#;
    world.write("devgate.toml", format!("[services]\nredis = {{}}\n[checks]\nlint = \"{note}\""));
    world.write(
        ".env",
        "CACHE=redis://localhost:1/2\nFAR=redis://a.example\nMQ=amqp://localhost:1\n",
    );
    world.publish("use a cache");
    world.devgate(&["doctor"]).exits(0);
    assert_eq!(world.noted("seen"), ["PONG", ""]);
}

#[test]
fn a_base_that_misses_a_server_or_an_address_is_not_excused() {
    let test = |body: &str| {
        format!(
            "import unittest\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {body}\n"
        )
    };
    for (body, cause) in [
        (
            "self.fail('connect ECONNREFUSED 127.0.0.1:5432')",
            "looks for postgres on its usual port",
        ),
        (
            "self.assertIn('MQ_URL=', open('.env').read())",
            "the variable MQ_URL, which devgate withholds",
        ),
    ] {
        let world = World::python();
        world.write("test_it.py", test(body)).write("devgate.toml", "copy = ['.env']");
        world
            .write(".gitignore", ".env")
            .write(".env", "MQ_URL=amqp://localhost:1")
            .publish("a test");
        let run = world.implement().ends("waiting").says(cause);
        assert_eq!(run.text("/pending/0/topic"), "red-baseline");
    }
}
