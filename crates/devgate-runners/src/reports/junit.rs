//! JUnit XML, in the dialects of the runners that write it.

use std::path::{Path, PathBuf};

use devgate_model::check::TestOutcome;

use super::xml::{Document, Element};
use crate::failure::Cause;
use crate::records::{Request, Run, Test};

pub struct Report {
    pub cases: Vec<Case>,
    /// It holds as many cases as its suites say.
    pub complete: bool,
}

pub struct Case {
    /// The names of the suites around it, from the outside in.
    pub suites: Vec<String>,
    pub class: String,
    pub name: String,
    pub file: Option<PathBuf>,
    pub outcome: TestOutcome,
    pub causes: Vec<Cause>,
}

impl Report {
    /// Files are named from `dir`. A report that cannot be read is empty and not complete.
    pub fn parse(xml: &str, dir: &Path) -> Self {
        let Some(document) = Document::parse(xml) else {
            return Self { cases: Vec::new(), complete: false };
        };
        let cases: Vec<_> = document.all("testcase").map(|case| Case::new(case, dir)).collect();
        let outermost = document.all("testsuite").filter(|suite| !is_in_suite(*suite));
        let promised = outermost.filter_map(|suite| suite.attribute("tests").parse::<u32>().ok());
        let is_junit = document.all("testsuite").chain(document.all("testsuites")).next().is_some();
        Self { complete: is_junit && cases.len() as u64 >= promised.map(u64::from).sum(), cases }
    }

    pub fn into_run(self, test: impl FnMut(Case) -> Test) -> Run {
        Run { complete: self.complete, results: self.cases.into_iter().map(test).collect() }
    }
}

fn is_in_suite(element: Element) -> bool {
    element.ancestors().any(|outer| outer.name() == "testsuite")
}

impl Case {
    fn new(case: Element, dir: &Path) -> Self {
        let around: Vec<_> = case.ancestors().filter(|it| it.name() == "testsuite").collect();
        let mut files = [&case].into_iter().chain(&around).map(|it| it.attribute("file"));
        let suites: Vec<String> =
            around.iter().rev().map(|it| it.attribute("name").into()).collect();
        let class = Some(case.attribute("classname")).filter(|class| !class.is_empty());

        let faults = case.descendants().filter(|it| matches!(it.name(), "failure" | "error"));
        let causes: Vec<_> = faults.map(cause).collect();
        let outcome = if !causes.is_empty() {
            TestOutcome::Failed
        } else if case.find("skipped").is_some() {
            TestOutcome::Skipped
        } else if case.descendants().any(|it| it.name().starts_with("flaky")) {
            TestOutcome::Flaky
        } else {
            TestOutcome::Passed
        };
        Self {
            class: class.map(String::from).or(suites.last().cloned()).unwrap_or_default(),
            suites,
            name: case.attribute("name").into(),
            file: files.find(|file| !file.is_empty()).map(|file| dir.join(file)),
            outcome,
            causes,
        }
    }

    /// With `class.name` for an id.
    pub fn into_test(self, request: &Request) -> Test {
        let Self { class, name, .. } = &self;
        // `adds(int)[2]` is a case of `adds`; a sentence keeps its brackets.
        let bare = name.split(['(', '[', '{']).next();
        let bare = bare.filter(|bare| !bare.is_empty() && !bare.contains(' ')).unwrap_or(name);
        let classes = class.rsplit('.').next().unwrap_or(class).split('$');
        let path = classes.chain([bare]).filter(|part| !part.is_empty()).map(String::from);
        let id = if class.is_empty() { name.clone() } else { format!("{class}.{name}") };
        let file = self.file.as_deref().map(|file| request.relative(file));
        Test::new(id, file, path.collect(), self.outcome).because(self.causes)
    }
}

fn cause(fault: Element) -> Cause {
    let (kind, said, text) = (fault.attribute("type"), fault.attribute("message"), fault.text());
    let text = text.trim();
    // The text often repeats the type and the message.
    let is_new = |part: &&str| !one_spaced(text).contains(&one_spaced(part));
    let header = [if said.contains(kind) { "" } else { kind }, said].into_iter().filter(is_new);
    let message = format!("{}\n{text}", header.collect::<Vec<_>>().join(": "));
    // Some runners call every error a failure, and then give its type.
    let asserted = match fault.name() {
        "error" => Some(false),
        _ if kind.is_empty() && !regex::regex!(r"\A[\w. ]*(Error|Exception)\b").is_match(said) => {
            Some(true)
        }
        _ => None,
    };
    Cause { asserted, ..Cause::of(message.trim()) }
}

fn one_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(xml: &str) -> Report {
        Report::parse(xml, Path::new(""))
    }

    #[test]
    fn many_cases_are_read() {
        let n = 20_000;
        let cases = "<testcase classname='a.B' name='c'/>".repeat(n);
        assert_eq!(read(&format!("<testsuite>{cases}</testsuite>")).cases.len(), n);
    }

    #[test]
    fn deeply_nested_suites_are_read() {
        let n = 20_000;
        let xml = format!("{}<testcase/>{}", "<testsuite>".repeat(n), "</testsuite>".repeat(n));
        assert_eq!(read(&xml).cases.len(), 1);
    }

    #[test]
    fn a_failure_keeps_its_escaped_characters() {
        let xml = "<testsuite><testcase><failure type='E' message='a&#10;b'>E: a\nb &lt;&#51;<![CDATA[>]]></failure></testcase></testsuite>";
        assert_eq!(read(xml).cases[0].causes[0].message, "E: a\nb <3>");
    }

    #[test]
    fn garbled_input_never_panics() {
        let xml = "<testsuites><testsuite tests='1'><testcase name='a'><error>&amp;</error></testcase></testsuite></testsuites>";
        devgate_testkit::garble::never_panics(&[xml], |text| drop(read(text)));
    }
}
