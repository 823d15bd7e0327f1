//! Python, which loads `sitecustomize.py` from `PYTHONPATH`. That runs a runner's adapter,
//! `devgate_after_MODULE.py`, once the module has been imported.

use std::path::{Path, PathBuf};

use super::{Embedded, Runner};
use crate::environment::{Project, Variables, join_paths};
use crate::reports::{find, text_of};

pub struct Python;

impl Runner for Python {
    fn launchers(&self) -> &'static [&'static str] {
        &["uv", "poetry", "run", "--no-sync", "python", "python3"]
    }

    fn isolate(&self, &Project { tree, checkout, dir }: &Project, variables: &mut Variables) {
        let (mut path, mut imports, mut active) = (Vec::new(), Vec::new(), None);
        for dir in [dir].into_iter().chain((!dir.is_empty()).then_some("")) {
            let project = if dir.is_empty() { tree.into() } else { tree.join(dir) };
            let users_venv = venv_of(&checkout.join(dir));
            // Listed even before `setup` makes it.
            path.push(project.join(".venv/bin"));
            imports.extend(source_root(&project));
            if let Some(venv) = &users_venv {
                path.push(venv.join("bin"));
                imports.extend(editable_roots(venv, checkout).map(|root| tree.join(root)));
            }
            active = active.or(venv_of(&project)).or(users_venv);
        }
        variables.prepend_paths("PATH", path);
        imports.extend(variables.paths("PYTHONPATH").into_iter().map(|entry| {
            entry.strip_prefix(checkout).map_or_else(|_| entry.clone(), |inner| tree.join(inner))
        }));
        if !imports.is_empty() {
            variables.set("PYTHONPATH", join_paths(&imports));
        }
        if let Some(venv) = active {
            variables.set("VIRTUAL_ENV", venv);
        }
        // Bytecode is trusted when the source has the same size and second, so the tree gets none.
        // Installed packages are compiled once, as they are installed.
        variables.set("PYTHONDONTWRITEBYTECODE", "1");
        variables.set("UV_COMPILE_BYTECODE", "1");
        variables.set("UV_PROJECT_ENVIRONMENT", ".venv");
    }

    fn dependency_folders(&self) -> &'static [&'static str] {
        &["site-packages"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[
            ("devgate-python/sitecustomize.py", include_str!("sitecustomize.py")),
            ("devgate-python/devgate_records.py", include_str!("devgate_records.py")),
        ]
    }

    fn carry(&self, folder: &Path, variables: &mut Variables) {
        variables.prepend_paths("PYTHONPATH", vec![folder.join("devgate-python")]);
    }

    fn programs(&self) -> &'static [&'static str] {
        &["python", "python3", "uv", "poetry"]
    }
}

fn venv_of(project: &Path) -> Option<PathBuf> {
    [".venv", "venv"].map(|name| project.join(name)).into_iter().find(|it| it.join("bin").is_dir())
}

/// The folder that a project's own modules are imported from.
fn source_root(project: &Path) -> Option<PathBuf> {
    let has = |name| project.join(name).exists();
    let is_package = ["pyproject.toml", "setup.py", "setup.cfg"].into_iter().any(has);
    let has_src_layout = has("src") && !has("src/__init__.py");
    is_package.then(|| if has_src_layout { project.join("src") } else { project.into() })
}

/// The folders of the checkout that editable installs in `venv` import from, relative to it.
fn editable_roots(venv: &Path, checkout: &Path) -> impl Iterator<Item = PathBuf> {
    let checkout = checkout.canonicalize().unwrap_or_else(|_| checkout.into());
    let texts = find(venv, "lib/python*/site-packages/*.pth").map(|file| text_of(&file));
    let roots = texts.flat_map(|text| text.lines().map(PathBuf::from).collect::<Vec<_>>());
    roots.filter(|root| root.is_absolute()).filter_map(move |root| {
        Some(root.canonicalize().ok()?.strip_prefix(&checkout).ok()?.into())
    })
}
