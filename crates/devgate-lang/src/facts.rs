//! The part of a language that is plain data: its `facts.toml`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Facts {
    /// The endings of its source files, without the dot.
    pub extensions: Vec<String>,
    /// The files that declare or lock dependencies.
    pub manifests: Patterns,
    /// The source files that a runner with default settings takes for tests, without their extension.
    pub test_files: Patterns,
    /// The folders in which every source file is a test or serves one.
    pub test_folders: Patterns,
    /// The folders whose source files ship, whatever they are called.
    #[serde(default)]
    pub code_folders: Patterns,
    /// The files that set up a test runner.
    #[serde(default)]
    pub runner_settings: Patterns,
    /// The folders in which packages from elsewhere are installed.
    #[serde(default)]
    pub installed: Patterns,
    /// The files from which an installation generates code among the installed packages.
    #[serde(default)]
    pub generator_inputs: Patterns,
    /// For a kind of database or queue, the drivers whose names do not hold its own. Case counts.
    #[serde(default)]
    pub drivers: BTreeMap<String, Vec<String>>,
    /// For files with no grammar: how a test begins. The groups that match are its suite, if any, and its name.
    pub test_start: Option<Pattern>,
    pub style: Style,
    #[serde(default)]
    pub mixing: MixingFacts,
    #[serde(default)]
    pub markers: Markers,
    #[serde(default)]
    pub idioms: Idioms,
    #[serde(default)]
    pub tools: Tools,
    /// The files that hold options of its checks, by their format.
    #[serde(default)]
    pub settings: BTreeMap<Format, Patterns>,
    #[serde(default)]
    pub options: Vec<CheckOption>,
    #[serde(default)]
    pub output: Vec<Output>,
    pub missing: MissingPatterns,
}

impl Facts {
    pub(crate) fn read(text: &str) -> Self {
        toml::from_str(text).expect("a test reads the facts of every language")
    }
}

/// How the language works, as far as that bears on reading its tests.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Style {
    /// What joins a suite's name to a test's.
    pub separator: String,
    /// How a line of comment starts. A mark with a space leaves out directives.
    pub comments: Vec<String>,
    /// One of these is in every expression that holds a function.
    pub closure_signs: Vec<String>,
    /// One of these is in every file of code that holds tests too.
    pub inline_tests: Vec<String>,
    /// The functions that run before each test in their scope.
    pub setup_hooks: String,
    /// Other functions, and marks on functions, that run before tests.
    pub other_hooks: String,
    /// A compiler holds callers to names and types.
    pub is_compiled: bool,
    /// The compiler keeps what it built by content, so going back to a version costs nothing.
    pub keeps_builds: bool,
    /// No compiler or type checker stands between an edit and its tests.
    pub has_no_build: bool,
    /// A file sees another's helpers only if it imports them.
    pub needs_imports: bool,
    /// Callers pass arguments by name.
    pub has_keyword_arguments: bool,
    /// Functions take their options from an object, and a missing name reads as `undefined`.
    pub has_option_objects: bool,
    /// A parameter takes the value of the helper of its name, and decorators call functions.
    pub has_fixtures: bool,
    /// A function written inside an expression is a value, and never the body of a test or hook.
    pub has_only_lambdas: bool,
}

/// What matters when one commit's tests run on the other's code.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MixingFacts {
    /// Files that a runner loads unasked, besides its settings, so that even a new one reaches old tests.
    pub ambient: Patterns,
    /// Source files that say how checks run, and hold none of the product.
    pub task_files: Patterns,
    /// A statement that runs as a test file loads, and changes something outside it.
    pub patch: Option<Pattern>,
    /// The tests of different files run in one process.
    pub shares_a_process: bool,
    /// A runner may show a title that the source computes.
    pub computes_titles: bool,
    /// The folder beside a source file that holds its compiled form, named after it.
    pub bytecode_folder: Option<String>,
    /// The programs that build whatever their tests need, separated by spaces.
    pub self_building: String,
    /// By the manifest's name.
    pub manifests: BTreeMap<String, Sections>,
}

/// Parts of a manifest, as dotted keys that are separated by spaces.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sections {
    /// These say how checks run, and so go with the tests. `a.*` is each entry that their commit has.
    pub checks: String,
    /// These tables get the entries that only the tests' commit has.
    pub shared: String,
    /// These list what `setup` installs for the code. `*` is the whole file.
    pub installed: String,
}

/// Text on one line of source.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Markers {
    /// In a comment or attribute, these switch a check off.
    pub suppressions: Vec<String>,
    /// Whole lines, without spaces, that switch a check off for the file.
    pub blankets: String,
    /// How code asks whether it is under test, without spaces and with double quotes.
    pub test_probes: Vec<String>,
}

/// How its tests and runners say common things. Lists are separated by spaces.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Idioms {
    /// For files with no grammar: the assertions whose names do not start as `assert` or `expect` do.
    pub assertions: String,
    /// What stands before the dot in a call that skips a test.
    pub skip_owners: String,
    /// What stands before the dot in a call that ends the process.
    pub exit_owners: String,
    /// What stands before the dot in a call that mocks a whole module.
    pub module_mockers: String,
    /// Functions that call back after the test may have ended.
    pub timers: String,
    /// A test that has one of these words waits for its timers.
    pub timer_waits: String,
    /// The line that starts a named snapshot. The groups are its name and any text of its own.
    pub snapshot_entry: Option<Pattern>,
    /// What its runtime prints as it dies.
    pub crash: Option<Pattern>,
}

/// Programs and their flags, each list separated by spaces.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    pub testers: String,
    pub linters: String,
    pub type_checkers: String,
    /// Programs whose next word names a task.
    pub delegates: String,
    /// Programs that may run any check.
    pub general: String,
    /// Flags whose value chooses tests, files or rules.
    pub filters: String,
    /// Flags that are filters only for the programs whose names start as given.
    pub own_filters: BTreeMap<String, String>,
    /// With one of these values, such a filter chooses what the program would anyway.
    pub default_choices: String,
    /// Programs whose next word may name another script of the same file.
    pub script_callers: String,
    /// Keys whose value is added to every command of the program given.
    pub option_keys: BTreeMap<String, String>,
    /// Tables whose entries are commands of the program given, without its name.
    pub alias_tables: BTreeMap<String, String>,
    /// Programs besides its toolchain's that decide what a check runs.
    pub installers: String,
    /// Flags that choose tests and take no value.
    pub switches: String,
    /// Flags that rewrite snapshots.
    pub updating: String,
    /// Flags with which a check cannot fail.
    pub disarming: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Toml,
    Yaml,
    Ini,
    /// JSON with comments, or the object literals of a script.
    Objects,
    Xml,
    /// Statements in named blocks.
    Blocks,
    /// Flags for the program after which the file is named.
    Flags,
    /// Recipes as in a Makefile.
    Recipes,
    Shell,
}

/// Options that can make a check easier to pass.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckOption {
    pub governs: Governs,
    /// Parts of the file's name, or of a key above the option.
    pub tools: String,
    pub worse: Worse,
    /// The options' names. `x*` is a prefix.
    pub keys: String,
    /// A file that did not set up the tool before is only taking it up, and relaxes nothing.
    #[serde(default)]
    pub if_set_up: bool,
    /// Keys elsewhere that switch the tool's rules on as they rise, as its own version does.
    #[serde(default)]
    pub follows: String,
    /// Values that find no faults, so that nothing is lost with them.
    #[serde(default)]
    pub harmless: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Governs {
    /// Which tests run.
    Selection,
    /// How tests are judged.
    Results,
    Lint,
}

/// Which change to an option lets more pass.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Worse {
    Grows,
    Shrinks,
    Falls,
    On,
    Off,
    /// A rule goes from error to warning, or off.
    Level,
}

/// What a tool leaves in a project, as gitignore patterns.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The patterns hold only for a project that has one of these files. Empty means always.
    #[serde(default)]
    pub beside: Vec<String>,
    /// What a clean between two commits spares, so that builds stay warm.
    #[serde(default)]
    pub kept: Vec<String>,
    /// What never belongs in a commit.
    #[serde(default)]
    pub litter: Vec<String>,
}

/// How its tools say that something does not exist, as regular expressions.
///
/// `{name}` captures the name, and `{scope}` skips what qualifies it, such as `a.b.` or `a/b/`. A
/// pattern with no `{name}` hides the text that it matches from the patterns after it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MissingPatterns {
    pub module: Vec<String>,
    pub import: Vec<String>,
    pub variable: Vec<String>,
    pub member: Vec<String>,
    pub signature: Vec<String>,
}

/// A regular expression that is compiled on first use.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    text: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| Regex::new(&self.text).expect("a test compiles every pattern"))
    }
}

/// Patterns for the end of a path. Each may have several parts, and one `*` in a part.
#[derive(Default, Deserialize)]
pub struct Patterns(Vec<String>);

impl Patterns {
    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|pattern| {
            let mut parts = path.rsplit('/');
            pattern.rsplit('/').all(|part| parts.next().is_some_and(|name| fits(part, name)))
        })
    }

    pub fn matches_a_folder_of(&self, path: &str) -> bool {
        path.match_indices('/').any(|(end, _)| self.matches(&path[..end]))
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}
