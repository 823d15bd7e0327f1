//! Maven and Gradle, for Java and Kotlin.

use regex::regex;
use serde_json::Value;

use crate::Language;
use crate::project::Effect::*;
use crate::project::ci::arguments;
use crate::project::ecosystem::{Adapting, Tools, has_tests, look_up};
use crate::project::toolchain::Toolchain;
use crate::project::{Call, Ecosystem, Folder, Plan, Reading};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "java",
    toolchain: Toolchain {
        program: "java",
        names: "java|jdk|openjdk|temurin",
        pin_files: &[".java-version"],
        significant: 1,
        version_files: &[("release", "JAVA_VERSION=")],
        managers: &[(".sdkman/candidates/java", "sdk install java ")],
    },
    from_machine: "*",
    machine_variables: "MAVEN_OPTS|GRADLE_OPTS|JAVA_HOME*",
    tools: TOOLS,
    wrappers: &[],
    read,
    action,
    adapt,
    provide: |_, _| None,
    plan,
    holds_tests: |_| false,
    switch: |_, _, _| None,
};

const TOOLS: Tools = &[
    (
        Publishes,
        "mvn|mvnw deploy|*:deploy*|release:*|*sonar*|coveralls:*|jib:build|*:push|*-deploy",
    ),
    (Container, "mvn|mvnw jib:*|docker:*|*:build-image"),
    (Watches, "mvn|mvnw *:run|*:dev"),
    (Migrates, "mvn|mvnw flyway:*|liquibase:*"),
    (Rewrites, "mvn|mvnw *:apply|*:format|*:set|*:sort|versions:*"),
    (Aside, "mvn|mvnw site|japicmp:*|artifact:*|*native*|*pitest*"),
    (Nothing, "mvn|mvnw dependency:*|help:*|jacoco:report !test|verify|package|install"),
    (
        Test,
        "mvn|mvnw test|verify|package|install|integration-test|surefire:test !-DskipTests|-Dmaven.test.skip",
    ),
    (Lint, "mvn|mvnw *:check*|*:validate, ktlint !-F|--format, detekt"),
    (Build, "mvn|mvnw"),
];
/// For each of Gradle's tasks, without its project's path.
const TASKS: Tools = &[
    (
        Publishes,
        "publish*|upload*|deploy*|release|sonar*|coveralls*|jib|*Push*|*Upload*|*Deploy*|closeAnd*",
    ),
    (Container, "jib*|docker*|bootBuildImage"),
    (Watches, "run|bootRun|quarkusDev"),
    (Migrates, "flyway*|liquibase*|update"),
    (Rewrites, "*Apply|*Format|format*|*Dump|wrapper"),
    (Aside, "connected*|*AndroidTest|dokka*|jmh*|pitest|native*|ios*|macos*|mingw*"),
    (Nothing, "clean*|dependencies|tasks|help|properties|*Report|kover*"),
    (Test, "test*|check|build|*Test|*Tests"),
    (Lint, "*Check|check*|lint*|detekt*|ktlint*|spotbugs*|pmd*|javadoc"),
    (Build, "*"),
];

fn read(call: &Call, _: &Folder) -> Option<Reading> {
    if !call.is("gradle|gradlew") {
        return None;
    }
    let skips_tests =
        call.values("-x|--exclude-task").iter().any(|task| ["test", "check"].contains(task));
    let tasks = call.operands(
        "-x|--exclude-task|-p|--project-dir|--tests|--console|--warning-mode|--max-workers",
    );
    let tasks = tasks.iter().filter_map(|task| Call::new(&[task.rsplit(':').next()?.to_owned()]));
    let effects = tasks.filter_map(|task| look_up(TASKS, &task));
    let mut effects: Vec<_> =
        effects.map(|it| if it == Test && skips_tests { Build } else { it }).collect();
    effects.extend(call.has("--continuous|-t").then_some(Watches));
    Some(Reading { effects, ..Reading::default() })
}

fn action(name: &str, with: &Value) -> Option<String> {
    let is_gradle = name.contains("gradle") && with["arguments"].is_string();
    is_gradle.then(|| format!("./gradlew {}", arguments(with, "arguments", "")))
}

fn adapt(at: &Adapting) -> Option<String> {
    let text = &at.statement.text;
    // `install` would put the branch's artifacts in the user's own repository, and a scan is uploaded.
    let adapted = if at.call.is("mvn|mvnw") {
        regex!(r" install( |$)").replace(text, " verify$1")
    } else if at.call.is("gradle|gradlew") {
        regex!(r" --scan\b").replace(text, "")
    } else {
        return None;
    };
    if adapted != *text {
        return Some(adapted.into_owned());
    }
    let wrapper = if at.call.is("mvn*") { "./mvnw" } else { "./gradlew" };
    match (at.call.written == wrapper, at.folder.has(wrapper)) {
        (true, false) if !at.call.written.contains("mvn") => at.with_program("gradle"),
        (false, true)
            if !at.call.written.contains('/') && !at.folder.installed(&at.call.program) =>
        {
            at.with_program(wrapper)
        }
        _ => None,
    }
}

fn plan(folder: &Folder) -> Option<Plan> {
    let scripts =
        ["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    let mut plan = Plan { covers_below: true, ..Plan::of(folder.first_of(&scripts)?) };
    // Other projects keep such a file to be built for a platform, or to publish.
    let has_code = folder
        .walk()
        .any(|path| Language::of(&path) == Some(&super::LANGUAGE) && !path.ends_with(".kts"));
    if !has_code && !folder.dir.is_empty() {
        return None;
    }
    let is_tested = folder.dir.is_empty() || has_tests(folder, &super::LANGUAGE);
    if folder.has("pom.xml") {
        let maven = if folder.has("mvnw") { "./mvnw" } else { "mvn" };
        plan.add(Build, format!("{maven} -B test-compile"));
        plan.add(Test, is_tested.then(|| format!("{maven} -B test")));
    } else {
        let gradle = if folder.has("gradlew") { "./gradlew" } else { "gradle" };
        let is_multiplatform = folder.has("src/commonMain");
        let (clean, test) =
            if is_multiplatform { ("cleanJvmTest", "jvmTest") } else { ("cleanTest", "test") };
        plan.add(Build, (!is_multiplatform).then(|| format!("{gradle} assemble")));
        // Tests that Gradle thinks are up to date, or has cached, write no report.
        plan.add(
            Test,
            is_tested.then(|| format!("{gradle} {clean} {test} --continue --no-build-cache")),
        );
    }
    Some(plan)
}
