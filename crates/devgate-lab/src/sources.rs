//! The files of both commits, and the tests that they define.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use devgate_lang::mixing::Files;
use devgate_lang::mixing::titles::fixed_length;
use devgate_lang::paths::{self, Role, role};
use devgate_lang::syntax::tests_in;
use devgate_lang::{LANGUAGES, Language};
use devgate_model::change::{FileChange, Side, Version};
use devgate_model::check::TestResult;
use devgate_model::text::decode_lossy;

use crate::identity::{is_result_of, may_hold, mixing, name_keys, plain_name};
use crate::tree;

#[derive(Clone)]
pub struct SourceTest {
    /// The enclosing modules, classes or suites within the file, then the test's name.
    pub path: Vec<String>,
    pub line: usize,
    pub range: Range<usize>,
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
        let tests = tests_in(path, &text).into_iter();
        let tests: Vec<_> =
            tests.map(|it| SourceTest { path: it.path, line: it.line, range: it.range }).collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (place, test) in tests.iter().enumerate() {
            by_name.entry(plain_name(&test.path).map(str::to_owned)).or_default().push(place);
        }
        Self { text, tests, by_name }
    }

    /// The tests that can have given `result`, in their order.
    fn namesakes(&self, result: &TestResult) -> impl Iterator<Item = &SourceTest> {
        let lists = name_keys(result).filter_map(|name| self.by_name.get(&name.map(str::to_owned)));
        let places: BTreeSet<usize> = lists.flatten().copied().collect();
        places.into_iter().map(|place| &self.tests[place])
    }
}

pub struct Sources<'a> {
    pub changes: &'a [FileChange],
    /// The tree, for the files that the change leaves alone.
    root: &'a Path,
    versions: HashMap<(Side, &'a str), &'a Version>,
    /// Files that look like code, and are built only for tests.
    test_modules: BTreeSet<&'a str>,
    parsed: RefCell<HashMap<(Side, String), Rc<SourceFile>>>,
}

impl Files for Sources<'_> {
    fn text(&self, side: Side, path: &str) -> Option<String> {
        match (self.changed(side, path), self.changed(side.other(), path)) {
            (Some(version), _) => Some(decode_lossy(&version.bytes).into_owned()),
            (None, Some(_)) => None,
            (None, None) => Some(decode_lossy(&tree::read(self.root, path)?.bytes).into_owned()),
        }
    }

    fn list(&self, folder: &str) -> Vec<String> {
        // The tree may hold a variant, without the files that head adds.
        let added =
            self.only_in(Side::Head).filter(|file| paths::folder(file) == paths::join("", folder));
        let mut files = tree::list(self.root, folder);
        files.extend(added.map(str::to_owned));
        files
    }

    fn is_added(&self, path: &str) -> bool {
        self.changes.iter().any(|change| change.old.is_none() && change.path() == path)
    }

    fn removed(&self) -> Vec<String> {
        self.only_in(Side::Base).map(str::to_owned).collect()
    }
}

impl<'a> Sources<'a> {
    pub fn new(changes: &'a [FileChange], root: &'a Path) -> Self {
        let versions = changes.iter().flat_map(|change| {
            [Side::Base, Side::Head].into_iter().filter_map(move |side| {
                side.version(change).map(|version| ((side, version.path.as_str()), version))
            })
        });
        let (test_modules, parsed) = Default::default();
        let sources = Self { changes, root, versions: versions.collect(), test_modules, parsed };
        let (tests, code): (Vec<_>, Vec<_>) = sources
            .versions
            .keys()
            .copied()
            .partition(|(side, path)| mixing(path).is_test_module(path, *side, &sources));
        let [tests, code] =
            [tests, code].map(|all| BTreeSet::from_iter(all.into_iter().map(|(_, path)| path)));
        Self { test_modules: &tests - &code, ..sources }
    }

    pub fn role(&self, path: &str) -> Role {
        if self.test_modules.contains(path) { Role::Test } else { role(path) }
    }

    pub fn changed(&self, side: Side, path: &str) -> Option<&'a Version> {
        self.versions.get(&(side, path)).copied()
    }

    /// One commit's versions of the changed files.
    pub fn all_changed(&self, side: Side) -> impl Iterator<Item = &'a Version> + use<'a> {
        self.changes.iter().filter_map(move |change| side.version(change))
    }

    /// The changed files that `commit` has and the other commit has not.
    pub fn only_in(&self, side: Side) -> impl Iterator<Item = &str> {
        let paths = self.all_changed(side).map(|version| version.path.as_str());
        paths.filter(move |path| self.changed(side.other(), path).is_none())
    }

    /// Empty when the commit lacks the file.
    pub fn file(&self, side: Side, path: &str) -> Rc<SourceFile> {
        let mut parsed = self.parsed.borrow_mut();
        let file = parsed.entry((side, path.to_owned())).or_insert_with(|| {
            Rc::new(SourceFile::new(path, self.text(side, path).unwrap_or_default()))
        });
        Rc::clone(file)
    }

    /// The file and the test in it that gave `result`. Generated and inherited tests have none.
    pub fn locate(&self, side: Side, result: &TestResult) -> Option<(String, SourceTest)> {
        let changed = self.all_changed(side).map(|version| version.path.clone());
        let likely = LANGUAGES.iter().flat_map(|it| it.mixing.likely_files(result, self));
        let files = changed.chain(likely).chain(result.file.clone());
        files.filter(|file| Language::of(file).is_some() && may_hold(file, result)).find_map(
            |file| {
                let source = self.file(side, &file);
                // A title that is a template can match its neighbours' results too.
                let tests =
                    source.namesakes(result).filter(|it| is_result_of(&file, &it.path, result));
                let test = tests.min_by_key(|test| {
                    (test.path != result.path, Reverse((test.path.len(), fixed_length(&test.path))))
                })?;
                Some((file, test.clone()))
            },
        )
    }

    /// Where to point a reader for `result`.
    pub fn place(&self, side: Side, result: &TestResult) -> (String, Option<usize>) {
        if let Some((file, test)) = self.locate(side, result) {
            return (file, Some(test.line));
        }
        let mut changed = self.all_changed(side).map(|version| &version.path);
        let holder = changed.find(|file| self.role(file) == Role::Test && may_hold(file, result));
        (holder.or(result.file.as_ref()).cloned().unwrap_or_default(), None)
    }
}
