//! The go command.

use regex::regex;
use serde_json::Value;

use crate::paths;
use crate::project::Effect::*;
use crate::project::call::Wrapper;
use crate::project::ci::arguments;
use crate::project::ecosystem::{Adapting, Switch, Tools, has_tests};
use crate::project::toolchain::Toolchain;
use crate::project::{Ecosystem, Folder, Plan, quote};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "go",
    // The go command fetches the version that `go.mod` asks for by itself.
    toolchain: Toolchain {
        significant: 2,
        version_files: &[("VERSION", "go")],
        ..Toolchain::unversioned("go", "go|golang")
    },
    from_machine: "*",
    machine_variables: "GOPATH|GOBIN|GOROOT|GOCACHE|GOMODCACHE|GOTOOLCHAIN|GOSUMDB|GOPRIVATE",
    tools: TOOLS,
    wrappers: &[Wrapper { words: "go run|tool", valued: "-modfile|-tags" }],
    read: |_, _| None,
    action,
    adapt,
    provide: |_, _| None,
    plan,
    holds_tests: |_| false,
    switch,
};

const TOOLS: Tools = &[
    (Machine, "go ^install, go ^env -w"),
    (Network, "govulncheck"),
    (
        Nothing,
        "go ^env|version|list|clean, go ^mod download|verify|graph, go ^tool cover, go ^get -t|-d|./...",
    ),
    (Lint, "go ^mod tidy -diff"),
    (
        Rewrites,
        "go ^fmt|fix|generate|get|mod, gofmt|goimports|gofumpt|gci|golines -w|-*w, golangci-lint ^fmt !--diff",
    ),
    (Aside, "go ^test -fuzz, go ^test -bench -run"),
    (Build, "go ^test -c, go ^build"),
    (Test, "go|richgo ^test, gotestsum|ginkgo|gotest"),
    (Lint, "go ^vet, golangci-lint|staticcheck|golint|revive|errcheck|gosec|ineffassign"),
    (Format, "gofmt|goimports|gofumpt"),
    (Nothing, "go-junit-report|gocover-cobertura|gotestfmt|tparse"),
];

fn action(name: &str, with: &Value) -> Option<String> {
    match name {
        // With `only-new-issues` it is red on the base too, and old findings are excused.
        "golangci/golangci-lint-action" => {
            Some(format!("golangci-lint run {}", arguments(with, "args", "")))
        }
        "dominikh/staticcheck-action" => Some("staticcheck ./...".to_owned()),
        _ => None,
    }
}

/// Without `-o`, a build of one program leaves its binary in the tree.
fn adapt(at: &Adapting) -> Option<String> {
    let leaves_binary = at.call.fits("go ^build !-o") && at.statement.text.starts_with("go build");
    leaves_binary.then(|| at.statement.text.replacen("go build", "go build -o /dev/null", 1))
}

fn plan(folder: &Folder) -> Option<Plan> {
    let mut plan = Plan::of(folder.first_of(&["go.work", "go.mod"])?);
    let modules = workspace_modules(&folder.text("go.work"));
    let packages = if modules.is_empty() { "./...".into() } else { modules.join(" ") };
    let settings = [".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json"];
    let has_linter = folder.has_any(&settings) && folder.installed("golangci-lint");
    let is_tested = folder.dir.is_empty() || has_tests(folder, &super::LANGUAGE);
    plan.add(Build, format!("go build -o /dev/null {packages}"));
    plan.add(Lint, has_linter.then(|| format!("golangci-lint run {packages}")));
    plan.add(Test, is_tested.then(|| format!("go test {packages}")));
    plan.covers_below = folder.has("go.work");
    Some(plan)
}

/// A package pattern for each `use` of a `go.work`.
fn workspace_modules(work: &str) -> Vec<String> {
    let lines = work.lines().filter(|line| !line.contains("=>"));
    let words = lines.flat_map(|line| line.split("//").next().unwrap_or(line).split_whitespace());
    let folders = words.map(|word| word.trim_matches(['"', '(', ')']));
    let folders = folders.filter(|word| *word == "." || word.starts_with("./"));
    folders.map(|folder| quote(&format!("{}/...", folder.trim_end_matches('/')))).collect()
}

/// The tag that a file is built with, unless it names a platform.
fn build_tag(text: &str) -> Option<String> {
    let tag = regex!(r"(?m)^//go:build (\w+)\s*$").captures(text)?[1].to_owned();
    let platform = regex!(
        r"^(windows|darwin|linux|unix|\w*bsd|plan9|solaris|aix|js|wasi?\w+|android|ios|amd64|arm\w*|386|cgo|race|ignore|tools)$"
    );
    (!platform.is_match(&tag)).then_some(tag)
}

fn switch(root: &Folder, path: &str, _: &[String]) -> Option<Switch> {
    let package = root.at(paths::folder(path));
    let files = package.files().into_iter().filter(|name| name.ends_with("_test.go"));
    let texts: Vec<_> = files.map(|name| (package.text(&name), name)).collect();
    let own_tests = format!("{}_test.go", paths::stem(path));
    let all_are_tagged = texts.iter().all(|(text, _)| text.contains("//go:build"));
    let deciding = texts.iter().filter(|(_, name)| all_are_tagged || *name == own_tests);
    let tag = build_tag(&root.text(path))
        .or_else(|| deciding.filter_map(|it| build_tag(&it.0)).next())?;
    let tagged = texts.iter().filter(|(text, _)| build_tag(text).as_ref() == Some(&tag));
    let found = tagged.flat_map(|(text, _)| regex!(r"(?m)^func (Test\w+)").captures_iter(text));
    let tests: Vec<_> = found.map(|test| test[1].to_owned()).collect();
    let check = Some((package.dir.clone(), format!("go test -tags {tag} .")));
    (!tests.is_empty()).then(|| Switch { name: format!("the build tag `{tag}`"), tests, check })
}
