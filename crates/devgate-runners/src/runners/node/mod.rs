//! Node, which loads `preload.cjs` through `NODE_OPTIONS`. That runs a runner's adapter:
//! `node-programs/PACKAGE.cjs` when the package's program starts, and `node-libraries/PACKAGE.cjs`
//! when the package is loaded.

use std::path::Path;

use super::{Embedded, Runner};
use crate::environment::Variables;

const PRELOAD: &str = "node/preload.cjs";

pub struct Node;

impl Runner for Node {
    fn launchers(&self) -> &'static [&'static str] {
        &["npx"]
    }

    fn dependency_folders(&self) -> &'static [&'static str] {
        &["node_modules"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[(PRELOAD, include_str!("preload.cjs")), ("node/records.cjs", include_str!("records.cjs"))]
    }

    fn carry(&self, folder: &Path, variables: &mut Variables) {
        let preload = folder.join(PRELOAD).to_string_lossy().replace('\\', r"\\");
        let require = format!("--require \"{}\"", preload.replace('"', "\\\""));
        variables.prepend_options("NODE_OPTIONS", &require);
    }

    fn programs(&self) -> &'static [&'static str] {
        &["node"]
    }
}
