//! .NET keeps its locks in one folder of `/tmp`, whatever `TMPDIR` says.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::environment::Environment;

const LOCKS: &str = "/tmp/.dotnet";

/// Makes that folder as .NET would, for a child that cannot write to `/tmp` itself.
pub fn lock_folder(environment: &Environment) -> Option<PathBuf> {
    std::env::split_paths(environment.get("PATH")?).find(|it| it.join("dotnet").is_file())?;
    for folder in [Path::new(LOCKS), &Path::new(LOCKS).join("shm")] {
        if std::fs::create_dir(folder).is_ok() {
            std::fs::set_permissions(folder, Permissions::from_mode(0o777)).ok()?;
        }
        // Anybody can put a link there.
        folder.symlink_metadata().ok().filter(|found| found.is_dir())?;
    }
    Some(LOCKS.into())
}
