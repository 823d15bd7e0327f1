//! The names that a change adds to the code side, and takes from it.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::source::{Edit, sources};
use crate::suite::{Suite, Test};
use devgate_lang::outline::Definition;
use devgate_lang::paths::{Role, file_name};
use devgate_lang::tokens::listed;
use devgate_lang::tokens::{Token, calls, fingerprint, words};
use devgate_model::change::Side;

#[derive(Default)]
pub struct Names {
    pub added: BTreeSet<String>,
    pub removed: BTreeSet<String>,
    /// Functions whose text changed.
    pub edited: HashSet<String>,
    /// Functions that take other parameters, or return another type.
    pub reshaped: HashSet<String>,
    /// Functions with a parameter that moved into an options object, or out of one.
    pub regrouped: BTreeSet<String>,
    /// Functions whose parameters are written in any other way.
    pub restated: BTreeSet<String>,
    /// Definitions that are gone or newly deprecated, and functions that take fewer parameters.
    gone: HashSet<String>,
    gone_modules: HashSet<String>,
    /// The folders of packages whose manifest is deleted.
    gone_packages: Vec<String>,
    /// Fields that the code read, and of which it no longer says a word.
    unread_fields: HashSet<String>,
}

/// Parameters by owner and name.
type Defined<'a> = HashMap<(&'a str, &'a str), BTreeSet<&'a str>>;

/// The owner of modules, which no type can be named.
const FILE: &str = "/";

/// Each with the name of the method that overloads it.
const OPERATORS: [(&str, &str); 8] = [
    ("!", "not"),
    ("~", "invert"),
    ("+", "add"),
    ("-", "sub"),
    ("-", "neg"),
    ("*", "mul"),
    ("|", "bitor"),
    ("^", "bitxor"),
];

impl Names {
    pub fn of(edits: &[Edit]) -> Self {
        let (old, new) = (defined(edits, Side::Base), defined(edits, Side::Head));
        let added = only_in(&new, &old);
        let mut names = Self { removed: &only_in(&old, &new) - &added, added, ..Self::default() };
        let still_defined: HashSet<_> = new.keys().map(|(_, name)| *name).collect();
        let head_tests = sources(edits, Side::Head).flat_map(|source| &source.outline.tests);
        let still_tested: HashSet<_> = head_tests
            .filter(|_| !names.removed.is_empty())
            .flat_map(|test| words(&test.tokens))
            .collect();
        // A parameter that tests pass by name is matched by that name.
        let mut languages = sources(edits, Side::Base).filter_map(|source| source.language);
        let by_name = languages.any(|language| language.facts.style.has_keyword_arguments);
        let renamed = renamed_functions(edits, &old, &new);
        for (&(owner, name), was) in &old {
            let called_as = if listed("__init__ constructor", name) { owner } else { name };
            match new.get(&(owner, name)) {
                Some(is) if is.len() == was.len() => {}
                Some(is) => {
                    names.reshaped.insert(called_as.into());

                    names.gone.extend((is.len() < was.len() && !by_name).then(|| called_as.into()));
                }
                None if name == "constructor" && !was.is_empty() => {
                    names.gone.insert(owner.into());
                }
                // A name that went to another owner has only moved.
                None if !names.removed.contains(name) => {}
                None if owner == FILE => _ = names.gone_modules.insert(name.into()),
                None if still_defined.contains(name) && still_tested.contains(name) => {}
                None if renamed.contains(&(owner, name)) => {}
                None => _ = names.gone.insert(name.into()),
            }
        }
        let all = |side| sources(edits, side).flat_map(|source| &source.outline.definitions);
        let kept: HashSet<_> = all(Side::Head).collect();
        names.edited =
            all(Side::Base).filter(|was| !kept.contains(was)).map(|was| was.name.clone()).collect();
        let successors: HashMap<_, _> =
            all(Side::Head).map(|is| ((&is.owner, &is.name), is)).collect();
        for was in all(Side::Base).filter(|was| !kept.contains(was)) {
            if let Some(is) = successors.get(&(&was.owner, &was.name)) {
                names.compare_signatures(was, is);
            }
        }
        // What a deleted module defined may live on in another.
        let moved = |module: &String| {
            let files = sources(edits, Side::Base)
                .filter(|source| source.role == Role::Code && module_name(source.path) == module);
            let mut definitions = files.flat_map(|source| &source.outline.definitions).peekable();
            definitions.peek().is_some()
                && definitions.all(|one| still_defined.contains(&*one.name))
        };
        names.gone_modules.retain(|module| !moved(module));
        names.unread_fields = unread_fields(edits);
        names.gone_packages =
            edits.iter().filter_map(|edit| edit.removed_package(edits)).map(Into::into).collect();
        names
    }

    fn compare_signatures(&mut self, was: &Definition, is: &Definition) {
        self.restated.extend((is.header != was.header).then(|| was.name.clone()));
        let (kept, lost): (Vec<_>, Vec<_>) =
            was.parameters.iter().partition(|name| is.parameters.contains(name));
        // With other parameters and another result, only the name is left of a function.
        let is_another = !lost.is_empty() && is.result != was.result;
        if is_another || (is.is_deprecated && !was.is_deprecated) {
            self.gone.insert(was.name.clone());
        }
        let now_kept = is.parameters.iter().filter(|name| was.parameters.contains(name));
        if is.result != was.result || !now_kept.eq(kept.iter().copied()) {
            self.reshaped.insert(was.name.clone());
        }
        if kept.iter().any(|name| was.fields.contains(name) != is.fields.contains(name)) {
            self.regrouped.insert(was.name.clone());
        }
    }

    /// Whether the function changed, and is still called the same way.
    pub fn is_edited_in_place(&self, name: &str) -> bool {
        self.edited.contains(name) && !self.reshaped.contains(name) && !self.removed.contains(name)
    }

    /// The first use in `tokens` of something that the change removes.
    pub fn removed_in<'a>(&self, tokens: &'a [Token]) -> Option<&'a str> {
        if self.removed.is_empty() && self.gone.is_empty() {
            return None;
        }
        let is_at = |at: Option<usize>, signs| {
            at.and_then(|at| tokens.get(at)).is_some_and(|token| token.among(signs))
        };
        tokens.iter().enumerate().find_map(|(at, token)| {
            let (name, before, after) = (token.word()?, at.checked_sub(1), Some(at + 1));
            // A local variable may share a removed name.
            let is_used = is_at(before, ". :: new")
                || is_at(after, "( :: ! ‹")
                || name.starts_with(char::is_uppercase)
                || (is_at(after, ".") && name.contains(char::is_uppercase));
            let is_passed = is_at(before, "( , {") && is_at(after, "= :");
            let is_module = self.gone_modules.contains(name) && is_at(after, ". ::");
            ((is_used && self.gone.contains(name))
                || (is_passed && self.removed.contains(name))
                || is_module)
                .then_some(name)
        })
    }

    /// The first option that `input` passes by name, and that the code no longer reads.
    pub fn unread_option<'a>(&self, input: &'a [Token]) -> Option<&'a str> {
        let keys = input.windows(3).filter(|run| run[2].is(":") && run[0].among("{ ,"));
        keys.filter_map(|run| run[1].word()).find(|key| self.unread_fields.contains(*key))
    }

    /// The removed definition that a file is named after, as `wrap` in `help.wrap.test.js`.
    pub fn removed_topic<'a>(&self, path: &'a str) -> Option<&'a str> {
        file_name(path).split('.').map(without_test_affix).find(|part| self.gone.contains(*part))
    }

    fn removed_operator<'a>(&self, tokens: &'a [Token]) -> Option<&'a str> {
        let is_gone = |name| self.gone.contains(name) || self.gone.contains(&format!("__{name}__"));
        let lost: Vec<_> = OPERATORS.into_iter().filter(|(_, name)| is_gone(*name)).collect();
        // After a name, `!` calls a macro.
        let uses = tokens.windows(2).filter(|pair| !pair[1].is("!") || pair[0].word().is_none());
        uses.map(|pair| &pair[1])
            .find(|token| lost.iter().any(|(sign, _)| token.is(sign)))
            .map(|token| &*token.text)
    }

    /// What the test was about, if the change removes it.
    pub fn removed_subject<'a>(&self, test: Test<'a>, suite: &Suite<'a>) -> Option<&'a str> {
        let reach = suite.reach(test);
        let imported = || {
            let imports = test.source.outline.imports.iter();
            let mut lost = imports.filter(|import| {
                self.gone.contains(&import.name)
                    || import
                        .from
                        .split(['/', '.', ':'])
                        .any(|part| self.gone_modules.contains(part))
            });
            lost.find(|import| reach.iter().any(|text| words(text).any(|word| word == import.name)))
                .map(|import| &*import.name)
        };
        let package = || {
            self.gone_packages
                .iter()
                .find(|folder| test.source.path.starts_with(*folder))
                .map(|folder| &test.source.path[..folder.len()])
        };
        let namesake = || {
            Some(without_test_affix(module_name(test.source.path)))
                .filter(|name| self.gone_modules.contains(*name))
        };
        reach
            .iter()
            .find_map(|text| self.removed_in(text).or_else(|| self.removed_operator(text)))
            .or_else(imported)
            .or_else(namesake)
            .or_else(package)
    }
}

/// The functions in whose place a test that stays now calls a new one with the same parameters.
fn renamed_functions<'a>(
    edits: &'a [Edit],
    old: &Defined<'a>,
    new: &Defined<'a>,
) -> HashSet<(&'a str, &'a str)> {
    // Each call of a function that only one commit has, by the rest of its test's name.
    let uses = |side, own: &Defined<'a>, other: &Defined<'a>| {
        let mut only_here: HashMap<_, Vec<_>> = HashMap::new();
        for (&(owner, name), parameters) in own.iter().filter(|(key, _)| !other.contains_key(key)) {
            only_here.entry(name).or_default().push((owner, fingerprint(parameters)));
        }
        let mut found = Vec::new();
        for test in sources(edits, side).flat_map(|source| &source.outline.tests) {
            for name in calls(&test.tokens) {
                let shapes = only_here.get(name).into_iter().flatten();
                found.extend(shapes.map(|shape| ((*shape, test.name().replace(name, "")), name)));
            }
        }
        found
    };
    let heirs: HashSet<_> =
        uses(Side::Head, new, old).into_iter().map(|(place, _)| place).collect();
    let taken_over = uses(Side::Base, old, new).into_iter().filter(|(it, _)| heirs.contains(it));
    taken_over.map(|(((owner, _), _), name)| (owner, name)).collect()
}

fn without_test_affix(stem: &str) -> &str {
    stem.trim_start_matches("test_").trim_end_matches("_test").trim_end_matches("Test")
}

pub fn module_name(path: &str) -> &str {
    let mut parts =
        path.rsplit('/').filter_map(|part| part.split('.').find(|stem| !stem.is_empty()));
    parts.find(|part| !listed("__init__ mod index", part)).unwrap_or("index")
}

fn defined<'a>(edits: &'a [Edit], side: Side) -> Defined<'a> {
    let mut defined = Defined::new();
    for edit in edits {
        // A name is not gone because the file that held it could not be read.
        let unread = edit
            .new
            .as_ref()
            .is_some_and(|new| new.fault.is_some() && new.outline.definitions.is_empty());
        let source = edit
            .at(side)
            .filter(|source| source.role == Role::Code && source.language.is_some() && !unread);
        let Some(source) = source else { continue };
        defined.entry((FILE, module_name(source.path))).or_default();
        for definition in &source.outline.definitions {
            let parameters = defined.entry((&definition.owner, &definition.name)).or_default();
            parameters.extend(definition.parameters.iter().map(String::as_str));
        }
    }
    defined
}

/// A script takes its options from an object, so no signature shows that one is gone.
fn unread_fields(edits: &[Edit]) -> HashSet<String> {
    let code = |side| {
        sources(edits, side)
            .filter(|source| source.role == Role::Code)
            .filter(|source| source.language.is_some_and(|it| it.facts.style.has_option_objects))
            .flat_map(|source| source.text.lines())
    };
    let is_edge = |c: char| !c.is_alphanumeric() && c != '_';
    let said: HashSet<_> = code(Side::Head).flat_map(|line| line.split(is_edge)).collect();
    let read = code(Side::Base).flat_map(|line| line.split('.').skip(1));
    let fields = read.filter_map(|rest| rest.split(is_edge).next());
    fields.filter(|field| !said.contains(field)).map(Into::into).collect()
}

fn only_in(these: &Defined, others: &Defined) -> BTreeSet<String> {
    let names = these.iter().flat_map(|(key, parameters)| match others.get(key) {
        None => vec![key.1],
        Some(other) => parameters.difference(other).copied().collect(),
    });
    names.map(str::to_owned).collect()
}
