//! `init`: writes down what is detected, as a start for the user's own settings.

use std::path::Path;

use devgate_core::settings::{FILE_NAME, Flags, Settings};
use devgate_core::verdict::Outcome;
use devgate_engine::{Error, Result, files, preflight, surveyed_settings};
use devgate_model::check::Check;
use devgate_model::text::one_line;
use toml::Value;

use super::attend::unless_interrupted;
use super::single_session;
use crate::ui::{count, say};

pub async fn run(flags: Flags) -> Result<u8> {
    let repo = preflight::repository().await?;
    let path = repo.checkout().join(FILE_NAME);
    if path.symlink_metadata().is_ok() {
        return Err(Error::new(
            format!("{} exists already", path.display()),
            "edit it, or delete it first; `devgate config` shows what it sets",
        ));
    }
    let session = single_session()?;
    let Some(surveyed) = unless_interrupted(&session, surveyed_settings(&flags, &session)).await?
    else {
        return Ok(Outcome::Interrupted.exit_code());
    };
    let settings = match surveyed {
        Some(settings) => settings,
        None => detected(repo.checkout(), &flags)?,
    };
    files::write_whole(&path, render(&settings))?;
    say(format!(
        "Wrote {} with {}. Commit it, and try it with `devgate doctor`.",
        path.display(),
        count(settings.checks().len(), "check")
    ));
    Ok(0)
}

fn detected(checkout: &Path, flags: &Flags) -> Result<Settings> {
    let detected = preflight::checkout_layers(checkout, flags)?.detected;
    let mut settings = Settings {
        setup: detected.setup,
        world: detected.world,
        left_out: detected.left_out,
        ..Settings::default()
    };
    let mut checks = detected.checks;
    // The file is for the whole team, so tests that this machine lacks a program for belong in it.
    if !checks.iter().any(Check::is_test) {
        for absent in detected.absent.into_iter().filter(|absent| absent.check.is_test()) {
            let setups = settings.setup.take().into_iter().chain(absent.setup);
            settings.setup =
                setups.reduce(
                    |all, next| if all.contains(&next) { all } else { format!("{all} && {next}") },
                );
            settings.left_out.retain(|line| !line.starts_with(&format!("`{}`", absent.check.run)));
            checks.push(absent.check);
        }
    }
    settings.checks = Some(checks);
    Ok(settings)
}

fn render(settings: &Settings) -> String {
    let Settings { setup, world, left_out, .. } = settings;
    let mut text =
        "# devgate's settings. All are optional; `devgate config` shows what applies.\n".to_owned();
    text += "\n# Prepares a fresh worktree.\n";
    text += &setup
        .as_deref()
        .map_or("# setup = \"npm ci\"\n".to_owned(), |it| entry("setup", it.into()));
    if let Some(prepare) = &world.prepare {
        text += "\n# Runs once the services are up.\n";
        text += &entry("prepare", prepare.as_str().into());
    }
    text += "\n# Ignored files that the checks need.\n# copy = [\".env\"]\n";
    text += &table("env", world.env.iter().map(|(name, it)| entry(name, it.as_str().into())));
    let services =
        world.services.iter().flat_map(|(name, it)| Some(entry(name, Value::try_from(it).ok()?)));
    text += &table("services", services);
    text +=
        "\n# Every commit must pass these. Those named `test` run last, and are read test by test.";
    if settings.checks().is_empty() {
        text += "\n# None was detected.\n# [checks]\n# test = \"make test\"\n";
    }
    text += &table("checks", settings.checks().iter().map(check_entry));
    for line in left_out {
        text += &format!("# Left out: {}\n", one_line(line, 300));
    }
    text + "\n# [agent]\n# default = \"claude\"\n# roles.evaluate = { agent = \"codex\" }\n"
}

fn table(name: &str, entries: impl Iterator<Item = String>) -> String {
    let entries: String = entries.collect();
    if entries.is_empty() { entries } else { format!("\n[{name}]\n{entries}") }
}

fn check_entry(check: &Check) -> String {
    let fields =
        [("run", Some(&check.run)), ("dir", check.dir.as_ref()), ("junit", check.junit.as_ref())];
    let table: toml::Table = fields
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?.as_str().into())))
        .collect();
    entry(&check.name, if table.len() == 1 { check.run.as_str().into() } else { table.into() })
}

fn entry(key: &str, value: Value) -> String {
    let is_bare = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    format!("{} = {value}\n", if is_bare { key.to_owned() } else { Value::from(key).to_string() })
}
