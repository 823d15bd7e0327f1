//! One folder for each test runner, and for each runtime that loads runners' adapters.

mod ava;
mod bun;
mod cargo;
mod ctest;
mod deno;
mod django;
mod dotnet;
mod exunit;
mod go;
mod jasmine;
mod jest;
mod jvm;
mod minitest;
mod mocha;
mod monorepo;
mod node;
mod node_test;
mod phpunit;
mod playwright;
mod pytest;
mod python;
mod rspec;
mod ruby;
mod tap;
mod tape;
mod test_unit;
mod tox;
mod unittest;

use std::io;
use std::path::Path;

use crate::environment::{Project, Variables};
use crate::records::{Request, Run};
use crate::reports::junit::Case;
use crate::shim::Tool;

pub static RUNNERS: &[&dyn Runner] = &[
    &ava::Ava,
    &bun::Bun,
    &cargo::Cargo,
    &ctest::CTest,
    &deno::Deno,
    &django::Django,
    &dotnet::Dotnet,
    &exunit::ExUnit,
    &go::Go,
    &jasmine::Jasmine,
    &jest::Jest,
    &jvm::Jvm,
    &minitest::Minitest,
    &mocha::Mocha,
    &monorepo::Monorepo,
    &node::Node,
    &node_test::NodeTest,
    &phpunit::PhpUnit,
    &playwright::Playwright,
    &pytest::Pytest,
    &python::Python,
    &rspec::Rspec,
    &ruby::Ruby,
    &tap::Tap,
    &tape::Tape,
    &test_unit::TestUnit,
    &tox::Tox,
    &unittest::Unittest,
];

/// Where a file goes in the run's folder, and its text.
pub type Embedded = (&'static str, &'static str);

/// A runner's results arrive in one of three ways: from an adapter inside its process, from a shim
/// under its name, or from what it left behind. It implements the methods of its way.
pub trait Runner: Sync {
    /// Keeps builds and imports inside the tree. This holds for setup, agents and hooks too.
    fn isolate(&self, _project: &Project, _variables: &mut Variables) {}

    /// Folders in the tree that hold other people's code.
    fn dependency_folders(&self) -> &'static [&'static str] {
        &[]
    }

    /// How a command starts that is this runner and nothing more, so that no step can follow it.
    fn calls(&self) -> &'static [&'static str] {
        &[]
    }

    /// Words that only start what comes after them, as `npx` does.
    fn launchers(&self) -> &'static [&'static str] {
        &[]
    }

    /// The files of its adapter.
    fn files(&self) -> &'static [Embedded] {
        &[]
    }

    /// Sets the variables that load adapters from `folder`. Every shim calls this again, since a
    /// command may have dropped them, so a second call must change nothing.
    fn carry(&self, _folder: &Path, _variables: &mut Variables) {}

    /// Prepares one run of `command`.
    fn configure(
        &self,
        _request: &Request,
        _command: &mut String,
        _variables: &mut Variables,
    ) -> io::Result<()> {
        Ok(())
    }

    /// The programs that get a shim.
    fn programs(&self) -> &'static [&'static str] {
        &[]
    }

    /// Runs in place of one of `programs` and returns the exit code. With `None`, the real program
    /// is started with the same arguments.
    fn stand_in(&self, _tool: &Tool, _args: Vec<String>) -> io::Result<Option<u8>> {
        Ok(None)
    }

    /// Reads a report that its adapter named, if `format` is its own.
    fn read_report(&self, _format: &str, _text: &str, _dir: &Path, _: &Request) -> Option<Run> {
        None
    }

    /// Reads the results from the check's output, when nothing else gave any.
    fn read_log(&self, _log: &Path, _request: &Request) -> io::Result<Option<Run>> {
        Ok(None)
    }

    /// Globs for the JUnit XML that `command` writes without being asked.
    fn junit_globs(&self, _command: &str, _dir: &Path) -> Vec<String> {
        Vec::new()
    }

    /// Adds what it knows of the cases in the JUnit XML file `report`.
    fn refine(&self, _cases: &mut [Case], _report: &Path) {}

    /// Whether `configure` keeps the failures in JUnit XML from the exit code when asked to go on.
    fn hides_reported_failures(&self, _command: &str, _dir: &Path) -> bool {
        false
    }
}
