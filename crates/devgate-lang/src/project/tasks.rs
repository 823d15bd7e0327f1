//! Task runners that belong to no language: make, just, Task and mise.

use std::collections::{BTreeMap, BTreeSet};

use regex::{Captures, regex};
use serde_json::Value;

use super::call::Call;
use super::ecosystem::{Reading, Script};
use super::effect::Effect;
use super::folder::{Folder, entries, items, scalar, strings};
use super::make::{self, Makefile};

pub const PROGRAMS: &str = "make|gmake|just|task|mise";

pub struct Runner {
    /// The words before a task's name.
    pub command: &'static str,
    pub files: &'static [&'static str],
    /// Its flags that name a folder, those that name a file, and all that take a value.
    flags: [&'static str; 3],
    parse: fn(&Folder, &str) -> Tasks,
}

pub const RUNNERS: &[Runner] = &[
    Runner {
        command: "just",
        files: &["justfile", "Justfile", ".justfile"],
        flags: ["-d|--working-directory", "-f|--justfile", "-d|-f|--working-directory|--justfile"],
        parse: just,
    },
    Runner {
        command: "task",
        files: &[
            "Taskfile.yml",
            "Taskfile.yaml",
            "taskfile.yml",
            "taskfile.yaml",
            "Taskfile.dist.yml",
        ],
        flags: ["-d|--dir", "-t|--taskfile", "-d|-t|--dir|--taskfile"],
        parse: taskfile,
    },
    Runner {
        command: "mise run",
        files: &["mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml"],
        flags: ["-C|--cd", "--config", "-C|--cd|-j|--jobs"],
        parse: mise,
    },
    Runner {
        command: "make",
        files: make::FILES,
        flags: ["-C|--directory", "-f|--file", "-C|-f|--directory|--file"],
        parse: |folder, name| Makefile::read(folder, name).tasks(),
    },
];

#[derive(Default)]
pub(super) struct Task {
    pub needs: Vec<String>,
    /// Each runs in a shell of its own.
    pub commands: Vec<String>,
    /// Relative to the file's folder.
    pub dir: String,
}

#[derive(Default)]
pub struct Tasks {
    all: Vec<Task>,
    /// The places in `all` of each name's tasks.
    names: BTreeMap<String, Vec<usize>>,
    pub(super) default: Option<String>,
}

impl Tasks {
    pub(super) fn add<'a>(&mut self, names: impl IntoIterator<Item = &'a str>, task: Task) {
        for name in names {
            if !name.starts_with('.') && !name.contains('%') {
                self.default.get_or_insert_with(|| name.to_owned());
            }
            self.names.entry(name.to_owned()).or_default().push(self.all.len());
        }
        self.all.push(task);
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains_key(name)
    }

    /// The tasks of that name, or else those of the first pattern rule that fits it.
    fn places_of(&self, name: &str) -> Option<&Vec<usize>> {
        let fits = |(pattern, _): &(&String, _)| {
            let ends = pattern.split_once('%').filter(|(start, end)| start.len() + end.len() > 0);
            ends.is_some_and(|(start, end)| name.starts_with(start) && name.ends_with(end))
        };
        self.names.get(name).or_else(|| Some(self.names.iter().find(fits)?.1))
    }

    /// The commands of these tasks and of all that they need.
    fn scripts(&self, wanted: &[&str], folder: &Folder) -> Vec<Script> {
        let mut pending: Vec<_> = wanted.iter().map(|name| (*name, *name)).collect();
        let (mut seen_names, mut seen, mut scripts) =
            (BTreeSet::new(), BTreeSet::new(), Vec::new());
        while let Some((name, outer)) = pending.pop() {
            // By the GNU conventions, `check` runs the tests.
            let name_to_judge = if name == "check" && !self.has("test") { "test" } else { name };
            let label = if Effect::named(name).is_some() { name_to_judge } else { outer };
            let places = self.places_of(name).filter(|_| seen_names.insert(name));
            for task in places.into_iter().flatten().filter(|at| seen.insert(**at)) {
                let Task { needs, commands, dir } = &self.all[*task];
                let place = folder.enter(dir).unwrap_or_else(|| folder.clone());
                scripts.extend(commands.iter().map(|command| Script::new(label, command, &place)));
                pending.extend(needs.iter().map(|need| (need.as_str(), label)));
            }
        }
        scripts
    }
}

impl Runner {
    pub fn tasks(&self, folder: &Folder) -> Option<(&'static str, Tasks)> {
        let file = folder.first_of(self.files)?;
        Some((file, (self.parse)(folder, file)))
    }
}

pub fn read(call: &Call, folder: &Folder) -> Option<Reading> {
    let program = call.program.replace("gmake", "make");
    let runner = RUNNERS.iter().find(|it| it.command.split(' ').next() == Some(&program))?;
    let [dir_flags, file_flags, valued] = runner.flags;
    let mut wanted = call.operands(valued);
    if runner.command.ends_with(" run") {
        wanted.first().filter(|word| ["run", "r"].contains(word))?;
        wanted.remove(0);
    }
    wanted.retain(|word| !word.contains(['=', '$', '`']) && word.parse::<u32>().is_err());
    let Some(mut folder) = folder.enter(call.value(dir_flags).unwrap_or_default()) else {
        return Some(Effect::Unknown.into());
    };
    if program != "make" {
        folder = folder.nearest_with(runner.files).unwrap_or(folder);
    }
    let Some(file) = call.value(file_flags).or_else(|| folder.first_of(runner.files)) else {
        // A generated Makefile has the usual targets.
        let effects = wanted.iter().map(|target| match *target {
            "install" => Effect::Machine,
            "check" => Effect::Test,
            other => {
                Effect::named(other).filter(|it| *it != Effect::Build).unwrap_or(Effect::Stages)
            }
        });
        return Some(effects.max().unwrap_or(Effect::Stages).into());
    };
    let tasks = (runner.parse)(&folder, file);
    if wanted.is_empty() {
        wanted.extend(tasks.default.as_deref());
    }
    let mut scripts = tasks.scripts(&wanted, &folder);
    // Further words may be a task's arguments.
    let unread = wanted.first().filter(|name| !tasks.has(name));
    scripts.extend(unread.map(|name| Script::opaque(name, &folder)));
    Some(scripts.into())
}

/// Puts in the variables that `{{name}}` and `{{.name}}` stand for. Others become nothing.
fn fill(text: &str, variables: &BTreeMap<String, String>) -> String {
    let filled = regex!(r"\{\{\s*\.?(.*?)\s*\}\}").replace_all(text, |found: &Captures| {
        variables.get(&found[1]).cloned().unwrap_or_default()
    });
    filled.into_owned()
}

fn just(folder: &Folder, file: &str) -> Tasks {
    let text = folder.text(file).replace("\\\n", " ");
    let settings = regex!(r#"(?m)^(?:export )?([\w-]+)\s*:=\s*["'](.*)["']\s*$"#);
    let variables = settings.captures_iter(&text).map(|it| (it[1].into(), it[2].into())).collect();
    let header = regex!(r#"^@?([\w-]+)(?:"[^"]*"|'[^']*'|[^:"'])*:([^=].*|)$"#);
    let (mut tasks, mut lines) = (Tasks::default(), text.lines().peekable());
    while let Some(line) = lines.next() {
        if let Some(alias) = regex!(r"^alias ([\w-]+)\s*:=\s*([\w-]+)").captures(line) {
            tasks.add([&alias[1]], Task { needs: vec![alias[2].to_owned()], ..Task::default() });
        }
        let Some(found) = header.captures(line) else { continue };
        let mut commands = Vec::new();
        while let Some(line) = lines.next_if(|it| it.is_empty() || it.starts_with([' ', '\t'])) {
            commands.push(fill(line.trim().trim_start_matches(['@', '-']), &variables));
        }
        if commands.first().is_some_and(|first| first.starts_with("#!")) {
            commands = vec![commands.join("\n")];
        }
        let needs = found[2].split('#').next().unwrap_or_default().split([' ', '(', ')']);
        let needs = needs.map(String::from).collect();
        tasks.add([&found[1]], Task { needs, commands, dir: String::new() });
    }
    tasks
}

fn taskfile(folder: &Folder, file: &str) -> Tasks {
    let mut tasks = Tasks { default: Some("default".to_owned()), ..Tasks::default() };
    let top = folder.yaml(file);
    add_taskfile(&mut tasks, &top, "", "");
    for (namespace, include) in entries(&top["includes"]) {
        let Some(path) = include.as_str().or(include["taskfile"].as_str()) else { continue };
        let inside = RUNNERS[1].files.iter().map(|name| format!("{path}/{name}"));
        if let Some(path) =
            [path.to_owned()].into_iter().chain(inside).find(|it| folder.has_file(it))
        {
            let dir = include["dir"].as_str().unwrap_or_default();
            add_taskfile(&mut tasks, &folder.yaml(&path), &format!("{namespace}:"), dir);
        }
    }
    tasks
}

fn add_taskfile(tasks: &mut Tasks, file: &Value, prefix: &str, dir: &str) {
    for (name, written) in entries(&file["tasks"]) {
        let variables = entries(&file["vars"]).chain(entries(&written["vars"]));
        let variables =
            variables.filter_map(|(name, it)| Some((name.clone(), scalar(it)?))).collect();
        let steps = if written.is_object() { &written["cmds"] } else { written };
        let steps = || items(steps).iter().chain(items(&written["cmd"]));
        let called = steps().filter_map(|step| step["task"].as_str());
        let needs =
            items(&written["deps"]).iter().filter_map(|it| it.as_str().or(it["task"].as_str()));
        let commands =
            steps().filter_map(|it| it.as_str().or(it["cmd"].as_str()).or(it["defer"].as_str()));
        let task = Task {
            needs: needs.chain(called).map(|name| format!("{prefix}{name}")).collect(),
            commands: commands.map(|command| fill(command, &variables)).collect(),
            dir: format!("./{dir}/{}", written["dir"].as_str().unwrap_or_default()),
        };
        let names = strings(&written["aliases"]).chain([name.clone()]);
        let names: Vec<_> = names.map(|name| format!("{prefix}{name}")).collect();
        tasks.add(names.iter().map(String::as_str), task);
    }
}

fn mise(folder: &Folder, file: &str) -> Tasks {
    let mut tasks = Tasks { default: Some("default".to_owned()), ..Tasks::default() };
    for (name, written) in entries(&folder.toml(file)["tasks"]) {
        let run = if written.is_object() { &written["run"] } else { written };
        let commands = strings(run).chain(strings(&written["file"]));
        let task = Task {
            needs: strings(&written["depends"]).chain(strings(&written["depends_post"])).collect(),
            commands: commands.map(|command| fill(&command, &BTreeMap::new())).collect(),
            dir: fill(written["dir"].as_str().unwrap_or_default(), &BTreeMap::new()),
        };
        let names: Vec<_> = strings(&written["alias"]).chain([name.clone()]).collect();
        tasks.add(names.iter().map(String::as_str), task);
    }
    for place in ["mise-tasks", ".mise-tasks", ".mise/tasks", ".config/mise/tasks"] {
        for file in folder.child(place).files() {
            let task = Task { commands: vec![format!("./{place}/{file}")], ..Task::default() };
            tasks.add([crate::paths::stem(&file)], task);
        }
    }
    tasks
}
