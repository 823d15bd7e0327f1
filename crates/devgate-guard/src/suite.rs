//! One commit's tests in the changed files, with the helpers and constants that they can reach.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::names::module_name;
use crate::source::{Edit, Source};
use devgate_lang::Language;
use devgate_lang::facts::Style;
use devgate_lang::outline::{Action, Function, Step};
use devgate_lang::paths::{Role, is_runner_settings};
use devgate_lang::tokens::{Token, fingerprint, mentions, words};
use devgate_model::change::Side;

#[derive(Clone, Copy)]
pub struct Test<'a> {
    /// Which changed file holds it: the same number in both commits, through a rename.
    pub file: usize,
    pub source: &'a Source<'a>,
    pub function: &'a Function,
}

/// A file, a scope within it, and a name.
type Address<'a> = (usize, &'a [String], &'a str);

#[derive(Default)]
pub struct Suite<'a> {
    pub tests: Vec<Test<'a>>,
    /// Helpers, hooks, and the statements outside functions.
    pub support: Vec<Test<'a>>,
    helpers: HashMap<Address<'a>, Test<'a>>,
    /// For a name that a test's own scopes do not define.
    shared_helpers: HashMap<&'a str, Test<'a>>,
    constants: HashMap<Address<'a>, &'a [Token]>,
    /// Of all helpers and constants. Most names are neither, and need no search by scope.
    names: HashSet<&'a str>,
    /// Those of files that hold no tests.
    shared_constants: HashMap<&'a str, &'a [Token]>,
}

impl<'a> Suite<'a> {
    pub fn of(edits: &'a [Edit<'a>], side: Side) -> Self {
        let mut suite = Self::default();
        for (file, edit) in edits.iter().enumerate() {
            let Some(source) = edit.at(side) else { continue };
            let located = |function| Test { file, source, function };
            suite.tests.extend(source.outline.tests.iter().map(located));
            suite
                .support
                .extend(source.outline.helpers.iter().chain(&source.outline.scopes).map(located));
            for helper in &source.outline.helpers {
                suite.helpers.insert((file, helper.scope(), helper.name()), located(helper));
                if helper.scope().is_empty() || helper.name().starts_with("assert") {
                    suite.shared_helpers.insert(helper.name(), located(helper));
                }
            }
            for scope in &source.outline.scopes {
                let bindings = scope.body.iter().filter_map(binding);
                if source.outline.tests.is_empty() && scope.scope().is_empty() {
                    suite.shared_constants.extend(bindings.clone());
                }
                suite
                    .constants
                    .extend(bindings.map(|(name, value)| ((file, scope.scope(), name), value)));
            }
        }
        suite.names = suite.helpers.keys().chain(suite.constants.keys()).map(|key| key.2).collect();
        suite
    }

    pub fn helper(&self, from: Test<'a>, name: &'a str) -> Option<Test<'a>> {
        self.names.get(name)?;
        let own = from.addresses(name).find_map(|address| self.helpers.get(&address));
        let shared = || {
            let helper = self.shared_helpers.get(name)?;
            let is_visible = !from.style().needs_imports
                || name.starts_with("assert")
                || is_runner_settings(helper.source.path)
                || from.imports(name)
                || from.imports(module_name(helper.source.path));
            (is_visible && helper.source.language == from.source.language).then_some(helper)
        };
        own.or_else(shared).copied()
    }

    /// Whether `name` is a helper in the test side's module of this name.
    pub fn is_in(&self, module: &str, name: &str) -> bool {
        self.shared_helpers.get(name).is_some_and(|helper| {
            helper.source.role == Role::Test
                && helper.source.outline.tests.is_empty()
                && module_name(helper.source.path) == module
        })
    }

    /// What runs before each test in its scope, outermost first.
    pub fn hooks(&self, test: Test<'a>) -> Vec<Test<'a>> {
        let addresses =
            test.style().setup_hooks.split_whitespace().flat_map(|name| test.addresses(name));
        let mut hooks: Vec<_> =
            addresses.filter_map(|address| self.helpers.get(&address)).copied().collect();
        hooks.reverse();
        hooks
    }

    pub fn constant(&self, from: Test<'a>, name: &'a str) -> Option<&'a [Token]> {
        self.names.get(name)?;
        let own = from.addresses(name).find_map(|address| self.constants.get(&address));
        own.or_else(|| self.shared_constants.get(name).filter(|_| from.imports(name))).copied()
    }

    /// The test's text, then that of each helper and constant that it leads to.
    pub fn reach(&self, test: Test<'a>) -> Vec<&'a [Token]> {
        let mut texts: Vec<&[Token]> = vec![&test.function.tokens];
        texts.extend(test.function.marks.iter().map(|mark| &mark.tokens[..]));
        texts.extend(test.function.parameters.iter().map(|parameter| &parameter.pattern[..]));
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(&text) = texts.get(next) {
            for name in words(text).filter(|name| self.names.contains(name) && seen.insert(*name)) {
                if let Some(Test { function, .. }) = self.helper(test, name) {
                    texts.push(&function.tokens);
                    let marks = function.marks.iter().map(|mark| &mark.tokens[..]);
                    texts.extend(marks.filter(|mark| mentions(mark, "params")));
                }
                // A huge constant is data, and would cost its length for each test that names it.
                texts.extend(
                    self.constant(test, name).map(|value| &value[..value.len().min(20_000)]),
                );
            }
            next += 1;
        }
        texts
    }

    pub fn names_used(&self, test: Test<'a>) -> BTreeSet<&'a str> {
        self.reach(test).into_iter().flat_map(words).collect()
    }
}

impl<'a> Test<'a> {
    fn addresses(self, name: &'a str) -> impl Iterator<Item = Address<'a>> {
        let scope = self.function.scope();
        (0..=scope.len()).rev().map(move |depth| (self.file, &scope[..depth], name))
    }

    fn imports(self, name: &str) -> bool {
        self.source.outline.imports.iter().any(|import| import.name == name)
    }

    /// As runners and people write it.
    pub fn title(self) -> String {
        self.function.path.join(&self.style().separator)
    }

    pub fn language(self) -> &'static Language {
        self.source.language.expect("only a file in a language has an outline")
    }

    pub fn style(self) -> &'static Style {
        &self.language().facts.style
    }

    /// The same for the same body and marks, whatever the name, layout and comments.
    pub fn fingerprint(self) -> u64 {
        let marks: Vec<_> = self.function.marks.iter().map(|mark| &mark.tokens).collect();
        fingerprint((&self.function.tokens, marks))
    }
}

fn binding(step: &Step) -> Option<(&str, &[Token])> {
    match &step.action {
        Action::Bind { pattern, value, .. } if pattern.len() == 1 => {
            Some((pattern[0].word()?, value))
        }
        _ => None,
    }
}
