//! Mixes a manifest: dependencies from one commit, and how checks run from the other.

use devgate_lang::LANGUAGES;
use devgate_lang::facts::Sections;
use devgate_lang::paths::file_name;
use serde_json::{Map, Value};

fn sections(path: &str) -> Option<&'static Sections> {
    LANGUAGES.iter().find_map(|language| language.facts.mixing.manifests.get(file_name(path)))
}

fn read(path: &str, text: &str) -> Option<Value> {
    if path.ends_with(".toml") {
        toml::from_str(text).ok()
    } else {
        serde_json::from_str(text).ok()
    }
}

/// `code` with the runner and lint sections of `tests`. `None` for a format without such sections,
/// or a file that does not parse.
pub fn mix(path: &str, code: &str, tests: &str) -> Option<String> {
    let sections = sections(path)?;
    if path.ends_with(".cfg") {
        let [(rest, own), (_, other)] = [code, tests].map(|text| split_ini(text, &sections.checks));
        return Some(if own == other { code.to_owned() } else { format!("{rest}{other}") });
    }
    let (original, other) = (read(path, code)?, read(path, tests)?);
    let mut mixed = original.as_object()?.clone();
    for section in sections.checks.split_whitespace() {
        copy_section(&mut mixed, &other, section);
    }
    for table in sections.shared.split_whitespace() {
        for (name, value) in other[table].as_object().into_iter().flatten() {
            let own = mixed.entry(table).or_insert(Map::new().into()).as_object_mut()?;
            own.entry(name).or_insert_with(|| value.clone());
        }
    }
    match Value::Object(mixed) {
        mixed if mixed == original => Some(code.to_owned()),
        mixed if path.ends_with(".toml") => toml::to_string(&mixed).ok(),
        mixed => Some(format!("{mixed:#}\n")),
    }
}

/// The packages that `setup` installs for the code.
pub fn installed(path: &str, text: &str) -> Option<Value> {
    let keys = &sections(path)?.installed;
    if keys == "*" {
        return Some(text.into());
    }
    let tree = read(path, text)?;
    let values =
        keys.split_whitespace().map(|key| key.split('.').fold(&tree, |it, part| &it[part]));
    Some(values.cloned().collect())
}

fn copy_section(to: &mut Map<String, Value>, from: &Value, dotted: &str) {
    let Some((first, rest)) = dotted.split_once('.') else {
        match from.get(dotted) {
            _ if dotted == "*" => to.extend(from.as_object().cloned().unwrap_or_default()),
            Some(value) => drop(to.insert(dotted.to_owned(), value.clone())),
            None => drop(to.remove(dotted)),
        }
        return;
    };
    let existed = to.contains_key(first);
    if let Some(inner) = to.entry(first).or_insert(Map::new().into()).as_object_mut() {
        copy_section(inner, &from[first], rest);
        if inner.is_empty() && !existed {
            to.remove(first);
        }
    }
}

/// The sections about the package, and those whose names start with one of `checks`.
fn split_ini(text: &str, checks: &str) -> (String, String) {
    let (mut package, mut of_checks, mut is_check) = (String::new(), String::new(), false);
    for line in text.lines() {
        if let Some(name) = line.strip_prefix('[') {
            is_check = checks.split_whitespace().any(|prefix| name.starts_with(prefix));
        }
        if is_check { &mut of_checks } else { &mut package }.extend([line, "\n"]);
    }
    (package, of_checks)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
