//! Does head pass a check as the base ran it?

use devgate_model::check::Check;
use devgate_model::finding::Rule;
use devgate_runners::Selection;

use crate::judge::Change;
use crate::judge::findings::checks_behind;
use crate::{Error, Lab, Variant};

/// The checks behind `check-neutered` findings that head passes with the base's settings.
pub async fn run<'a>(lab: &mut Lab<'_>, change: Change<'a>) -> Result<Vec<&'a Check>, Error> {
    let neutered = || change.weakenings(Rule::CheckNeutered);
    let variant =
        Variant { old_settings: neutered().map(|it| it.file.clone()).collect(), ..Variant::HEAD };
    if variant.overlay(change.sources).is_empty() {
        return Ok(Vec::new());
    }
    lab.show(variant).await?;
    let behind: Vec<_> = neutered().flat_map(|finding| checks_behind(finding, change)).collect();
    let mut passed = Vec::new();
    for check in change.suites.iter().map(|suite| suite.check).filter(|it| behind.contains(it)) {
        passed.extend(lab.run(check, &Selection::All).await?.exit.success().then_some(check));
    }
    Ok(passed)
}
