//! Reads a team's rules under `.devgate/`, from the checkout or from a commit.

use std::path::Path;

use devgate_core::job::Role;
use devgate_core::team_rules::TeamFiles;
use devgate_formats::team_rule::{self, TeamRule};
use devgate_git::Repo;
use devgate_model::ids::Commit;
use strum::VariantArray;

use crate::{Error, Result, files};

const FOLDER: &str = ".devgate";

pub fn in_checkout(checkout: &Path) -> Result<TeamFiles> {
    let (paths, unread) = sort(files_below(checkout, FOLDER));
    let contents = paths.iter().map(|path| files::read_if_present(&checkout.join(path)));
    parse(&paths, contents.collect::<Result<_>>()?, unread)
}

pub async fn in_commit(repo: &Repo, commit: &Commit) -> Result<TeamFiles> {
    let (paths, unread) = sort(repo.files(commit, &[FOLDER]).await?);
    if paths.is_empty() {
        return Ok(TeamFiles { rules: Vec::new(), unread });
    }
    parse(&paths, repo.read_files(commit, &paths).await?, unread)
}

fn files_below(checkout: &Path, folder: &str) -> Vec<String> {
    let mut found = Vec::new();
    for entry in files::entries(&checkout.join(folder)) {
        let path = format!("{folder}/{}", entry.file_name().unwrap_or_default().display());
        if entry.is_dir() && !entry.is_symlink() {
            found.extend(files_below(checkout, &path));
        } else {
            found.push(path);
        }
    }
    found
}

/// The rules' files, and those that devgate has no use for.
fn sort(paths: Vec<String>) -> (Vec<String>, Vec<String>) {
    let (rules, mut others): (Vec<_>, Vec<_>) =
        paths.into_iter().partition(|path| rule_name(path).is_some());
    others.retain(|path| {
        let is_hidden = devgate_lang::paths::file_name(path).starts_with('.');
        !is_hidden && Role::VARIANTS.iter().all(|role| *path != role.prompt_path())
    });
    (rules, others)
}

fn rule_name(path: &str) -> Option<&str> {
    path.strip_prefix(team_rule::FOLDER)?.strip_prefix('/')?.strip_suffix(".md")
}

fn parse(
    paths: &[String],
    contents: Vec<Option<Vec<u8>>>,
    unread: Vec<String>,
) -> Result<TeamFiles> {
    let mut team = TeamFiles { rules: Vec::new(), unread };
    for (path, bytes) in paths.iter().zip(contents) {
        let (Some(name), Some(bytes)) = (rule_name(path), bytes) else {
            team.unread.push(path.clone());
            continue;
        };
        let text = files::read_input(bytes.as_slice(), path)?;
        team.rules.push(TeamRule::parse(name, &text).map_err(|fault| {
            let message = format!("{path}:{}: {}", fault.line.unwrap_or(1), fault.cause);
            Error::new(message, "between two `---` lines, write it as paths: [\"src/api/**\"]")
        })?);
    }
    Ok(team)
}
