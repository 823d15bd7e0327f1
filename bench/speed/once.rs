//! The commands that use up their input, each on a fresh one and on one ten times its size.

use devgate_testkit::forge::{Fake, Person, TestForge};

use crate::scale::{with_branch, with_runs, with_task_of};
use crate::world::World;
use crate::world::hosted::Hosted;
use crate::world::script::{self, fixes_and};
use crate::world::watch::HOLD;
use crate::{Cost, compare, measure, measure_ending, median};

const WAITING: i32 = 3;

pub fn tenfold(what: &str, small: usize, unit: &str, cost: impl Fn(usize) -> Cost) {
    let [few, many] = [small, 10 * small].map(|size| median(3, || cost(size)));
    compare(&format!("{what}, {} {unit}", 10 * small), many, &format!("with {small}"), few);
}

fn init(packages: usize) -> Cost {
    let world = World::empty();
    for number in 0..packages {
        world.write(&format!("p{number}/package.json"), r#"{"scripts": {"test": "node --test"}}"#);
    }
    world.commit("packages");
    measure(&world.devgate_command(&["init"]))
}

fn revalidate(files: usize) -> Cost {
    let world = with_branch(files, 3);
    world.sh(&format!("{}\n{}", script::FIX_SOURCE, script::ADD_TEST));
    world.commit("fix: drop punctuation");
    measure(&world.devgate_command(&["revalidate"]))
}

fn answer(lines: usize) -> Cost {
    let world = with_task_of(lines);
    world.commit("Something to ask about");
    let asked = world.json(&["implement", "../plan.md"]).ends("waiting");
    measure(&world.devgate_command(&["answer", asked.text("/pending/0/id"), "exclude"]))
}

fn submit(files: usize) -> Cost {
    let world = with_task_of(1);
    let run = world.json(&["implement", "../plan.md", "--agent", "host"]).ends("waiting");
    let edit = format!("for n in $(seq {files}); do echo \"value_$n = $n\" > m$n.py; done");
    world.sh(&format!("cd '{}'; {edit}", run.text("/worktree")));
    world.put("report.json", script::done_report().to_string());
    let submit = ["submit", run.text("/pending/0/id"), "../report.json"];
    measure_ending(WAITING, &world.devgate_command(&submit))
}

fn cancel(files: usize) -> Cost {
    let world = with_task_of(1);
    let edit = format!("for n in $(seq {files}); do echo \"value_$n = $n\" > m$n.py; done");
    world.agent("implement", fixes_and(&[&edit, HOLD]));
    world.json(&["implement", "../plan.md", "--detach"]).ends("running");
    world.until_held();
    measure(&world.devgate_command(&["cancel"]))
}

fn on_a_discussed_pr(arguments: &[&str], comments: usize) -> Cost {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let number = world.ready_pr();
    for count in 0..comments {
        github.add_comment(number, Person::Outsider, &format!("Remark {count}"));
    }
    measure(&world.devgate_command(arguments))
}

pub fn run() {
    tenfold("clean", 100, "runs", |runs| measure(&with_runs(runs).devgate_command(&["clean"])));
    tenfold("init", 100, "packages", init);
    tenfold("revalidate", 100, "files", revalidate);
    tenfold("answer", 1_000, "lines", answer);
    tenfold("submit", 100, "files", submit);
    tenfold("cancel", 100, "files", cancel);
    for command in [["follow", "--once"], ["evidence", "refresh"]] {
        tenfold(&command.join(" "), 100, "comments", |size| on_a_discussed_pr(&command, size));
    }
}
