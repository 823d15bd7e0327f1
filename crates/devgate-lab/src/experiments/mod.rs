//! The questions that are put to a [`Lab`]. Each is one file.

mod as_before;
mod blindfold;
mod old_code;
mod old_helpers;
mod red;
mod replay;

use devgate_guard::analyse;
use devgate_model::proof::Experiment;

pub use self::blindfold::blindfold;
pub use self::old_code::on_old_code;
pub use self::old_helpers::may_bend_tests;
use crate::judge::findings::{Evidence, settle};
use crate::judge::{Change, head};
use crate::{Error, Lab, Suite};

/// Labels the change's tests, and says what running them adds to the guard's findings. `suites`
/// has every check, the fast ones too. `helpers` are the files that [`may_bend_tests`], and that only
/// tests use.
pub async fn prove(
    lab: &mut Lab<'_>,
    suites: &[Suite<'_>],
    helpers: &[String],
) -> Result<Experiment, Error> {
    let sources = lab.sources.clone();
    let analysis = &analyse(sources.changes);
    let change = Change { sources: &sources, analysis, suites };
    let mut evidence = Evidence { dynamic: head::findings(change), ..Evidence::default() };
    // The runs on head's code come first, while its build is warm.
    evidence.passed_as_before = as_before::run(lab, change).await?;
    replay::run(lab, change, &mut evidence).await?;
    old_helpers::run(lab, change, helpers, &mut evidence).await?;
    let proofs = red::run(lab, change, &mut evidence).await?;
    Ok(Experiment { proofs, findings: settle(change, &evidence) })
}
