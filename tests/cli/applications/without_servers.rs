//! Variables, ports, commands and `prepare`, which need no installed server.

use crate::world::{World, script};

const FETCH: &str = r#"python3 -c "import os, urllib.request as r; print(r.urlopen(os.environ['SITE'] + '/page').read().decode())""#;

#[test]
fn exec_serves_a_command_and_passes_on_its_exit_code() {
    let world = World::empty();
    let settings = r#"prepare = "echo $GREETING > page"
        [env]
        GREETING = "hello"
        SITE = "{site.url}"
        PORT = "{port}"
        SELF = "localhost:{port}"
        [services]
        site = { run = "python3 -m http.server -b 127.0.0.1 {port}" }"#;
    world.write("devgate.toml", settings).write("inner/file", "");
    assert_eq!(world.exec(FETCH), "hello");
    world.exec(r#"[ "$SELF" = "localhost:$PORT" ] && [ "$SITE" != "http://127.0.0.1:$PORT" ]"#);
    let mut inner = world.devgate_command(&["exec", "--", "sh", "-c", "ls; exit 7"]);
    let ran = crate::world::Ran::by(inner.current_dir(world.repo().join("inner")));
    assert_eq!(ran.exits(7).stdout, "file\n");
    assert_eq!(world.devgate_with_input(&["exec", "--", "cat"], "typed").exits(0).stdout, "typed");
    world.devgate(&["exec", "--", "no-such-program"]).exits(127);
    world.write("devgate.toml", "[services]\nsite = { run = 'echo no licence; exit 3' }");
    world.devgate(&["exec", "--", "true"]).exits(2).says("`site` cannot start").says("no licence");
}

#[test]
fn a_database_in_a_file_is_made_anew_for_each_run() {
    let world = World::python();
    let sql = |sql: &str| {
        format!("import sqlite3\nwith sqlite3.connect('dev.db') as db:\n    db.execute('{sql}')\n")
    };
    world.write("migrate.py", sql("create table t (n unique)"));
    world.write("test_row.py", sql("insert into t values (1)"));
    world.write("devgate.toml", "prepare = 'python3 migrate.py'").write(".gitignore", "*.db");
    world.publish("use SQLite");
    world.implement().ends("ready");
}

#[test]
fn a_projects_variables_do_not_steer_the_agent() {
    let world = World::python();
    let check = "test = '[ $OPENAI_BASE_URL = mock ] && python3 -m unittest'";
    let settings = format!("[env]\nOPENAI_BASE_URL = 'mock'\nMODE = 'test'\n[checks]\n{check}");
    world.write("devgate.toml", settings).publish("mock the model");
    world.agent(
        "implement",
        script::fixes_and(&[r#"echo "${OPENAI_BASE_URL-}$MODE" > "$TMPDIR/seen""#]),
    );
    world.implement().ends("ready");
    assert_eq!(world.noted("seen"), ["test"]);
}

#[test]
fn a_project_with_no_services_pays_nothing() {
    let world = World::python().with_programs(&[]);
    for program in ["docker", "postgres", "redis-server"] {
        world.program(&format!("bin/{program}"), r#"echo "$0" >> "$TMPDIR/started""#);
    }
    world.agent("implement", script::fixes_and(&[r#"ls "$TMPDIR" > "$TMPDIR/beside""#]));
    let run = world.implement().ends("ready");
    assert!(
        !run.output().contains("services") && !world.prompt("implement.1").contains("Services")
    );
    assert!(
        world.noted("started").is_empty() && !world.noted("beside").concat().contains("services")
    );
}

#[test]
fn an_empty_folder_that_setup_makes_is_there_and_empty_for_each_commit() {
    let world = World::python();
    let test = "import os\nassert set(os.listdir('var/data')) <= {str(os.path.getsize('slug.py'))}\n\
        open(f\"var/data/{os.path.getsize('slug.py')}\", 'w').close()\n";
    world.write("devgate.toml", "setup = 'mkdir var var/data'").write("test_folder.py", test);
    world.publish("need a folder");
    world.fix_by_hand();
    world.git("switch -q main");
    assert_eq!(world.implement().ends("ready").gate("validate")["fixes"], 0);
    world.json(&["check", "--head", "work"]).ends("pass");
}
