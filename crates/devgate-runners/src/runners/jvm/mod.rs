//! Maven and Gradle, also through their wrappers, by the JUnit XML that they write.

mod display_names;

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use devgate_lang::paths::stem;
use regex::{Captures, Regex, regex};

use self::display_names::DisplayNames;
use super::{Embedded, Runner};
use crate::environment::{Project, Variables};
use crate::records::Request;
use crate::reports::junit::Case;
use crate::reports::text_of;

const BUILDS: &[&str] =
    &["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
const REPORTS: &[&str] = &[
    "target/surefire-reports/TEST-*.xml",
    "target/failsafe-reports/TEST-*.xml",
    "build/test-results/*/*.xml",
];
const INIT_SCRIPT: &str = "jvm/init.gradle";

pub struct Jvm;

impl Runner for Jvm {
    fn isolate(&self, _: &Project, variables: &mut Variables) {
        // A daemon that the user started is outside the sandbox, and would outlive the check.
        let options = "-Dorg.gradle.daemon=false -Dorg.gradle.continue=true";
        variables.append_options("GRADLE_OPTS", options);
    }

    fn files(&self) -> &'static [Embedded] {
        &[(INIT_SCRIPT, include_str!("init.gradle"))]
    }

    fn configure(
        &self,
        request: &Request,
        command: &mut String,
        variables: &mut Variables,
    ) -> io::Result<()> {
        if request.keep_going {
            // Otherwise a failure in one module keeps the later ones from being tested.
            variables.append_options("MAVEN_OPTS", "-Dmaven.test.failure.ignore=true");
        }
        if request.skips_linters {
            let options = "-Dcheckstyle.skip=true -Dspotless.check.skip=true";
            variables.append_options("MAVEN_OPTS", options);
        }
        if let Some(classes) = selected_classes(request) {
            let options = format!("-Dtest={classes} -Dsurefire.failIfNoSpecifiedTests=false");
            variables.append_options("MAVEN_OPTS", &options);
            variables.set("DEVGATE_TEST_CLASSES", classes);
        }
        // No variable can name an init script, and a wrapper is not looked for on `PATH`.
        if starts_gradle(command) {
            variables.set("DEVGATE_GRADLE_SCRIPT", request.folder.join(INIT_SCRIPT));
            variables.set("DEVGATE_KEEP_GOING", request.keep_going.to_string());
            *command =
                gradle_call().replace_all(command, r#"$0-I "$$DEVGATE_GRADLE_SCRIPT" "#).into();
        }
        Ok(())
    }

    fn junit_globs(&self, command: &str, dir: &Path) -> Vec<String> {
        let is_used = ["mvn", "gradle"].iter().any(|tool| command.contains(tool))
            || BUILDS.iter().any(|file| dir.join(file).exists());
        let depths = (0..=4).filter(|_| is_used);
        depths.flat_map(|depth| REPORTS.iter().map(move |end| "*/".repeat(depth) + end)).collect()
    }

    fn refine(&self, cases: &mut [Case], report: &Path) {
        let mut names = HashMap::new();
        let mut sources = Sources { report, known: HashMap::new() };
        for case in cases {
            case.file = case.file.take().or_else(|| sources.of(&case.class));
            let Some(file) = &case.file else { continue };
            let names = names.entry(file.clone()).or_insert_with(|| DisplayNames::of(file));
            if let Some(method) = names.method(&case.class, &case.name) {
                case.name = method.into();
            }
            for cause in &mut case.causes {
                let frames = regex!(r"(?m)^\s*at (?:\S*/)?([\w.$]+)\.[^.(\n]+\([^:\n]+:(\d+)\)");
                // What follows is the stack of another exception.
                let own = cause.message.split("\nCaused by: ").next().unwrap_or_default();
                cause.stack =
                    frames.captures_iter(own).filter_map(|it| sources.frame(&it)).collect();
            }
        }
    }

    fn hides_reported_failures(&self, command: &str, dir: &Path) -> bool {
        dir.join("pom.xml").exists() || starts_gradle(command)
    }
}

/// In quotes, the call may be for a container or another machine, which lacks the script.
fn starts_gradle(command: &str) -> bool {
    let is_quoted =
        |at: usize| ['\'', '"'].iter().any(|it| command[..at].matches(*it).count() % 2 == 1);
    let calls: Vec<_> = gradle_call().find_iter(command).collect();
    !calls.is_empty() && !calls.iter().any(|call| is_quoted(call.end()))
}

/// Gradle or its wrapper where a command starts, with the space after it.
fn gradle_call() -> &'static Regex {
    regex!(r"(?m)(^|[;&|(])\s*(\w+=\S*\s+|(ba)?sh\s+)*([\w./-]*/)?gradlew? ")
}

/// The classes of the files that are asked for, if each is named as a unit test is by default.
fn selected_classes(request: &Request) -> Option<String> {
    let files = request.files.as_ref().filter(|files| !files.is_empty())?;
    let unit_test = regex!(r"(^|/)(Test\w*|\w*(Tests?|TestCase))\.(java|kt)$");
    // The star takes in nested classes.
    let classes: BTreeSet<_> = files.iter().map(|file| format!("{}*", stem(file))).collect();
    let are_plain = files.iter().all(|file| {
        let declaration = format!("class {}", stem(file));
        unit_test.is_match(file) && text_of(&request.tree.join(file)).contains(&declaration)
    });
    are_plain.then(|| Vec::from_iter(classes).join(","))
}

/// The sources of classes, in the module above a report.
struct Sources<'a> {
    report: &'a Path,
    known: HashMap<String, Option<PathBuf>>,
}

impl Sources<'_> {
    fn of(&mut self, class: &str) -> Option<PathBuf> {
        let stem = class.split('$').next().unwrap_or(class).replace('.', "/");
        let modules = self.report.ancestors().skip(1).take(4).map(|module| module.join("src"));
        let sets = modules.flat_map(|src| ["test", "main"].map(|set| src.join(set)));
        let found = self.known.entry(stem).or_insert_with_key(|stem| {
            let layouts =
                [("java", "java"), ("kotlin", "kt"), ("java", "kt"), ("groovy", "groovy")];
            let names = layouts.map(|(folder, ending)| format!("{folder}/{stem}.{ending}"));
            sets.flat_map(|set| names.clone().map(|name| set.join(name))).find(|it| it.exists())
        });
        found.clone()
    }

    fn frame(&mut self, call: &Captures) -> Option<String> {
        Some(format!("{}:{}\n", self.of(&call[1])?.display(), &call[2]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_by_the_checks_own_shell_gets_the_script() {
        let table = [
            ("./gradlew test", true),
            ("cd 'my app' && CI=1 sh ../gradlew check", true),
            ("docker compose run app ./gradlew test", false),
            ("docker run app sh -c 'cd app && gradle test'", false),
            ("echo gradle test", false),
        ];
        for (command, expected) in table {
            assert_eq!(starts_gradle(command), expected, "{command}");
        }
    }
}
