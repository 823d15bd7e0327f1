//! A tree beside a checkout, and a sandboxed bench for it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use devgate_model::check::{Check, CheckRun, Failure, TestOutcome, TestResult};
use devgate_process::{Launcher, Sandbox};
use devgate_runners::{Bench, Selection};
use tempfile::TempDir;

pub struct Project {
    pub bench: Bench,
    _home: TempDir,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let home = tempfile::Builder::new().prefix("a project ").tempdir().unwrap();
        let [tree, checkout, logs] =
            ["tree", "checkout", "logs"].map(|name| home.path().join(name));
        for folder in [&tree, &checkout] {
            fs_err::create_dir(folder).unwrap();
        }
        let sandbox = Sandbox { protected: vec![home.path().into()], writable: Vec::new() };
        let launcher = Launcher::new(std::env::current_exe().unwrap()).confined(sandbox);
        let project = Self {
            bench: Bench { launcher, tree, checkout, logs, stage: Default::default() },
            _home: home,
        };
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    /// Puts the folder of an installed program first on `PATH`.
    pub fn with_tool(mut self, tool: &str) -> Self {
        let tool = devgate_testkit::tools::tool(tool);
        let rest = self.bench.launcher.var("PATH").unwrap().display();
        let path = format!("{}:{rest}", tool.parent().unwrap().display());
        self.bench.launcher = self.bench.launcher.env("PATH", path);
        self
    }

    /// Gives the project the packages that are installed in a folder of tools.
    pub fn with_packages(self, tool: &str) -> Self {
        let packages = devgate_testkit::tools::tool(tool);
        fs_err::os::unix::fs::symlink(packages, self.bench.tree.join("node_modules")).unwrap();
        self
    }

    pub fn with_variable(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.bench.launcher = self.bench.launcher.env(name, value);
        self
    }

    /// Asserts that `file` is the one result when it is asked for and holds `text`.
    #[track_caller]
    pub fn cannot_load(&self, command: &str, path: &str, text: &str, message: &str) {
        self.write(path, text);
        let run = self.narrowed(command, file(path));
        assert_eq!(run.places(path, path, &[], message).test(path).outcome, TestOutcome::NotLoaded);
        assert!(!run.0.exit.success());
    }

    pub fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.bench.tree.join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(&path, text).unwrap();
        fs_err::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn run(&self, command: &str) -> Run {
        self.narrowed(command, Selection::All)
    }

    pub fn narrowed(&self, command: &str, selection: Selection) -> Run {
        self.check(&Check::new("test", command), selection)
    }

    pub fn for_results(&self, command: &str) -> Run {
        Run(block_on(self.bench.run_tests(&Check::new("test", command), &Selection::All)).unwrap())
    }

    pub fn settled(&self, command: &str) -> Run {
        Run(block_on(self.bench.run_settled(&Check::new("test", command))).unwrap())
    }

    /// Asserts that a failing `runner` does not hide the steps after it.
    #[track_caller]
    pub fn keeps_going_after(&self, runner: &str) {
        let run = self.settled(&format!("{runner} && touch went-on")).0;
        assert!(self.bench.tree.join("went-on").exists(), "{}", run.output);
        assert!(!run.exit.success() && run.tests.unwrap().complete, "{}", run.output);
    }

    /// Asserts that listing names the tests of these `Outcome id` lines, and runs none.
    #[track_caller]
    pub fn lists(&self, command: &str, results: &[&str]) {
        let ids = results.iter().filter_map(|line| line.split_once(' '));
        let skipped: Vec<_> = ids.map(|(_, id)| format!("Skipped {id}")).collect();
        let skipped: Vec<_> = skipped.iter().map(String::as_str).collect();
        self.narrowed(command, Selection::Listing).completes(&skipped);
    }

    pub fn check(&self, check: &Check, selection: Selection) -> Run {
        Run(block_on(self.bench.run(check, &selection)).unwrap())
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

pub fn file(path: &str) -> Selection {
    Selection::Files(vec![path.into()])
}

fn show(failure: &Failure) -> String {
    let source = failure.trace.first().map_or("", |line| &line.source);
    match (failure.asserted, &*failure.case) {
        (false, _) => "error".into(),
        (true, "") => source.into(),
        (true, case) => format!("[{case}] {source}").trim_end().into(),
    }
}

pub struct Run(pub CheckRun);

impl Run {
    /// Asserts a complete run with exactly these `Outcome id` lines, in any order.
    #[track_caller]
    pub fn completes(&self, expected: &[&str]) -> &Self {
        self.shows(true, expected)
    }

    #[track_caller]
    pub fn is_cut_short(&self, expected: &[&str]) -> &Self {
        self.shows(false, expected)
    }

    #[track_caller]
    fn shows(&self, complete: bool, expected: &[&str]) -> &Self {
        let output = &self.0.output;
        let tests = self.0.tests.as_ref().unwrap_or_else(|| panic!("no runner seen:\n{output}"));
        let lines = tests.results.iter().map(|test| format!("{:?} {}", test.outcome, test.id));
        let mut lines: Vec<_> = lines.collect();
        let mut expected: Vec<_> = expected.iter().map(|line| line.to_string()).collect();
        lines.sort();
        expected.sort();
        assert_eq!((tests.complete, lines), (complete, expected), "\n{output}");
        self
    }

    #[track_caller]
    pub fn test(&self, id: &str) -> &TestResult {
        let mut results = self.0.results().iter();
        results.find(|test| test.id == id).unwrap_or_else(|| panic!("no {id} in {:#?}", self.0))
    }

    /// Asserts where a test is, and a part of its message.
    #[track_caller]
    pub fn places(&self, id: &str, file: &str, path: &[&str], message: &str) -> &Self {
        let test = self.test(id);
        assert_eq!(test.file.as_deref(), Some(file));
        assert_eq!(test.path, path);
        assert!(test.message.contains(message), "{}", test.message);
        self
    }

    /// Asserts a test's failures, each as `[case] source of the assertion`, or as `error`.
    #[track_caller]
    pub fn blames(&self, id: &str, expected: &[&str]) -> &Self {
        let test = self.test(id);
        let shown: Vec<_> = test.failures.iter().map(show).collect();
        assert_eq!(shown, expected, "{test:#?}");
        self
    }

    pub fn only(&self, id: &str) -> Selection {
        Selection::Tests(vec![self.test(id).clone()])
    }
}
