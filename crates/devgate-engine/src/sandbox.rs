//! How a run's children are confined.

use devgate_core::settings::Settings;
use devgate_git::Repo;
use devgate_process::{Launcher, Sandbox};

use crate::{Error, Result, store};

pub fn launcher(repo: &Repo, settings: &Settings) -> Result<Launcher> {
    let launcher =
        Launcher::new(devgate_process::own_exe().map_or_else(std::env::current_exe, Ok)?);
    if !settings.sandbox {
        return Ok(launcher);
    }
    let mut protected =
        vec![repo.checkout().to_owned(), repo.common_dir().to_owned(), store::home()?];
    protected.extend(store::user_settings().and_then(|file| Some(file.parent()?.to_owned())));
    let in_home =
        |path: &std::path::PathBuf| Some(std::env::home_dir()?.join(path.strip_prefix("~").ok()?));
    let writable =
        settings.writable.iter().map(|path| in_home(path).unwrap_or_else(|| path.clone()));
    Ok(launcher.confined(Sandbox { protected, writable: writable.collect() }))
}

pub async fn probe(repo: &Repo, settings: &Settings) -> Result<()> {
    if !settings.sandbox {
        return Ok(());
    }
    launcher(repo, settings)?.probe().await.map_err(|error| {
        let hint = "to run without one, pass --no-sandbox or set DEVGATE_SANDBOX=off; \
            `[sandbox] enabled = false` in your devgate/config.toml remembers that";
        Error::new(error.to_string(), hint)
    })
}

/// `output`, and what to do if the sandbox is why it shows a failure.
pub fn explain(settings: &Settings, output: &str) -> String {
    match devgate_process::denied_write_hint(output).filter(|_| settings.sandbox) {
        Some(hint) => format!("{}\ndevgate: {hint}", output.trim_end()),
        None => output.trim_end().to_owned(),
    }
}
