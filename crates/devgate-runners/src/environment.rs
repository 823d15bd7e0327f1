//! The variables that keep a tree's builds and imports inside that tree.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::detect::Folder;

/// For setup, agents, hooks and checks in `tree`, a worktree of the user's `checkout`.
pub fn environment(tree: &Path, checkout: &Path) -> Vec<(OsString, OsString)> {
    Environment::new(tree, checkout, "", &|name| env::var_os(name)).into_variables()
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

pub(crate) struct Environment {
    pub path: Vec<PathBuf>,
    pub python_path: Vec<PathBuf>,
    cargo_target: PathBuf,
    virtual_env: Option<PathBuf>,
    gradle_options: OsString,
}

impl Environment {
    /// For the project in the folder `dir`, which is empty for the root.
    pub fn new(tree: &Path, checkout: &Path, dir: &str, inherited: Variables) -> Self {
        let mut path = Vec::new();
        let mut python_path = Vec::new();
        let mut virtual_env = None;
        for dir in [dir].into_iter().chain((!dir.is_empty()).then_some("")) {
            let project = Folder::new(tree, dir);
            let users_venv = Folder::new(checkout, dir).venv();
            // Listed even before `setup` makes it.
            let own_venv = project.path.join(".venv");
            path.push(own_venv.join("bin"));
            python_path.extend(source_root(&project));
            if let Some(venv) = &users_venv {
                path.push(venv.join("bin"));
                python_path.extend(editable_roots(venv, checkout).map(|root| tree.join(root)));
            }
            virtual_env = virtual_env.or(project.venv()).or(users_venv);
        }
        path.extend(split_paths(inherited("PATH")));
        python_path.extend(split_paths(inherited("PYTHONPATH")).into_iter().map(|entry| {
            entry.strip_prefix(checkout).map_or_else(|_| entry.clone(), |inner| tree.join(inner))
        }));

        let is_own_workspace =
            !tree.join("Cargo.toml").exists() && tree.join(dir).join("Cargo.toml").exists();
        let cargo_target = tree.join(if is_own_workspace { dir } else { "" }).join("target");
        // A daemon that the user started is outside the sandbox, and would outlive the check.
        let gradle_options = with_options(
            inherited("GRADLE_OPTS"),
            "-Dorg.gradle.daemon=false -Dorg.gradle.continue=true",
        );
        Self { path, python_path, cargo_target, virtual_env, gradle_options }
    }

    pub fn into_variables(self) -> Vec<(OsString, OsString)> {
        let mut variables: Vec<(&str, OsString)> = vec![
            ("PATH", join_paths(&self.path)),
            // In a folder that two trees share, cargo takes one's binaries for the other's.
            ("CARGO_TARGET_DIR", self.cargo_target.clone().into()),
            ("CARGO_BUILD_BUILD_DIR", self.cargo_target.into()),
            // Bytecode is trusted when the source has the same size and second, so the tree gets
            // none. Installed packages are compiled once, as they are installed.
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            ("UV_COMPILE_BYTECODE", "1".into()),
            ("UV_PROJECT_ENVIRONMENT", ".venv".into()),
            ("GRADLE_OPTS", self.gradle_options),
        ];
        if !self.python_path.is_empty() {
            variables.push(("PYTHONPATH", join_paths(&self.python_path)));
        }
        variables.extend(self.virtual_env.map(|venv| ("VIRTUAL_ENV", venv.into())));
        variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}

pub(crate) fn with_options(inherited: Option<OsString>, more: &str) -> OsString {
    let parts: Vec<_> = inherited.into_iter().chain([more.into()]).collect();
    parts.join(OsStr::new(" "))
}

pub(crate) fn split_paths(value: Option<OsString>) -> Vec<PathBuf> {
    let value = value.unwrap_or_default();
    env::split_paths(&value).filter(|entry| !entry.as_os_str().is_empty()).collect()
}

pub(crate) fn join_paths(paths: &[PathBuf]) -> OsString {
    paths.iter().map(|path| path.as_os_str()).collect::<Vec<_>>().join(OsStr::new(":"))
}

/// The folder that a Python project's own modules are imported from.
fn source_root(project: &Folder) -> Option<PathBuf> {
    if !project.is_python_package() {
        return None;
    }
    let has_src_layout = project.has("src") && !project.has("src/__init__.py");
    Some(if has_src_layout { project.path.join("src") } else { project.path.clone() })
}

/// The folders of the checkout that editable installs in `venv` import from, relative to it.
fn editable_roots(venv: &Path, checkout: &Path) -> impl Iterator<Item = PathBuf> {
    let checkout = checkout.canonicalize().unwrap_or_else(|_| checkout.into());
    let venv = glob::Pattern::escape(&venv.to_string_lossy());
    let files = glob::glob(&format!("{venv}/lib/python*/site-packages/*.pth"));
    let texts = files.into_iter().flatten().flatten().flat_map(fs_err::read_to_string);
    let roots = texts.flat_map(|text| text.lines().map(PathBuf::from).collect::<Vec<_>>());
    roots.filter(|root| root.is_absolute()).filter_map(move |root| {
        Some(root.canonicalize().ok()?.strip_prefix(&checkout).ok()?.into())
    })
}
