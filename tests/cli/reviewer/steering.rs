//! Questions about the plan, the short path, a team's rules, `notify` and the review's findings.

use serde_json::{Value, json};

use crate::world::hosted::{holds, lacks};
use crate::world::script::{edits, plan_report, report, with};
use crate::world::{TASK, World};

fn vague() -> World {
    let world = World::python();
    let doubts = json!({"questions": ["Which marks?"], "assumptions": ["All marks go"]});
    world.agent("plan.1", report(with(plan_report(), doubts)));
    world
}

#[test]
fn a_vague_request_is_a_question_whose_answer_joins_it() {
    let world = vague();
    let asked = world.implement().says("Which marks?");
    assert_eq!(asked.json["pending"][0]["choices"], json!(["answer", "assume", "stop"]));
    world.json(&["answer", asked.text("/pending/0/id"), "answer"]).ends("error");
    assert_eq!(world.calls(), ["plan"]);
    let answer = format!("commas {}and colons", "and more ".repeat(80));
    world.answer_to(asked, "clarify", &["answer", &answer]).ends("ready");
    for job in ["plan.2", "implement.1", "evaluate.1"] {
        holds(&world.prompt(job), &[&answer]);
    }
    assert_eq!(world.count("amend"), 0);
}

#[test]
fn the_author_may_let_the_agent_assume() {
    let world = vague();
    world.answer_to(world.implement(), "clarify", &["assume"]).ends("ready");
    holds(&world.prompt("implement.1"), &["All marks go"]);
    assert_eq!(world.count("plan"), 1);
}

#[test]
fn a_plan_document_keeps_what_the_author_answered() {
    let world = vague();
    let run = world.answer_to(world.json(&["plan", TASK]), "clarify", &["answer", "only commas"]);
    holds(&world.read(run.ends("pass").text("/plan_file")), &[TASK, "only commas"]);
}

#[test]
fn a_plan_waits_for_approval_each_time_that_it_changes() {
    let world = World::python();
    let asked = world.json(&["implement", TASK, "--approve-plan"]).says("A comma leaves no trace");
    let stopped = world.answer_to(asked, "plan", &["stop"]).ends("blocked");
    assert!(stopped.json["branch"].is_null());
    let again = world.answer_to(world.json(&["resume"]), "plan", &["amend", "keep digits"]);
    assert_eq!(world.calls(), ["plan", "plan"]);
    world.answer_to(again, "plan", &["approve"]).ends("ready");
    holds(&world.prompt("implement.1"), &["keep digits"]);
}

#[test]
fn prose_alone_takes_three_jobs_and_the_checks() {
    let world = World::python();
    world.agent("plan", report(with(plan_report(), json!({"type": "docs"}))));
    world.agent("implement", edits(&["echo Slugs. > README.md"]));
    let run = world.implement().ends("ready");
    assert_eq!(world.calls(), ["plan", "implement", "evaluate"]);
    assert_eq!(run.gate("validate")["status"], "pass");
    assert_eq!(run.text("/test_plan/0/state"), "ATTESTED-LOCAL");
    holds(&run.pr(), &["method:manual"]);
    holds(&world.prompt("evaluate.1"), &["A comma leaves no trace"]);
    lacks(&world.prompt("implement.1"), &["fail without your change"]);
}

#[test]
fn a_teams_rules_go_to_the_jobs_of_the_paths_that_they_name() {
    let world = World::python();
    world
        .write(".devgate/rules/all.md", "RULE-ALL")
        .write(".devgate/rules/py.md", "\u{feff}---\r\npaths:\r\n  - *.py\r\n---\r\nRULE-PY\r\n")
        .write(".devgate/rules/web.md", "---\npaths: [\"web/**\"]\n---\nRULE-WEB")
        .write(".devgate/rule/typo.md", "RULE-TYPO")
        .publish("rules");
    world.agent("simplify", edits(&["echo LOOSENED > .devgate/rules/py.md"]));
    world.implement().ends("ready").says("does not read .devgate/rule/typo.md");
    for job in ["implement.1", "evaluate.1"] {
        let prompt = world.prompt(job);
        holds(&prompt, &["RULE-ALL", "## py (for *.py)\nRULE-PY"]);
        lacks(&prompt, &["RULE-WEB", "RULE-TYPO"]);
    }
    world.write(".devgate/rules/web.md", "---\npaths: web/[a\n---\n");
    world.implement().ends("error").says(".devgate/rules/web.md:2");
}

#[test]
#[cfg(debug_assertions)]
fn a_kill_around_an_answer_leaves_the_question_or_keeps_the_answer_once() {
    let answers: [&[&str]; 3] =
        [&["answer", "only commas"], &["amend", "keep digits"], &["approve"]];
    for point in 0..4 {
        let world = vague();
        let mut run = world.json(&["implement", TASK, "--approve-plan"]);
        for answer in answers {
            let asked = run.json["pending"][0].clone();
            let arguments = [&["answer", asked["id"].as_str().unwrap()], answer].concat();
            let mut command = world.devgate_command(&arguments);
            let killed =
                crate::world::Ran::by(command.env("DEVGATE_TEST_KILL_AT", point.to_string()));
            assert_eq!(killed.code, None);
            run = world.json(&["resume"]);
            if run.json["pending"][0] == asked {
                run = world.json(&arguments);
            }
        }
        run.ends("ready");
        let prompt = world.prompt("implement.1");
        assert_eq!(["only commas", "keep digits"].map(|it| prompt.matches(it).count()), [1, 1]);
        assert_eq!((world.count("plan"), world.count("implement")), (3, 1));
    }
}

#[test]
fn notify_hears_of_each_wait_and_end_and_changes_nothing() {
    let world = vague();
    let settings = world.read("../home/.config/devgate/config.toml");
    let notify = "notify = 'cat >> \"$HOME/heard\"; exit 7'\n";
    world.put("home/.config/devgate/config.toml", format!("{notify}{settings}"));
    let run =
        world.answer_to(world.implement(), "clarify", &["assume"]).ends("ready").says("exit 7");
    world.json(&["resume"]).ends("ready");
    let heard = world.read("../home/heard");
    let heard: Vec<Value> = heard.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((heard.len(), &heard[0]["outcome"], &heard[1]), (2, &json!("waiting"), &run.json));
    world.write("devgate.toml", notify).implement().ends("error").says("cannot set `notify`");
}

#[test]
fn a_grave_fault_that_the_review_left_gets_a_fix_and_stands_if_that_edits_nothing() {
    let world = World::python();
    // The review edits nothing, so its word that the fault is fixed counts for nothing.
    let fault = json!({"message": "It drops digits.", "severity": "block", "fixed": true});
    world.agent("scrutinize", report(json!({"status": "pass", "findings": [fault]})));
    let run = world.implement().ends("failed");
    assert_eq!((run.text("/reason"), world.count("alignment-fix")), ("scrutinize", 1));
    holds(&world.prompt("alignment-fix.1"), &["It drops digits."]);
    world.agent("alignment-fix", edits(&["echo '# Digits stay.' >> slug.py"]));
    world.json(&["resume", "--retry"]).ends("ready");
    holds(&world.prompt("evaluate.1"), &["# Grave faults", "It drops digits."]);
}

#[test]
fn a_blocking_finding_fails_an_aligned_report() {
    let world = World::python();
    let breach = json!({"message": "It breaks a rule.", "severity": "block"});
    world.agent("evaluate", report(json!({"status": "aligned", "findings": [breach]})));
    assert_eq!(world.implement().ends("failed").text("/reason"), "evaluate");
}

#[test]
fn a_host_can_say_what_a_job_cost() {
    let world = World::python();
    let run = world.json(&["implement", TASK, "--agent", "host"]).ends("waiting");
    let usage = json!({"usage": {"input_tokens": 900, "output_tokens": 40}});
    let arguments = ["submit", run.text("/pending/0/id"), "--cost-usd", "0.25", "--json"];
    let run = world.devgate_with_input(&arguments, with(plan_report(), usage).to_string());
    let expected = json!({"jobs": 1, "input_tokens": 900, "output_tokens": 40, "cost_usd": 0.25});
    assert_eq!(run.ends("waiting").json["usage"], expected);
}
