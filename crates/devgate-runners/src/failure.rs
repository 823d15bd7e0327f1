//! From what a runner says of a failure to the lines of test code that led to it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use devgate_lang::paths::{Role, role};
use devgate_model::check::{Failure, SourceLine};
use devgate_model::text::{one_line, without_escapes};
use regex::regex;
use serde::{Deserialize, Serialize};

use crate::records::{Request, Test};
use crate::runners::RUNNERS;
use crate::source::Source;

/// One failure, as its runner tells it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    pub case: String,
    /// Whether it is a failed assertion. `None` leaves that to the look of the message.
    pub asserted: Option<bool>,
    pub message: String,
    /// Lines that hold `file:line`, the innermost call first. When this is empty, they are taken
    /// from the end of the message.
    pub stack: String,
}

impl Cause {
    /// From an error's text with its stack trace.
    pub fn of(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// The message, then the innermost frames that it does not name already.
    pub fn describe(&self) -> String {
        let case = if self.case.is_empty() { String::new() } else { format!("{}: ", self.case) };
        let frames = self.stack.lines().filter(|frame| !self.message.contains(frame)).take(20);
        let lines: Vec<_> = self.message.trim_end().lines().chain(frames).collect();
        case + &lines.join("\n")
    }
}

struct Frame {
    file: String,
    line: u32,
    source: Rc<Source>,
}

pub struct Locator<'a> {
    request: &'a Request,
    /// By the path as a runner gave it, with its name in the tree.
    sources: HashMap<PathBuf, Option<(String, Rc<Source>)>>,
}

impl<'a> Locator<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, sources: HashMap::new() }
    }

    pub fn locate(&mut self, test: &Test, cause: &Cause) -> Failure {
        let text = without_escapes(&cause.message);
        let start = regex!(r"(?m)^\s+at .*:(line )?\d").find(&text).map(|found| found.start());
        let (message, own_stack) = text.split_at(start.unwrap_or(text.len()));
        let stack = if cause.stack.is_empty() { own_stack } else { &cause.stack };
        let mut frames: Vec<_> = stack.lines().filter_map(|line| self.frame(test, line)).collect();

        let is_from_test = frames.first().is_none_or(|frame| frame.is_test_code(test));
        frames.retain(|frame| frame.is_test_code(test));
        frames.dedup_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
        let asserted = cause.asserted.unwrap_or_else(|| reads_like_assertion(message))
            && is_from_test
            && !frames.iter().any(Frame::is_in_fixture);

        // Where one line checks many inputs, only the message tells which of them failed.
        let is_ambiguous = !frames.iter().any(|frame| frame.test_header(test).is_some())
            || frames.iter().any(|frame| frame.is_in_loop(test));
        // If the message does not tell either, another input may fail unseen.
        let is_blind = cause.case.is_empty()
            && frames.iter().any(|frame| frame.is_in_loop(test))
            && !shows_a_value(message, &frames);
        let asserted = asserted && !is_blind;
        let case = if asserted && is_ambiguous && cause.case.is_empty() {
            without_chance(message)
        } else {
            regex!("0x[0-9a-fA-F]{6,}").replace_all(&cause.case, "0x").into()
        };
        let trace = frames.iter().map(|frame| frame.to_line(test)).collect();
        Failure { case, asserted, trace }
    }

    /// The first place in the project that a line of a stack trace names.
    fn frame(&mut self, test: &Test, text: &str) -> Option<Frame> {
        let place = regex!(r"^(.*?\.\w+):(?:line )?(\d{1,9})").captures(text)?;
        let before = match place[1].split_once("file://") {
            Some((_, url)) => percent_encoding::percent_decode_str(url).decode_utf8_lossy(),
            None => place[1].into(),
        };
        // A path may hold spaces, so each word is tried as its start.
        let starts = before.match_indices([' ', '\t', '(', '@']).map(|(at, _)| at + 1);
        let mut names = [0].into_iter().chain(starts).map(|at| &before[at..]);
        let own = self.request.tree.join(test.file.as_deref().unwrap_or_default());
        let request = self.request;
        let near = own.ancestors().take_while(|folder| folder.starts_with(&request.tree));
        let folders: Vec<_> = [&*request.dir].into_iter().chain(near).collect();
        let (file, source) = names
            .find_map(|name| folders.iter().find_map(|folder| self.source(folder.join(name))))?;
        Some(Frame { file, line: place[2].parse().ok()?, source })
    }

    fn source(&mut self, path: PathBuf) -> Option<(String, Rc<Source>)> {
        let request = self.request;
        let known = self.sources.entry(path).or_insert_with_key(|path| {
            let file = Some(request.relative(path)).filter(|file| is_own_code(file))?;
            Some((file, Rc::new(Source::read(path)?)))
        });
        known.clone()
    }
}

/// Whether the message holds a number or a quoted text, apart from the code that it repeats.
fn shows_a_value(message: &str, frames: &[Frame]) -> bool {
    let is_code = |word: &&str| frames.iter().any(|it| it.source.line(it.line).contains(word));
    let mut words = message.split_whitespace().filter(|word| !is_code(word));
    words.any(|word| word.contains(|c: char| c.is_ascii_digit() || "'\"[{".contains(c)))
}

fn is_own_code(file: &str) -> bool {
    let mut foreign = RUNNERS.iter().flat_map(|runner| runner.dependency_folders());
    Path::new(file).is_relative() && !foreign.any(|name| file.split('/').any(|part| part == *name))
}

impl Frame {
    fn is_test_code(&self, test: &Test) -> bool {
        test.file.as_ref() == Some(&self.file)
            || role(&self.file) == Role::Test
            || self.source.is_marked_as_test(self.line)
    }

    fn is_in_fixture(&self) -> bool {
        let fixture = regex!(
            r"(?x) ^(\w+\.)*(before|after|around|setup|teardown)(Each|All|_all)?(\.always)?
                \s*([({]|(:?\w+\s+)?do\b)
            | \b(def|function|func|fn|void|Task)\s+(\([^)]*\)\s*)?
                ((?i:(async)?(set_?up|tear_?down))|TestMain\b)
            | ^(@|\#?\[)[\w.]*(Before|After|SetUp|TearDown|\bfixture|TestInitialize|TestCleanup)"
        );
        let headers = self.source.headers(self.line);
        let mut lines = headers.iter().flat_map(|header| self.source.with_annotations(*header));
        lines.any(|line| fixture.is_match(line))
    }

    /// The line that declares the test, if this frame is in its body.
    fn test_header(&self, test: &Test) -> Option<u32> {
        let name = Some(letters(test.path.last()?)).filter(|name| !name.is_empty())?;
        let headers = self.source.headers(self.line);
        let mut named =
            headers.into_iter().filter(|at| letters(self.source.line(*at)).contains(&name));
        let innermost = named.next();
        // The failing line may well hold the name too, as that of the function under test.
        if innermost == Some(self.line) { named.next().or(innermost) } else { innermost }
    }

    fn is_in_loop(&self, test: &Test) -> bool {
        let start = self.test_header(test).map_or(0, |header| header + 1);
        let keyword = regex!(r"^(for|foreach|while|loop)\b");
        let method = regex!(r"\.(each\w*|forEach|for_each|times)\b");
        // In the test's own header, `.each` makes cases that have names.
        self.source.headers(self.line).iter().any(|&at| {
            let line = self.source.line(at);
            keyword.is_match(line) || at >= start && method.is_match(line)
        })
    }

    fn to_line(&self, test: &Test) -> SourceLine {
        let block = self.source.headers(self.line).get(1).copied();
        let start = self.test_header(test).or(block).unwrap_or_default();
        SourceLine {
            file: self.file.clone(),
            line: self.line,
            source: one_line(self.source.line(self.line), 300),
            repeat: self.source.repeats(start, self.line),
        }
    }
}

fn letters(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric(), "")
}

/// By the type of its error, or by the words with which assertion libraries begin.
fn reads_like_assertion(message: &str) -> bool {
    regex!(
        r"(?xi) \A\W*(uncaught\ )?[\w.$\\]*
            (assert|expectation|comparison|mismatch|multiplefailures|verif|ElementError)
        | (?m:^)\s*(error:\ )?(expect[(.]|expected\b|assert[.\ ]|snapshot\b)"
    )
    .is_match(message)
}

/// A message without the parts that differ from run to run: addresses, temporary paths, ids and
/// times.
fn without_chance(message: &str) -> String {
    let chance = regex!(
        r"(?x) 0x[0-9a-fA-F]{6,} | @[0-9a-f]{5,} | [^\s'\x22(]*/(tmp|var/folders)/[^\s'\x22)]*
        | [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} | \d\d:\d\d:\d\d[.\d]* | \b1\d{9,}(\.\d+)?
        | (localhost|127\.0\.0\.1):\d+ | \.\w+:\d+(:\d+)? | \d+(\.\d+)?\ ?[mµn]?s\b"
    );
    let steady = chance.replace_all(message, "…");
    let shown = one_line(&steady, 200);
    if shown.ends_with('…') && steady.len() > 200 {
        format!("{shown} {}", devgate_model::text::digest(&*steady))
    } else {
        shown
    }
}

#[cfg(test)]
mod tests {
    use devgate_model::check::TestOutcome;

    use super::*;

    const TESTS: &str = "\
describe('cart', () => {
  beforeEach(() => {
    expect(db).toBeUp();
  });
  it('adds', () => {
    expect(adds()).toBe(1);
    expect(adds()).toBe(1);
    for (const n of [1, 2]) {
      expect(n).toBe(0);
    }
    check(3);
  });
});
function check(n) {
  expect(n).toBe(4);
}
";

    fn locate(message: &str, stack: &[&str]) -> Failure {
        let folder = tempfile::Builder::new().prefix("a tree").tempdir().unwrap();
        let tree = folder.path().canonicalize().unwrap();
        fs_err::create_dir(tree.join("node_modules")).unwrap();
        for file in ["a.test.js", "cart.js", "node_modules/expect.js"] {
            fs_err::write(tree.join(file), TESTS.replace('\n', "\r\n")).unwrap();
        }
        let frames = stack.iter().map(|place| format!("\n    at f ({}/{place}:3)", tree.display()));
        let cause = Cause::of(format!("{message}{}", frames.collect::<String>()));
        let (file, path) = (Some("a.test.js".into()), vec!["cart".into(), "adds".into()]);
        let test = Test::new(String::new(), file, path, TestOutcome::Failed);
        Locator::new(&Request { tree, ..Request::default() }).locate(&test, &cause)
    }

    #[test]
    fn only_an_assertion_in_the_tests_own_code_counts() {
        let table: [(&str, &[&str], bool); 7] = [
            ("AssertionError: no", &["a.test.js:6"], true),
            ("Error: expect(a).toBe(b)", &["node_modules/expect.js:1", "a.test.js:6"], true),
            ("AssertionError: no", &["a.test.js:15", "a.test.js:11"], true),
            ("AssertionError: no", &["a.test.js:3"], false),
            ("AssertionError: no", &["cart.js:1", "a.test.js:6"], false),
            ("TypeError: assert.no is not a function", &["a.test.js:6"], false),
            ("Error: EACCES: permission denied", &[], false),
        ];
        for (message, stack, asserted) in table {
            assert_eq!(locate(message, stack).asserted, asserted, "{message} {stack:?}");
        }
    }

    #[test]
    fn twin_assertions_are_numbered_within_their_test() {
        let lines = ["a.test.js:6", "a.test.js:7"].map(|at| locate("", &[at]).trace.remove(0));
        assert_eq!(lines.clone().map(|line| line.repeat), [0, 1]);
        assert_eq!(lines[1].source, "expect(adds()).toBe(1);");
    }

    #[test]
    fn the_message_names_the_case_only_where_the_place_does_not() {
        let message = "AssertionError: 1 of <Cart 0x7f00aa11> in /tmp/x1/a";
        let steady = "AssertionError: 1 of <Cart …> in …";
        let table: [(&[&str], &str); 5] = [
            (&["a.test.js:6"], ""),
            (&["a.test.js:15", "a.test.js:11"], ""),
            (&["a.test.js:9"], steady),
            (&["a.test.js:15"], steady),
            (&[], steady),
        ];
        for (stack, case) in table {
            assert_eq!(locate(message, stack).case, case, "{stack:?}");
        }
    }

    #[test]
    fn a_line_past_the_end_of_its_file_is_empty() {
        assert_eq!(locate("", &["a.test.js:999999999"]).trace[0].source, "");
    }
}
