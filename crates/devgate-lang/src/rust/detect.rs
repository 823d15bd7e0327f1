//! Cargo.

use std::collections::BTreeSet;

use regex::regex;
use serde_json::Value;

use crate::paths;
use crate::project::Effect::*;
use crate::project::ci::arguments;
use crate::project::ecosystem::{Adapting, Switch, Tools, look_up};
use crate::project::folder::{items, strings};
use crate::project::toolchain::Toolchain;
use crate::project::{Call, Ecosystem, Folder, Plan, Reading, Script, quote};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "rust",
    // rustup chooses the pinned version by itself.
    toolchain: Toolchain::unversioned("cargo", "rust"),
    from_machine: "*",
    machine_variables: "RUSTC_WRAPPER|SCCACHE_*|RUSTUP_*|CARGO_INCREMENTAL|CARGO_NET_*|\
                        CARGO_TARGET_DIR|CARGO_REGISTR*|CARGO_TERM_*|CARGO_PROFILE_*_DEBUG",
    tools: TOOLS,
    wrappers: &[],
    read,
    action,
    adapt,
    provide: |_, _| None,
    plan,
    holds_tests: |text| !tests_in(text).is_empty(),
    switch,
};

const TOOLS: Tools = &[
    (Publishes, "cargo ^publish|release|login|yank, release-plz, wasm-pack|maturin publish|upload"),
    (
        Nothing,
        "rustup ^show|default|-V, rustup list, rustc -vV|--print, cargo ^metadata|tree|clean|fetch",
    ),
    (Machine, "rustup !run, cargo ^install|binstall|uninstall"),
    (Container, "cross"),
    (Network, "cargo ^audit|deny|outdated|vet|semver-checks"),
    (
        Aside,
        "cargo +nightly*|+beta*|+0*|+1*|-Z*, cargo ^bench|fuzz|miri|mutants|package|msrv|minimal-versions",
    ),
    (Watches, "cargo ^watch"),
    (Format, "cargo ^fmt --check, rustfmt --check"),
    (
        Rewrites,
        "cargo ^fmt|fix|update|add|remove|generate-lockfile, rustfmt, cargo insta accept|--accept",
    ),
    (Migrates, "sqlx|diesel, cargo ^sqlx"),
    (Nothing, "cargo ^llvm-cov report|clean|show-env"),
    (Build, "cargo test|nextest --no-run, cargo nextest archive"),
    (
        Test,
        "cargo ^test|t|nextest|llvm-cov|tarpaulin|test-all-features, cargo ^hack|insta test|nextest",
    ),
    (Lint, "cargo ^clippy|doc|machete|sort|shear|udeps, cargo ^hack clippy"),
    (Build, "cargo ^build|b|check|c|hack"),
    (Unknown, "cargo ^run"),
];
/// The others are programs of their own.
const BUILT_IN: &[&str] =
    &["build", "b", "check", "c", "test", "t", "doc", "run", "metadata", "tree", "clean", "fetch"];

fn read(call: &Call, folder: &Folder) -> Option<Reading> {
    let subcommand = *call.operands("").first().filter(|_| call.is("cargo"))?;
    let settings =
        folder.nearest_with(&[".cargo/config.toml"]).map(|it| it.toml(".cargo/config.toml"));
    if let Some(alias) = settings.as_ref().and_then(|it| it["alias"].get(subcommand)) {
        let name = call.operands("").join(" ");
        let text = format!("cargo {}", strings(alias).collect::<Vec<_>>().join(" "));
        return Some(vec![Script::new(&name, text, folder)].into());
    }
    let is_own_target = |target: &str| {
        let system = std::env::consts::OS.replace("macos", "darwin").replace("linux", "linux-gnu");
        target.starts_with(std::env::consts::ARCH) && target.ends_with(&system)
    };
    if call.value("--target").is_some_and(|target| !is_own_target(target)) {
        return Some(Aside.into());
    }
    let mut reading = Reading::from(look_up(TOOLS, call).unwrap_or(Unknown));
    reading.needs.extend((!BUILT_IN.contains(&subcommand)).then(|| format!("cargo-{subcommand}")));
    Some(reading)
}

fn action(name: &str, with: &Value) -> Option<String> {
    let command = match name {
        "actions-rs/cargo" | "clechasseur/rs-cargo" => arguments(with, "command", ""),
        "actions-rs/clippy-check" | "clechasseur/rs-clippy-check" => "clippy".to_owned(),
        "actions-rust-lang/rustfmt" => "fmt --all --check".to_owned(),
        _ => return None,
    };
    Some(format!("cargo {command} {}", arguments(with, "args", "")))
}

/// `+stable` needs rustup, and is what a developer has.
fn adapt(at: &Adapting) -> Option<String> {
    let text = &at.statement.text;
    text.contains("cargo +stable ").then(|| text.replace("cargo +stable ", "cargo "))
}

fn plan(folder: &Folder) -> Option<Plan> {
    let mut plan = Plan::of(folder.first_of(&["Cargo.toml"])?);
    let manifest = folder.toml("Cargo.toml");
    let workspace = &manifest["workspace"];
    let means_all = workspace.is_object() && workspace["default-members"].is_null();
    let scope = if means_all { " --workspace" } else { "" };
    let has_clippy = folder.has_any(&["clippy.toml", ".clippy.toml"])
        || [&*manifest, workspace].iter().any(|table| table["lints"]["clippy"].is_object());
    let has_nextest = folder.has(".config/nextest.toml") && folder.installed("cargo-nextest");
    let runner = if has_nextest { "nextest run" } else { "test" };
    plan.add(Build, format!("cargo build{scope}"));
    plan.add(
        Lint,
        (has_clippy && folder.installed("cargo-clippy")).then(|| format!("cargo clippy{scope}")),
    );
    plan.add(
        Test,
        (folder.dir.is_empty() || has_tests(folder)).then(|| format!("cargo {runner}{scope}")),
    );
    plan.covers_below = workspace.is_object();
    Some(plan)
}

fn has_tests(folder: &Folder) -> bool {
    let sources: Vec<_> = folder.walk().filter(|path| path.ends_with(".rs")).collect();
    // All are read, so that a commit is asked for them at once.
    sources.iter().any(|path| paths::role(path) == paths::Role::Test)
        || sources.iter().filter(|path| !tests_in(&folder.text(path)).is_empty()).count() > 0
}

/// Each test's name, with the features that its own attributes and those of its file ask for.
fn tests_in(text: &str) -> Vec<(String, Option<BTreeSet<String>>)> {
    let item =
        regex!(r"((?:#!?\[[^\]]*\]\s*)+)(?:pub(?:\([^)]*\))? )?(?:async )?(fn|mod)? ?(\w*)\s*(;)?");
    let (mut of_file, mut of_module) = (Some(BTreeSet::new()), Some(BTreeSet::new()));
    let mut tests = Vec::new();
    for found in item.captures_iter(text) {
        let inner = regex!(r"#!\[[^\]]*\]").find_iter(&found[1]);
        of_file = both(of_file, features(&inner.map(|it| it.as_str()).collect::<String>()));
        match found.get(2).map(|kind| kind.as_str()) {
            Some("mod") if found.get(4).is_none() => of_module = features(&found[1]),
            Some("fn")
                if regex!(r"\b(rs)?test[\](]").is_match(&found[1])
                    && !found[1].contains("[ignore") =>
            {
                let needed = both(both(of_file.clone(), of_module.clone()), features(&found[1]));
                tests.push((found[3].to_owned(), needed));
            }
            _ => {}
        }
    }
    tests
}

/// The features that `cfg` attributes ask for. `None` if they ask for a platform, or for less.
fn features(attributes: &str) -> Option<BTreeSet<String>> {
    let conditions = regex!(r"\[cfg\([^\]]*\]").find_iter(attributes).map(|it| it.as_str());
    let conditions: String = conditions.collect();
    let names = regex!(r#"feature\s*=\s*"([^"]+)""#).captures_iter(&conditions);
    let is_other = regex!(r"\b(not|windows|target_\w+|miri|loom)\b").is_match(&conditions);
    (!is_other).then(|| names.map(|name| name[1].to_owned()).collect())
}

fn both(
    left: Option<BTreeSet<String>>,
    right: Option<BTreeSet<String>>,
) -> Option<BTreeSet<String>> {
    Some(left?.into_iter().chain(right?).collect())
}

fn switch(root: &Folder, path: &str, _: &[String]) -> Option<Switch> {
    let package = root.at(paths::folder(path)).nearest_with(&["Cargo.toml"])?;
    let inner = path.strip_prefix(&package.dir)?.trim_start_matches('/');
    let module = inner.trim_end_matches(".rs").trim_end_matches("/mod");
    let mut of_module = Some(BTreeSet::new());
    for (parent, name) in module.match_indices('/').map(|(at, _)| {
        (&module[..at], paths::stem(module[at + 1..].split('/').next().unwrap_or_default()))
    }) {
        let files = [".rs", "/mod.rs", "/lib.rs", "/main.rs"]
            .map(|end| package.text(&format!("{parent}{end}")));
        let declared = regex!(r"((?:#\[[^\]]*\]\s*)+)(?:pub(?:\([^)]*\))? )?mod (\w+);");
        for found in declared.captures_iter(&files.concat()).filter(|found| &found[2] == name) {
            of_module = both(of_module, features(&found[1]));
        }
    }
    let of_module = of_module?;
    let manifest = package.toml("Cargo.toml");
    let own = tests_in(&package.text(inner)).into_iter();
    let mut gated: Vec<_> =
        own.map(|(name, it)| (name, both(it, Some(of_module.clone())))).collect();
    let name = paths::file_name(module);
    for file in package.child("tests").files() {
        let (file, text) = (&file, package.text(&format!("tests/{file}")));
        let target = items(&manifest["test"]).iter().find(|it| it["name"] == paths::stem(file));
        let required: BTreeSet<_> =
            target.into_iter().flat_map(|it| strings(&it["required-features"])).collect();
        for (test, needed) in tests_in(&text) {
            let needed = both(needed, Some(required.clone()));
            let is_about_it = paths::stem(file) == name
                || needed.as_ref().is_some_and(|it| !it.is_disjoint(&of_module));
            gated.extend(is_about_it.then_some((test, needed)));
        }
    }
    let gated = gated
        .into_iter()
        .filter_map(|(test, needed)| Some((test, needed.filter(|it| !it.is_empty())?)));
    let (tests, needed): (Vec<_>, Vec<_>) = gated.unzip();
    let needed: BTreeSet<_> = needed.into_iter().flatten().collect();
    let list = Vec::from_iter(needed).join(",");
    (!tests.is_empty()).then(|| Switch {
        name: format!("the feature `{list}`"),
        tests,
        check: Some((package.dir.clone(), format!("cargo test --features {}", quote(&list)))),
    })
}
