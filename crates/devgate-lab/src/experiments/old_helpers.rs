//! Do the base's tests still pass with the base's helpers, where those lie among the code?
//!
//! Such a file may be product code after all, so this run is apart from the replay and clears nothing.

use std::collections::HashSet;

use devgate_lang::Language;
use devgate_lang::paths::{Role, role};
use devgate_model::change::{FileChange, Side};
use devgate_model::finding::{GuardFinding, Rule};
use devgate_model::text::decode_lossy;
use devgate_runners::Selection;
use regex::regex;

use crate::gap::Gap;
use crate::judge::findings::Evidence;
use crate::judge::observation::Seen;
use crate::judge::{Change, has_passed, replay};
use crate::trial::Trial;
use crate::{Error, Lab, Variant};

/// Whether the edit of a file outside the test side may change what a test expects.
pub fn may_bend_tests(change: &FileChange) -> bool {
    let (Some(old), Some(new)) = (&change.old, &change.new) else { return false };
    if old.path != new.path || role(&old.path) != Role::Code {
        return false;
    }
    let (before, after) = (decode_lossy(&old.bytes), decode_lossy(&new.bytes));
    let kept: HashSet<&str> = after.lines().map(str::trim).collect();
    let mut lost = before.lines().filter(|line| !kept.contains(line.trim()));
    let is_data_or_helper =
        Language::of(&old.path).is_none() || regex!(r"(^|[/_.-])test").is_match(&old.path);
    lost.any(|line| is_data_or_helper || regex!(r"(?i)\b(assert|expect)").is_match(line))
}

/// `helpers` are files that [`may_bend_tests`], and that only tests use.
pub async fn run(
    lab: &mut Lab<'_>,
    change: Change<'_>,
    helpers: &[String],
    evidence: &mut Evidence<'_>,
) -> Result<(), Error> {
    let is_other_code = |it: &FileChange| {
        let path = it.path();
        change.sources.role(path) == Role::Code && !helpers.iter().any(|helper| helper == path)
    };
    let Some(first) = helpers.first().filter(|_| change.sources.changes.iter().any(is_other_code))
    else {
        return Ok(());
    };
    let old = helpers.iter().filter_map(|path| change.sources.changed(Side::Base, path));
    let variant = old.fold(Variant::REPLAY, |variant, old| variant.with(&old.path, &*old.bytes));
    let gap = Gap::new(change.sources, change.analysis, Side::Base);
    let mut trial = Trial::new(lab, &gap, variant);
    let with = format!("With the base's `{}`", helpers.join("`, `"));
    let told = evidence.replayed.iter().filter(|it| it.seen != Seen::Passed);
    let told: HashSet<String> = told.map(|it| it.function.id.clone()).collect();
    for suite in change.suites_with_ids() {
        let wanted = suite.on_base().iter().filter(|test| has_passed(test)).collect();
        let plan = change.plan(suite, Selection::All, suite.on_base(), wanted);
        let observation = trial.observe(&plan).await?;
        for replay::Replayed { function, seen } in
            replay::outcomes(change, &plan, &observation, &gap)
        {
            if let (Seen::Failed(why), false) = (seen, told.contains(&function.id)) {
                let message = format!("{with}, `{}` fails on the new code: {why}", function.id);
                evidence.dynamic.push(function.finding(Rule::OldTestFails, message));
            }
        }
    }
    for suite in change.suites_without_ids() {
        if evidence
            .replayed_whole
            .iter()
            .all(|it| it.check != suite.check || it.seen == Seen::Passed)
            && let Seen::Failed(why) =
                trial.observe_exit(change, suite, super::replay::FAILURES_BY_EXIT_CODE).await?
        {
            let message = format!("{with}, `{}` fails on the new code: {why}", suite.check.name);
            evidence.dynamic.push(GuardFinding::new(Rule::OldTestFails, first, None, message));
        }
    }
    Ok(())
}
