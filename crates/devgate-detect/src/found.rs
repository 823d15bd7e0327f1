//! What a source gives, and how that becomes one setup and one list of named checks.

use std::collections::{BTreeMap, BTreeSet};

use devgate_lang::LANGUAGES;
use devgate_lang::project::toolchain::Toolchain;
use devgate_lang::project::{Effect, Judgement, quote};
use devgate_model::check::{Check, CheckKind};
use devgate_model::service::World;
use devgate_model::text::one_line;

use crate::{Absent, Detected};

/// A command that readies the tree or its services.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub run: String,
    pub dir: String,
    pub source: String,
    /// Of the steps that install all of one manifest, only the first runs.
    pub installs: Option<(&'static str, String)>,
}

#[derive(Clone, Debug)]
pub struct Found {
    pub kind: Effect,
    pub run: String,
    pub dir: String,
    pub source: String,
    /// The program that does the checking.
    pub tool: Option<String>,
    /// Those that it checks. It is empty if they are not all known.
    pub languages: BTreeSet<&'static str>,
    pub setup: Vec<Step>,
    /// A program that it needs and the machine lacks.
    pub missing: Option<String>,
    /// Neither CI nor the settings ask for it.
    pub is_suggested: bool,
}

#[derive(Default)]
pub struct Findings {
    pub checks: Vec<Found>,
    /// What runs before the setup of each check.
    pub setup: Vec<Step>,
    pub prepare: Vec<Step>,
    pub world: World,
    pub world_source: String,
    pub left_out: Vec<String>,
    /// The languages that a step tests which is left out.
    pub left_out_tests: BTreeSet<&'static str>,
    /// The versions that CI asks for, each with its file.
    pub toolchains: Vec<(&'static Toolchain, String, String)>,
    /// CI runs some command for a pull request.
    pub has_jobs: bool,
    /// Those whose tests CI runs only by steps that cannot be taken as they are written.
    pub lost_languages: BTreeSet<&'static str>,
}

impl Found {
    pub fn new(kind: Effect, run: String, dir: &str, source: &str, judged: &Judgement) -> Self {
        let is_known = kind != Effect::Test || !judged.has_unknown_tests;
        Self {
            kind,
            run,
            dir: dir.to_owned(),
            source: source.to_owned(),
            tool: judged.tool.clone(),
            languages: if is_known { judged.languages(kind) } else { BTreeSet::new() },
            setup: Vec::new(),
            missing: None,
            is_suggested: false,
        }
    }

    pub fn is_runnable_test(&self) -> bool {
        self.kind == Effect::Test && self.missing.is_none()
    }

    pub fn check(&self, name: String) -> Check {
        let languages = self.languages.iter().filter(|_| self.kind == Effect::Test);
        Check {
            dir: (!self.dir.is_empty()).then(|| self.dir.clone()),
            languages: languages.map(|name| name.to_string()).collect(),
            kind: self.is_suggested.then_some(CheckKind::Suggested),
            ..Check::new(name, &self.run)
        }
    }

    /// The names that it may take, best first.
    fn names(&self, is_alone: bool) -> impl Iterator<Item = String> {
        let kind = self.kind.check_name().unwrap_or("check");
        let whole = joined(kind, &self.dir);
        let language = LANGUAGES.iter().find(|it| self.languages.contains(it.name));
        let by_language = language.map(|it| it.ecosystem.id).filter(|_| self.kind == Effect::Test);
        let by_tool = self.tool.as_deref().filter(|it| !it.contains('.'));
        let told_apart = joined(&whole, by_language.or(by_tool).unwrap_or_default());
        let plain = is_alone.then(|| kind.to_owned());
        let numbered = (2..).map({
            let name = whole.clone();
            move |number| format!("{name}-{number}")
        });
        plain
            .into_iter()
            .chain([whole])
            .chain([told_apart].into_iter().filter(move |_| !is_alone || by_language.is_none()))
            .chain(numbered)
    }
}

fn joined(name: &str, more: &str) -> String {
    // `lint-test-utils` would count as a test check.
    let words = more.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !matches!(*word, "" | "test" | "tests"));
    [name].into_iter().chain(words).collect::<Vec<_>>().join("-")
}

pub fn left_out_line(command: &str, source: &str, reason: &str) -> String {
    format!(
        "`{}` ({source}): {reason}",
        one_line(&command.replace("\\\n", " ").replace('`', "'"), 100)
    )
}

/// One command for the root of the tree, and the files that its steps come from.
pub fn script<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Option<(String, String)> {
    let (mut commands, mut sources, mut installed) = (Vec::new(), Vec::new(), BTreeSet::new());
    for step in steps {
        let needs_group =
            step.run.contains(['\n', ';']) || step.run.contains("||") && !step.run.ends_with(')');
        let end = if step.run.contains(['\n', '#']) { "\n" } else { "" };
        let command = match (step.dir.as_str(), needs_group) {
            ("", false) => step.run.clone(),
            ("", true) => format!("({}{end})", step.run),
            (dir, false) => format!("(cd {} && {})", quote(&format!("./{dir}")), step.run),
            (dir, true) => format!("(cd {} && ({}{end}))", quote(&format!("./{dir}")), step.run),
        };
        if !commands.contains(&command)
            && step.installs.as_ref().is_none_or(|it| installed.insert(it))
        {
            commands.push(command);
            if !sources.contains(&step.source.as_str()) {
                sources.push(&step.source);
            }
        }
    }
    (!commands.is_empty()).then(|| (commands.join(" && "), sources.join(", ")))
}

impl Findings {
    pub fn finish(mut self) -> Detected {
        let mut sources = BTreeMap::from([("world".to_owned(), self.world_source)]);
        let mut keep = |key: &str, script: Option<(String, String)>| {
            let (command, source) = script?;
            sources.insert(key.to_owned(), source);
            Some(command)
        };
        // The tests' own setup comes first, because the first install in a folder is the one that runs.
        let mut by_need: Vec<_> = self.checks.iter().filter(|it| it.missing.is_none()).collect();
        by_need.sort_by_key(|found| found.kind != Effect::Test);
        let setup =
            keep("setup", script(self.setup.iter().chain(by_need.iter().flat_map(|it| &it.setup))));
        let world = World { prepare: keep("prepare", script(&self.prepare)), ..self.world };

        self.checks.sort_by_key(|found| (found.kind, found.missing.is_some()));
        let places: BTreeSet<_> = self.checks.iter().map(|found| &found.dir).collect();
        let languages: BTreeSet<_> =
            self.checks.iter().flat_map(|found| &found.languages).collect();
        let is_alone = places.len() == 1 && languages.len() <= 1;
        let (mut checks, mut absent, mut taken) = (Vec::new(), Vec::new(), BTreeSet::new());
        for found in &self.checks {
            let name =
                found.names(is_alone).find(|name| taken.insert(name.clone())).unwrap_or_default();
            let Some(program) = found.missing.clone() else {
                sources.insert(format!("checks.{name}"), found.source.clone());
                checks.push(found.check(name));
                continue;
            };
            let reason = format!("`{program}` is not installed");
            self.left_out.push(left_out_line(&found.run, &found.source, &reason));
            let setup = script(&found.setup).map(|(command, _)| command);
            absent.push(Absent {
                check: found.check(name),
                setup,
                source: found.source.clone(),
                program,
            });
        }
        let mut said = BTreeSet::new();
        self.left_out.retain(|line| said.insert(line.clone()));
        Detected {
            setup,
            checks,
            world,
            sources,
            absent,
            left_out: self.left_out,
            left_out_tests: self.left_out_tests.into_iter().map(String::from).collect(),
            ..Detected::default()
        }
    }
}
