//! The addresses in a copied file, such as `.env` or `config/database.yml`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use devgate_lang::Language;
use devgate_lang::paths::{file_name, is_installed, join, stem};
use devgate_model::service::World;
use devgate_model::service::address::{Fate, Router, redirect};
use devgate_model::service::connection::{NOWHERE, urls};
use devgate_model::service::placeholder::{self, Part, Placeholder, services_in};
use devgate_model::text::{INPUT_LIMIT, decode_lossy};
use regex::Regex;

use crate::watch::walk;

const ENDINGS: [&str; 10] =
    ["yml", "yaml", "json", "toml", "ini", "cfg", "conf", "config", "properties", "xml"];

/// `name = value` in the spelling of shells, YAML, JSON, TOML and most languages.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"^(?<indent>\s*)(?:export\s+|-\s+)?["']?(?<name>[A-Za-z_][A-Za-z0-9_.-]*)["']?"#;
    let value =
        r#"(?:"(?<double>(?:[^"\\]|\\.)*)"|'(?<single>[^']*)'|(?<bare>.*?),?(?:[ \t]+#.*)?\s*$)"#;
    Regex::new(&format!(r"{name}[ \t]*(?:=>|=|:)[ \t]*{value}")).expect("it is fixed")
});

/// The files at or below `paths` that may hold settings, with their text.
pub fn read_all(root: &Path, paths: &[String]) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for path in paths.iter().filter(|path| !is_installed(path)) {
        found.push(path.clone());
        walk(&root.join(path), &mut |inner, entry| {
            let inner = join(path, inner);
            let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
            let goes_on = is_folder && !is_installed(&inner);
            found.extend((!is_folder).then_some(inner));
            goes_on
        });
    }
    found.into_iter().filter_map(|path| Some((path.clone(), read(root, &path)?))).collect()
}

fn read(root: &Path, path: &str) -> Option<String> {
    let found = root.join(path).metadata().ok().filter(|found| found.is_file())?;
    let has_ending = path.rsplit('.').next().is_some_and(|ending| ENDINGS.contains(&ending));
    // Anything else of that size is data or a program.
    if found.len() > INPUT_LIMIT as u64 && !has_ending && !is_dotenv(path) {
        return None;
    }
    let bytes = std::fs::read(root.join(path)).ok()?;
    Some(decode_lossy(&bytes).into_owned()).filter(|text| !text.contains('\0'))
}

pub fn is_dotenv(path: &str) -> bool {
    let name = file_name(path);
    let is_other =
        Language::of(path).is_some() || ENDINGS.iter().any(|ending| name.ends_with(ending));
    !is_other
        && name
            .split(['.', '-', '_'])
            .any(|word| word.ends_with("env") || word == "envrc" || word == "vars")
}

pub fn variables(path: &str, text: &str) -> Vec<(String, String)> {
    let assignments = assignments(path, text).into_iter();
    assignments.map(|it| (it.name, text[it.value].to_owned())).collect()
}

struct Assignment {
    /// With the names of the file and the tables around it, unless the file is a list of variables.
    name: String,
    value: Range<usize>,
    line: Range<usize>,
}

/// A file that holds an address.
pub struct SettingsFile {
    pub path: String,
    pub text: String,
    assignments: Vec<Assignment>,
    pub fates: BTreeMap<String, Fate>,
}

impl SettingsFile {
    /// `None` if the file can stay as it is. Variables for which `is_passed` says so stay too.
    pub fn redirected(
        path: String,
        text: String,
        is_passed: &dyn Fn(&str) -> bool,
        world: &mut World,
        route: Router,
    ) -> Option<Self> {
        let assignments = assignments(&path, &text);
        let open = assignments.iter().filter(|it| !is_passed(&it.name));
        let variables: Vec<_> =
            open.map(|it| (it.name.clone(), text[it.value.clone()].to_owned())).collect();
        let mut fates = redirect(&variables, world, route);
        let mut file = Self { path, text, assignments, fates: BTreeMap::new() };
        file.add_stray_urls(&mut fates, world, route);
        fates.retain(|_, fate| *fate != Fate::Passed);
        (!fates.is_empty()).then_some(Self { fates, ..file })
    }

    /// URLs in lists, calls, attributes and comments.
    fn add_stray_urls(
        &mut self,
        fates: &mut BTreeMap<String, Fate>,
        world: &mut World,
        route: Router,
    ) {
        for url in urls(&self.text) {
            let overlaps =
                |it: &Assignment| it.value.start < url.range.end && url.range.start < it.value.end;
            if self.assignments.iter().any(overlaps) {
                continue;
            }
            let before = &self.text[..url.range.start];
            let name = format!(
                "line {}, column {}",
                before.lines().count(),
                before.rsplit('\n').next().map_or(0, str::len) + 1
            );
            let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
            if ["#", "//", ";"].iter().any(|sign| line.starts_with(sign)) {
                fates.insert(name.clone(), Fate::Withheld(url.led_nowhere()));
            } else {
                let variable = (name.clone(), self.text[url.range.clone()].to_owned());
                fates.extend(redirect(&[variable], world, route));
            }
            self.assignments.push(Assignment { name, value: url.range.clone(), line: url.range });
        }
        self.assignments.sort_by_key(|it| it.value.start);
    }

    pub fn leads_to(&self, service: &str) -> bool {
        self.fates.values().any(|fate| {
            matches!(fate, Fate::Replaced(value) if services_in(value).any(|name| name == service))
        })
    }

    /// The file with `fill` applied to each replacement. Where that gives none, as while no
    /// service runs, the address is withheld.
    pub fn render(&self, fill: &dyn Fn(&str) -> Option<String>) -> String {
        let mut text = self.text.clone();
        let is_list = is_dotenv(&self.path);
        for Assignment { name, value, line } in self.assignments.iter().rev() {
            let (filled, nowhere) = match self.fates.get(name) {
                Some(Fate::Replaced(new)) => (fill(new), led_nowhere(new)),
                Some(Fate::Withheld(nowhere)) => (None, nowhere.clone()),
                Some(Fate::Passed) | None => continue,
            };
            match filled {
                None if is_list && line != value => {
                    text.replace_range(line.clone(), &format!("# {name} is withheld by devgate"));
                }
                filled => text.replace_range(value.clone(), &filled.unwrap_or(nowhere)),
            }
        }
        let is_added =
            |name: &String| is_list && self.assignments.iter().all(|it| it.name != *name);
        for (name, fate) in self.fates.iter().filter(|(name, _)| is_added(name)) {
            if let Some(value) = if let Fate::Replaced(new) = fate { fill(new) } else { None } {
                let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
                text = format!("{}{newline}{name}={value}{newline}", text.trim_end());
            }
        }
        text
    }
}

/// A replacement with no service behind it.
fn led_nowhere(replacement: &str) -> String {
    placeholder::fill(replacement, |found| {
        let Placeholder::Service { part, .. } = found else { return None };
        let value = match part.parse().ok()? {
            Part::Host | Part::Url => NOWHERE,
            Part::Port => "1",
            Part::Login => "",
            Part::User | Part::Password | Part::Database => "withheld",
        };
        Some(value.to_owned())
    })
}

fn assignments(path: &str, text: &str) -> Vec<Assignment> {
    let (is_list, is_code) = (is_dotenv(path), Language::of(path).is_some());
    let mut found = Vec::new();
    let mut section = "";
    let mut parents: Vec<(usize, &str)> = Vec::new();
    let mut start = 0;
    for whole in text.split_inclusive('\n') {
        let (line, at) = (whole.trim_end(), start);
        start += whole.len();
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            (section, parents) = (name, Vec::new());
        }
        let Some(parts) = ASSIGNMENT.captures(line) else { continue };
        let (Some(key), Some(value)) =
            (parts.name("name"), ["double", "single", "bare"].iter().find_map(|it| parts.name(it)))
        else {
            continue;
        };
        let indent = parts["indent"].len();
        parents.retain(|(outer, _)| *outer < indent);
        let outer = [stem(path), section].into_iter().chain(parents.iter().map(|(_, name)| *name));
        let names: Vec<&str> =
            outer.filter(|name| !is_list && !name.is_empty()).chain([key.as_str()]).collect();
        parents.push((indent, key.as_str()));
        // In code and templates, what has no quotes is an expression. In JSON it is a table.
        let is_expression = is_code && value.as_str().parse::<u16>().is_err()
            || !is_list
                && (value.is_empty()
                    || value.as_str().starts_with(['{', '[', '<', '&', '*', '|', '>']));
        if parts.name("bare").is_none() || !is_expression {
            let value = at + value.start()..at + value.end();
            found.push(Assignment { name: names.join("_"), value, line: at..at + line.len() });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use devgate_model::service::address::{Destination, Route};
    use devgate_model::service::store::Store;

    use super::*;

    fn redirected(path: &str, text: &str) -> Option<SettingsFile> {
        let route = &mut |world: &mut World, to: Destination| match to.store.and_then(Store::kind) {
            Some(kind) => Route::Service(world.provide(kind)),
            None => Route::Nowhere,
        };
        let is_passed = |name: &str| name == "PASSED";
        SettingsFile::redirected(path.into(), text.into(), &is_passed, &mut World::default(), route)
    }

    #[test]
    fn addresses_are_replaced_and_all_else_stays() {
        for (path, text, live) in [
            (
                ".env",
                "A=1\r\nexport URL=\"redis://:pw@h/1\" # ours\r\nMQ=amqp://h\r\n#OLD=mysql://u:p@h/d\r\nPASSED=redis://h\r\nPGHOST=h",
                "A=1\r\nexport URL=\"redis://{redis.login}{redis.host}:{redis.port}/1\" # ours\r\n# MQ is withheld by devgate\r\n\
                 #OLD=mysql://withheld.invalid:3306/d\r\nPASSED=redis://h\r\nPGHOST={postgres.host}\r\nPGPORT={postgres.port}\r\n",
            ),
            (
                "config/database.yml",
                "test: &test\n  adapter: postgresql\n  host: db.example\n  port: 6000\n  password: <%= x %>\n  pool: 5\n",
                "test: &test\n  adapter: postgresql\n  host: {postgres.host}\n  port: {postgres.port}\n  password: <%= x %>\n  pool: 5\n",
            ),
            (
                "local_settings.py",
                "HOST = 'h'\nDATABASES = {\n  'default': {\n    'ENGINE': 'db.mysql',\n    'HOST': 'h',\n    'USER': user(),\n  }\n}\nf('redis://h')",
                "HOST = 'h'\nDATABASES = {\n  'default': {\n    'ENGINE': 'db.mysql',\n    'HOST': '{mysql.host}',\n    'USER': user(),\n  }\n}\n\
                 f('redis://{redis.login}{redis.host}:{redis.port}')",
            ),
            (
                "app.ini",
                "[web]\nhost = a\n[database]\nhost = b\n",
                "[web]\nhost = a\n[database]\nhost = withheld.invalid\n",
            ),
            (
                "a.json",
                r#"{"a":"amqp://u:p@h","b":1}"#,
                r#"{"a":"amqp://withheld.invalid:5672","b":1}"#,
            ),
        ] {
            assert_eq!(
                redirected(path, text).unwrap().render(&|value| Some(value.to_owned())),
                live
            );
        }
        assert!(redirected(".env", "KEY=1\nDATABASE_URL=sqlite:///a.db\n").is_none());
    }

    #[test]
    fn while_nothing_runs_no_address_is_left() {
        let at_rest = |path, text| redirected(path, text).unwrap().render(&|_| None);
        assert_eq!(at_rest(".env", "URL=mysql://u:p@h/d\n"), "# URL is withheld by devgate\n");
        assert_eq!(
            at_rest("a.yml", "url: mysql://u:p@h/d\n"),
            "url: mysql://withheld.invalid:1/d\n"
        );
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples = ["é=redis://h # redis://é\nDB_HOST='h' redis://a\n[db]\n  port: 1,\n"];
        devgate_testkit::garble::never_panics(&samples, |text| {
            for file in [".env", "a.yml"].into_iter().filter_map(|path| redirected(path, text)) {
                file.render(&|_| None);
            }
        });
    }
}
