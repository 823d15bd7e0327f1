//! `doctor`: tests what a run depends on, and names the fix for each failure.

use console::style;
use devgate_core::settings::Flags;
use devgate_engine::Result;
use devgate_engine::doctor::{self, Diagnosis};

use super::attend::unless_interrupted;
use super::single_session;
use crate::ui::{self, say};

pub async fn run(flags: Flags) -> Result<u8> {
    let found = doctor::examine(&flags).await;
    found.iter().for_each(show);
    let mut is_well = found.iter().all(|(_, result)| result.is_ok());
    if found.iter().any(|(name, result)| *name == "sandbox" && result.is_ok()) {
        let session = single_session()?;
        let trials = async {
            match doctor::try_services(&flags, &session).await {
                Ok(found) => found.into_iter().for_each(|it| show(&("services", Ok(it)))),
                Err(error) => return Ok(("services", Err(error))),
            }
            Ok(("checks", doctor::try_checks(&flags, &session).await))
        };
        let Some(last) = unless_interrupted(&session, trials).await? else {
            return Ok(devgate_core::verdict::Outcome::Interrupted.exit_code());
        };
        is_well &= last.1.is_ok();
        show(&last);
    }
    Ok(u8::from(!is_well))
}

fn show((name, result): &Diagnosis) {
    let (mark, text) = match result {
        Ok(found) => (style("✓").green(), found.clone()),
        Err(error) => (style("✗").red(), error.with_hint_text()),
    };
    say(format!("{mark} {name:<9} {}", ui::plain(&text).replace('\n', "\n            ")));
}
