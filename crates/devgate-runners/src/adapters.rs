//! Lays out the adapters and shims of one run in a temporary folder.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::environment::Variables;
use crate::records::{REQUEST_VARIABLE, Request};
use crate::runners::RUNNERS;
use crate::shim;

pub struct Adapters {
    /// Without symbolic links, as runners report paths.
    pub folder: PathBuf,
    _deleted_on_drop: TempDir,
}

impl Adapters {
    pub fn new() -> io::Result<Self> {
        let temporary = tempfile::Builder::new().prefix("devgate-run-").tempdir()?;
        let folder = fs_err::canonicalize(temporary.path())?;
        fs_err::create_dir(folder.join("records"))?;
        for (name, source) in RUNNERS.iter().flat_map(|runner| runner.files()) {
            let file = folder.join(name);
            fs_err::create_dir_all(file.parent().unwrap_or(&folder))?;
            fs_err::write(file, source)?;
        }
        Ok(Self { folder, _deleted_on_drop: temporary })
    }

    /// Adds the adapters to `variables`, and returns the command to run.
    pub fn install(
        &self,
        request: &Request,
        command: &str,
        variables: &mut Variables,
        devgate: &Path,
    ) -> io::Result<String> {
        let request_file = self.folder.join("request.json");
        fs_err::write(&request_file, serde_json::to_vec(request)?)?;
        variables.set(REQUEST_VARIABLE, request_file);
        for (name, target) in [("tree", &request.tree), ("checkout", &request.checkout)] {
            fs_err::os::unix::fs::symlink(target, self.folder.join(name))?;
        }
        let shims = shim::install(&self.folder, devgate, &variables.paths("PATH"))?;
        variables.prepend_paths("PATH", vec![shims]);
        let mut command = command.to_owned();
        for runner in RUNNERS {
            runner.carry(&self.folder, variables);
            runner.configure(request, &mut command, variables)?;
        }
        Ok(command)
    }
}
