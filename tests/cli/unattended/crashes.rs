//! Killed at any moment, a run resumes to the same end and does nothing twice.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use devgate_testkit::forge::{Fake, TestForge, TestTracker};
use rustix::process::Signal;

use crate::world::script::{self, edits, fixes_and};
use crate::world::watch::{HOLD, stop};
use crate::world::{BRANCH, Ran, TASK, World};

const KILLS_PER_SEED: usize = 50;
const JOBS: [&str; 6] = ["plan", "implement", "simplify", "scrutinize", "evaluate", "test"];

/// A run that opens an issue, a pull request and an evidence comment.
struct Victim {
    world: World,
    forge: Fake,
    /// How often each job had been called when its report was first seen.
    finished: BTreeMap<&'static str, usize>,
}

impl Victim {
    fn new() -> Self {
        let forge = Fake::github();
        let world = forge
            .env()
            .into_iter()
            .fold(World::python(), |world, (name, value)| world.env(&name, value));
        world.write(".devflow/project.json", r#"{"evidence": "required"}"#);
        world.write("devgate.toml", "setup = 'mkdir -p deps'\n[forge]\nkind = 'github'\n");
        world.git(&format!("remote set-url origin '{}'", forge.remote_url()));
        world.publish("require evidence");
        let format = "grep -q formatted slug.py || echo '# formatted' >> slug.py";
        world.program("repo/.git/hooks/pre-commit", format);
        Self { world, forge, finished: BTreeMap::new() }
    }

    fn go_on(&self) -> std::process::Command {
        self.world.devgate_command(match self.world.run_folder() {
            Some(_) => &["resume", "--json"],
            None => &["implement", TASK, "--json"],
        })
    }

    fn note_finished_jobs(&mut self) {
        let jobs = self.world.run_folder().and_then(|run| run.join("jobs").read_dir().ok());
        for job in jobs.into_iter().flatten().flatten().map(|entry| entry.path()) {
            if job.join("report.json").exists() {
                let job: serde_json::Value =
                    serde_json::from_slice(&fs::read(job.join("job.json")).unwrap()).unwrap();
                let is_it = |name: &&str| job["operation"] == *name || job["role"] == *name;
                let name = JOBS.into_iter().find(is_it).unwrap();
                self.finished.entry(name).or_insert(self.world.count(name));
            }
        }
    }

    /// The records that a resumed run does not write again.
    fn progress(&self) -> usize {
        let Some(run) = self.world.run_folder() else { return 0 };
        let journal = fs::read(run.join("journal.jsonl")).unwrap();
        let repeats =
            |line: &&str| line.ends_with(r#""continued"}"#) || line.ends_with(r#""called"}"#);
        String::from_utf8_lossy(&journal).lines().filter(|line| !repeats(line)).count()
    }

    /// Returns the tree that was pushed.
    fn assert_all_done_once(&self, last: Ran) -> String {
        let last = last.ends("ready");
        let (issues, pulls) = (self.forge.issues(), self.forge.pulls());
        assert_eq!((issues.len(), pulls.len()), (1, 1), "{issues:?} {pulls:?}");
        assert_eq!(self.forge.comments(pulls[0].number).len(), 1);
        assert_eq!((pulls[0].head.as_str(), pulls[0].draft), (last.text("/head"), false));
        let branches =
            self.world.git("for-each-ref --format='%(objectname)' refs/heads --no-merged main");
        assert_eq!(branches, last.text("/head"));
        assert_eq!(self.world.git("branch").lines().count(), 2);
        for (name, calls) in &self.finished {
            assert_eq!(self.world.count(name), *calls, "the finished {name} job ran again");
        }
        self.world.git(&format!("rev-parse {}^{{tree}}", pulls[0].head))
    }
}

fn unbroken_tree() -> String {
    let victim = Victim::new();
    victim.assert_all_done_once(victim.world.implement())
}

/// The engine passes crash point 2n before its nth record, and 2n + 1 after it.
fn kill_at_every_record(after: usize) {
    let (mut victim, mut record, mut progress, mut kills) = (Victim::new(), 0, 0, 0);
    let last = loop {
        let point = (2 * record + after).to_string();
        let ran = Ran::of(victim.go_on().env("DEVGATE_TEST_KILL_AT", point).spawn().unwrap());
        if ran.code.is_some() {
            break ran;
        }
        victim.note_finished_jobs();
        kills += 1;
        // A resumed engine's first record only says so, and the next must be written in full.
        let before = std::mem::replace(&mut progress, victim.progress());
        record = if progress > before { 2 - after } else { record + 1 };
    };
    println!("{kills} kills, {progress} records");
    assert!(kills + JOBS.len() >= progress && victim.finished.len() == JOBS.len());
    assert_eq!(victim.assert_all_done_once(last), unbroken_tree());
}

#[test]
#[cfg(debug_assertions)]
fn killed_before_every_record() {
    kill_at_every_record(0);
}

#[test]
#[cfg(debug_assertions)]
fn killed_after_every_record() {
    kill_at_every_record(1);
}

/// `DEVGATE_TEST_KILLS=500` asks for more than the usual 20.
#[test]
fn killed_at_random_moments() {
    let wanted = std::env::var("DEVGATE_TEST_KILLS").map_or(20, |count| count.parse().unwrap());
    let tree = &unbroken_tree();
    std::thread::scope(|scope| {
        for done in (0..wanted).step_by(KILLS_PER_SEED) {
            let wanted = KILLS_PER_SEED.min(wanted - done);
            scope.spawn(move || kill_at_random(done as u64, wanted, tree));
        }
    });
}

/// A moment is some records and some milliseconds away, so that kills spread over the whole run
/// on a machine of any speed.
fn kill_at_random(seed: u64, wanted: usize, tree: &str) {
    let (mut random, mut kills) = (fastrand::Rng::with_seed(seed), 0);
    while kills < wanted {
        let (mut victim, mut places) = (Victim::new(), Vec::new());
        let last = loop {
            let goal = victim.progress() + random.usize(..8);
            let mut child = victim.go_on().spawn().unwrap();
            if kills + places.len() < wanted {
                while victim.progress() < goal && child.try_wait().unwrap().is_none() {
                    std::thread::sleep(Duration::from_millis(10));
                }
                std::thread::sleep(Duration::from_millis(random.u64(..60)));
                child.kill().unwrap();
            }
            let ran = Ran::of(child);
            if ran.code.is_some() {
                break ran;
            }
            victim.note_finished_jobs();
            places.push(victim.progress());
        };
        println!("seed {seed}: killed at {places:?} of {} records", victim.progress());
        assert_eq!(victim.assert_all_done_once(last), tree);
        kills += places.len();
    }
}

#[test]
fn a_job_that_is_cut_off_keeps_its_edits_and_owns_up_to_its_cost() {
    let world = World::python();
    world.agent("implement.1", edits(&[script::FIX_SOURCE, HOLD]));
    world.agent("implement.2", edits(&[script::ADD_TEST, HOLD]));
    world.agent("implement.3", edits(&[]));
    let first = world.implement_until_held();
    world.json(&["status"]).ends("running");
    world.json(&["resume"]).ends("error").says("is running");
    stop(first, Signal::INT).ends("interrupted").says("One agent call was cut off");
    assert_eq!(world.changed_files(), ["slug.py"]);

    let second = world.spawn(&["resume"]);
    world.until_held();
    stop(second, Signal::KILL);
    let listed = world.json(&["runs"]);
    assert_eq!(listed.text("/0/outcome"), "interrupted");
    world.sh(&format!(
        "touch '.git/refs/heads/{BRANCH}.lock'; cd ../state/repos/*/trees/0; touch agent.index.lock"
    ));
    let mut journal = fs::read(world.journal()).unwrap();
    journal.extend(br#"{"at":"20"#);
    fs::write(world.journal(), journal).unwrap();

    world.json(&["resume", listed.text("/0/run")]).ends("ready").says("2 agent calls were cut off");
    assert_eq!(world.changed_files(), ["slug.py", "test_slug.py"]);
    assert_eq!(world.git(&format!("log --format=%s main..{BRANCH}")), "fix: drop punctuation");
    assert_eq!([world.count("plan"), world.count("implement")], [1, 3]);
}

#[test]
fn a_damaged_or_newer_journal_is_named_and_the_branch_keeps_the_work() {
    let world = World::python();
    world.agent("simplify.1", HOLD);
    stop(world.implement_until_held(), Signal::INT).ends("interrupted");
    let whole = fs::read_to_string(world.journal()).unwrap();

    fs::write(world.journal(), whole.replacen(r#""format":1"#, r#""format":99"#, 1)).unwrap();
    world.json(&["resume"]).ends("error").says("newer devgate");
    fs::write(world.journal(), format!("{whole}\0\0\0\n")).unwrap();
    let place = format!("journal.jsonl:{}: the journal is damaged", whole.lines().count() + 1);
    world.json(&["resume"]).ends("error").says(&place).says(BRANCH);
    assert_eq!(world.json(&["runs"]).text("/0/outcome"), "error");
    world.devgate(&["clean"]).exits(0).says("Kept");

    world.git(&format!("switch -q {BRANCH}"));
    world.json(&["revalidate"]).ends("ready");
}

#[test]
#[ignore = "needs user namespaces, for a small disk of its own"]
fn a_full_disk_is_named_and_the_branch_keeps_the_work() {
    let world = World::python();
    world.agent("implement.1", fixes_and(&["mkdir .tox", "cat /dev/zero > .tox/big || true"]));
    let story = format!(
        r#"mkdir ../state; mount -t tmpfs -o size=16m disk ../state
        "$0" implement '{TASK}' --json > ../full.json || true
        git diff --name-only main {BRANCH} > ../kept.txt
        rm ../state/repos/*/trees/0/agent/.tox/big
        "$0" resume --json"#
    );
    let mut command = world.command("unshare");
    command.args(["-Urm", "sh", "-ec", &story, env!("CARGO_BIN_EXE_devgate")]);
    let resumed = Ran::by(&mut command);
    let full: serde_json::Value = serde_json::from_str(&world.read("../full.json")).unwrap();
    assert_eq!(full["outcome"], "error");
    assert!(full["message"].as_str().unwrap().contains("No space left on device"), "{full}");
    assert_eq!(world.read("../kept.txt"), "slug.py\ntest_slug.py\n");
    resumed.ends("ready");
}
