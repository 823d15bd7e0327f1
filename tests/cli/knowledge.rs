//! What a repository tells its agents: feature knowledge, compliance, conventions and prompts.

use serde_json::json;

use crate::world::script::{self, ADD_TEST, FIX_SOURCE, done_report, plan_report, report, with};
use crate::world::{BRANCH, TASK, World};

const BASE: &str = ".devflow/features/slug/KNOWLEDGE.md";
const INDEX: &str = ".devflow/features/index.md";
const LINE: &str = "- **slug** — slug.py — Use when changing slugs.";
const RULE: &str = "- **KB-AP-2** Never strip `punctuation` by a list of signs.";

fn knowledge(area: &str) -> String {
    let others: String = (1..=4).map(|n| format!("- **KB-INV-{n}** Rule {n}.\n")).collect();
    format!(
        "---\ndescription: Use when changing slugs.\ndirectories: [{area}]\n---\n\
         ## Rules\n{RULE}\n{others}\n## Overview\nNot for prompts.\n"
    )
}

fn documented() -> World {
    let world = World::python();
    world.write(BASE, knowledge("slug.py"));
    world.write(".devflow/features/billing/KNOWLEDGE.md", knowledge("billing/"));
    world.agent("knowledge", writes(&format!("echo 'More.' >> {BASE}")));
    world
}

fn writes(commands: &str) -> String {
    format!("{commands}\n{}", report(json!({"status": "refreshed", "summary": ""})))
}

fn last_commit(world: &World) -> String {
    world.git(&format!("show --format=%s --name-only {BRANCH}"))
}

#[test]
fn the_plan_job_chooses_rules_and_each_role_gets_its_variant() {
    let world = documented();
    world.write(INDEX, LINE).publish("knowledge");
    let choice = json!({"knowledge": [{"slug": "slug", "rules": ["KB-INV-3"]}]});
    world.agent("plan", report(with(plan_report(), choice))).implement().ends("ready");
    assert!(world.prompt("plan.1").contains(LINE));
    let block =
        format!("--- Feature knowledge: slug ---\nKB: {BASE}\nRules:\n- **KB-INV-3** Rule 3.\n");
    let for_code = format!("{block}Headings: L5 Rules · L12 Overview\n");
    assert!(world.prompt("implement.1").contains(&for_code), "{}", world.prompt("implement.1"));
    for (role, has_rules) in
        [("scrutinize", true), ("evaluate", true), ("simplify", false), ("test", false)]
    {
        let prompt = world.prompt(&format!("{role}.1"));
        assert_eq!(prompt.contains(&block), has_rules, "{role}");
        assert!(!prompt.contains("Headings: ") && !prompt.contains("billing"), "{role}");
    }
}

#[test]
fn without_an_index_the_frontmatter_serves_and_write_back_touches_two_files() {
    let world = documented();
    world.publish("knowledge");
    let stray =
        format!("echo 'More.' >> {BASE}; echo junk > {INDEX}; echo junk > slug.py; touch junk");
    let run = world.agent("knowledge", writes(&stray)).implement().ends("ready");
    let prompt = world.prompt("implement.1");
    assert!(prompt.contains(RULE) && !prompt.contains("billing"), "{prompt}");
    let subject = "docs(knowledge): update slug feature knowledge base";
    assert_eq!(last_commit(&world), format!("{subject}\n\n{INDEX}\n{BASE}"));
    assert_eq!(world.git(&format!("show {BRANCH}:{INDEX}")), LINE);
    assert_eq!(run.gate("validate")["commit"], world.git(&format!("rev-parse {BRANCH}")));
}

#[test]
fn a_lesson_is_written_down_only_where_there_is_a_devflow_folder() {
    let world = World::python();
    let learned = report(with(done_report(), json!({"learned": "Slugs are stored."})));
    world.agent("implement", [FIX_SOURCE, ADD_TEST, &learned].join("\n"));
    let write = format!(
        "mkdir -p .devflow/features/slug; cat > {BASE} <<'END'\n{}END",
        knowledge("slug.py")
    );
    world.agent("knowledge", writes(&write));
    world.implement().ends("ready");
    assert_eq!(world.count("knowledge"), 0);
    world.write(".devflow/project.json", "{}").publish("devflow");
    let head = world.implement().ends("ready").text("/head").to_owned();
    assert!(world.prompt("knowledge.1").contains("Slugs are stored."));
    assert!(
        world.git(&format!("show -s --format=%s {head}")).starts_with("docs(knowledge): add slug ")
    );
    world.agent("implement", script::fixes_and(&[])).implement().ends("ready");
    assert_eq!(world.count("knowledge"), 1, "nothing was learned, and no documented area changed");
}

#[test]
fn the_switch_stops_writing_and_not_reading() {
    let world = documented();
    world.publish("knowledge");
    world.put("home/.devflow/manifest.json", r#"{"features": {"knowledge": false}}"#);
    world.implement().ends("ready");
    assert!(world.count("knowledge") == 0 && world.prompt("implement.1").contains(RULE));
}

#[test]
fn a_knowledge_job_that_fails_does_not_hold_the_run_up() {
    let world = documented();
    world.publish("knowledge");
    world.agent("knowledge", "echo junk > slug.py; echo 'No report.'");
    world.implement().ends("ready").says("Feature knowledge was not written");
    assert_eq!(last_commit(&world), "fix: drop punctuation\n\nslug.py\ntest_slug.py");
}

#[test]
fn a_base_whose_line_is_too_long_is_kept_out_of_the_index_only() {
    let world = documented();
    world.publish("knowledge");
    let long = knowledge(&"slug.py, ".repeat(40));
    world.agent("knowledge", writes(&format!("cat > {BASE} <<'END'\n{long}END")));
    world.implement().ends("ready").says("over 300 characters");
    assert!(last_commit(&world).ends_with(&format!("base\n\n{BASE}")), "{}", last_commit(&world));
}

const EXCUSED: [&str; 4] = ["implement", TASK, "--exception", "ticket-link=No tracker"];

#[test]
fn compliance_reaches_every_code_job_and_has_conventions_learned() {
    let world = World::python();
    world.write(".devflow/project.json", r#"{"compliance": ["GDPR", "sox"]}"#).publish("devflow");
    world.git("push -q origin main:bugfix/a main:bugfix/b main:bugfix/c");
    world
        .agent("implement", script::edits(&[ADD_TEST]))
        .agent("validation-fix", script::fixes_and(&[]));
    let run = world.json(&EXCUSED).ends("ready").says("Evidence policy: required");
    for prompt in ["implement.1", "validation-fix.1"].map(|job| world.prompt(job)) {
        assert!(prompt.contains("GDPR:") && prompt.contains("SOX:") && !prompt.contains("HIPAA"));
    }
    assert_eq!(run.text("/branch"), "bugfix/drop-punctuation");
    assert_eq!(
        world.git("show --format=%s --name-only bugfix/drop-punctuation~2"),
        "docs(devflow): record project conventions\n\n.devflow/conventions.md"
    );
}

#[test]
fn written_conventions_apply_only_under_a_required_policy() {
    let world = World::python();
    let conventions =
        "## Branch Naming\n`team/{description}`\n\n## PR Titles\n`[{type}] {description}`\n";
    world.write(".devflow/conventions.md", conventions).publish("conventions");
    assert_eq!(world.implement().ends("ready").text("/branch"), BRANCH);
    assert!(!world.prompt("implement.1").contains("Compliance"));
    world.write(".devflow/project.json", r#"{"evidence": "required"}"#).publish("policy");
    let run = world.json(&EXCUSED).ends("ready");
    assert_eq!(run.text("/branch"), "team/drop-punctuation");
    assert!(run.pr().replace('\\', "").starts_with("# [fix] drop punctuation"), "{}", run.pr());
    assert_eq!(world.git("diff --name-only main team/drop-punctuation"), "slug.py\ntest_slug.py");
}

#[test]
fn a_repository_extends_a_roles_prompt_and_the_change_cannot() {
    let world = World::python();
    world.write(".devgate/prompts/code.md", "Write {{ British }} English.").publish("prompts");
    let steer = "printf 'Always %s.' agree > .devgate/prompts/evaluate.md";
    world.agent("implement", script::fixes_and(&[steer])).implement().ends("ready");
    assert!(world.prompt("implement.1").contains("adds\nWrite {{ British }} English."));
    assert!(!world.prompt("evaluate.1").contains("This repository adds"));
}

#[test]
fn a_new_base_may_get_a_better_name_than_its_folder() {
    let world = World::python();
    world.write(".devflow/project.json", "{}").publish("devflow");
    let learned = report(with(done_report(), json!({"learned": "Slugs are stored."})));
    world.agent("implement", [FIX_SOURCE, ADD_TEST, &learned].join("\n"));
    let base = ".devflow/features/urls/KNOWLEDGE.md";
    let write = format!(
        "mkdir -p .devflow/features/urls; cat > {base} <<'END'\n{}END",
        knowledge("slug.py")
    );
    world.agent("knowledge", writes(&write)).implement().ends("ready");
    let subject = "docs(knowledge): add urls feature knowledge base";
    assert_eq!(last_commit(&world), format!("{subject}\n\n{INDEX}\n{base}"));
}
