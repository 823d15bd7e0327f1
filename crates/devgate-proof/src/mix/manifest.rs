//! Mixes a manifest: dependencies from one commit, and how checks run from the other.

use regex::regex;
use serde_json::{Value, json};

use crate::syntax::split_path;

const NPM: &[&str] = &[
    "jest",
    "vitest",
    "mocha",
    "ava",
    "tap",
    "c8",
    "nyc",
    "eslintConfig",
    "eslintIgnore",
    "prettier",
    "xo",
];
const PYTHON: &[&str] = &[
    "tool.pytest",
    "tool.coverage",
    "tool.tox",
    "tool.ruff",
    "tool.mypy",
    "tool.pyright",
    "tool.pylint",
    "tool.black",
];
const CARGO: &[&str] = &[
    "test",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "package.autotests",
    "profile.test",
    "lints",
    "workspace.lints",
];

/// `code` with the runner and lint sections of `tests`. `None` for a format without such sections,
/// or a file that does not parse.
pub fn mix(path: &str, code: &str, tests: &str) -> Option<String> {
    match split_path(path).1 {
        "package.json" => mix_json(code, tests),
        "pyproject.toml" => mix_toml(code, tests, PYTHON),
        "Cargo.toml" => mix_toml(code, tests, CARGO),
        "setup.cfg" => Some(mix_ini(code, tests)),
        _ => None,
    }
}

/// The packages that the code of a Python or JavaScript project needs to run.
pub fn installed(path: &str, text: &str) -> Option<Value> {
    match split_path(path).1 {
        "package.json" => {
            let json: Value = serde_json::from_str(text).ok()?;
            Some(json!([json["dependencies"], json["overrides"], json["resolutions"]]))
        }
        "pyproject.toml" => {
            let toml: Value = toml::from_str(text).ok()?;
            Some(json!([toml["project"]["dependencies"], toml["tool"]["poetry"]["dependencies"]]))
        }
        "requirements.txt" => Some(text.into()),
        _ => None,
    }
}

fn mix_json(code: &str, tests: &str) -> Option<String> {
    let (original, other): (Value, Value) =
        (serde_json::from_str(code).ok()?, serde_json::from_str(tests).ok()?);
    let mut mixed = original.as_object()?.clone();
    for key in NPM {
        match other.get(key) {
            Some(section) => mixed.insert((*key).to_owned(), section.clone()),
            None => mixed.remove(*key),
        };
    }
    if let Some(scripts) = other.get("scripts").and_then(Value::as_object) {
        let own = mixed.entry("scripts").or_insert_with(|| scripts.clone().into());
        let own = own.as_object_mut()?;
        own.retain(|name, _| !matches!(name.as_str(), "pretest" | "posttest"));
        own.extend(scripts.clone());
    }
    let mixed = Value::Object(mixed);
    Some(if mixed == original { code.to_owned() } else { format!("{mixed:#}\n") })
}

fn mix_toml(code: &str, tests: &str, sections: &[&str]) -> Option<String> {
    let (original, other): (toml::Table, toml::Table) = (code.parse().ok()?, tests.parse().ok()?);
    let mut mixed = original.clone();
    for section in sections {
        copy_section(&mut mixed, Some(&other), section);
    }
    keep_dev_dependencies(&mut mixed, &other);
    if mixed == original { Some(code.to_owned()) } else { toml::to_string(&mixed).ok() }
}

fn copy_section(to: &mut toml::Table, from: Option<&toml::Table>, dotted: &str) {
    let Some((first, rest)) = dotted.split_once('.') else {
        match from.and_then(|from| from.get(dotted)) {
            Some(value) => to.insert(dotted.to_owned(), value.clone()),
            None => to.remove(dotted),
        };
        return;
    };
    let from = from.and_then(|from| from.get(first)?.as_table());
    let existed = to.contains_key(first);
    if let Some(inner) = to.entry(first).or_insert(toml::Table::new().into()).as_table_mut() {
        copy_section(inner, from, rest);
        if inner.is_empty() && !existed {
            to.remove(first);
        }
    }
}

/// The tests need the crates that they were written with.
fn keep_dev_dependencies(to: &mut toml::Table, from: &toml::Table) {
    const KEY: &str = "dev-dependencies";
    let Some(needed) = from.get(KEY).and_then(toml::Value::as_table) else { return };
    if let Some(own) = to.entry(KEY).or_insert(toml::Table::new().into()).as_table_mut() {
        for (name, requirement) in needed {
            own.entry(name).or_insert_with(|| requirement.clone());
        }
    }
}

fn mix_ini(code: &str, tests: &str) -> String {
    let ((rest, own), (_, other)) = (split_ini(code), split_ini(tests));
    if own == other { code.to_owned() } else { format!("{rest}{other}") }
}

/// The sections about the package, and those about its checks.
fn split_ini(text: &str) -> (String, String) {
    let (mut package, mut checks, mut is_check) = (String::new(), String::new(), false);
    for line in text.lines() {
        if line.starts_with('[') {
            is_check = regex!(r"^\[(tool:pytest|coverage:|flake8|mypy|pylint)").is_match(line);
        }
        if is_check { &mut checks } else { &mut package }.extend([line, "\n"]);
    }
    (package, checks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_and_runner_settings_follow_the_tests() {
        let code = r#"{"version": "2", "scripts": {"test": "true"}, "jest": {"bail": 1}}"#;
        let tests = r#"{"version": "1", "scripts": {"test": "jest"}}"#;
        let mixed: Value = mix("web/package.json", code, tests).unwrap().parse().unwrap();
        assert_eq!(mixed, json!({"version": "2", "scripts": {"test": "jest"}}));
    }

    #[test]
    fn a_switched_off_target_comes_back_with_its_dependencies() {
        let code = "[package]\nversion = '2'\n[lib]\ntest = false\n";
        let tests = "[package]\nversion = '1'\n[dev-dependencies]\nx = '1'\n";
        let mixed: toml::Table = mix("Cargo.toml", code, tests).unwrap().parse().unwrap();
        let expected = "[package]\nversion = '2'\n[lib]\n[dev-dependencies]\nx = '1'\n";
        assert_eq!(mixed, expected.parse().unwrap());
    }

    #[test]
    fn a_new_version_alone_leaves_the_text_as_it_is() {
        let code = "# Hello\n[project]\nversion = '2'\n[tool.pytest.ini_options]\naddopts = '-q'\n";
        assert_eq!(mix("pyproject.toml", code, &code.replace('2', "1")).unwrap(), code);
    }

    #[test]
    fn setup_cfg_is_mixed_by_section() {
        let code = "[tool:pytest]\naddopts = -k fast\n[metadata]\nversion = 2\n";
        let mixed = mix("setup.cfg", code, "[metadata]\nversion = 1\n").unwrap();
        assert_eq!(mixed, "[metadata]\nversion = 2\n");
    }

    #[test]
    fn many_sections_are_mixed() {
        let n = 20_000;
        let tests = "[flake8]\na = 1\n".repeat(n);
        assert_eq!(mix("setup.cfg", "[flake8]\n", &tests).unwrap(), tests);
    }
}
