//! Plan documents, as input and as output.

use serde_json::json;

use crate::world::script::{self, plan_report, report, with};
use crate::world::{Ran, TASK, World};

const PLAN: &str = "---
issue: pending
title: Drop punctuation
change-type: fix
execution-strategy: SINGLE_CODE_AGENT
---

## Acceptance Criteria
- AC-1: Punctuation is dropped

## Implementation Plan
1. Keep the words that a regular expression finds.

## Patterns to Follow
Only the standard library.

## PR Description Guidance

### Problem Being Solved
Links break at commas.

### Reviewer Focus Areas
Letters with accents.

## Test Plan
- [ ] TP-1 (AC-1) A comma leaves no trace — method:local [files: slug.py]
";
const TICKED: &str = "- [x] TP-1 (AC-1) A comma leaves no trace — method:local [files: slug.py]";

fn implement(world: &World, plan: impl AsRef<[u8]>) -> Ran {
    world.write("plan.md", plan).json(&["implement", "plan.md"])
}

#[test]
fn a_complete_plan_needs_no_plan_job_and_guides_the_pull_request() {
    let world = World::python();
    let pr = implement(&world, PLAN).ends("ready").pr();
    assert_eq!(world.count("plan"), 0);
    for text in ["Keep the words", "Only the standard library", "AC-1: Punctuation is dropped"] {
        assert!(world.prompt("implement.1").contains(text), "{text}");
    }
    assert!(world.prompt("evaluate.1").contains("Keep the words"));
    assert!(pr.contains("## Summary\n\nThe plan asks:\n\n> Links break at commas."), "{pr}");
    assert!(pr.contains("## Reviewer Focus Areas\n\nLetters with accents."), "{pr}");
    assert!(pr.contains(TICKED), "{pr}");
}

#[test]
fn a_messy_plan_gives_the_same_run() {
    let world = World::python();
    let messy = PLAN
        .replace("## Acceptance Criteria", "## 2. ACCEPTANCE CRITERIA:")
        .replace("## Test Plan", "## test plan")
        .replace("\n- ", "\n* ")
        .replace('—', "-")
        .replace('\n', "  \r\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{messy}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let run = implement(&world, utf16).ends("ready");
    assert_eq!((world.count("plan"), run.text("/branch")), (0, "fix/drop-punctuation"));
    assert!(run.pr().contains(TICKED), "{}", run.pr());
}

#[test]
fn a_plan_without_a_test_plan_gets_one_and_keeps_its_criteria() {
    let world = World::python();
    world.agent("plan", report(with(plan_report(), json!({"criteria": ["Something else"]}))));
    let pr = implement(&world, PLAN.split("## Test Plan").next().unwrap()).ends("ready").pr();
    assert!(pr.contains("1. Punctuation is dropped") && !pr.contains("Something else"), "{pr}");
    assert!(pr.contains(TICKED), "{pr}");
}

#[test]
fn a_missing_or_ambiguous_plan_stops_before_any_job() {
    let world = World::python();
    world.json(&["implement", "plan.md"]).ends("error").says("no plan document at plan.md");
    implement(&world, PLAN.replace("SINGLE_CODE_AGENT", "SWARM")).ends("error").says("plan.md:5");
    let twice = format!("{PLAN}- [ ] TP-1 (AC-1) Again — method:local\n");
    implement(&world, twice).ends("error").says("plan.md:27").says("TP-1 is used twice");
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn what_plan_writes_implement_carries_out() {
    let world = World::python();
    let subtasks = json!([
        {"title": "Source", "description": "Keep only words."},
        {"title": "Test", "description": "## Cases\nA comma."},
    ]);
    let more = json!({"strategy": "sequential", "subtasks": subtasks, "steps": "Use re.findall."});
    world.agent("plan", format!("echo junk > slug.py\n{}", report(with(plan_report(), more))));
    let planned = world.json(&["plan", TASK]).ends("pass");
    let path = planned.text("/next").strip_prefix("devgate implement ").unwrap();
    assert!(path.starts_with(".devflow/docs/design/drop-punctuation."), "{path}");
    assert_eq!(world.git("status --porcelain -uall"), format!("?? {path}"));
    assert_eq!(world.git("branch"), "* main");
    world.agent("implement.1", script::edits(&[script::FIX_SOURCE]));
    let run = world.json(&["implement", path]).ends("ready");
    assert!(run.pr().contains(TICKED));
    assert_eq!(run.json["notes"], json!([]), "the plan itself is no uncommitted change");
    assert_eq!([world.count("plan"), world.count("implement")], [1, 2]);
    assert!(world.prompt("implement.2").contains("Subtask 2 of 2: Test"));
    assert!(world.prompt("implement.2").contains("Use re.findall."));
}

#[test]
fn a_missing_plan_in_a_folder_with_a_space_is_no_task() {
    let world = World::python();
    world.write("my plans/other.md", "# Other");
    world.json(&["implement", "my plans/missing.md"]).ends("error").says("no plan document");
    world.json(&["implement", "my plans/other.md should link to README.md"]).ends("ready");
}

#[test]
fn a_plan_from_a_chat_is_unwrapped_and_what_is_out_of_scope_is_no_criterion() {
    let world = World::python();
    let plan = PLAN
        .replace("is dropped\n", "is dropped\n\n**Out of scope:**\n- Emoji\n- AC-2: Digits stay\n");
    let pr = implement(&world, format!("```markdown\n{plan}```\n")).ends("unverified").pr();
    assert!(pr.contains(TICKED) && pr.contains("2. Digits") && !pr.contains("Emoji"), "{pr}");
}

#[test]
fn criteria_and_test_plan_lines_that_do_not_meet_are_named() {
    let world = World::python();
    let plan = PLAN.replace("is dropped\n", "is dropped\n- AC-3: Digits stay\n");
    let run = implement(&world, plan.replace("(AC-1)", "(AC-7)")).ends("unverified");
    run.says("cites AC-7").says("AC-1 has no line").says("AC-2 has no line");
    implement(&world, plan.replace("(AC-1)", "(AC-2)")).ends("error").says("plan.md:10");
}
