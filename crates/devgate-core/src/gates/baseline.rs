//! The checks' runs on the base.

use devgate_model::check::Check;

use crate::flow::Flow;
use crate::output::Checked;
use crate::run::Run;
use crate::step::Baseline;

pub fn step(run: &Run) -> Baseline {
    let settings = &run.settings;
    Baseline {
        at: run.base().clone(),
        setup: settings.setup.clone(),
        checks: settings.checks().to_vec(),
    }
}

pub fn runs(run: &Run) -> Flow<Vec<(&Check, &Checked)>> {
    Ok(run.settings.checks().iter().zip(&run.need(step(run))?.runs).collect())
}

pub fn of<'a>(run: &'a Run, check: &Check) -> Flow<Option<&'a Checked>> {
    Ok(runs(run)?.into_iter().find(|(known, _)| *known == check).map(|(_, checked)| checked))
}
