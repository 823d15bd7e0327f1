//! Lays out the adapters and shims of one run in a temporary folder.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use devgate_process::Launcher;
use tempfile::TempDir;

use crate::environment::{Environment, join_paths, with_options};
use crate::records::{REQUEST_VARIABLE, Request};
use crate::shim;

const PYTHON_FOLDER: &str = "devgate-python";
const NODE_PRELOAD: &str = "preload.cjs";

macro_rules! embed {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../adapters/", $folder, "/", $name)))),*]
    };
}
const PYTHON_FILES: &[(&str, &str)] = embed!("python":
    "sitecustomize.py", "devgate_records.py", "devgate_pytest.py", "devgate_unittest.py");
const NODE_FILES: &[(&str, &str)] = embed!("node":
    "preload.cjs", "records.cjs", "jest.cjs", "mocha.cjs", "node-test.cjs", "reporter.cjs");

pub struct Adapters {
    /// Without symbolic links, as runners report paths.
    pub folder: PathBuf,
    _deleted_on_drop: TempDir,
}

impl Adapters {
    pub fn new() -> io::Result<Self> {
        let temporary = tempfile::Builder::new().prefix("devgate-run-").tempdir()?;
        let folder = fs_err::canonicalize(temporary.path())?;
        for (below, files) in [(PYTHON_FOLDER, PYTHON_FILES), ("", NODE_FILES), ("records", &[])] {
            fs_err::create_dir_all(folder.join(below))?;
            for (name, source) in files {
                fs_err::write(folder.join(below).join(name), source)?;
            }
        }
        Ok(Self { folder, _deleted_on_drop: temporary })
    }

    pub fn records(&self) -> PathBuf {
        self.folder.join("records")
    }

    /// The variables of `environment`, with the adapters added.
    pub fn install(
        &self,
        request: &Request,
        mut environment: Environment,
        launcher: &Launcher,
    ) -> io::Result<Vec<(OsString, OsString)>> {
        let request_file = self.folder.join("request.json");
        fs_err::write(&request_file, serde_json::to_vec(request)?)?;
        for (name, target) in [("tree", &request.tree), ("checkout", &request.checkout)] {
            fs_err::os::unix::fs::symlink(target, self.folder.join(name))?;
        }
        let shims = shim::install(&self.folder, launcher.exe(), &environment.path)?;
        environment.path.insert(0, shims);
        let python_path = std::mem::take(&mut environment.python_path);
        let carriers = carriers(&self.folder, python_path, launcher.var("NODE_OPTIONS"));
        let mut variables = environment.into_variables();
        variables.extend(carriers);
        if request.keep_going {
            // Otherwise a failure in one module keeps the later ones from being tested.
            let mut options = "-Dmaven.test.failure.ignore=true".to_owned();
            if request.skips_linters {
                options += " -Dcheckstyle.skip=true -Dspotless.check.skip=true";
            }
            let inherited = launcher.var("MAVEN_OPTS").map(Into::into);
            variables.push(("MAVEN_OPTS".into(), with_options(inherited, &options)));
        }
        variables.push((REQUEST_VARIABLE.into(), request_file.into()));
        Ok(variables)
    }
}

/// The variables that load the adapters in `folder` into Python and Node.
pub fn carriers(
    folder: &Path,
    mut python_path: Vec<PathBuf>,
    node_options: Option<&OsStr>,
) -> [(OsString, OsString); 2] {
    let python = folder.join(PYTHON_FOLDER);
    python_path.retain(|entry| *entry != python);
    python_path.insert(0, python);

    let preload = folder.join(NODE_PRELOAD).to_string_lossy().replace('\\', r"\\");
    let require = format!("--require \"{}\"", preload.replace('"', "\\\""));
    let others = node_options.unwrap_or_default().to_string_lossy().replace(&require, "");
    [
        ("PYTHONPATH".into(), join_paths(&python_path)),
        ("NODE_OPTIONS".into(), format!("{require} {}", others.trim()).trim_end().into()),
    ]
}
