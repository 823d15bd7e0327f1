//! The engine's own cost, with an agent and checks that take no time.

use crate::world::script::{self, report};
use crate::world::{TASK, World};
use crate::{Cost, compare, measure, median};

const LARGE: usize = 50_000;
/// The default, which the tests' harness turns off.
pub const STRENGTH_ON: &str = "[strength]\nbudget = '20s'\n";

/// They take no time, and still tell the new code from the old.
const QA: &str = "grep -q findall slug.py";
const CHECKS: &str = "[checks]\nlint = 'true'\ntest = '''head -1 slug.py | grep -Eq '^(def|import)' && \
    { grep -q findall slug.py || ! grep -q punctuation test_slug.py; }'''\n";

pub fn instant() -> World {
    let world = World::python();
    world.write("devgate.toml", format!("{STRENGTH_ON}{CHECKS}")).publish("settings");
    world.agent("test", script::qa(QA));
    world
}

fn implement(world: &World) -> Cost {
    measure(&world.devgate_command(&["implement", TASK]))
}

fn shell(world: &World, script: &str) -> Cost {
    measure(world.command("sh").args(["-ec", script]))
}

pub fn small() {
    let unavoidable = format!(
        "git fetch -q; git worktree add -q --detach ../tree origin/main; cd ../tree; {}; git add -A; git commit -qm fix; \
         git diff origin/main >/dev/null; git branch fix; git push -q origin fix",
        script::FIX_SOURCE
    );
    let git = median(9, || shell(&instant(), &unavoidable));
    compare(
        "a whole first run",
        median(9, || implement(&instant())),
        "git's fetch, worktree, commit, diff and push",
        git,
    );
    let warm = instant();
    compare("a later run", median(9, || implement(&warm)), "the same", git);
}

pub fn large() {
    let world = instant();
    for number in 0..LARGE {
        world.write(
            &format!("data/{}/{number}.txt", number / 100),
            format!("file {number}\n").repeat(20),
        );
    }
    world.publish("many files");
    let mut trees = 0..;
    let add = median(3, || {
        shell(&world, &format!("git worktree add -q --detach ../tree{}", trees.next().unwrap()))
    });
    compare("first run, 50,000 files", implement(&world), "one `git worktree add`", add);
    compare("second run, 50,000 files", implement(&world), "one `git worktree add`", add);
}

pub fn batch() {
    let world = instant();
    let slow = |script: &str| format!("sleep 2\n{script}");
    for (name, script) in script::defaults() {
        world.agent(name, slow(&script));
    }
    world.agent("test", slow(&script::qa(QA))).agent("plan", slow(&report(script::plan_report())));
    let single = implement(&world);
    let tasks: Vec<String> = (0..50).map(|number| format!("task number {number}")).collect();
    let all = measure(world.devgate_command(&["batch", "--jobs", "8"]).args(tasks));
    compare(
        "50 runs, 8 at once, 2 s a job",
        all,
        "seven single runs",
        Cost { seconds: 7.0 * single.seconds, ..single },
    );
}
