//! The TRX report of one test project.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use devgate_model::check::TestOutcome;
use regex::regex;

use crate::failure::Cause;
use crate::records::{Request, Run, Test};
use crate::reports::xml::{Document, Element};
use crate::reports::{find, text_of};

pub fn read(xml: &str, request: &Request) -> Run {
    let Some(document) = Document::parse(xml) else { return Run::default() };
    let definitions = document.all("UnitTest");
    let methods: HashMap<_, _> =
        definitions.filter_map(|it| Some((it.attribute("id"), it.find("TestMethod")?))).collect();
    let mut sources = HashMap::new();
    let mut results = Vec::new();
    // The result of a test with rows of data holds those of its rows.
    for result in document.all("UnitTestResult").filter(|it| it.find("UnitTestResult").is_none()) {
        let Some(method) = methods.get(result.attribute("testId")) else { continue };
        let library = method.attribute("codeBase");
        let classes = sources.entry(library).or_insert_with(|| classes_of(Path::new(library)));
        results.push(test(result, *method, classes, request));
    }
    // Tests run side by side, and those of one name are numbered.
    results.sort_by(|a, b| a.id.cmp(&b.id));
    let mut notes = document.all("RunInfo").filter_map(|note| note.find("Text"));
    let is_aborted = notes.any(|note| note.text().contains("aborted"));
    Run { complete: !is_aborted && document.all("ResultSummary").next().is_some(), results }
}

fn test(result: Element, method: Element, classes: &Classes, request: &Request) -> Test {
    // MSTest may add the assembly after a comma.
    let class = method.attribute("className").split(',').next().unwrap_or_default();
    let shown = result.attribute("testName");
    let id = if shown.starts_with(class) { shown.into() } else { format!("{class}.{shown}") };
    let mut path: Vec<_> = class.rsplit('.').take(1).flat_map(|it| it.split('+')).collect();
    let file = path.first().and_then(|outermost| classes.get(*outermost));
    path.extend(
        method.attribute("name").split(['(', ' ']).take(1).flat_map(|it| it.rsplit('.').take(1)),
    );
    let outcome = match result.attribute("outcome") {
        "Passed" => TestOutcome::Passed,
        "NotExecuted" | "Inconclusive" => TestOutcome::Skipped,
        _ => TestOutcome::Failed,
    };
    let text = |name| result.find(name).map_or("", Element::text);
    let cause = Cause { stack: text("StackTrace").into(), ..Cause::of(text("Message")) };
    let path = path.into_iter().map(String::from).collect();
    let test = Test::new(id, file.map(|file| request.relative(file)), path, outcome);
    test.because(outcome.is_failure().then_some(cause).into_iter().collect())
}

/// The file of each class, by its name.
type Classes = HashMap<String, PathBuf>;

/// A report names no source file, only the library below the project's `bin`.
fn classes_of(library: &Path) -> Classes {
    let project = library.ancestors().find(|folder| folder.ends_with("bin")).and_then(Path::parent);
    let files = project.into_iter().flat_map(|project| find(project, "**/*.[cf]s"));
    let mut classes = Classes::new();
    for file in files {
        for name in class_names(&file) {
            // Of two classes of one name, the one that a file is named after is the likelier.
            if file.file_stem().is_some_and(|stem| *stem == *name) || !classes.contains_key(&name) {
                classes.insert(name, file.clone());
            }
        }
    }
    classes
}

pub fn class_names(file: &Path) -> Vec<String> {
    let source = text_of(file);
    let names =
        regex!(r"(?m)^[\w\s\[\]]*\b(?:class|module|type) +(?:\w+\.)*(\w+)").captures_iter(&source);
    names.map(|found| found[1].to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = r#"<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
      <UnitTestResult testId="1" testName="Shop.CartTests+Empty.Adds(n: 1)" outcome="Failed"><Output>
        <ErrorInfo><Message>Assert.Equal() Failure</Message></ErrorInfo></Output></UnitTestResult>
      <UnitTestResult testId="2" testName="Rows" outcome="Passed"><InnerResults>
        <UnitTestResult testId="2" testName="Rows (1)" outcome="NotExecuted" /></InnerResults></UnitTestResult>
      </Results><TestDefinitions>
      <UnitTest id="1"><TestMethod className="Shop.CartTests+Empty" name="Adds" /></UnitTest>
      <UnitTest id="2"><TestMethod className="Shop.Tax, Shop.Tests" name="Rows" /></UnitTest>
      </TestDefinitions><ResultSummary outcome="Failed"></ResultSummary></TestRun>"#;

    #[test]
    fn each_framework_names_its_cases_in_its_own_way() {
        let run = read(REPORT, &Request::default());
        let shown = |test: &Test| format!("{:?} {} {}", test.outcome, test.id, test.path.join("/"));
        let expected = [
            "Failed Shop.CartTests+Empty.Adds(n: 1) CartTests/Empty/Adds",
            "Skipped Shop.Tax.Rows (1) Tax/Rows",
        ];
        assert_eq!(run.results.iter().map(shown).collect::<Vec<_>>(), expected);
        assert!(run.complete);
    }

    #[test]
    fn a_crashed_host_cuts_the_run_short() {
        let note =
            "<RunInfo><Text>The active test run was aborted.</Text></RunInfo></ResultSummary>";
        assert!(!read(&REPORT.replace("</ResultSummary>", note), &Request::default()).complete);
    }
}
