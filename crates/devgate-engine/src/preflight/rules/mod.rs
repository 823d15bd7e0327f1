//! Reads devgate's own settings, from the checkout or from the base commit.

mod machine;
pub mod reading;

use std::path::Path;

use devgate_core::job::Role;
use devgate_core::opening::{Budget, Mode};
use devgate_core::run::Run;
use devgate_core::settings::{self, Author, FILE_NAME, Flags, Layers, Settings};
use devgate_detect::{Detected, Wanted};
use devgate_git::Repo;
use devgate_lang::project::Project;
use devgate_model::check::Check;
use devgate_model::ids::Commit;
use devgate_model::text::{INPUT_LIMIT, decode_lossy};
use devgate_process::Launcher;
use strum::VariantArray;

use crate::{Error, Result, files, sandbox, store};

/// Without detection.
fn layers(flags: &Flags, name: &str, repository_file: Option<&[u8]>) -> Result<Layers> {
    let agents = devgate_agents::names();
    let mut layers = Layers {
        flags: flags.clone(),
        detected_agent: devgate_agents::detect(),
        ..Layers::default()
    };
    if let Some(path) = store::user_settings()
        && let Some(bytes) = files::read_if_present(&path)?
    {
        layers.user = settings::parse(&path.display().to_string(), &bytes, Author::User, &agents)?;
    }
    if let Some(bytes) = repository_file {
        layers.repository = settings::parse(name, bytes, Author::Repository, &agents)?;
    }
    Ok(layers)
}

/// The user's file and the flags alone, which is all that may say where a token goes.
pub fn personal(flags: &Flags) -> Result<Settings> {
    Ok(layers(flags, "", None)?.resolve().0)
}

/// Detection and what the commands of `[checks]` show about them.
fn detect(layers: &Layers, project: &Project) -> (Vec<Check>, Detected) {
    let stated = layers.stated_checks().into_iter();
    let described: Vec<_> = stated.map(|check| devgate_detect::describe(check, project)).collect();
    let is_whole = layers.states_all_checks() || described.iter().any(Check::is_test);
    let wanted = if is_whole { Wanted::Surroundings } else { Wanted::Everything };
    (described, devgate_detect::detect(project, wanted))
}

fn with_detected(layers: Layers, (described, mut detected): (Vec<Check>, Detected)) -> Layers {
    let mut toolchains = Vec::new();
    for pin in &detected.pins {
        match machine::find_pinned(pin) {
            Ok(programs) => toolchains.push(programs),
            // What is behind a version manager's shim may well be the pinned version.
            Err(_) if pin.installed.is_none() && which::which(pin.toolchain.program).is_ok() => {}
            Err(line) => detected.left_out.push(line),
        }
    }
    Layers { described, detected, toolchains, ..layers }
}

pub fn checkout_layers(checkout: &Path, flags: &Flags) -> Result<Layers> {
    let file = files::read_if_present(&checkout.join(FILE_NAME))?;
    let layers = layers(flags, FILE_NAME, file.as_deref())?;
    let found = reading::in_checkout(checkout, |project| detect(&layers, project));
    Ok(with_detected(layers, found))
}

pub fn checkout_rules(checkout: &Path, flags: &Flags) -> Result<Settings> {
    let mut settings = checkout_layers(checkout, flags)?.resolve().0;
    for &role in Role::VARIANTS {
        let path = checkout.join(role.prompt_path());
        if path.exists() {
            settings.prompts.insert(role, files::read_input_file(&path)?);
        }
    }
    settings.team = super::team_rules::in_checkout(checkout)?;
    Ok(settings)
}

/// Enough to find the forge, before the base is known. A broken file is for later to report.
pub fn for_connecting(checkout: &Path, flags: &Flags) -> Result<Settings> {
    let file = files::read_if_present(&checkout.join(FILE_NAME))?;
    layers(flags, FILE_NAME, file.as_deref())
        .map_or_else(|_| personal(flags), |layers| Ok(layers.resolve().0))
}

/// What stands in when the base has no settings file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fallback {
    Checkout,
    None,
}

pub struct BaseRules {
    pub settings: Settings,
    /// Set when the base has no file, and the checkout's stands in.
    pub note: Option<String>,
}

/// The change under review must not set its own rules, nor steer what is detected.
pub async fn base_rules(
    repo: &Repo,
    base: &Commit,
    flags: &Flags,
    fallback: Fallback,
) -> Result<BaseRules> {
    let paths: Vec<String> = [FILE_NAME.to_owned()]
        .into_iter()
        .chain(Role::VARIANTS.iter().copied().map(Role::prompt_path))
        .collect();
    let mut contents = repo.read_files(base, &paths).await?.into_iter();
    let (layers, note) = match (
        contents.next().flatten(),
        files::read_if_present(&repo.checkout().join(FILE_NAME))?,
    ) {
        (Some(file), _) => {
            (layers(flags, &format!("{}:{FILE_NAME}", base.short()), Some(&file))?, None)
        }
        (None, own) => {
            let own = own.filter(|_| fallback == Fallback::Checkout);
            let note = own
                .as_ref()
                .map(|_| format!("The base has no {FILE_NAME}, so the checkout's is used."));
            (layers(flags, FILE_NAME, own.as_deref())?, note)
        }
    };
    let found = reading::in_commit(repo, base, |project| detect(&layers, project)).await?;
    let mut settings = with_detected(layers, found).resolve().0;
    for (role, bytes) in Role::VARIANTS.iter().zip(contents) {
        settings.prompts.extend(bytes.map(|bytes| {
            (*role, decode_lossy(&bytes[..bytes.len().min(INPUT_LIMIT)]).into_owned())
        }));
    }
    settings.team = super::team_rules::in_commit(repo, base).await?;
    Ok(BaseRules { settings, note })
}

/// Whether the checkout gives other checks than the base commit does.
pub async fn checks_differ(repo: &Repo, base: &Commit) -> Result<bool> {
    let flags = Flags::default();
    let own = checkout_layers(repo.checkout(), &flags).map(|layers| layers.resolve().0.checks);
    let Ok(layers) = layers(&flags, FILE_NAME, repo.read_file(base, FILE_NAME).await?.as_deref())
    else {
        return Ok(true);
    };
    let found = reading::in_commit(repo, base, |project| detect(&layers, project)).await?;
    Ok(own.ok() != Some(with_detected(layers, found).resolve().0.checks))
}

/// Copying a tracked file would put uncommitted content under the checks.
pub async fn drop_uncopyable(repo: &Repo, settings: &mut Settings) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for path in std::mem::take(&mut settings.copy) {
        if repo.tracks(&path).await? {
            return Err(Error::new(
                format!("`copy` names {path}, which git tracks"),
                "take it out of `copy`: every worktree has it already",
            ));
        } else if repo.checkout().join(&path).exists() {
            settings.copy.push(path);
        } else {
            notes.push(format!("`copy` names {path}, which your checkout lacks."));
        }
    }
    Ok(notes)
}

/// The settings as they are now, from where the run first read them.
pub async fn reload(repo: &Repo, run: &Run, given: Flags, budget: Budget) -> Result<Settings> {
    let flags = given.over(run.opening.flags.clone());
    let mut settings = match run.opening.mode {
        Mode::Implement | Mode::Plan => checkout_rules(repo.checkout(), &flags)?,
        _ => {
            base_rules(
                repo,
                run.opening.base.published.as_ref().unwrap_or(run.base()),
                &flags,
                Fallback::Checkout,
            )
            .await?
            .settings
        }
    };
    super::check_agents(&settings, budget)?;
    sandbox::probe(repo, &settings).await?;
    drop_uncopyable(repo, &mut settings).await?;
    Ok(settings)
}

/// Puts the toolchains that the project pins before all others.
pub fn with_toolchains(launcher: Launcher, settings: &Settings) -> Launcher {
    let inherited = launcher.var("PATH").map(ToOwned::to_owned).unwrap_or_default();
    let folders = settings.toolchains.iter().cloned().chain(std::env::split_paths(&inherited));
    match std::env::join_paths(folders) {
        Ok(path) if !settings.toolchains.is_empty() => launcher.env("PATH", path),
        _ => launcher,
    }
}

/// A run can do without a survey, and those that 0.1.0 stored have no agent for one.
pub fn lacks_an_agent(settings: &Settings) -> bool {
    Role::VARIANTS.iter().any(|role| *role != Role::Survey && !settings.workers.contains_key(role))
}
