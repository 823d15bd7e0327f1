//! `follow`: a pass whenever the pull request has something new.

use devgate_core::outcome::Summary;
use devgate_core::verdict::Outcome;
use devgate_engine::Result;
use devgate_engine::preflight::{self, Options, Pass, Rechecks};

use super::attend::{interrupted, see_through, unless_interrupted};
use crate::cli::Follow;
use crate::ui::{self, ask, progress::Progress};

/// A forge that is down for a few passes is no reason to stop watching.
const ERRORS_BORNE: usize = 5;

pub async fn run(follow: Follow, json: bool) -> Result<u8> {
    let budget = follow.budget.budget();
    let session = super::session(Progress::new(), budget)?;
    let options = Options { flags: follow.settings.flags(), budget, ..Options::default() };
    let (mut target, mut last, mut errors) = (follow.target, None::<Summary>, 0);
    let rechecks = Rechecks::default();
    loop {
        let pass = match unless_interrupted(
            &session,
            preflight::follow(target.as_deref(), &options, &rechecks, &session),
        )
        .await
        {
            Err(error) if last.is_some() && errors < ERRORS_BORNE => {
                ui::tell(format!("warning: {}; trying again", error.message));
                errors += 1;
                last.clone().map(|last| Pass::Idle(last.into()))
            }
            other => other.inspect(|_| errors = 0)?,
        };
        let summary = match pass {
            None => interrupted(),
            Some(Pass::Over(summary)) => return Ok(ui::conclude(&summary, json)),
            Some(Pass::Idle(summary)) => *summary,
            Some(Pass::Work(engine)) => {
                see_through(*engine, &session, ask::is_possible() && !json).await?
            }
        };
        let needs_user =
            matches!(summary.outcome, Outcome::Waiting | Outcome::Interrupted | Outcome::Error);
        if follow.once || needs_user || session.shared.is_spent() {
            return Ok(ui::conclude(&summary, json));
        }
        if last
            .as_ref()
            .is_none_or(|last| (&last.run, last.outcome) != (&summary.run, summary.outcome))
        {
            ui::tell(format!(
                "{}: {}\nWatching for reviews, red CI and conflicts; Ctrl-C stops.",
                summary.outcome, summary.message
            ));
        }
        target = summary
            .pr
            .as_ref()
            .and_then(|pr| pr.number)
            .map(|number| number.to_string())
            .or(target);
        let next_pass = tokio::time::Instant::now() + follow.interval.0;
        let nap = async {
            tokio::time::sleep_until(
                session.shared.deadline.map_or(next_pass, |end| end.min(next_pass)),
            )
            .await;
            Ok(())
        };
        if unless_interrupted(&session, nap).await?.is_none() {
            let message = format!("Stopped watching. The last pass was {}.", summary.outcome);
            let (outcome, reason) = (Outcome::Interrupted, Some("interrupted".to_owned()));
            return Ok(ui::conclude(&Summary { outcome, reason, message, ..summary }, json));
        }
        if session.shared.is_spent() {
            return Ok(ui::conclude(&summary, json));
        }
        last = Some(summary);
    }
}
