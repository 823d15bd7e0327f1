//! Finds the user's repository, and checks that git can work on it.

use std::path::Path;

use devgate_git::Repo;

use crate::{Error, Result};

pub async fn repository() -> Result<Repo> {
    discover(&std::env::current_dir()?).await
}

pub async fn discover(start: &Path) -> Result<Repo> {
    let (version, repo) = tokio::join!(Repo::check_version(), Repo::discover(start));
    version.map_err(|error| Error::new(error.to_string(), "install git 2.39 or newer"))?;
    let hint = "run devgate in your project, or try `devgate demo`";
    repo.map_err(|error| Error::new(error.to_string(), hint))
}
