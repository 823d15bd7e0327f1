//! `report --html`.

use std::path::Path;

use devgate_engine::history::History;
use devgate_engine::store::find_run;
use devgate_engine::{Error, Result};

use crate::cli::WhichRun;
use crate::ui::{page, tell};

pub async fn run(which: WhichRun, file: &Path) -> Result<u8> {
    let dir = find_run(which.run.as_deref()).await?;
    let History { stages, changes, scrubber } = History::of(&dir).await?;
    let page = page::render(&dir.summary()?, &stages, &changes).map_err(Error::plain)?;
    fs_err::write(file, scrubber.scrub(&page).as_str())?;
    tell(format!("Wrote {}.", file.display()));
    Ok(0)
}
