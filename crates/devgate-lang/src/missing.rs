//! Whether a failure is only a missing name, file or program, and so says nothing of behaviour.

use std::sync::LazyLock;

use regex::Regex;

use crate::LANGUAGES;
use crate::facts::MissingPatterns;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A module or package that could not be loaded.
    Module,
    /// A name that a module does not export.
    Import,
    /// A variable, function or type that is not in scope.
    Variable,
    /// A method, field or keyword parameter.
    Member,
    /// A function that takes other arguments. Its name may be qualified.
    Signature,
    File,
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Missing<'a> {
    pub kind: Kind,
    pub name: &'a str,
}

/// What `output` says is missing. A failure with nothing here is about what the code does.
///
/// A caller that knows what the code lacks should look for that among the names: one that only the
/// code itself asks for may be missing by the very bug under test.
pub fn missing_names(output: &str) -> impl Iterator<Item = Missing<'_>> {
    PATTERNS.iter().flat_map(move |(kind, pattern)| {
        let groups = pattern.captures_iter(output);
        let names = groups.filter_map(|found| found.iter().skip(1).flatten().next());
        names.map(|name| Missing { kind: *kind, name: name.as_str() })
    })
}

/// The system's own words, which every language passes on.
const FILE: &[&str] = &[
    r#"(?i:no such file or directory)(?:[:,]| @ [a-z_]+ -) (?:[a-z]+ )?['"]?(?:[^\s'"]*/)?([^\s'"/]+)"#,
    r#"([^\s'"/:]+)['"]?(?:: | \()(?:\[Errno 2\] )?(?i:no such file)"#,
    r#"cannot open (?:[^\s'"]*/)?([^\s'"/:]+): No such file"#,
];
const PROGRAM: &[&str] = &[r"(?m)([^\s/:]+): (?:command )?not found\r?$"];

static PATTERNS: LazyLock<Vec<(Kind, Regex)>> = LazyLock::new(|| {
    vec![
        (Kind::Module, of_languages(|it| &it.module)),
        (Kind::Import, of_languages(|it| &it.import)),
        (Kind::Variable, of_languages(|it| &it.variable)),
        (Kind::Member, of_languages(|it| &it.member)),
        (Kind::Signature, of_languages(|it| &it.signature)),
        (Kind::File, any_of(FILE.iter().copied())),
        (Kind::Program, any_of(PROGRAM.iter().copied())),
    ]
});

fn of_languages(list: fn(&MissingPatterns) -> &Vec<String>) -> Regex {
    any_of(LANGUAGES.iter().flat_map(|language| list(&language.facts.missing)).map(String::as_str))
}

fn any_of<'p>(patterns: impl Iterator<Item = &'p str>) -> Regex {
    // `\w` would take a hundred times as long to compile.
    let name = r"([0-9A-Za-z_$\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}]+)";
    let scope = r#"(?:[^ \n'"`(]*[-.:/\\#])?"#;
    let all = patterns.map(|pattern| format!("(?:{pattern})")).collect::<Vec<_>>().join("|");
    Regex::new(&all.replace("{name}", name).replace("{scope}", scope))
        .expect("a test compiles every language's patterns")
}
