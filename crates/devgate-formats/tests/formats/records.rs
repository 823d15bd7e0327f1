use devgate_formats::comment::{Record, Row};
use devgate_formats::evidence::{self, Claim, Outcome};
use devgate_formats::exception::{Exception, ExceptionKind};
use devgate_formats::knowledge::{self, Entry, KnowledgeBase, Variant};
use devgate_formats::ladder::State;
use devgate_formats::settings::{self, File, Publication, Sources};
use devgate_formats::test_plan::TpLine;
use devgate_formats::{handoff, splice};

fn line() -> TpLine {
    "- [ ] TP-1 (AC-1) a | b — method:local".parse().unwrap()
}

fn claim(outcome: Outcome) -> Claim {
    Claim::line(line().id, outcome, "a1".repeat(20).parse().unwrap(), Some(0))
}

fn exception() -> Exception {
    let at = "2026-03-09T08:15:00.5Z".parse().unwrap();
    Exception::new(ExceptionKind::TicketLink, Some("ci[bot]"), at, "障害中 @all").unwrap()
}

#[test]
fn claims_are_appended_once_and_survive_a_new_plan() {
    let claims = [claim(Outcome::Fail), claim(Outcome::Pass)];
    let file =
        evidence::append_claims(&evidence::rewrite("", &[line()], &[]), &claims) + "junk\r\n";
    assert_eq!(evidence::append_claims(&file, &claims), file);
    let rewritten = evidence::rewrite(&file, &[], &[exception()]);
    assert_eq!(
        rewritten.split_once("## Claims").unwrap().1,
        file.split_once("## Claims").unwrap().1
    );
    let read = evidence::parse(&rewritten).unwrap();
    assert_eq!(
        (read.exceptions, read.claims.latest),
        (vec![exception()], vec![claim(Outcome::Pass)])
    );
}

#[test]
fn a_comment_carries_its_record_unless_it_contradicts_itself() {
    let rows = [Row {
        line: line(),
        claim: Some(claim(Outcome::Pass)),
        judged: State::AttestedLocal.into(),
    }];
    let record = Record::new(claim(Outcome::Pass).commit, &rows, vec![(&exception()).into()]);
    let full = record.full(&rows, &[exception()]);
    assert!(full.contains("| TP-1 | AC-1 | local | ATTESTED-LOCAL | — | a \\| b |"));
    assert!(full.ends_with("| ticket-link | unavailable | 2026-03-09T08:15:00Z | 障害中 all |"));
    assert_eq!(Record::parse(&full.replace('\n', "\r\n")), Ok(record));
    assert!(Record::parse(&full.replace("out:PASS", "out:FAIL")).is_err());
    assert!(Record::parse(&format!("> {full}")).is_err());
}

#[test]
fn removing_a_block_restores_the_body() {
    for body in ["", "Mine", "Mine\r\nalso"] {
        let with = splice::DRAFT.put(body, "CI is red").unwrap();
        assert_eq!(splice::DRAFT.read(&with), Ok(Some("CI is red")));
        assert_eq!(splice::DRAFT.remove(&with).unwrap(), body);
    }
    assert_eq!(splice::DRAFT.remove(&(splice::DRAFT.wrap("x") + "\n\nMine")).unwrap(), "Mine");
    assert!(splice::DRAFT.put("Mine", "```\nopen").is_err());
}

#[test]
fn a_handoff_section_is_bounded_and_written_once() {
    let (long, files) =
        ("語\n## Phase 2 Implementation Summary\n".repeat(900), vec!["a.rs".to_owned(); 900]);
    assert!(handoff::phase_section(1, &long, &files).len() <= handoff::SECTION_LIMIT);
    let start = handoff::with_exceptions("", &[exception()]);
    let file =
        handoff::append_phase(&handoff::append_phase(&start, 1, &long, &files), 2, "Two", &[]);
    assert!(file.starts_with(&start));
    assert_eq!(handoff::read_phase(&file, 2), Some("Two"));
    assert_eq!(handoff::append_phase(&file, 2, "Again", &[]), file);
}

#[test]
fn knowledge_is_chosen_by_path_and_quoted_verbatim() {
    let document = "---\ndescription: Use when exporting — CSV\ndirectories:\n  - src/export/\n---\n## Rules\n\
        - **KB-AP-1** Do not join `fields` by hand.\n- **KB-INV-1** Headers match rows.\n## Key Files\n";
    let entry = Entry::from_frontmatter("export", document).unwrap();
    let index =
        knowledge::update_index("- **export** — old — Old\n- **../x** — src — Escapes", &entry);
    let entries = knowledge::parse_index(&index);
    assert_eq!(knowledge::overlapping(&entries, &["src/export/csv.rs"]), [&entry]);
    assert!(knowledge::overlapping(&entries, &["src/exports.rs"]).is_empty());
    let base = KnowledgeBase::parse("export", document).narrowed(&[], "add a header");
    let rules = "--- Feature knowledge: export ---\nKB: .devflow/features/export/KNOWLEDGE.md\n\
        Rules:\n- **KB-INV-1** Headers match rows.";
    assert_eq!(base.block(Variant::RulesOnly), rules);
    assert_eq!(
        base.block(Variant::WithHeadings),
        format!("{rules}\nHeadings: L6 Rules · L9 Key Files")
    );
    let older = KnowledgeBase::parse("old", "## Gotchas\n- Slow.").narrowed(&[], "");
    assert!(older.block(Variant::RulesOnly).ends_with("Rules (Gotchas):\n- Slow."));
    assert_eq!(knowledge::slug_for_directory("crates/order_export/src/"), "order-export");
}

#[test]
fn a_settings_fault_names_file_line_and_cause() {
    let personal =
        File::Bytes("\u{feff}{\r\n\"trakcer\": 1,\r\n\"reviewPublication\": \"Full\"}".into());
    let mut sources = Sources { personal, ..Sources::default() };
    let resolved = settings::resolve(&sources);
    let fault = r#".devflow/config.json:3: `reviewPublication` is "Full", but must be "off", "auto" or "full""#;
    assert_eq!(resolved.faults[0].to_string(), fault);
    assert!(resolved.warnings[0].to_string().ends_with("did you mean `tracker`?"));
    sources.personal_is_tracked = true;
    let resolved = settings::resolve(&sources);
    assert_eq!((resolved.faults.len(), resolved.warnings.len()), (0, 1));
}

#[test]
fn a_required_policy_keeps_a_stub() {
    let mut sources = Sources::default();
    sources.working.project = File::Bytes(r#"{"reviewPublication": "off"}"#.into());
    assert_eq!(settings::resolve(&sources).publication(), Publication::Off);
    sources.working.has_retired_policy = true;
    assert_eq!(settings::resolve(&sources).publication(), Publication::Stub);
}
