//! Does a command that passes on head fail on the base's code?

use devgate_guard::analyse;
use devgate_model::change::Side;
use devgate_model::check::{Check, Exit};
use devgate_model::proof::Proof;
use devgate_runners::Selection;

use crate::gap::Gap;
use crate::judge::{fails_to_build, whole_output};
use crate::{Error, Lab, Variant};

pub async fn on_old_code(lab: &mut Lab<'_>, command: &Check) -> Result<Proof, Error> {
    lab.show(Variant::red(&lab.sources)).await?;
    let run = lab.run(command, &Selection::All).await?;
    let analysis = &analyse(lab.sources.changes);
    let (gap, output) = (Gap::new(&lab.sources, analysis, Side::Head), whole_output(&run));
    Ok(match run.exit {
        Exit::Code(0) => Proof::NotRed,
        exit if exit == Exit::TimedOut || run.unprepared.is_some() => Proof::Unknown,
        exit if exit.could_not_start() || fails_to_build(&run, &output) => Proof::NewApi,
        _ if gap.missing_in_command(&output).is_some() => Proof::NewApi,
        _ => Proof::Proven,
    })
}
