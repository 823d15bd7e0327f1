//! PHPUnit, Pest and ParaTest, also under Composer and `artisan test`. PHP is told to run
//! `prepend.php` first, which asks them for JUnit XML.

use std::io;
use std::path::Path;

use devgate_model::check::TestOutcome;
use regex::regex;

use super::{Embedded, Runner};
use crate::environment::Variables;
use crate::failure::Cause;
use crate::records::{Request, Run, Test};
use crate::reports::junit::{Case, Report};

const PREPEND: &str = "php/prepend.php";

pub struct PhpUnit;

impl Runner for PhpUnit {
    fn dependency_folders(&self) -> &'static [&'static str] {
        &["vendor"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[(PREPEND, include_str!("prepend.php"))]
    }

    fn configure(
        &self,
        request: &Request,
        _: &mut String,
        variables: &mut Variables,
    ) -> io::Result<()> {
        let folder = request.folder.join("php");
        let setting = format!("auto_prepend_file = '{}'\n", request.folder.join(PREPEND).display());
        fs_err::write(folder.join("devgate.ini"), setting)?;
        // An empty entry stands for PHP's own folder of settings.
        let mut folders = variables.get("PHP_INI_SCAN_DIR").unwrap_or_default();
        folders.extend([":".as_ref(), folder.as_os_str()]);
        variables.set("PHP_INI_SCAN_DIR", folders);
        Ok(())
    }

    fn read_report(&self, format: &str, xml: &str, dir: &Path, request: &Request) -> Option<Run> {
        (format == "phpunit").then(|| Report::parse(xml, dir).into_run(|case| test(case, request)))
    }
}

fn test(mut case: Case, request: &Request) -> Test {
    // Older versions report a risky test as an error, although it passes.
    case.causes.retain(|cause| !regex!(r"\APHPUnit\S*Risky").is_match(&cause.message));
    if case.outcome == TestOutcome::Failed && case.causes.is_empty() {
        case.outcome = TestOutcome::Passed;
    }
    // Pest adds the test's name to that of its file.
    let file = case.file.as_ref().map(|file| file.to_string_lossy());
    let file = file.as_deref().and_then(|file| file.split("::").next());
    let class = case.class.rsplit('.').next().unwrap_or_default();
    let method = case.name.split(" with data set ").next().unwrap_or_default();
    let id = format!("{}::{}", case.class.replace('.', "\\"), case.name);
    let file = file.map(|file| request.relative(Path::new(file)));
    let test = Test::new(id, file, vec![class.into(), method.into()], case.outcome);
    test.because(case.causes.into_iter().map(split_off_stack).collect())
}

fn split_off_stack(cause: Cause) -> Cause {
    let frame = regex!(r"^(/|at ).*\.php:\d+$");
    let (stack, said): (Vec<_>, Vec<_>) = cause.message.lines().partition(|it| frame.is_match(it));
    // A `failure` is always an assertion here.
    let asserted = cause.asserted.or(Some(true));
    Cause { asserted, stack: stack.join("\n"), ..Cause::of(said.join("\n")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pest_names_a_test_after_its_file() {
        let xml = r#"<testsuites><testsuite name="Tests\Unit\CartTest" tests="1">
            <testcase name="it adds with data set &quot;(1)&quot;" file="tests/Unit/CartTest.php::it adds"
                classname="Tests.Unit.CartTest">
            <failure type="PHPUnit\Framework\ExpectationFailedException">it addsFailed asserting that 1 is 2.
at tests/Unit/CartTest.php:4</failure></testcase></testsuite></testsuites>"#;
        let request = Request { tree: "/tree".into(), ..Request::default() };
        let run = PhpUnit.read_report("phpunit", xml, &request.tree, &request).unwrap();
        let [test] = &run.results[..] else { panic!() };
        assert_eq!(test.file.as_deref(), Some("tests/Unit/CartTest.php"));
        assert_eq!(test.path, ["CartTest", "it adds"]);
        assert_eq!(test.causes[0].stack, "at tests/Unit/CartTest.php:4");
    }
}
