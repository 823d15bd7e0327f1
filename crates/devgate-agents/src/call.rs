//! What the engine asks of an agent, and the preparations that adapters share.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use devgate_model::text::{INPUT_LIMIT, decode_lossy, one_line};
use devgate_process::{Launcher, Process};
use tempfile::{NamedTempFile, TempDir};

use crate::Failure;

/// How long an agent may linger after its report.
pub(crate) const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Edit,
    /// As `Edit`, for a job that goes over a finished change and seldom adds a file.
    Revise,
    /// A shell; the engine discards the edits.
    Run,
    Read,
}

#[derive(Clone)]
pub struct Call<'a> {
    /// Already confined, with `workdir` and `scratch` allowed.
    pub launcher: Launcher,
    pub job_file: &'a Path,
    pub workdir: &'a Path,
    /// For the adapter's own files.
    pub scratch: &'a Path,
    /// Standing instructions.
    pub system: &'a str,
    pub prompt: &'a str,
    /// Draft-07, inlined, without `$schema`.
    pub schema: &'a serde_json::Value,
    pub access: Access,
    pub model: Option<&'a str>,
    /// The session of an earlier attempt.
    pub resume: Option<&'a str>,
    /// In US dollars, for this attempt.
    pub max_cost: Option<f64>,
    pub timeout: Duration,
    pub log: PathBuf,
    /// Told, in one short line, what the agent is doing.
    pub on_action: &'a dyn Fn(&str),
}

impl Call<'_> {
    /// The launcher with the agent's `state` writable, and with a read-only tree for a reviewer.
    pub(crate) fn launcher_with(&self, state: &[&str]) -> Launcher {
        let launcher = with_state(self.launcher.clone(), state);
        match self.access {
            Access::Read => launcher.deny(self.workdir),
            Access::Edit | Access::Revise | Access::Run => launcher,
        }
    }

    pub(crate) fn edits(&self) -> bool {
        matches!(self.access, Access::Edit | Access::Revise)
    }

    /// A `bash` that reads no profile. One would put its own `PATH` before the tree's, and could
    /// export again what devgate withholds.
    pub(crate) fn plain_bash(&self) -> Result<Option<TempDir>, Failure> {
        let Ok(bash) = which::which("bash") else { return Ok(None) };
        fs_err::create_dir_all(self.scratch)?;
        let folder = tempfile::tempdir_in(self.scratch)?;
        let quoted = bash.to_string_lossy().replace('\'', r"'\''");
        let script = format!("#!/bin/sh\nexec '{quoted}' --noprofile --norc \"$@\"\n");
        fs_err::write(folder.path().join("bash"), script)?;
        fs_err::set_permissions(folder.path().join("bash"), PermissionsExt::from_mode(0o700))?;
        Ok(Some(folder))
    }

    /// Only the sandbox can keep a reviewer's shell from writing.
    pub(crate) fn has_shell(&self) -> bool {
        self.access != Access::Read || self.launcher.is_confined()
    }

    pub(crate) fn place(&self, process: Process) -> Process {
        process.dir(self.workdir).deadline(self.timeout).log(&self.log)
    }

    /// Under a new name, since an earlier child may have left a link under a known one.
    pub(crate) fn scratch_file(&self, text: &str) -> Result<NamedTempFile, Failure> {
        fs_err::create_dir_all(self.scratch)?;
        let mut file = NamedTempFile::new_in(self.scratch)?;
        file.write_all(text.as_bytes())?;
        Ok(file)
    }

    /// The standing instructions, then the first of these files that the repository has.
    pub(crate) fn system_with(&self, names: &[&str]) -> String {
        let rules = names.iter().find_map(|name| {
            Some(format!("\n\n# The repository's {name}\n\n{}", self.read(name)?))
        });
        format!("{}{}", self.system, rules.unwrap_or_default())
    }

    /// A small file of the tree. The engine is not confined, so it follows no link out of the tree.
    pub(crate) fn read(&self, name: &str) -> Option<String> {
        let path = self.workdir.join(name).canonicalize().ok()?;
        let inside = path.starts_with(self.workdir.canonicalize().ok()?);
        let small = path.is_file() && path.metadata().ok()?.len() <= INPUT_LIMIT as u64;
        let bytes = (inside && small).then(|| std::fs::read(path).ok())??;
        Some(decode_lossy(&bytes).into_owned())
    }

    pub(crate) fn announce(&self, action: &str) {
        let tree = format!("{}/", self.workdir.display());
        (self.on_action)(&one_line(&action.replace(&tree, ""), 120));
    }
}

/// Allows each `$VARIABLE/path`. One that ends in a slash is a folder, created if it is missing.
fn with_state(mut launcher: Launcher, state: &[&str]) -> Launcher {
    for template in state {
        let Some(path) = launcher.path(template) else { continue };
        if template.ends_with('/') {
            // If this fails, the agent says so when it needs the folder.
            let _ = std::fs::create_dir_all(&path);
        }
        launcher = launcher.allow(path);
    }
    launcher
}
