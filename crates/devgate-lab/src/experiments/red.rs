//! Do the change's tests fail on the base's code?

use devgate_model::change::Side;
use devgate_model::proof::TestProof;
use devgate_runners::Selection;

use crate::gap::Gap;
use crate::judge::candidates::Candidates;
use crate::judge::findings::Evidence;
use crate::judge::observation::{FAILURES, Seen};
use crate::judge::{Change, labels};
use crate::trial::Trial;
use crate::variant::{changes_code, changes_installed_code};
use crate::{Error, Lab, Variant};

pub async fn run(
    lab: &mut Lab<'_>,
    change: Change<'_>,
    evidence: &mut Evidence<'_>,
) -> Result<Vec<TestProof>, Error> {
    let (sources, variant) = (change.sources, Variant::red(change.sources));
    let gap = Gap::new(sources, change.analysis, Side::Head);
    let overlay = variant.overlay(sources);
    // The base's code may not build with head's manifests.
    let mut fallback = Some(Variant { manifests: Side::Base, ..Variant::RED })
        .filter(|it| it.overlay(sources) != overlay);
    let mut trial = Trial::new(lab, &gap, variant);
    let mut unseen: Vec<_> = change.analysis.tests.iter().collect();
    let mut proofs = Vec::new();
    for suite in change.suites_with_ids() {
        let candidates = Candidates::of(change, suite);
        let mut observation = None;
        if let Some(mut plan) = candidates.plan().filter(|_| !overlay.is_empty()) {
            if let Some(few) = candidates.few_of(&plan)
                && trial.pass_alone_on_head(&plan, &few).await?
            {
                plan.selection = Selection::Tests(few);
            }
            let mut seen = trial.observe(&plan).await?;
            if let Some(variant) = fallback.take_if(|_| seen.is_empty(&plan)) {
                trial.start_again(variant);
                seen = trial.observe(&plan).await?;
            }
            observation = Some(seen);
        }
        proofs.extend(labels::of(&candidates, observation.as_ref(), &gap));
        candidates.drop_covered(&mut unseen);
    }
    for suite in change.suites_without_ids() {
        let tests = labels::Unnamed::of(change, suite, &unseen);
        if !tests.is_empty() {
            let seen = if overlay.is_empty() {
                Seen::Passed
            } else {
                trial.observe_exit(change, suite, FAILURES).await?
            };
            proofs.extend(tests.labels(seen));
        }
    }
    evidence.new_tests_ran = unseen.is_empty();
    unseen.retain(|test| !change.suites_without_ids().any(|suite| suite.may_run(&test.file)));
    proofs.extend(unseen.into_iter().map(labels::not_run));
    if changes_installed_code(sources) && !changes_code(sources) {
        proofs.iter_mut().for_each(labels::doubt_if_not_red);
    }
    Ok(labels::without_repeats(proofs))
}
