//! Gathers devflow's settings files.

use std::path::Path;

use devgate_formats::settings::{
    self, File, MACHINE_PATH, PERSONAL_PATH, PROJECT_PATH, ProjectCopy, RETIRED_POLICY_PATH,
    Resolved, Sources,
};
use devgate_model::ids::Commit;

use super::site::Site;
use crate::{Error, Result, files};

/// Also when a file has faults, which the result then lists.
pub async fn resolve_devflow(site: &Site) -> Result<Resolved> {
    let (repo, checkout) = (&site.repo, site.repo.checkout());
    let committed = async |commit: Option<Commit>| -> Result<Option<ProjectCopy>> {
        let Some(commit) = commit else { return Ok(None) };
        let mut found = repo.read_files(&commit, &[PROJECT_PATH, RETIRED_POLICY_PATH]).await?;
        Ok(Some(ProjectCopy {
            has_retired_policy: found.pop().flatten().is_some(),
            project: found.pop().flatten().into(),
        }))
    };
    let default = site.default_branch().await?;
    let default_tip = async {
        match &default {
            Some(branch) => committed(site.remote_tip(branch).await?).await,
            None => Ok(None),
        }
    };
    let (head, default_branch) =
        tokio::try_join!(async { committed(repo.resolve("HEAD").await?).await }, default_tip)?;
    let personal = in_repository(&checkout.join(PERSONAL_PATH));
    Ok(settings::resolve(&Sources {
        working: ProjectCopy {
            project: in_repository(&checkout.join(PROJECT_PATH)),
            has_retired_policy: checkout.join(RETIRED_POLICY_PATH).symlink_metadata().is_ok(),
        },
        head: head.unwrap_or(ProjectCopy { project: File::Missing, has_retired_policy: false }),
        online: site.listing.is_some() && default_branch.is_some(),
        default_branch,
        default_branch_name: default.map(|branch| branch.to_string()),
        personal_is_tracked: !matches!(personal, File::Missing)
            && repo.tracks(PERSONAL_PATH).await?,
        personal,
        machine: std::env::home_dir().map_or(File::Missing, |home| read(&home.join(MACHINE_PATH))),
    }))
}

/// A typo must not change policy, so any fault stops the command.
pub async fn devflow(site: &Site) -> Result<(Resolved, Vec<String>)> {
    let resolved = resolve_devflow(site).await?;
    if let Some(fault) = resolved.faults.first() {
        return Err(Error::new(
            fault.to_string(),
            "correct the file; `devgate config` shows what it resolves to",
        ));
    }
    let notes = resolved.warnings.iter().map(ToString::to_string).collect();
    Ok((resolved, notes))
}

fn in_repository(path: &Path) -> File {
    match path.symlink_metadata() {
        Ok(found) if !found.is_file() => {
            File::Unreadable("it is a link or a folder, not a regular file".to_owned())
        }
        _ => read(path),
    }
}

fn read(path: &Path) -> File {
    files::read_if_present(path).map_or_else(|error| File::Unreadable(error.message), File::from)
}
