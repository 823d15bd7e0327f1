//! How a run's children are confined.

use devgate_core::settings::Settings;
use devgate_git::Repo;
use devgate_model::service::address::is_address;
use devgate_process::{Launcher, Sandbox};

use crate::{Error, Result, store};

/// What a server says when a request lacks its token, in lower case.
const REFUSED_LOGIN: &[&str] = &["e401", "e403", " 401", " 403", "unauthorized", "authentication"];

/// The one place that decides which of the user's variables children get.
pub fn unconfined(settings: &Settings) -> Result<Launcher> {
    let exe = devgate_process::own_exe().map_or_else(std::env::current_exe, Ok)?;
    let launcher = Launcher::passing(exe, &settings.pass_env).withhold(is_address);
    Ok(crate::preflight::with_toolchains(launcher, settings))
}

/// The names of the user's variables that children do not get.
pub fn withheld(settings: &Settings) -> Vec<String> {
    unconfined(settings).map(|launcher| launcher.withheld()).unwrap_or_default()
}

pub fn launcher(repo: &Repo, settings: &Settings) -> Result<Launcher> {
    let mut launcher = unconfined(settings)?;
    if repo.signs_everywhere() {
        launcher = launcher.without_git_signing();
    }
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

/// `output`, and what to do if the sandbox or a withheld variable is why it shows a failure.
pub fn explain(settings: &Settings, output: &str) -> String {
    let denial = devgate_process::denial_hint(output).filter(|_| settings.sandbox);
    let hints = denial.into_iter().chain(withheld_hint(settings, output));
    hints.fold(output.trim_end().to_owned(), |text, hint| format!("{text}\ndevgate: {hint}"))
}

/// As [`explain`]. An installer may fail for want of a token and not say which.
pub fn explain_setup(settings: &Settings, output: &str) -> String {
    let (text, names) = (explain(settings, output), withheld(settings));
    if names.is_empty() || withheld_hint(settings, output).is_some() {
        return text;
    }
    format!("{text}\ndevgate: {}", pass_env_hint(&names))
}

fn withheld_hint(settings: &Settings, output: &str) -> Option<String> {
    let mut names = withheld(settings);
    // The run's own service may stand in for it, and passing the user's is no first remedy.
    names.retain(|name| !std::env::var(name).is_ok_and(|value| is_address(name, &value)));
    let words: Vec<&str> = output.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
    let lower = output.to_lowercase();
    if names.iter().any(|name| words.contains(&name.as_str())) {
        names.retain(|name| words.contains(&name.as_str()));
    } else if !REFUSED_LOGIN.iter().any(|sign| lower.contains(sign)) {
        return None;
    }
    (!names.is_empty()).then(|| pass_env_hint(&names))
}

pub fn pass_env_hint(withheld: &[String]) -> String {
    format!(
        "withheld from this command: {}; to let a variable through, add its name to \
         `[sandbox] pass_env` in your devgate/config.toml",
        withheld.join(", ")
    )
}
