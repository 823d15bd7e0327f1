//! A change with a migration, through the whole pipeline.

use std::collections::BTreeSet;

use super::{ADD_MIGRATION, ADD_STOCK, ADD_STOCK_TEST, SETTINGS};
use crate::world::{Ran, World, script};

const TASK: [&str; 2] = ["implement", "keep stock"];

#[test]
#[ignore = "needs PostgreSQL"]
fn a_migration_is_proven_against_the_old_schema() {
    let world = World::shop();
    let note = r#"psql -Atc 'select count(*) from items' > "$TMPDIR/seen-by-job""#;
    world.agent("implement", script::edits(&[note, ADD_MIGRATION, ADD_STOCK, ADD_STOCK_TEST]));
    let run = world.json(&TASK).ends("ready");
    assert_eq!(run.text("/tests/0/proof"), "proven");
    assert_eq!(world.noted("seen-by-job"), ["0"]);
    for job in ["implement.1", "test.1"] {
        let prompt = world.prompt(job);
        let told = ["own: postgres.", "DATABASE_URL", "`sh migrate.sh`", "the port in $PORT"];
        assert!(told.iter().all(|words| prompt.contains(words)), "{prompt}");
    }
    assert!(!world.prompt("evaluate.1").contains("# Services"));
    assert_eq!(world.leftovers(), [""; 0]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn runs_at_once_share_no_server() {
    let world = World::shop();
    let note = r#"psql -Atc 'show data_directory' >> \"$TMPDIR/servers\""#;
    let checks = format!("[checks]\ntest = \"{note} && python3 -m unittest\"\n");
    world.write("devgate.toml", format!("{SETTINGS}{checks}")).commit("note each server");
    let tasks = ["keep stock", "count stock", "hold stock"];
    let children = tasks.map(|task| world.spawn(&["implement", task, "--json"]));
    for child in children {
        Ran::of(child).ends("ready");
    }
    let servers = world.noted("servers");
    assert!(servers.len() >= 2 * tasks.len());
    assert_eq!(BTreeSet::from_iter(&servers).len(), servers.len());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn prepared_data_is_used_again_until_a_migration_changes() {
    let world = World::shop();
    let add = "psql -Atqc \"insert into items (name) values ('a') returning *\"";
    assert_eq!([world.exec(add), world.exec(add)], ["1|a", "1|a"]);
    assert_eq!(world.noted("prepared").len(), 1);
    world.sh(ADD_STOCK);
    assert_eq!(world.exec(add), "1|a");
    assert_eq!(world.noted("prepared").len(), if cfg!(target_os = "linux") { 1 } else { 2 });
    world.sh(ADD_MIGRATION);
    assert_eq!(world.exec(add), "1|a|7");
    world.sh("echo 'alter table items add stock int default 8;' > migrations/2_stock.sql");
    assert_eq!(world.exec(add), "1|a|8");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_migration_that_the_change_breaks_fails_validate() {
    let world = World::shop();
    let broken = "echo 'alter table itmes add stock int;' > migrations/2_stock.sql";
    world.agent("implement", script::edits(&[broken, ADD_STOCK, ADD_STOCK_TEST]));
    world.agent("validation-fix", script::edits(&[ADD_MIGRATION]));
    assert_eq!(world.json(&TASK).ends("ready").gate("validate")["fixes"], 1);
    assert!(world.prompt("validation-fix.1").contains("relation \"itmes\" does not exist"));

    world.on_work_branch(&[broken], "Break the migration");
    let check = world.json(&["check", "--base", "main"]).ends("failed");
    assert_eq!(check.rules("block"), ["prepare-failed"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_prepare_that_fails_on_the_base_is_an_error_before_any_job() {
    let world = World::shop();
    world.devgate(&["doctor"]).exits(0).says("bin/postgres").says("prepare: `sh migrate.sh`");
    world.write("migrations/0_typo.sql", "craete table a ();").commit("a typo");
    world.json(&TASK).ends("error").says("`prepare` fails on the base").says("craete");
    assert_eq!(world.calls(), [""; 0]);
    world.devgate(&["doctor"]).exits(1).says("craete");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_host_job_gets_the_runs_settings_from_exec() {
    let world = World::shop();
    let plan = world.json(&[&TASK[..], &["--agent", "host"]].concat()).ends("waiting");
    let report = script::plan_report().to_string();
    let code = world.devgate_with_input(&["submit", plan.text("/pending/0/id"), "--json"], report);
    let job = std::fs::read(code.text("/pending/0/file")).unwrap();
    let job: serde_json::Value = serde_json::from_slice(&job).unwrap();
    assert!(job["prompt"].as_str().unwrap().contains("exec -- COMMAND"));
    let tree = std::path::Path::new(job["workdir"].as_str().unwrap());
    for settings in [tree.join("devgate.toml"), world.repo().join("devgate.toml")] {
        std::fs::write(settings, "prepare = 'false'").unwrap();
    }
    let mut exec =
        world.devgate_command(&["exec", "--", "psql", "-Atc", "select count(*) from items"]);
    assert_eq!(Ran::by(exec.current_dir(tree.join("migrations"))).exits(0).stdout, "0\n");
}

#[test]
#[ignore = "needs Redis"]
fn only_a_prepare_that_fills_a_commands_service_runs_every_time() {
    for (target, runs) in [("$REDIS_PORT", 1), ("{other.port}", 2)] {
        let world = World::empty().with_programs(&["redis"]);
        let settings = format!(
            "prepare = 'echo >> $TMPDIR/prepared; redis-cli -p {target} set n 1'\n\
             [env]\nOTHER = '{{other.port}}'\n[services]\nredis = {{}}\n\
             other = {{ run = 'redis-server --bind 127.0.0.1 --port {{port}} --save \"\"' }}"
        );
        world.write("devgate.toml", settings);
        let both = "echo $(($(redis-cli -p $REDIS_PORT incr n) + $(redis-cli -p $OTHER incr n)))";
        assert_eq!([world.exec(both), world.exec(both)], ["3", "3"]);
        assert_eq!(world.noted("prepared").len(), runs);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_tester_runs_old_code_on_a_database_of_its_own() {
    // Under CI too, where addresses on loopback pass as the CI job's own.
    let world = World::shop().env("GITLAB_CI", "true");
    let columns =
        "psql -Atc \"select count(*) from information_schema.columns where table_name = 'items'\"";
    let on_old_code = r#"sh "$(grep -o '/[^ `"]*/old\.sh' "$DEVGATE_JOB" | head -n 1)""#;
    let compare = format!("({columns}; {on_old_code} {columns}) > \"$TMPDIR/columns\"\n");
    world.agent("test", compare + &script::qa("python3 -m unittest test_shop.ShopTest.test_stock"));
    world.json(&TASK).ends("ready");
    assert_eq!(world.noted("columns"), ["3", "2"]);
}
