//! The ways to keep a test from running, or from counting.

use super::Context;
use devgate_lang::Language;
use devgate_lang::claim::truth;
use devgate_lang::tokens::listed;
use devgate_lang::tokens::{Kind, Token, Tokens, chain, find, keyed, mentions, name_parts, render};

#[derive(Clone, Debug)]
pub struct Skip {
    pub line: usize,
    pub text: String,
    /// What it depends on; empty when it always skips.
    pub condition: Tokens,
}

const ALWAYS: &str = "skip ignore todo fixme failing fails expectedFailure Disabled Ignore";
const CONDITIONAL: &str = "skipif skipIf xfail";
const INVERTED: &str = "skipUnless runIf cfg build";
/// Parts of names and strings that speak of the system, toolchain or what is installed.
const PLATFORM: &str = "platform os goos goarch arch win win32 windows unix linux darwin mac macos osx \
    posix nt cygwin freebsd android wasm wasm32 wasi js plan9 target endian version versions pypy cpython \
    implementation jre java miri loom panic which path geteuid getuid root cgo race go1 std alloc \
    compiler tinygo gccgo graalpy jython emscripten bun deno";

impl Skip {
    pub fn is_for_platform(&self) -> bool {
        is_platform(&self.condition)
    }

    /// Whether it skips on Linux and spares other systems, where suites seldom run.
    pub fn holds_on_linux(&self) -> bool {
        let names: Vec<_> =
            self.condition.iter().flat_map(|token| name_parts(&token.text)).collect();
        let speaks_of = |systems| names.iter().any(|name| listed(systems, name));
        let is_negated =
            self.condition.iter().filter(|token| token.among("! not != !==")).count() % 2 == 1;
        let is_simple =
            !mentions(&self.condition, "and && all any or || ,") && !self.text.contains('?');
        let (linux, others) =
            (speaks_of("linux unix posix"), speaks_of("win win32 windows nt darwin macos plan9"));
        is_simple && linux != others && linux != is_negated
    }
}

pub fn is_platform(condition: &[Token]) -> bool {
    let spoken = condition.iter().filter(|token| matches!(token.kind, Kind::Word | Kind::Text));
    let is_about_system =
        spoken.flat_map(|token| name_parts(&token.text)).any(|part| listed(PLATFORM, &part));
    // Every supported Python is at least 3.
    let is_always = condition
        .windows(4)
        .any(|run| run[0].is("version_info") && run[1].among("> >=") && run[3].among("2 3"))
        && condition.last_chunk().is_some_and(|[minor, _]| minor.among("0 1 2 3 4 5 6 7 8"));
    is_about_system
        && !is_always
        && !mentions(condition, "environ getenv Getenv env")
        && truth(condition).is_none()
}

pub fn skip_of_mark(mark: &[Token], line: usize) -> Option<Skip> {
    if let Some(at) = find(mark, "?").filter(|_| mentions(mark, "skip")) {
        return Some(Skip { line, text: render(mark), condition: mark[..at].to_vec() });
    }
    let link = chain(mark).pop()?;
    let arguments = link.arguments.clone().unwrap_or_default();
    let first = link.argument(0);
    let first = keyed(&arguments, "condition")
        .unwrap_or(if keyed(&[first], "reason strict raises run").is_some() { &[] } else { first });
    let condition = match link.name {
        "cfg"
            if first.iter().all(|token| token.among("test all ( )")) && mentions(first, "test") =>
        {
            return None;
        }
        "cfg_attr" if arguments.iter().skip(1).any(|attribute| attribute[0].is("ignore")) => {
            first.to_vec()
        }
        "Test" if keyed(&arguments, "enabled").and_then(truth) == Some(false) => Vec::new(),
        name if listed(ALWAYS, name) => Vec::new(),
        name if listed(CONDITIONAL, name) || listed(INVERTED, name) => match truth(first) {
            Some(value) if value == listed(INVERTED, name) => return None,
            Some(_) => Vec::new(),
            None if listed(INVERTED, name) => [&[Token::new("!")], first].concat(),
            None => first.to_vec(),
        },
        name if name.starts_with("Disabled") || name.starts_with("Enabled") => {
            vec![Token::new(name)]
        }
        _ => return None,
    };
    Some(Skip { line, text: render(mark), condition })
}

pub(super) fn of_statement(tokens: &[Token], context: &Context, line: usize) -> Option<Skip> {
    let call = tokens.strip_prefix(&[Token::new("raise")]).unwrap_or(tokens);
    let links = chain(call);
    let (link, owners) = links.split_last()?;
    let is_runner =
        owners.iter().all(|owner| Language::any_lists(|it| &it.idioms.skip_owners, owner.name));
    let mut condition: Tokens =
        context.conditions.iter().flat_map(|one| one.iter().cloned()).collect();
    match link.name {
        _ if !is_runner || (link.arguments.is_none() && link.name != "SkipTest") => return None,
        name if listed(
            "skip skipTest SkipTest xfail todo pending Skip Skipf SkipNow abort",
            name,
        ) => {}
        "importorskip" => condition.extend(call.iter().cloned()),
        name if listed("assumeTrue assumeFalse assumeThat", name) => {
            let assumed = link.argument(0);
            if truth(assumed).is_none() {
                condition.extend((name != "assumeFalse").then(|| Token::new("!")));
                condition.extend_from_slice(assumed);
            }
        }
        _ => return None,
    }
    Some(Skip { line, text: render(tokens), condition })
}
