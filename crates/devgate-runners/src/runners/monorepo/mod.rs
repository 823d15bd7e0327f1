//! Turborepo and Nx, which start the test runners of many packages.

use std::io;

use super::{Embedded, Runner};
use crate::environment::{Project, Variables};
use crate::records::Request;

pub struct Monorepo;

impl Runner for Monorepo {
    fn isolate(&self, _: &Project, variables: &mut Variables) {
        // A daemon would outlive the check.
        variables.set("NX_DAEMON", "false");
        variables.set("TURBO_DAEMON", "false");
    }

    fn files(&self) -> &'static [Embedded] {
        &[("node-programs/turbo.cjs", include_str!("turbo.cjs"))]
    }

    fn configure(&self, _: &Request, _: &mut String, variables: &mut Variables) -> io::Result<()> {
        // A task that is replayed from a cache runs no test.
        variables.set("NX_SKIP_NX_CACHE", "true");
        variables.set("TURBO_FORCE", "true");
        // Otherwise a task gets only the variables that `turbo.json` names.
        variables.set("TURBO_ENV_MODE", "loose");
        Ok(())
    }
}
