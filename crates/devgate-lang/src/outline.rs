//! A source file as every language's module describes it.

use std::ops::Range;

use crate::tokens::Tokens;

#[derive(Debug, Default)]
pub struct Outline {
    pub tests: Vec<Function>,
    /// Every other function of the test side: helpers, fixtures and hooks.
    pub helpers: Vec<Function>,
    /// The test side's statements outside functions: a nameless function for each scope.
    pub scopes: Vec<Function>,
    /// The files that it declares as modules, without which they are not built.
    pub modules: Vec<(String, Vec<Mark>)>,
    pub imports: Vec<Import>,
    pub definitions: Vec<Definition>,
    /// Where the test items of a file of code are.
    pub test_ranges: Vec<Range<usize>>,
    /// The assertion library is imported in the mode where `equal` does not convert types.
    pub has_strict_assert: bool,
    /// A part of the file does not parse, or is nested too deeply to follow.
    pub is_partial: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The enclosing modules, classes or suites, then its own name.
    pub path: Vec<String>,
    pub line: usize,
    pub range: Range<usize>,
    /// Its own attributes, decorators and modifiers, and those of what encloses it.
    pub marks: Vec<Mark>,
    pub parameters: Vec<Parameter>,
    pub body: Vec<Step>,
    /// The body as written.
    pub tokens: Tokens,
}

impl Function {
    pub fn of_scope(scope: &[String], body: Vec<Step>) -> Self {
        Self { path: [scope, &[String::new()]].concat(), line: 1, body, ..Self::default() }
    }

    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn scope(&self) -> &[String] {
        self.path.split_last().map_or(&[], |(_, scope)| scope)
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// A name, or a pattern of names.
    pub pattern: Tokens,
    pub default: Tokens,
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub line: usize,
    pub tokens: Tokens,
}

#[derive(Debug)]
pub struct Import {
    pub name: String,
    pub from: String,
}

/// A name that the code side gives to something.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Definition {
    /// The type or class that has it; empty at the top level.
    pub owner: String,
    pub name: String,
    pub parameters: Vec<String>,
    /// Those of its parameters that are fields of a destructured object.
    pub fields: Vec<String>,
    /// A fingerprint of its parameters as they are written.
    pub header: u64,
    /// A fingerprint of the type that a compiled function returns.
    pub result: u64,
    /// A short function that says so. In a longer one, the word may be about a parameter.
    pub is_deprecated: bool,
    /// A fingerprint of a function's text.
    pub fingerprint: u64,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub line: usize,
    pub range: Range<usize>,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// An expression, and the functions written inside it. `tokens` lacks their blocks.
    Do {
        tokens: Tokens,
        closures: Vec<Function>,
    },
    Bind {
        pattern: Tokens,
        value: Tokens,
        closures: Vec<Function>,
    },
    /// Also an arm of a `match` or `switch`.
    If {
        condition: Tokens,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    Loop {
        pattern: Tokens,
        over: Tokens,
        body: Vec<Step>,
    },
    Try {
        body: Vec<Step>,
        handlers: Vec<Handler>,
    },
    With {
        context: Tokens,
        body: Vec<Step>,
    },
    /// `return`, `continue` or `break`. A returned value is the step before it.
    Leave {
        returns: bool,
    },
    Define(Function),
}

#[derive(Clone, Debug)]
pub struct Handler {
    /// The exception types; empty for all.
    pub catches: Tokens,
    pub body: Vec<Step>,
}

/// The parts of `whole` around `holes`, which are in order.
pub fn gaps(whole: Range<usize>, holes: &[Range<usize>]) -> impl Iterator<Item = Range<usize>> {
    let starts = [whole.start].into_iter().chain(holes.iter().map(|hole| hole.end));
    let ends = holes.iter().map(|hole| hole.start).chain([whole.end]);
    starts.zip(ends).map(|(start, end)| start..end)
}
