//! Cargo, Go, Maven and Gradle, which fetch their own dependencies and so need no setup.

use super::{Folder, Installed, Kind, Plan, quote};

fn plan(build: String, lint: Option<String>, test: String, covers_below: bool) -> Option<Plan> {
    let lint = lint.map(|lint| (Kind::Lint, lint));
    let checks = [(Kind::Build, build), (Kind::Test, test)].into_iter().chain(lint).collect();
    Some(Plan { setup: None, checks, covers_below })
}

pub fn cargo(folder: &Folder, installed: Installed) -> Option<Plan> {
    if !folder.has("Cargo.toml") {
        return None;
    }
    let manifest = folder.toml("Cargo.toml");
    let workspace = &manifest["workspace"];
    let means_all = workspace.is_object() && workspace["default-members"].is_null();
    let scope = if means_all { " --workspace" } else { "" };
    let has_clippy = folder.has_any(&["clippy.toml", ".clippy.toml"])
        || [&manifest, workspace].iter().any(|table| table["lints"]["clippy"].is_object());
    let lint = (has_clippy && installed("cargo-clippy")).then(|| format!("cargo clippy{scope}"));
    let has_nextest = folder.has(".config/nextest.toml") && installed("cargo-nextest");
    let runner = if has_nextest { "nextest run" } else { "test" };
    plan(
        format!("cargo build{scope}"),
        lint,
        format!("cargo {runner}{scope}"),
        workspace.is_object(),
    )
}

pub fn go(folder: &Folder, installed: Installed) -> Option<Plan> {
    let is_workspace = folder.has("go.work");
    if !is_workspace && !folder.has("go.mod") {
        return None;
    }
    let modules = workspace_modules(&folder.text("go.work"));
    let packages = if modules.is_empty() { "./...".into() } else { modules.join(" ") };
    let settings = [".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"];
    let lint = (folder.has_any(&settings) && installed("golangci-lint"))
        .then(|| format!("golangci-lint run {packages}"));
    // Without `-o`, a module that is one program leaves its binary in the tree.
    let build = format!("go build -o /dev/null {packages}");
    plan(build, lint, format!("go test {packages}"), is_workspace)
}

/// A package pattern for each `use` of a `go.work`.
fn workspace_modules(work: &str) -> Vec<String> {
    let lines = work.lines().filter(|line| !line.contains("=>"));
    let words = lines.flat_map(|line| line.split("//").next().unwrap_or(line).split_whitespace());
    let folders = words.map(|word| word.trim_matches(['"', '(', ')']));
    let folders = folders.filter(|word| *word == "." || word.starts_with("./"));
    folders.map(|folder| quote(&format!("{}/...", folder.trim_end_matches('/')))).collect()
}

pub fn java(folder: &Folder, _: Installed) -> Option<Plan> {
    let tool = |wrapper: &str, plain: &str| {
        if folder.has(wrapper) { format!("./{wrapper}") } else { plain.to_owned() }
    };
    if folder.has("pom.xml") {
        let maven = tool("mvnw", "mvn");
        return plan(format!("{maven} -B test-compile"), None, format!("{maven} -B test"), true);
    }
    let scripts = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    let gradle = folder.has_any(&scripts).then(|| tool("gradlew", "gradle"))?;
    // Tests that Gradle thinks are up to date, or has cached, write no report.
    let test = format!("{gradle} cleanTest test --continue --no-build-cache");
    plan(format!("{gradle} assemble"), None, test, true)
}
