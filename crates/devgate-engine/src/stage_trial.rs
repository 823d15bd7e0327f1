//! Tries a project's services and `prepare` on the base, before any job is paid for.

use devgate_core::run::Run;
use devgate_services::{Broken, Error as Failure};

use crate::engine::Engine;
use crate::pool::Use;
use crate::stage::Needs;
use crate::{Error, Result, files, sandbox};

pub async fn try_world(engine: &Engine, run: &Run) -> Result<()> {
    let mut workspace = engine.enter(run, Use::Check).await?;
    if let Some(failure) = workspace.prepare(engine, run, run.base()).await? {
        return Err(failure.on_the_base(run));
    }
    workspace.mark_dirty()?;
    let bench = workspace.bench(engine, run).await?;
    let Broken { what, command, exit, output } = match bench.stage.open(&bench.launcher).await {
        Err(Failure::Broken(broken)) => broken,
        other => return other.map(drop).map_err(Error::from),
    };
    let log = engine.new_log("prepare")?;
    files::write_whole(&log, &output)?;
    let quoted = sandbox::explain(&run.settings, &devgate_model::text::clip(&output, 2_000));
    let message =
        format!("{what} on the base: `{command}`, {exit}\n{quoted}\n(log: {})", log.display());
    let reload = if run.is_check() { "" } else { ", then resume with --reload" };
    let hint = format!(
        "try it with `devgate exec -- true`; mend it, or the settings in devgate.toml{reload}"
    );
    Err(Error::new(engine.masked(run, &message).await, hint))
}

/// For `doctor`: what is started, if it all starts. `None` for a project with nothing to try.
pub async fn examine(engine: &Engine, run: &Run) -> Result<Option<String>> {
    let cast = Needs::of(run, &engine.store).cast().await?;
    let mut lines = cast.services();
    if cast.world().has_work() {
        try_world(engine, run).await?;
    }
    lines
        .extend(cast.world().prepare.iter().map(|command| format!("prepare: `{command}`, exit 0")));
    lines.extend(cast.notes());
    Ok((!lines.is_empty()).then(|| lines.join("\n")))
}
