use devgate_formats::comment::Record;
use devgate_formats::conventions::{Conventions, pr_title};
use devgate_formats::exception::{Exception, ExceptionKind};
use devgate_formats::knowledge::{self, Entry, KnowledgeBase};
use devgate_formats::plan::Plan;
use devgate_formats::settings::{self, File, Sources};
use devgate_formats::test_plan::{Method, TpLine};
use devgate_formats::{branch, evidence, handoff, input, splice};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::plans::PLAN;

/// Pieces of every format, shuffled with odd characters.
fn text() -> impl Strategy<Value = String> {
    let signs = "\n,\n,\n,\r\n, ,\t,#,## ,**,`,```,---,===,- ,|,{,},\",:,[,],<!--,-->,é,🌲,\u{301},/,{description}, — method:,\
        \n## Claims\n,\n## Subtasks\n,\n## Rules\n,\n## PR Titles\n,\n## Branch Naming\n,\n<!-- devgate:draft -->\n";
    let known: Vec<_> =
        signs.split(',').chain(PLAN.split_inclusive('\n')).map(str::to_owned).collect();
    let piece =
        prop_oneof![9 => prop::sample::select(known), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_reader_panics(text in text()) {
        let _ = (Plan::parse(&text), evidence::check(&text), Record::parse(&text));
        let _ = (input::acceptance_criteria(&text), splice::DRAFT.remove(&text));
        let _ = (knowledge::parse_index(&text), Entry::from_frontmatter("a", &text));
        let _ = (KnowledgeBase::parse("a", &text).narrowed(&[], &text), handoff::with_exceptions(&text, &[]));
        settings::resolve(&Sources { personal: File::Bytes(text.into()), ..Sources::default() });
    }

    #[test]
    fn what_is_repaired_is_strictly_valid(text in text(), glob in text()) {
        if let Ok(line) = TpLine::repaired("TP-1".parse().unwrap(), 1, &text, Method::Ci, &[glob]) {
            prop_assert_eq!(line.to_string().parse(), Ok(line));
        } else {
            prop_assert!(!text.contains(|c: char| c.is_ascii_graphic()));
        }
        if let Some(made) = Exception::new(ExceptionKind::TestPlan, None, Timestamp::UNIX_EPOCH, &text) {
            prop_assert_eq!(made.to_string().parse(), Ok(made));
        }
    }

    #[test]
    fn free_text_never_disturbs_a_written_plan(text in text()) {
        let mut plan = Plan::parse(PLAN).unwrap();
        plan.problem = text.clone();
        plan.subtasks[0].description = text;
        let read = Plan::parse(&plan.render(Timestamp::UNIX_EPOCH)).unwrap();
        prop_assert_eq!((read.criteria, read.test_plan, read.subtasks.len()), (plan.criteria, plan.test_plan, 2));
    }

    #[test]
    fn names_are_always_usable(title in text(), document in text()) {
        let (change_type, conventions) = (branch::ChangeType::Fix, Conventions::parse(&document));
        let subject = branch::Subject { change_type, issue: None, title: &title, now: Timestamp::UNIX_EPOCH };
        prop_assert!(!branch::is_protected(branch::name(&subject, &Default::default(), Some(&conventions)).as_str()));
        prop_assert!(pr_title(change_type, None, &title, None, Some(&conventions)).chars().count() < 72);
    }

    #[test]
    fn a_splice_keeps_the_body_and_settles(body in text(), content in text()) {
        let content = devgate_model::inert::inert(&content);
        if let Ok(once) = splice::EVIDENCE.put(&body, &content) {
            prop_assert!(once.starts_with(&body));
            prop_assert_eq!(splice::EVIDENCE.put(&once, &content), Ok(once));
        } else {
            prop_assert!(splice::EVIDENCE.put(&body, "").is_err());
        }
    }
}
