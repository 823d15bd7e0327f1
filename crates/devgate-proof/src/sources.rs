//! The files of both commits, and the tests that they define.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use devgate_guard::{Language, Side, SourceTest};
use devgate_model::change::{FileChange, Version};
use devgate_model::check::TestResult;
use devgate_model::text::decode_lossy;

use crate::identity::{fixed_length, is_result_of, likely_files, may_hold, names_in, plain_name};
use crate::mix::rust::Layout;
use crate::syntax::{join_path, split_path, stem};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Commit {
    Base,
    Head,
}

impl Commit {
    pub fn version(self, change: &FileChange) -> Option<&Version> {
        match self {
            Self::Base => change.old.as_ref(),
            Self::Head => change.new.as_ref(),
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Base => Self::Head,
            Self::Head => Self::Base,
        }
    }
}

/// The files that the change leaves alone.
pub trait Unchanged {
    fn read(&self, path: &str) -> Option<Vec<u8>>;
    /// The names in a folder.
    fn list(&self, folder: &str) -> Vec<String>;
}

#[derive(Default)]
pub struct SourceFile {
    pub text: String,
    pub tests: Vec<SourceTest>,
    /// Places in `tests`, by [`plain_name`].
    by_name: HashMap<Option<String>, Vec<usize>>,
}

impl SourceFile {
    fn new(path: &str, text: String) -> Self {
        let tests = devgate_guard::tests_in(path, text.as_bytes());
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (place, test) in tests.iter().enumerate() {
            by_name.entry(plain_name(&test.path).map(str::to_owned)).or_default().push(place);
        }
        Self { text, tests, by_name }
    }

    /// The tests that can have given `result`, in their order. A file may hold thousands.
    fn namesakes(&self, result: &TestResult) -> impl Iterator<Item = &SourceTest> {
        let names = names_in(result).map(|name| Some(name.to_owned())).chain([None]);
        let places: BTreeSet<usize> =
            names.filter_map(|name| self.by_name.get(&name)).flatten().copied().collect();
        places.into_iter().map(|place| &self.tests[place])
    }
}

pub struct Sources<'a> {
    pub changes: &'a [FileChange],
    unchanged: &'a dyn Unchanged,
    versions: HashMap<(Commit, &'a str), &'a Version>,
    /// Rust files that are on the test side through `#[cfg(test)] mod name;`.
    test_modules: BTreeSet<&'a str>,
    parsed: RefCell<HashMap<(Commit, String), Rc<SourceFile>>>,
}

impl<'a> Sources<'a> {
    pub fn new(changes: &'a [FileChange], unchanged: &'a dyn Unchanged) -> Self {
        let versions = changes.iter().flat_map(|change| {
            [Commit::Base, Commit::Head].into_iter().filter_map(move |commit| {
                commit.version(change).map(|version| ((commit, version.path.as_str()), version))
            })
        });
        let (test_modules, parsed) = Default::default();
        let sources =
            Self { changes, unchanged, versions: versions.collect(), test_modules, parsed };
        let rust = sources.versions.keys().filter(|(_, path)| path.ends_with(".rs"));
        let (tests, code): (Vec<_>, Vec<_>) =
            rust.copied().partition(|(commit, path)| sources.is_test_module(*commit, path));
        let is_ever_code = |path: &&str| code.iter().any(|(_, other)| other == path);
        let test_modules =
            tests.iter().map(|(_, path)| *path).filter(|p| !is_ever_code(p)).collect();
        Self { test_modules, ..sources }
    }

    pub fn side(&self, path: &str) -> Side {
        if self.test_modules.contains(path) { Side::Test } else { devgate_guard::side(path) }
    }

    pub fn changed(&self, commit: Commit, path: &str) -> Option<&'a Version> {
        self.versions.get(&(commit, path)).copied()
    }

    /// One commit's versions of the changed files.
    pub fn all_changed(&self, commit: Commit) -> impl Iterator<Item = &'a Version> + use<'a> {
        self.changes.iter().filter_map(move |change| commit.version(change))
    }

    /// The changed files that `commit` has and the other commit has not.
    pub fn only_in(&self, commit: Commit) -> impl Iterator<Item = &str> {
        let paths = self.all_changed(commit).map(|version| version.path.as_str());
        paths.filter(move |path| self.changed(commit.other(), path).is_none())
    }

    pub fn text(&self, commit: Commit, path: &str) -> Option<String> {
        match (self.changed(commit, path), self.changed(commit.other(), path)) {
            (Some(version), _) => Some(decode_lossy(&version.bytes).into_owned()),
            (None, Some(_)) => None,
            (None, None) => Some(decode_lossy(&self.unchanged.read(path)?).into_owned()),
        }
    }

    /// Empty when the commit lacks the file.
    pub fn file(&self, commit: Commit, path: &str) -> Rc<SourceFile> {
        let mut parsed = self.parsed.borrow_mut();
        let file = parsed.entry((commit, path.to_owned())).or_insert_with(|| {
            Rc::new(SourceFile::new(path, self.text(commit, path).unwrap_or_default()))
        });
        Rc::clone(file)
    }

    /// The file and the test in it that gave `result`. Generated and inherited tests have none.
    pub fn locate(&self, commit: Commit, result: &TestResult) -> Option<(String, SourceTest)> {
        let changed = self.all_changed(commit).map(|version| version.path.clone());
        let package = self.go_files(result).filter(|file| file.ends_with("_test.go"));
        let files = changed.chain(likely_files(result).concat()).chain(package);
        files.filter(|file| Language::of(file).is_some() && may_hold(file, result)).find_map(
            |file| {
                let source = self.file(commit, &file);
                // A title that is a template can match its neighbours' results too.
                let tests =
                    source.namesakes(result).filter(|test| is_result_of(&file, &test.path, result));
                let test = tests.min_by_key(|test| {
                    (test.path != result.path, Reverse((test.path.len(), fixed_length(&test.path))))
                })?;
                Some((file, test.clone()))
            },
        )
    }

    /// The files on disk of the Go package that `result` is from.
    pub fn go_files<'r>(&self, result: &'r TestResult) -> impl Iterator<Item = String> + use<'r> {
        let folder = result.file.as_deref().unwrap_or_default();
        let names = self.unchanged.list(folder).into_iter().filter(|name| name.ends_with(".go"));
        names.map(move |name| join_path(folder, &name))
    }

    /// Where to point a reader for `result`.
    pub fn place(&self, commit: Commit, result: &TestResult) -> (String, Option<usize>) {
        if let Some((file, test)) = self.locate(commit, result) {
            return (file, Some(test.line));
        }
        let mut changed = self.all_changed(commit).map(|version| &version.path);
        let holder = changed.find(|file| self.side(file) == Side::Test && may_hold(file, result));
        (holder.or(result.file.as_ref()).cloned().unwrap_or_default(), None)
    }

    fn is_test_module(&self, commit: Commit, path: &str) -> bool {
        let layout = |path: &str| Layout::of(&self.text(commit, path).unwrap_or_default());
        let mut module = match stem(path) {
            "mod" => split_path(path).0,
            _ => path.trim_end_matches(".rs"),
        };
        while !module.is_empty() {
            let (folder, name) = split_path(module);
            let inner = ["mod.rs", "lib.rs", "main.rs"].map(|file| join_path(folder, file));
            let declares = |parent: &String| {
                layout(parent).items.iter().any(|item| item.file_module.as_deref() == Some(name))
            };
            if inner.iter().chain([&format!("{folder}.rs")]).any(declares) {
                return true;
            }
            module = folder;
        }
        layout(path).is_all_test
    }
}
