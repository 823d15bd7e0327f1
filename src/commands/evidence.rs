//! `evidence check`, `render` and `refresh`.

use devgate_core::settings::Flags;
use devgate_engine::{Error, Result, files, preflight};
use devgate_formats::evidence;

use crate::cli::Evidence;
use crate::ui::{self, say};

pub async fn run(command: Evidence) -> Result<u8> {
    match command {
        Evidence::Check { file } => match evidence::check(&files::read_evidence(&file)?) {
            Ok(found) => say(format!(
                "{}: valid, with {}",
                file.display(),
                ui::count(found.plan.len(), "test-plan line")
            )),
            Err(fault) => {
                ui::tell(fault.in_file(file.display()));
                return Ok(1);
            }
        },
        Evidence::Render { file } => {
            let invalid = |fault: devgate_formats::Fault| {
                Error::new(fault.in_file(file.display()), "correct that line")
            };
            say(evidence::render(&files::read_evidence(&file)?).map_err(invalid)?.trim_end());
        }
        Evidence::Refresh { pr, forge } => {
            let lines =
                preflight::refresh_evidence(pr, &Flags { forge: forge.forge, ..Flags::default() })
                    .await?;
            say(ui::plain(&lines.join("\n")));
        }
    }
    Ok(0)
}
