//! `init`: writes down what is detected, as a start for the user's own settings.

use devgate_core::settings::FILE_NAME;
use devgate_engine::{Error, Result, files, preflight};
use devgate_model::check::Check;
use devgate_runners::Detected;
use toml::Value;

use crate::ui::{count, say};

pub async fn run() -> Result<u8> {
    let repo = preflight::repository().await?;
    let path = repo.checkout().join(FILE_NAME);
    if path.symlink_metadata().is_ok() {
        return Err(Error::new(
            format!("{} exists already", path.display()),
            "edit it, or delete it first; `devgate config` shows what it sets",
        ));
    }
    let detected = devgate_runners::detect(repo.checkout());
    files::write_whole(&path, render(&detected))?;
    say(format!(
        "Wrote {} with {}. Commit it, and try it with `devgate doctor`.",
        path.display(),
        count(detected.checks.len(), "check")
    ));
    Ok(0)
}

fn render(Detected { setup, checks }: &Detected) -> String {
    let setup = setup.as_deref().map_or("# setup = \"npm ci\"".to_owned(), |setup| {
        format!("setup = {}", Value::from(setup))
    });
    let checks = match checks.is_empty() {
        true => "# None was detected.\n# [checks]\n# test = \"make test\"\n".to_owned(),
        false => checks.iter().fold("[checks]\n".to_owned(), |text, check| text + &entry(check)),
    };
    format!(
        "# devgate's settings. All are optional; `devgate config` shows what applies.\n\n\
         # Prepares a fresh worktree.\n{setup}\n\n\
         # Ignored files that the checks need.\n# copy = [\".env\"]\n\n\
         # Every commit must pass these. Those named `test` run last, and are read test by test.\n{checks}\n\
         # [agent]\n# default = \"claude\"\n# roles.evaluate = {{ agent = \"codex\" }}\n"
    )
}

fn entry(check: &Check) -> String {
    let fields =
        [("run", Some(&check.run)), ("dir", check.dir.as_ref()), ("junit", check.junit.as_ref())];
    let table: toml::Table = fields
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?.as_str().into())))
        .collect();
    let value =
        if table.len() == 1 { Value::from(check.run.as_str()) } else { Value::Table(table) };
    let is_bare = check.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    format!(
        "{} = {value}\n",
        if is_bare { check.name.clone() } else { Value::from(check.name.as_str()).to_string() }
    )
}
