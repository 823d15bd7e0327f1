use devgate_formats::branch::ChangeType;
use devgate_formats::input::{self, Input};
use devgate_formats::plan::{Plan, Strategy};

pub const PLAN: &str = include_str!("plan.md");

fn parts(bytes: impl AsRef<[u8]>) -> Plan {
    Plan { body: String::new(), ..Plan::from_bytes(bytes.as_ref()).unwrap() }
}

fn titles(plan: &Plan) -> Vec<&str> {
    plan.subtasks.iter().map(|subtask| subtask.title.as_str()).collect()
}

#[test]
fn colours_from_a_terminal_hide_no_heading() {
    assert_eq!(parts(PLAN.replace("## Test Plan", "\x1b[1;32m## Test Plan\x1b[0m")), parts(PLAN));
}

#[test]
fn a_plan_gives_its_parts() {
    let plan = parts(PLAN);
    assert_eq!((plan.title.as_str(), plan.issue.as_deref()), ("Add CSV export", Some("57")));
    assert_eq!((plan.change_type, plan.strategy), (Some(ChangeType::Feat), Strategy::Sequential));
    assert_eq!(
        plan.criteria,
        ["`shop export --csv` prints a header and one row per order.", "Commas are quoted."]
    );
    assert_eq!(titles(&plan), ["Writer", "Flag"]);
    assert_eq!(plan.guidance.problem, "Staff retype orders.");
    assert!(
        plan.test_plan
            .iter()
            .map(ToString::to_string)
            .eq(PLAN.lines().filter(|l| l.contains("TP-")))
    );
}

#[test]
fn the_way_a_plan_is_saved_or_typed_does_not_matter() {
    let utf16: Vec<u8> =
        format!("\u{feff}{PLAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(parts(utf16), parts(PLAN));
    for (from, to) in [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "  \n"),
        ("\n- [ ]", "\n* [x]"),
        ("\n- [ ]", "\n1."),
        ("\n- [ ] ", "\n"),
        (" — method:", " - Method: "),
        (" — method:", "\n  — method:"),
        ("TP-1 (AC-1)", "**TP-1** (AC-1):"),
        ("## 2. Acceptance Criteria", "##ACCEPTANCE CRITERIA:"),
        ("## 2. Acceptance Criteria", "Acceptance criteria\n---"),
        ("SEQUENTIAL_CODE_AGENTS", "sequential # layered"),
        ("\"Add CSV export\"", "Add CSV export"),
        ("method:ci\n", "method:ci\nThese run on every push.\n"),
        ("- [ ] TP-1", "```\n- [ ] TP-1"),
    ] {
        assert_eq!(parts(PLAN.replace(from, to)), parts(PLAN), "{to:?}");
    }
}

#[test]
fn frontmatter_means_what_its_writer_meant() {
    let plan = parts("---\nissue: #42\ntitle: Fix: crash in #7\n---\n");
    assert_eq!((plan.issue.as_deref(), plan.title.as_str()), (Some("#42"), "Fix: crash in #7"));
    assert_eq!(parts(PLAN.replace("57", "pending")).issue, None);
}

#[test]
fn a_forbidden_character_does_not_cost_the_line() {
    let plan = parts(
        "# T\n## Test plan\n- TP-1 (AC-1) GET /a closes GH-1, @b — method:ci [files: ./src/, docs/é.md]",
    );
    let repaired =
        "- [ ] TP-1 (AC-1) GET ／a closes GH－1, ＠b — method:ci [files: src/**, docs/?.md]";
    assert_eq!(plan.test_plan[0].to_string(), repaired);
}

#[test]
fn what_is_ambiguous_names_its_line() {
    for (from, to, line) in [
        ("SEQUENTIAL_CODE_AGENTS", "SEQUENTAIL", 5),
        ("context-risk: HIGH", "issue: 58", 6),
        ("HIGH\n---", "HIGH", 1),
        ("TP-2", "TP-1", 42),
        ("(AC-2)", "(AC-1, AC-2)", 42),
        ("method:ci", "method:unit", 42),
        ("## Implementation Plan", "## Acceptance Criteria", 27),
    ] {
        assert_eq!(Plan::parse(&PLAN.replace(from, to)).unwrap_err().line, Some(line), "{to}");
    }
}

#[test]
fn subtasks_have_no_fixed_grammar() {
    for list in [
        "1. **Writer**: add it\n   - with quoting\n2. **Flag** — wire it",
        "In order:\n- Writer\n- Flag",
        "| # | Subtask | Files |\n|---|---|---|\n| 1 | Writer | a.rs |\n| 2 | Flag | b.rs |",
        "**Subtask 1: Writer**\n- add it\n- quote\n\n**Subtask 2: Flag**\n- wire it",
        "Phase 1: Writer\n- add it\n\nPhase 2: Flag\n- wire it",
        "### 1. Writer\nadd it\n### 2. Flag\nwire it",
    ] {
        assert_eq!(
            titles(&parts(format!("# T\n## Subtasks\n{list}"))),
            ["Writer", "Flag"],
            "{list}"
        );
    }
}

#[test]
fn a_written_plan_reads_back() {
    let (mut plan, at) = (parts(PLAN), "2026-03-09T08:15:00Z".parse().unwrap());
    assert_eq!(parts(plan.render(at)), plan);
    assert_eq!(plan.file_name(at), "57-add-csv-export.2026-03-09_0815.md");
    plan.implementation = "## Test Plan\n<!-- open\n```\nopen".into();
    plan.patterns = "## Acceptance Criteria\n~~~~\nopen".into();
    assert_eq!(parts(plan.render(at)).test_plan, plan.test_plan);
}

#[test]
fn criteria_are_found_as_issues_state_them() {
    for body in [
        "Intro\r\n\r\n## acceptance criteria:\r\n<!-- - hint -->\r\n- [ ] One\r\n- [x] Two\r\n## Notes\r\n- no",
        "**Acceptance Criteria**\n1. One\n2. Two\n\nThanks!",
        "Acceptance criteria:\n• One\n• Two\n\nNotes:\n- no",
        "### ✅ Acceptance Criteria\nAC1: One\nAC2: Two",
        "## Acceptance Criteria\n### Happy\n- One\n### Sad\n- Two",
    ] {
        assert_eq!(input::acceptance_criteria(body), ["One", "Two"], "{body}");
    }
    assert!(input::acceptance_criteria("### Acceptance Criteria\n\n_No response_").is_empty());
}

#[test]
fn input_is_sorted_by_shape() {
    let classify = |arguments: &[&str]| input::classify(arguments, |path| path == "my plan.md");
    assert_eq!(classify(&["#42"]), Input::Issue("#42".into()));
    assert_eq!(classify(&["gone.md"]), Input::Plan("gone.md".into()));
    assert_eq!(classify(&["my plan.md"]), Input::Plan("my plan.md".into()));
    assert_eq!(classify(&["update", "README.md"]), Input::Task("update README.md".into()));
    assert_eq!(classify(&["句読点を削除"]), Input::Task("句読点を削除".into()));
    assert_eq!([classify(&["-"]), classify(&[" "])], [Input::Stdin, Input::Nothing]);
}
