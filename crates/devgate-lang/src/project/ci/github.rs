//! GitHub's workflows and those of Gitea and Forgejo, with local reusable workflows and actions.

use std::collections::{BTreeMap, BTreeSet};
use std::env::consts::OS;
use std::rc::Rc;

use regex::regex;
use serde_json::{Value, json};

use super::expression::{fill, fill_value, holds};
use super::{Container, Job, Obstacle, ROOT, Step, actions, holds_secret, matrix};
use crate::project::call::matches_word;
use crate::project::folder::{Folder, entries, items, keys, scalar, strings};
use crate::project::judge::Variables;

pub const FOLDERS: &[&str] = &[".forgejo/workflows", ".gitea/workflows", ".github/workflows"];
const BRANCH: &str = "topic";
const USUAL_BASES: [&str; 5] = ["main", "master", "develop", "dev", "trunk"];
/// More than any project's workflows make, and a bound for those that call each other without end.
const MOST_CALLS: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
enum Event {
    PullRequest,
    /// Of the pull request's branch.
    Push,
    /// To the default branch, which stands in where no workflow runs for a pull request.
    Merge,
}

fn event(on: &Value) -> Option<Event> {
    let has = |name: &str| strings(on).chain(keys(on)).any(|event| event == name);
    let allows = |list: &Value, names: &[&str]| {
        strings(list).any(|it| names.iter().any(|name| matches_word(&it.replace("**", "*"), name)))
    };
    let (request, push) = (&on["pull_request"], &on["push"]);
    let is_for_code =
        request["types"].is_null() || allows(&request["types"], &["synchronize", "opened"]);
    if has("pull_request") && is_for_code {
        return Some(Event::PullRequest);
    }
    let only_tags =
        push["branches"].is_null() && push["branches-ignore"].is_null() && !push["tags"].is_null();
    if !has("push") || only_tags {
        None
    } else if push["branches"].is_null() || allows(&push["branches"], &[BRANCH]) {
        Some(Event::Push)
    } else {
        allows(&push["branches"], &USUAL_BASES).then_some(Event::Merge)
    }
}

fn context(event: Event) -> Value {
    let (name, reference) = match event {
        Event::PullRequest => ("pull_request", "refs/pull/1/merge"),
        Event::Push | Event::Merge => ("push", "refs/heads/topic"),
    };
    let user = json!({"*": 0, "login": "developer"});
    let request = json!({"*": 0, "draft": false, "merged": false, "labels": [], "user": user});
    let action = if event == Event::PullRequest { "synchronize" } else { "" };
    let github = json!({
        "*": 0, "event_name": name, "ref": reference, "ref_name": BRANCH, "ref_type": "branch",
        "head_ref": BRANCH, "actor": "developer", "workspace": ROOT, "sha": "HEAD",
        "event": {"*": 0, "action": action, "pull_request": request, "inputs": null},
    });
    let system = if OS == "macos" { "macOS" } else { "Linux" };
    json!({
        "*": 0, "github": github, "gitea": github, "forgejo": github, "inputs": {}, "env": {},
        "matrix": {}, "runner": {"*": 0, "os": system, "debug": ""},
    })
}

pub fn jobs(root: &Folder, folder: &str) -> Vec<Job> {
    let mut workflows = Vec::new();
    for name in root.child(folder).files().iter().filter(|it| matches_word("*.yml|*.yaml", it)) {
        let file = format!("{folder}/{name}");
        let triggers = &root.yaml(&file)["on"];
        if triggers.is_null() {
            root.fault(&file, "it has no `on`, so nothing starts it");
        }
        workflows.extend(event(triggers).map(|event| (file, event)));
    }
    let only_merges = workflows.iter().all(|(_, event)| *event == Event::Merge);
    let mut reader = Reader { root: root.clone(), open: Vec::new(), calls: 0 };
    let wanted = workflows.iter().filter(|(_, event)| only_merges || *event != Event::Merge);
    wanted.flat_map(|(file, event)| reader.workflow(file, context(*event))).collect()
}

struct Reader<'a> {
    root: Folder<'a>,
    /// The workflows and actions that led here.
    open: Vec<String>,
    calls: usize,
}

/// A step, and its place in the job, which is the same for every entry of a matrix.
type Placed = (Vec<usize>, Step);

fn variables(table: &Value, context: &Value) -> Variables {
    let written = entries(table).map(|(name, it)| (name.clone(), scalar(it).unwrap_or_default()));
    written.map(|(name, value)| (name, fill(&value, context))).collect()
}

fn with_variables(context: &Value, more: &Variables) -> Value {
    let mut context = context.clone();
    more.iter().for_each(|(name, value)| context["env"][name] = value.as_str().into());
    context
}

/// What a step hands to later ones is known only once its script is read.
fn forget_variables_set_by(script: &str, context: &mut Value) {
    if let Some(known) = context["env"].as_object_mut().filter(|_| script.contains("GITHUB_ENV")) {
        known.retain(|name, _| !script.contains(&format!("{name}=")));
        known.insert("*".to_owned(), 0.into());
    }
}

/// The inputs of a workflow or action: what the caller gives, over the defaults.
fn inputs(declared: &Value, given: &Value, context: &Value) -> Value {
    let defaults = entries(declared).map(|(name, input)| (name, &input["default"]));
    defaults
        .chain(entries(given))
        .map(|(name, it)| (name.clone(), fill_value(it, context)))
        .collect()
}

impl Reader<'_> {
    fn enter(&mut self, file: &str) -> Option<Rc<Value>> {
        self.calls += 1;
        if self.calls > MOST_CALLS || self.open.iter().any(|open| open == file) {
            self.root.fault(file, "it is called without end");
            return None;
        }
        if !self.root.has_file(file) {
            self.root.fault(file, "a workflow calls it, and it is not there");
            return None;
        }
        self.open.push(file.to_owned());
        Some(self.root.yaml(file))
    }

    fn workflow(&mut self, file: &str, context: Value) -> Vec<Job> {
        let Some(workflow) = self.enter(file) else { return Vec::new() };
        let mut jobs = Vec::new();
        for (id, job) in entries(&workflow["jobs"]) {
            if runs(&workflow, id, &context) {
                jobs.extend(self.matrix_jobs(file, &workflow, (id, job), &context));
            }
        }
        self.open.pop();
        jobs
    }

    fn matrix_jobs(
        &mut self,
        file: &str,
        workflow: &Value,
        (id, job): (&str, &Value),
        context: &Value,
    ) -> Vec<Job> {
        let written = fill_value(&job["strategy"]["matrix"], context);
        let Some(mut all) = matrix::expand(&written) else {
            self.root.fault(file, &format!("the matrix of `{id}` is too large"));
            return Vec::new();
        };
        if all.is_empty() {
            all.push(if written.is_null() {
                Default::default()
            } else {
                [("*".to_owned(), 0.into())].into_iter().collect()
            });
        }
        let of_entry = |entry: &matrix::Entry| {
            let mut context = context.clone();
            context["matrix"] = entry.clone().into();
            context
        };
        let fitting = all.into_iter().filter_map(|entry| {
            let runner = if job["uses"].is_string() { &job["with"] } else { &job["runs-on"] };
            let distance =
                matrix::system_distance(&fill_value(runner, &of_entry(&entry)).to_string())?;
            Some((entry, distance))
        });
        let (near, far) = matrix::choose(fitting.collect(), self.root.machine());
        if let Some(called) = job["uses"].as_str() {
            return near
                .iter()
                .flat_map(|entry| self.called(file, called, job, of_entry(entry)))
                .collect();
        }
        let mut jobs: Vec<_> =
            near.iter().map(|it| self.job(file, workflow, (id, job), of_entry(it))).collect();
        // A linter often runs for one version alone, which need not be the nearest.
        let has_conditions =
            items(&job["steps"]).iter().any(|step| step["if"].to_string().contains("matrix"));
        for entry in far.iter().filter(|_| has_conditions) {
            for (place, step) in self.job(file, workflow, (id, job), of_entry(entry)).1 {
                if !jobs.iter().flat_map(|job| &job.1).any(|(known, _)| *known == place) {
                    jobs[0].1.push((place, Step { is_for_another_entry: true, ..step }));
                }
            }
        }
        let finished = jobs.into_iter().map(|(job, mut steps)| {
            steps.sort_by(|left, right| left.0.cmp(&right.0));
            Job { steps: steps.into_iter().map(|(_, step)| step).collect(), ..job }
        });
        finished.collect()
    }

    fn called(&mut self, file: &str, called: &str, job: &Value, mut context: Value) -> Vec<Job> {
        let Some(path) = called.strip_prefix("./") else {
            let steps = vec![actions::unknown(called)];
            return vec![Job { file: file.to_owned(), steps, ..Job::default() }];
        };
        let declared = self.root.yaml(path);
        context["inputs"] =
            inputs(&declared["on"]["workflow_call"]["inputs"], &job["with"], &context);
        context["matrix"] = json!({});
        self.workflow(path, context)
    }

    fn job(
        &mut self,
        file: &str,
        workflow: &Value,
        (id, written): (&str, &Value),
        context: Value,
    ) -> (Job, Vec<Placed>) {
        let mut own = variables(&workflow["env"], &context);
        own.extend(variables(&written["container"]["env"], &context));
        own.extend(variables(&written["env"], &with_variables(&context, &own)));
        let mut context = with_variables(&context, &own);
        let services = services(&fill_value(&written["services"], &context));
        context["job"] = json!({"*": 0, "services": published_ports(&services)});
        let title = written["name"].as_str().map(|name| fill(name, &context));
        let names = [id.to_owned()].into_iter().chain(title).collect();
        let mut job =
            Job { file: file.to_owned(), names, variables: own, services, ..Job::default() };
        let default = |key: &str| {
            let tables = [written, workflow].into_iter();
            tables.filter_map(|it| it["defaults"]["run"][key].as_str()).next().unwrap_or_default()
        };
        let defaults = [default("working-directory"), default("shell")];
        let mut steps = self.steps(&written["steps"], defaults, &context, &mut job);
        let obstacle = if !written["environment"].is_null()
            && !regex!(r"(?i)test|\bci\b").is_match(&written["environment"].to_string())
        {
            Some(Obstacle::Deploys)
        } else {
            (holds(&written["continue-on-error"], &context) == Some(true))
                .then_some(Obstacle::MayFail)
        };
        steps.iter_mut().for_each(|(_, step)| step.obstacle = step.obstacle.or(obstacle));
        (job, steps)
    }

    fn steps(
        &mut self,
        list: &Value,
        defaults: [&str; 2],
        context: &Value,
        job: &mut Job,
    ) -> Vec<Placed> {
        let (mut steps, mut of_job) = (Vec::new(), context.clone());
        for (at, written) in items(list).iter().enumerate() {
            let own = variables(&written["env"], &of_job);
            let context = &with_variables(&of_job, &own);
            if holds(&written["if"], context) == Some(false) {
                continue;
            }
            let may_fail = holds(&written["continue-on-error"], context) == Some(true);
            let made = match written["uses"].as_str() {
                Some(action) if action.starts_with("./") => {
                    self.composite(action, written, context, job)
                }
                Some(action) => vec![(
                    Vec::new(),
                    actions::step(action, &fill_value(&written["with"], context), job),
                )],
                None => vec![(Vec::new(), run_step(written, defaults, context))],
            };
            for (place, mut step) in made {
                step.variables = own.clone().into_iter().chain(step.variables).collect();
                if step.name.is_empty() {
                    step.name = written["name"].as_str().unwrap_or_default().to_owned();
                }
                let has_secret = step.variables.values().any(|value| holds_secret(value));
                step.obstacle = step
                    .obstacle
                    .or(has_secret.then_some(Obstacle::Secret))
                    .or(may_fail.then_some(Obstacle::MayFail));
                forget_variables_set_by(&step.script, &mut of_job);
                steps.push(([vec![at], place].concat(), step));
            }
        }
        steps
    }

    fn composite(
        &mut self,
        action: &str,
        written: &Value,
        context: &Value,
        job: &mut Job,
    ) -> Vec<Placed> {
        let folder = self.root.enter(action).unwrap_or_else(|| self.root.clone());
        let file = folder.first_of(&["action.yml", "action.yaml"]).and_then(|it| folder.path(it));
        let file = file.unwrap_or_else(|| format!("{}/action.yml", folder.dir));
        let Some(definition) = self.enter(&file) else { return Vec::new() };
        let mut inner = context.clone();
        inner["inputs"] = inputs(&definition["inputs"], &written["with"], context);
        inner["github"]["action_path"] = format!("{ROOT}/{}", folder.dir).into();
        let mut steps = self.steps(&definition["runs"]["steps"], ["", ""], &inner, job);
        if definition["runs"]["using"] != "composite" {
            steps.push((Vec::new(), actions::unknown(action)));
        }
        self.open.pop();
        steps
    }
}

/// Whether a job runs for a pull request. One that needs a skipped job is skipped too.
fn runs(workflow: &Value, id: &str, context: &Value) -> bool {
    let (mut pending, mut seen) = (vec![id.to_owned()], BTreeSet::new());
    while let Some(id) = pending.pop() {
        let job = &workflow["jobs"][&id];
        if holds(&job["if"], context) == Some(false) {
            return false;
        }
        if !regex!(r"always|cancelled|failure").is_match(&job["if"].to_string()) {
            pending.extend(strings(&job["needs"]).filter(|need| seen.insert(need.clone())));
        }
    }
    true
}

fn run_step(written: &Value, [dir, shell]: [&str; 2], context: &Value) -> Step {
    let shell = fill(written["shell"].as_str().unwrap_or(shell), context);
    let is_posix =
        matches_word("|bash|sh|*/bash|*/sh", shell.split(' ').next().unwrap_or_default());
    Step {
        script: fill(&scalar(&written["run"]).unwrap_or_default(), context),
        dir: fill(written["working-directory"].as_str().unwrap_or(dir), context),
        obstacle: (!is_posix).then_some(Obstacle::OtherShell),
        ..Step::default()
    }
}

fn services(written: &Value) -> BTreeMap<String, Container> {
    let containers = entries(written).filter_map(|(name, service)| {
        let image = service.as_str().or(service["image"].as_str()).filter(|it| !it.is_empty())?;
        let variables = variables(&service["env"], &json!({"*": 0}));
        let ports = strings(&service["ports"]).collect();
        Some((name.clone(), Container { image: image.to_owned(), variables, ports }))
    });
    containers.collect()
}

/// `job.services`, as if each port were published under its own number.
fn published_ports(services: &BTreeMap<String, Container>) -> Value {
    let described = services.iter().map(|(name, container)| {
        let inner =
            container.ports.iter().filter_map(|it| it.rsplit(':').next()?.split('/').next());
        (name.clone(), json!({"*": 0, "ports": inner.map(|port| (port, port)).collect::<Value>()}))
    });
    described.collect()
}
