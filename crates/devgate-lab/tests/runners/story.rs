//! A project at two commits, and the experiment on the change between them.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use devgate_lab::experiments::prove;
use devgate_lab::{Lab, Suite, Variant};
use devgate_model::change::{FileChange, FileKind, Version};
use devgate_model::check::Check;
use devgate_model::finding::GuardFinding;
use devgate_model::proof::{Experiment, TestProof};
use devgate_process::Launcher;
use devgate_runners::{Bench, Selection};

type Files = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Story {
    checks: Vec<Check>,
    tools: Option<PathBuf>,
    base: Files,
    head: Files,
    renames: BTreeMap<String, String>,
}

pub struct Ending {
    pub experiment: Experiment,
    /// How many times the experiment ran a check.
    pub runs: usize,
}

impl Story {
    pub fn new(test: &str) -> Self {
        Self::checked_by(Check::new("test", test))
    }

    pub fn checked_by(check: Check) -> Self {
        let (base, head, renames) = Default::default();
        Self { checks: vec![check], tools: None, base, head, renames }
    }

    pub fn with_tools_in(self, folder: PathBuf) -> Self {
        Self { tools: Some(folder), ..self }
    }

    pub fn limited_to(mut self, limit: Duration) -> Self {
        self.checks[0].timeout = Some(limit);
        self
    }

    pub fn check(mut self, name: &str, run: &str) -> Self {
        self.checks.push(Check::new(name, run));
        self
    }

    /// A check that runs before the others.
    pub fn after(mut self, name: &str, run: &str) -> Self {
        self.checks.insert(0, Check::new(name, run));
        self
    }

    /// A file of both commits.
    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.base.insert(path.into(), text.into());
        self.write(path, text)
    }

    pub fn write(mut self, path: &str, text: &str) -> Self {
        self.head.insert(path.into(), text.into());
        self
    }

    pub fn append(self, path: &str, text: &str) -> Self {
        let longer = format!("{}{text}", self.head[path]);
        self.write(path, &longer)
    }

    pub fn replace(self, path: &str, old: &str, new: &str) -> Self {
        assert!(self.head[path].contains(old), "{path} has no {old}");
        let edited = self.head[path].replace(old, new);
        self.write(path, &edited)
    }

    pub fn text(&self, path: &str) -> &str {
        &self.head[path]
    }

    pub fn delete(mut self, path: &str) -> Self {
        self.head.remove(path).unwrap();
        self
    }

    pub fn rename(mut self, old: &str, new: &str) -> Self {
        let text = self.head.remove(old).unwrap();
        self.renames.insert(old.into(), new.into());
        self.write(new, &text)
    }

    pub fn changes(&self) -> Vec<FileChange> {
        let version = |files: &Files, path: &String| {
            let bytes = files.get(path)?.clone().into();
            Some(Version { path: path.clone(), kind: FileKind::Regular, bytes })
        };
        let kept = self.base.keys().map(|path| FileChange {
            old: version(&self.base, path),
            new: version(&self.head, self.renames.get(path).unwrap_or(path)),
        });
        let is_added = |path: &&String| {
            !self.base.contains_key(*path) && !self.renames.values().any(|new| new == *path)
        };
        let added = self.head.keys().filter(is_added);
        let added = added.map(|path| FileChange { old: None, new: version(&self.head, path) });
        kept.chain(added).filter(|change| change.old != change.new).collect()
    }

    /// Runs `action` in a tree that holds head, and checks that head is there afterwards.
    pub fn on_head<T>(&self, action: impl AsyncFnOnce(&Bench, &[Suite<'_>]) -> T) -> T {
        let folder = tempfile::tempdir().unwrap();
        let tree = folder.path().join("tree");
        let inherited = env::var_os("PATH").unwrap();
        let path = env::join_paths(env::split_paths(&inherited).chain(self.tools.clone())).unwrap();
        let launcher = Launcher::new(env::current_exe().unwrap()).env("PATH", path);
        let logs = folder.path().join("logs");
        let bench =
            Bench { launcher, checkout: tree.clone(), tree, logs, stage: Default::default() };
        let run_all = async |files, previous| {
            switch(&bench.tree, previous, files);
            let mut runs = Vec::new();
            for check in &self.checks {
                runs.push(bench.run(check, &Selection::All).await.unwrap());
            }
            runs
        };
        let empty = Files::new();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let answer = runtime.block_on(async {
            let base = run_all(&self.base, &empty).await;
            let head = run_all(&self.head, &self.base).await;
            let runs = self.checks.iter().zip(&base).zip(&head);
            let suites: Vec<_> =
                runs.map(|((check, base), head)| Suite { check, base: Some(base), head }).collect();
            for run in &head {
                assert!(run.exit.success(), "head must be green:\n{}", run.output);
            }
            action(&bench, &suites).await
        });
        for (path, text) in &self.head {
            assert_eq!(&fs_err::read_to_string(bench.tree.join(path)).unwrap(), text);
        }
        answer
    }

    /// What `check` prints on the base's code under head's tests.
    pub fn on_old_code(&self, check: &Check) -> String {
        let changes = self.changes();
        self.on_head(async |bench, _| {
            let mut lab = Lab::new(bench, &changes);
            lab.show(Variant::RED).await.unwrap();
            lab.run(check, &Selection::All).await.unwrap().output
        })
    }

    pub fn run(&self) -> Ending {
        let changes = self.changes();

        self.on_head(async |bench, suites| {
            let experiment = prove(&mut Lab::new(bench, &changes), suites, &[]).await.unwrap();
            let runs = fs_err::read_dir(&bench.logs).unwrap().count() - 2 * suites.len();
            Ending { experiment, runs }
        })
    }
}

fn switch(tree: &Path, from: &Files, to: &Files) {
    for gone in from.keys().filter(|path| !to.contains_key(*path)) {
        fs_err::remove_file(tree.join(gone)).unwrap();
    }
    for (path, text) in to.iter().filter(|(path, text)| from.get(*path) != Some(text)) {
        fs_err::create_dir_all(tree.join(path).parent().unwrap()).unwrap();
        fs_err::write(tree.join(path), text).unwrap();
    }
}

impl Ending {
    /// Every label, each as the end of an id and its proof.
    #[track_caller]
    pub fn labels(self, expected: &[(&str, &str)]) -> Self {
        let proofs = &self.experiment.proofs;
        assert_eq!(proofs.len(), expected.len(), "{proofs:#?}");
        for (name, label) in expected {
            assert_eq!(self.proof(name).proof.to_string(), *label, "{name} in {proofs:#?}");
        }
        self
    }

    /// The rule of every finding that blocks.
    #[track_caller]
    pub fn blocks(self, expected: &[&str]) -> Self {
        let findings = &self.experiment.findings;
        let blocking = findings.iter().filter(|finding| finding.is_weakening());
        let rules: Vec<_> = blocking.map(|finding| finding.rule.to_string()).collect();
        assert_eq!(rules, expected, "{findings:#?}");
        self
    }

    #[track_caller]
    pub fn costs(self, runs: usize) -> Self {
        assert_eq!(self.runs, runs, "runs");
        self
    }

    #[track_caller]
    pub fn proof(&self, name: &str) -> &TestProof {
        let proofs = &self.experiment.proofs;
        let found = proofs.iter().find(|proof| proof.id.ends_with(name));
        found.unwrap_or_else(|| panic!("no {name} in {proofs:#?}"))
    }

    #[track_caller]
    pub fn finding(&self, rule: &str) -> &GuardFinding {
        let findings = &self.experiment.findings;
        let found = findings.iter().find(|finding| finding.rule.to_string() == rule);
        found.unwrap_or_else(|| panic!("no {rule} in {findings:#?}"))
    }
}
