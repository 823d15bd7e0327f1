//! A project's files, wherever they are kept, and the machine that is to run its checks.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use devgate_model::text::{INPUT_LIMIT, decode_lossy, one_line};
use serde_json::Value;

use super::call::matches_word;
use super::toolchain::{Toolchain, Version};

/// A checkout or a commit. Paths start at the repository's root, which is the empty path.
pub trait Files {
    fn is_file(&self, path: &str) -> bool;
    fn is_folder(&self, path: &str) -> bool;
    /// The sorted names of all that lies directly in a folder.
    fn names_in(&self, folder: &str) -> Vec<String>;
    fn read(&self, path: &str) -> Option<Vec<u8>>;
}

/// No method runs a program.
pub trait Machine {
    /// Whether a program is on `PATH`.
    fn has(&self, program: &str) -> bool;
    /// The version of the toolchain that is on `PATH`.
    fn version(&self, toolchain: &Toolchain) -> Option<Version>;
    /// Whether the user's checkout has a path. Where tools are kept is no part of any commit.
    fn checkout_has(&self, path: &str) -> bool;
}

pub struct Project<'a> {
    files: &'a dyn Files,
    machine: &'a dyn Machine,
    parsed: RefCell<HashMap<String, Rc<Value>>>,
    faults: RefCell<BTreeMap<String, String>>,
}

impl<'a> Project<'a> {
    pub fn new(files: &'a dyn Files, machine: &'a dyn Machine) -> Self {
        Self { files, machine, parsed: RefCell::default(), faults: RefCell::default() }
    }

    pub fn root(&'a self) -> Folder<'a> {
        Folder { project: self, dir: String::new() }
    }

    /// Each file that could not be read so far, with the cause. Such a file reads as empty.
    pub fn faults(&self) -> BTreeMap<String, String> {
        self.faults.borrow().clone()
    }
}

#[derive(Clone)]
pub struct Folder<'a> {
    project: &'a Project<'a>,
    /// Relative to the repository root, and empty for the root itself.
    pub dir: String,
}

/// Folders that hold other people's code, or what was built.
const FOREIGN: &[&str] = &["node_modules", "target", "vendor", "venv", "third_party", "deps"];

impl<'a> Folder<'a> {
    /// The path from the root. `None` if it leads outside, or depends on a variable.
    pub fn path(&self, relative: &str) -> Option<String> {
        if relative.starts_with(['/', '~']) || relative.contains(['$', '`']) {
            return None;
        }
        let mut parts = Vec::new();
        for part in self.dir.split('/').chain(relative.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                name => parts.push(name),
            }
        }
        Some(parts.join("/"))
    }

    /// The folder with this path from the root.
    pub fn at(&self, dir: &str) -> Self {
        Self { project: self.project, dir: dir.to_owned() }
    }

    pub fn enter(&self, relative: &str) -> Option<Self> {
        Some(self.at(&self.path(relative)?))
    }

    pub fn child(&self, name: &str) -> Self {
        self.at([&self.dir, name].join("/").trim_matches('/'))
    }

    /// The folders around it, up to the repository root.
    pub fn above(&self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::successors(self.enter(".."), |folder| folder.enter(".."))
    }

    /// This folder, or the nearest around it, that has one of these files.
    pub fn nearest_with(&self, names: &[&str]) -> Option<Self> {
        [self.clone()].into_iter().chain(self.above()).find(|folder| folder.has_any(names))
    }

    pub fn machine(&self) -> &'a dyn Machine {
        self.project.machine
    }

    pub fn installed(&self, program: &str) -> bool {
        self.project.machine.has(program)
    }

    pub fn checkout_has(&self, name: &str) -> bool {
        self.path(name).is_some_and(|path| self.project.machine.checkout_has(&path))
    }

    pub fn exists(&self) -> bool {
        self.project.files.is_folder(&self.dir)
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.path(name).is_some_and(|path| self.project.files.is_file(&path))
    }

    pub fn has(&self, name: &str) -> bool {
        self.has_file(name) || self.enter(name).is_some_and(|folder| folder.exists())
    }

    pub fn has_any(&self, names: &[&str]) -> bool {
        self.first_of(names).is_some()
    }

    pub fn first_of<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| self.has(name))
    }

    pub fn fault(&self, name: &str, cause: &str) {
        let path = self.path(name).unwrap_or_else(|| name.to_owned());
        self.project.faults.borrow_mut().entry(path).or_insert_with(|| one_line(cause, 160));
    }

    /// With `\n` line ends and no byte-order mark. A missing file is empty.
    pub fn text(&self, name: &str) -> String {
        let bytes = self.path(name).and_then(|path| self.project.files.read(&path));
        let bytes = bytes.unwrap_or_default();
        if bytes.len() > INPUT_LIMIT {
            self.fault(name, "it is over 1 MiB");
            return String::new();
        }
        decode_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n")
    }

    /// Comments and trailing commas are allowed, as many tools allow them.
    pub fn json(&self, name: &str) -> Rc<Value> {
        self.parse(name, |text| {
            serde_json::from_str(text).or_else(|error| {
                let comment = regex::regex!(r#"("(?:[^"\\]|\\.)*")|//.*|(?s:/\*.*?\*/)"#);
                let comma = regex::regex!(r#"("(?:[^"\\]|\\.)*")|,(\s*[}\]])"#);
                serde_json::from_str(&comma.replace_all(&comment.replace_all(text, "$1"), "$1$2"))
                    .map_err(|_| error.to_string())
            })
        })
    }

    /// As JSON, where indexing by a missing key gives null.
    pub fn toml(&self, name: &str) -> Rc<Value> {
        self.parse(name, |text| {
            toml::from_str(text).map_err(|error| {
                let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
                format!("line {}: {}", before.split(|byte| *byte == b'\n').count(), error.message())
            })
        })
    }

    pub fn yaml(&self, name: &str) -> Rc<Value> {
        self.parse(name, parse_yaml)
    }

    fn parse(&self, name: &str, parser: fn(&str) -> Result<Value, String>) -> Rc<Value> {
        let Some(path) = self.path(name) else { return Rc::default() };
        if let Some(value) = self.project.parsed.borrow().get(&path) {
            return value.clone();
        }
        let text = self.text(name);
        let parsed = if text.trim().is_empty() { Ok(Value::Null) } else { parser(&text) };
        let value =
            Rc::new(parsed.inspect_err(|cause| self.fault(name, cause)).unwrap_or_default());
        self.project.parsed.borrow_mut().insert(path, value.clone());
        value
    }

    fn visible_names(&self) -> impl Iterator<Item = String> {
        self.project.files.names_in(&self.dir).into_iter().filter(|name| !name.starts_with('.'))
    }

    pub fn files(&self) -> Vec<String> {
        self.visible_names().filter(|name| self.has_file(name)).collect()
    }

    pub fn subfolders(&self) -> Vec<String> {
        self.visible_names().filter(|name| self.child(name).exists()).collect()
    }

    /// The project's own files at any depth, relative to this folder.
    pub fn walk(&self) -> impl Iterator<Item = String> + use<'a> {
        let (top, mut pending) = (self.clone(), vec![String::new()]);
        let levels = std::iter::from_fn(move || {
            let prefix = pending.pop()?;
            let folder = top.child(&prefix);
            let own = folder.subfolders().into_iter().filter(|it| !FOREIGN.contains(&it.as_str()));
            pending.extend(own.map(|name| format!("{prefix}{name}/")));
            Some(folder.files().into_iter().map(move |name| format!("{prefix}{name}")))
        });
        levels.flatten()
    }

    /// The folders that a pattern such as `packages/*` names. `**` goes two folders down.
    pub fn folders_matching(&self, pattern: &str) -> Vec<Self> {
        let mut found = vec![self.clone()];
        for part in pattern.split('/').filter(|part| !["", "."].contains(part)) {
            let mut next = Self::children_matching(&found, part);
            if part == "**" {
                next.extend(Self::children_matching(&next, part));
                next.append(&mut found);
            }
            found = next;
        }
        found
    }

    fn children_matching(folders: &[Self], pattern: &str) -> Vec<Self> {
        let mut children = Vec::new();
        for folder in folders {
            let mut names = folder.project.files.names_in(&folder.dir);
            let is_hidden = |name: &str| name.starts_with('.') || FOREIGN.contains(&name);
            names.retain(|name| name == pattern || !is_hidden(name) && matches_word(pattern, name));
            children.extend(names.iter().map(|name| folder.child(name)).filter(Self::exists));
        }
        children
    }
}

/// As CI systems read it: `on` and `yes` are words, and `!reference [a]` is `{reference: [a]}`.
/// Of several documents, the last counts.
pub fn parse_yaml(text: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        local_tags_as_maps: true,
        with_snippet: false,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
    };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(text, options).map_err(|it| it.to_string())?;
    Ok(documents.into_iter().next_back().unwrap_or_default())
}

/// A string, number or switch as text.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// A list's items, or the value itself where one item may stand for a list.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

pub fn strings(list: &Value) -> impl Iterator<Item = String> {
    items(list).iter().filter_map(scalar)
}

pub fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

pub fn keys(table: &Value) -> impl Iterator<Item = String> {
    entries(table).map(|(key, _)| key.clone())
}
