//! `report --html`.

use std::path::Path;

use devgate_engine::history::History;
use devgate_engine::store::find_run;
use devgate_engine::{Error, Result};

use crate::cli::WhichRun;
use crate::ui::{page, tell};

pub async fn run(which: WhichRun, file: &Path) -> Result<u8> {
    let dir = find_run(which.run.as_deref()).await?;
    let history = History::of(&dir).await?;
    fs_err::write(file, page::render(&dir.summary()?, &history).map_err(Error::plain)?)?;
    tell(format!("Wrote {}.", file.display()));
    Ok(0)
}
