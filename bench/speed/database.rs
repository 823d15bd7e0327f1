//! How soon the next run of tests has an empty, prepared PostgreSQL.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use devgate_testkit::tools::tool;

use crate::world::World;
use crate::{Cost, median};

const RUNS: usize = 5;
const MIGRATE: &str =
    r#"for file in migrations/*.sql; do psql -q -v ON_ERROR_STOP=1 -f "$file"; done"#;
/// Its line is printed only if the fiftieth migration's table is there, and empty.
const READY: &str = "psql -Atc 'select count(*) from table_49'";

/// The server is given the same settings for speed as devgate's.
const BY_HAND: &str = r#"
export PGHOST=$(mktemp -d) PGUSER=postgres PGDATABASE=postgres
as_owner=; [ "$(id -u)" != 0 ] || { as_owner='setpriv --reuid=65534'; chown 65534 "$PGHOST"; }
$as_owner initdb -D "$PGHOST/data" -U postgres --no-sync >/dev/null
$as_owner postgres -D "$PGHOST/data" -k "$PGHOST" -h '' --fsync=off 2>/dev/null &
trap 'kill -QUIT $!; wait; rm -r "$PGHOST"' EXIT
until pg_isready -q; do sleep 0.01; done
"#;

pub fn run() {
    [50, 500].into_iter().for_each(with_migrations);
}

fn with_migrations(migrations: usize) {
    let path = format!("{}:/usr/bin:/bin", tool("services/postgres/bin").display());
    let world = World::empty().env("PATH", path);
    world.sh("chmod 755 ..");
    for number in 0..migrations {
        let sql = format!(
            "create table table_{number} (id serial primary key, name text unique, at timestamptz);"
        );
        world.write(&format!("migrations/{number:03}.sql"), sql);
    }
    world.write("devgate.toml", format!("prepare = '{MIGRATE}'\n[services]\npostgres = {{}}\n"));
    world.commit("start");
    let exec = || until_ready(&mut world.devgate_command(&["exec", "--", "sh", "-c", READY]));
    let script = format!("{BY_HAND}{MIGRATE}; {READY}");
    let by_hand = median(RUNS, || until_ready(world.command("sh").args(["-ec", &script])));
    for (what, own) in [("the first database", exec()), ("each later one", median(RUNS, exec))] {
        println!(
            "  {what:<20} {:>7.3} s   {:>5.2} x a new server and its {migrations} migrations ({:.3} s)",
            own.seconds,
            own.seconds / by_hand.seconds,
            by_hand.seconds
        );
    }
}

/// The time until the command has read from the database.
fn until_ready(command: &mut Command) -> Cost {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
    let seconds = started.elapsed().as_secs_f64();
    assert!(child.wait().unwrap().success());
    assert_eq!(line.unwrap().unwrap(), "0");
    Cost { seconds, megabytes: 0.0 }
}
