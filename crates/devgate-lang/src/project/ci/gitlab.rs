//! GitLab CI, with local includes, `extends`, `!reference`, `rules` and `parallel`.

use std::collections::{BTreeMap, BTreeSet};

use regex::{Captures, Regex, regex};
use serde_json::{Map, Value, json};

use super::expression::holds;
use super::{Container, Job, Obstacle, ROOT, Step, matrix};
use crate::project::call::matches_word;
use crate::project::folder::{Folder, entries, items, scalar, strings};
use crate::project::judge::Variables;
use crate::project::toolchain::Toolchain;
use crate::project::{Effect, shell};

const FILE: &str = ".gitlab-ci.yml";
const KEYWORDS: &str = "default|include|stages|variables|workflow|image|services|cache|spec|\
                        before_script|after_script|.*";
/// GitLab's own limit on `extends` and `!reference`.
const DEEPEST: usize = 11;

/// The pipelines that a merge request starts: its own, and its branch's.
const PIPELINES: [&[(&str, &str)]; 2] = [
    &[
        ("CI_PIPELINE_SOURCE", "merge_request_event"),
        ("CI_MERGE_REQUEST_IID", "1"),
        ("CI_MERGE_REQUEST_ID", "1"),
        ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main"),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "topic"),
    ],
    &[("CI_PIPELINE_SOURCE", "push"), ("CI_COMMIT_BRANCH", "topic")],
];

pub fn jobs(root: &Folder) -> Vec<Job> {
    let (top, files, mut jobs) = read(root);
    for (name, written) in entries(&top).filter(|(name, _)| !matches_word(KEYWORDS, name)) {
        if let Some(parent) = strings(&written["extends"]).find(|it| !top[it].is_object()) {
            root.fault(&files[name], &format!("`{name}` extends `{parent}`, which was not found"));
        }
        if top["variables"].is_string() || written["variables"].is_string() {
            root.fault(
                &files[name],
                "`variables` is no table; a plain space must follow each colon",
            );
        }
        let mut job = extended(written, &top, &mut DEEPEST.pow(2));
        for key in ["image", "services", "before_script"] {
            let default = top["default"].get(key).or(top.get(key));
            if let (Some(job), Some(default)) = (job.as_object_mut(), default)
                && written["inherit"]["default"] != false
            {
                job.entry(key).or_insert_with(|| default.clone());
            }
        }
        let job = resolved(&job, &top, &mut 10_000);
        let mut own = variables(&top["variables"]);
        own.extend(variables(&job["variables"]));
        let Some(rule) = PIPELINES.iter().find_map(|facts| rule_for(&job, facts, &own)) else {
            continue;
        };
        own.extend(variables(&rule["variables"]));
        let may_fail = rule["allow_failure"] == true || job["allow_failure"] == true;
        for entry in parallel(&job["parallel"], root) {
            let own = own.clone().into_iter().chain(entry).collect();
            jobs.push(make(&files[name], name, &job, own, may_fail));
        }
    }
    jobs
}

/// All keys of the file and its includes, the file that gave each, and a job for each other include.
fn read(root: &Folder) -> (Value, BTreeMap<String, String>, Vec<Job>) {
    let (mut pending, mut seen) = (vec![FILE.to_owned()], BTreeSet::new());
    let (mut top, mut files, mut unread) = (json!({}), BTreeMap::new(), Vec::new());
    while let Some(file) = pending.pop() {
        if !seen.insert(file.clone()) {
            continue;
        }
        if file != FILE && !root.has_file(&file) {
            root.fault(&file, "it is included, and it is not there");
        }
        let document = root.yaml(&file);
        for include in items(&document["include"]) {
            match include.as_str().or(include["local"].as_str()).filter(|it| !it.contains("://")) {
                Some(path) => pending.extend(included(root, path)),
                None => {
                    let names =
                        strings(include).chain(entries(include).flat_map(|it| strings(it.1)));
                    let script = format!("include: {}", names.collect::<Vec<_>>().join(" "));
                    let steps = vec![Step {
                        script,
                        name: "checks".into(),
                        obstacle: Some(Obstacle::Action),
                        ..Step::default()
                    }];
                    unread.push(Job { file: file.clone(), steps, ..Job::default() });
                }
            }
        }
        for (key, _) in entries(&document) {
            files.entry(key.clone()).or_insert_with(|| file.clone());
        }
        if document.is_object() {
            top = merged(&document, &top);
        }
    }
    (top, files, unread)
}

fn included(root: &Folder, pattern: &str) -> Vec<String> {
    let pattern = pattern.trim_start_matches('/');
    let (folders, name) = pattern.rsplit_once('/').unwrap_or(("", pattern));
    if !pattern.contains('*') {
        return vec![pattern.to_owned()];
    }
    let mut paths = Vec::new();
    for folder in root.folders_matching(folders) {
        let names = folder.files().into_iter().filter(|file| matches_word(name, file));
        paths.extend(names.filter_map(|file| folder.path(&file)));
    }
    paths
}

fn merged(under: &Value, over: &Value) -> Value {
    let (Some(under), Some(over)) = (under.as_object(), over.as_object()) else {
        return over.clone();
    };
    let mut all: Map<_, _> = under.clone();
    for (key, value) in over {
        let value = all.get(key).map_or_else(|| value.clone(), |own| merged(own, value));
        all.insert(key.clone(), value);
    }
    all.into()
}

/// `budget` ends a circle, which GitLab would refuse.
fn extended(job: &Value, top: &Value, budget: &mut usize) -> Value {
    let mut all = json!({});
    for parent in strings(&job["extends"]) {
        if let Some(left) = budget.checked_sub(1).filter(|_| top[&parent].is_object()) {
            *budget = left;
            all = merged(&all, &extended(&top[&parent], top, budget));
        }
    }
    merged(&all, job)
}

/// With each `!reference` replaced, and lists in lists made flat.
fn resolved(value: &Value, top: &Value, budget: &mut usize) -> Value {
    let mut value = value;
    let mut depth = 0;
    while let Some(path) = value.get("reference").filter(|it| it.is_array() && depth < DEEPEST) {
        value = strings(path).fold(top, |value, key| &value[&key]);
        depth += 1;
    }
    // Each reference takes much of the budget, so that a circle of them ends before the stack does.
    let Some(left) = budget.checked_sub(depth * 50) else { return Value::Null };
    *budget = left;
    match value {
        Value::Array(list) => {
            list.iter().flat_map(|it| items(&resolved(it, top, budget)).to_vec()).collect()
        }
        Value::Object(table) if depth < DEEPEST => {
            table.iter().map(|(key, it)| (key.clone(), resolved(it, top, budget))).collect()
        }
        other => other.clone(),
    }
}

fn variables(table: &Value) -> Variables {
    let values =
        entries(table).map(|(name, it)| (name, scalar(it).or_else(|| scalar(&it["value"]))));
    values.filter_map(|(name, value)| Some((name.clone(), value?))).collect()
}

/// The rule by which a job runs in a pipeline without anyone starting it.
fn rule_for<'a>(job: &'a Value, facts: &[(&str, &str)], own: &Variables) -> Option<&'a Value> {
    let usual = [("CI_DEFAULT_BRANCH", "main"), ("CI_COMMIT_REF_NAME", "topic"), ("CI", "true")];
    let mut known = own.clone();
    known.extend(
        facts.iter().chain(&usual).map(|(name, value)| (name.to_string(), value.to_string())),
    );
    let kinds = if facts[0].1 == "push" { "branches|pushes" } else { "merge_requests" };
    let names_it = |list: &Value| {
        let refs = list.get("refs").unwrap_or(list);
        (!refs.is_object() && !refs.is_null()).then(|| {
            strings(refs).any(|it| matches_word(kinds, it.split('@').next().unwrap_or_default()))
        })
    };
    let rule = if job["rules"].is_null() {
        let conditions = strings(&job["only"]["variables"]).map(|it| condition(&it, &known));
        let is_on = names_it(&job["only"]) != Some(false)
            && names_it(&job["except"]) != Some(true)
            && conditions.reduce(|any, next| any || next) != Some(false);
        is_on.then_some(job)?
    } else {
        let applies = |rule: &&Value| rule["if"].as_str().is_none_or(|it| condition(it, &known));
        // Which files change is not known yet, so a rule about them never rules a job out.
        let rules = items(&job["rules"])
            .iter()
            .filter(|it| it["changes"].is_null() || it["when"] != "never");
        rules.into_iter().find(applies)?
    };
    let when = rule["when"].as_str().or(job["when"].as_str()).unwrap_or_default();
    (!["never", "manual", "on_failure"].contains(&when)).then_some(rule)
}

/// Evaluates a rule's `if` by writing it as one of GitHub's expressions.
fn condition(text: &str, known: &Variables) -> bool {
    let part = regex!(r#"\$\{?(\w+)\}?(?:\s*([=!])~\s*/((?:[^/\\]|\\.)*)/(\w*))?|"([^"]*)""#);
    let literal = |text: &str| format!("'{}'", text.replace('\'', "''"));
    let translated = part.replace_all(text, |found: &Captures| {
        let Some(name) = found.get(1).map(|name| name.as_str()) else { return literal(&found[5]) };
        let value = known.get(name);
        match found.get(3) {
            _ if name.starts_with("CI_PROJECT_") || name.starts_with("CI_SERVER_") => {
                "unknown".to_owned()
            }
            Some(pattern) => {
                let flags = if found[4].contains('i') { "(?i)" } else { "" };
                let pattern = Regex::new(&format!("{flags}{}", pattern.as_str()));
                let fits = pattern.is_ok_and(|it| it.is_match(value.map_or("", String::as_str)));
                (fits == (&found[2] == "=")).to_string()
            }
            None => value.map_or("null".to_owned(), |value| literal(value)),
        }
    });
    holds(&translated.as_ref().into(), &json!({"*": 0})) != Some(false)
}

/// The variables of each job that `parallel` makes and that is worth running here.
fn parallel(written: &Value, root: &Folder) -> Vec<Variables> {
    // One job that is told that it is the only one runs every shard.
    if written.is_number() {
        return vec![["CI_NODE_INDEX", "CI_NODE_TOTAL"].map(|it| (it.into(), "1".into())).into()];
    }
    let all = items(&written["matrix"]).iter().filter_map(matrix::expand).flatten();
    let (near, _) = matrix::choose(all.map(|entry| (entry, 0)).collect(), root.machine());
    let chosen: Vec<_> = near.into_iter().map(|entry| variables(&entry.into())).collect();
    if chosen.is_empty() { vec![Variables::new()] } else { chosen }
}

fn make(file: &str, name: &str, job: &Value, mut own: Variables, may_fail: bool) -> Job {
    let mut known = own.clone();
    known.insert("CI_PROJECT_DIR".to_owned(), ROOT.to_owned());
    for value in own.values_mut() {
        *value = shell::expand(&shell::expand(value, &known), &known);
        // Any other variable is set in the project's settings, or by the pipeline.
        if let Some(other) = shell::variables_in(&value.replace(ROOT, "")).next() {
            *value = format!("${{{{ {other} }}}}");
        }
    }
    let image_of = |it: &Value| Some(shell::expand(it.as_str().or(it["name"].as_str())?, &known));
    let services = items(&job["services"]).iter().filter_map(|service| {
        let image = image_of(service)?;
        let host = image.split(':').next()?.replace('/', "-");
        let name =
            service["alias"].as_str().and_then(|it| it.split([',', ' ']).next()).unwrap_or(&host);
        // A service gets the job's variables too.
        let mut given = own.clone();
        given.extend(variables(&service["variables"]));
        Some((name.to_owned(), Container { image, variables: given, ports: Vec::new() }))
    });
    let image = image_of(&job["image"]).unwrap_or_default();
    let pinned = crate::paths::file_name(&image).split_once(':');
    let pinned = pinned.and_then(|(name, tag)| Some((Toolchain::named(name)?, tag.to_owned())));
    let stage = job["stage"].as_str().unwrap_or_default();
    let deploys = !job["environment"].is_null()
        || name == "pages"
        || Effect::named(stage) == Some(Effect::Publishes);
    let is_foreign = matrix::system_distance(&job["tags"].to_string()).is_none();
    // All lines run in one shell. A line with `: ` in it reads as a table, which GitLab refuses.
    let lines: Vec<_> = strings(&job["before_script"]).chain(strings(&job["script"])).collect();
    let script = regex!(r"\$CI_PROJECT_DIR\b|\$\{CI_PROJECT_DIR\}")
        .replace_all(&lines.join("\n"), regex::NoExpand(ROOT))
        .into_owned();
    let obstacle = [
        (deploys, Obstacle::Deploys),
        (is_foreign, Obstacle::OtherShell),
        (!job["secrets"].is_null(), Obstacle::Secret),
        (may_fail, Obstacle::MayFail),
    ];
    let obstacle = obstacle.into_iter().find_map(|(applies, obstacle)| applies.then_some(obstacle));
    Job {
        file: file.to_owned(),
        names: vec![name.to_owned()],
        services: services.collect(),
        toolchains: pinned.into_iter().collect(),
        steps: vec![Step { name: name.to_owned(), script, obstacle, ..Step::default() }],
        variables: own,
    }
}
