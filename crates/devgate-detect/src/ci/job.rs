//! The rules for what is taken from one job.

use std::collections::{BTreeMap, BTreeSet};

use devgate_lang::project::call::matches_word;
use devgate_lang::project::ci::{Job, Obstacle};
use devgate_lang::project::shell::assignment;
use devgate_lang::project::{Effect, Folder};
use devgate_model::service::{Service, ServiceKind};
use devgate_model::text::one_line;
use regex::regex;

use super::MIGRATES;
use super::line::{Flaw, Line};
use super::lines::lines;
use crate::compose;

/// How much a test check is wanted. One that is not `Plain` is taken only if there is no better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Plain,
    /// Its job has another aim, or lacks something here. Plain tests of its language come first.
    Doubtful,
    /// It drives a browser or the running application. Any other tests come first.
    EndToEnd,
}

pub struct Candidate<'a> {
    pub line: Line<'a>,
    pub kind: Effect,
    pub rank: Rank,
    /// How many of the job's lines for setup and for `prepare` stand before it.
    pub after: (usize, usize),
    /// The lines that configure and build what it runs.
    pub stages: Vec<Line<'a>>,
}

pub struct Refused<'a> {
    pub line: Line<'a>,
    pub reason: String,
    /// It runs tests that could be run here in another way.
    pub is_replaceable: bool,
}

pub struct Reading<'a> {
    pub job: &'a Job,
    pub aim: Aim,
    pub setup: Vec<Line<'a>>,
    pub prepare: Vec<Line<'a>>,
    pub candidates: Vec<Candidate<'a>>,
    pub refused: Vec<Refused<'a>>,
    pub services: BTreeMap<String, Service>,
    /// The images of services that devgate cannot start.
    pub other_images: Vec<String>,
    stages: Vec<Line<'a>>,
    /// Something that later steps may need was left out.
    lacks: Option<Effect>,
    has_built: bool,
}

pub fn read<'a>(job: &'a Job, root: &Folder) -> Reading<'a> {
    let lines = lines(job, root);
    let mut reading = Reading {
        job,
        aim: aim(job, &lines),
        setup: Vec::new(),
        prepare: Vec::new(),
        candidates: Vec::new(),
        refused: Vec::new(),
        services: BTreeMap::new(),
        other_images: Vec::new(),
        stages: Vec::new(),
        lacks: None,
        has_built: false,
    };
    for (name, container) in &job.services {
        let plain = container.variables.iter().filter(|(_, value)| !value.contains("${{"));
        let variables = plain.map(|(name, value)| (name.clone(), value.clone())).collect();
        // A tag that is not known does not hide the kind.
        let image = container.image.split(":${{").next().unwrap_or_default();
        if ServiceKind::of_image(image).is_some() {
            reading
                .services
                .insert(compose::service_name(name), Service::of_container(image, variables, None));
        } else if !image.contains("dind") {
            reading.other_images.push(container.image.clone());
            reading.lacks = Some(Effect::Container);
        }
    }
    let has_own =
        |kind| lines.iter().any(|it| it.kind() == Some(kind) && !it.step.is_for_another_entry);
    // What CI runs for another version is wanted only if it checks what this one does not.
    let adds = |line: &Line| {
        line.kind().is_some_and(|it| it != Effect::Build && (it != Effect::Test || !has_own(it)))
    };
    let wants_others = lines.iter().any(|line| line.step.is_for_another_entry && adds(line));
    let is_wanted = |line: &&Line| {
        !line.step.is_for_another_entry || adds(line) || wants_others && line.kind().is_none()
    };
    for line in lines.iter().filter(is_wanted) {
        reading.add(line.clone(), root);
    }
    reading
}

/// What a job is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aim {
    Checks,
    /// A release, an image or documentation. Its linters count, and its builds do not.
    Product,
    /// Another toolchain, a measurement, or commits of its own.
    Other,
}

fn aim(job: &Job, lines: &[Line]) -> Aim {
    let other = regex!(
        r"(?ix) nightly|miri|pypy|fuzz|bench|perf\b|saniti[sz]|[atm]san\b|valgrind|mutat|downstream
        |lowest|minimal|minimum|min.?vers|msrv|legacy|codeql|wasm|canary|external"
    );
    let product = regex!(
        r"(?i)\bdocs?\b|documentation|release|deploy|publish|pages|package|docker|image|binar|coverage"
    );
    let checks = regex!(r"(?i)test|lint|check|\bci\b");
    // A title often holds the matrix's values, which say nothing about the job's aim.
    let titles = job.names.iter().map(|name| name.split('(').next().unwrap_or_default());
    let (titles, file) =
        (titles.collect::<Vec<_>>().join(" "), devgate_lang::paths::stem(&job.file));
    let commits = lines
        .iter()
        .any(|it| it.statement.text.contains("git commit") && it.judged.has(Effect::Rewrites));
    if other.is_match(&titles) || other.is_match(file) || commits && !checks.is_match(&titles) {
        Aim::Other
    } else if file == "coverage"
        || (product.is_match(&titles) || product.is_match(file)) && !checks.is_match(&titles)
    {
        Aim::Product
    } else {
        Aim::Checks
    }
}

impl<'a> Reading<'a> {
    fn add(&mut self, line: Line<'a>, root: &Folder) {
        if self.starts_services(&line, root) {
            return;
        }
        let judged = &line.judged;
        let is_idle = judged.effects.iter().all(|effect| *effect == Effect::Inspects);
        if line.step.obstacle == Some(Obstacle::Action) {
            self.lacks = self.lacks.or(line
                .statement
                .text
                .contains("download-artifact")
                .then_some(Effect::Files));
            let checks = regex!(
                r"(?i)lint|check\b|checks\b|\btests?$|typos|scan|valid|audit|analy|\.ya?ml$"
            );
            if checks.is_match(&line.statement.text) || line.statement.text.starts_with("include:")
            {
                self.refuse(line, "it is defined outside the repository".to_owned(), false);
            }
        } else if is_idle && line.step.obstacle != Some(Obstacle::OtherShell) {
        } else if let Some((reason, is_replaceable)) = self.objection(&line, root) {
            let needed = [Effect::Browser, Effect::Container, Effect::Watches, Effect::Network];
            let needed = needed.into_iter().find(|effect| judged.has(*effect));
            self.lacks =
                self.lacks.or(needed).or(line.statement.in_background.then_some(Effect::Watches));
            self.refuse(line, reason, is_replaceable);
        } else {
            self.take(line, root);
        }
    }

    fn refuse(&mut self, line: Line<'a>, reason: String, is_replaceable: bool) {
        self.refused.push(Refused { line, reason, is_replaceable });
    }

    /// Why a line is left out, and whether its tests could be run here in another way.
    fn objection(&self, line: &Line, root: &Folder) -> Option<(String, bool)> {
        let judged = &line.judged;
        let fixed = |reason: &str, is_replaceable| Some((reason.to_owned(), is_replaceable));
        if let Some(effect) = judged.refused() {
            let is_replaceable = effect >= Effect::Watches;
            return fixed(effect.refusal()?, is_replaceable);
        }
        match (line.step.obstacle, &line.flaw) {
            (Some(Obstacle::Secret), _) | (_, Some(Flaw::Secret)) => {
                return fixed("it needs a secret", false);
            }
            (Some(Obstacle::Deploys), _) => return fixed("its job deploys", false),
            (Some(Obstacle::MayFail), _) => return fixed("CI lets it fail", false),
            (Some(_), _) => return fixed("it is written for another shell or system", true),
            (_, Some(Flaw::Unevaluated(text))) => {
                return Some((format!("devgate cannot evaluate {}", one_line(text, 60)), true));
            }
            (_, Some(Flaw::Folder(dir))) => {
                return Some((format!("it runs in {dir}, outside the repository"), true));
            }
            (None, None) => {}
        }
        let is_made = self.setup.iter().chain(&self.stages).any(|it| {
            it.judged
                .calls
                .iter()
                .any(|call| call.has(&format!("*{}", devgate_lang::paths::file_name(&line.dir))))
        });
        let masks =
            regex!(r"\|\|\s*(true|:|exit 0|echo\b[^;&]*)\s*$").is_match(&line.statement.text);
        let is_own_database = !self.services.is_empty() || names_a_test_database(line);
        if !root.at(&line.dir).exists() && !is_made {
            Some((format!("it runs in {}, which the repository lacks", line.dir), true))
        } else if line.statement.in_background {
            fixed("it runs in the background", false)
        } else if judged.has(Effect::Migrates)
            && (!is_own_database || line.kind().is_some_and(|it| it != Effect::Test))
        {
            fixed(MIGRATES, true)
        } else if line.kind().is_some() && masks {
            fixed("CI lets it fail", false)
        } else if line.kind().is_some_and(|kind| kind != Effect::Test)
            && (self.aim == Aim::Other || self.aim == Aim::Product && judged.has(Effect::Build))
        {
            fixed("its job has another aim, such as a release or another toolchain", false)
        } else if line.kind().is_none()
            && judged.effects.iter().all(|effect| *effect <= Effect::Unknown)
        {
            fixed("devgate cannot tell what it does", false)
        } else {
            None
        }
    }

    fn take(&mut self, line: Line<'a>, root: &Folder) {
        let judged = &line.judged;
        let after = (self.setup.len(), self.prepare.len());
        match line.kind() {
            Some(kind)
                if kind != Effect::Build
                    || !judged.has(Effect::Installs) && !judged.has(Effect::Stages) =>
            {
                // Many builds also check types or lint on their way.
                let builds = judged.has(Effect::Build) && line.statement.text.contains("build");
                let kind = if builds && kind != Effect::Test { Effect::Build } else { kind };
                self.has_built |= kind == Effect::Build;
                let stages = if kind == Effect::Test { self.stages.clone() } else { Vec::new() };
                let rank = self.rank(&line);
                self.candidates.push(Candidate { line, kind, rank, after, stages });
            }
            _ if judged.has(Effect::Stages) => self.stages.push(line),
            _ if judged.has(Effect::Migrates) => self.prepare.push(line),
            // What is copied from a build or a download is not there yet when setup runs.
            _ if judged.effects.last() == Some(&Effect::Files)
                && (self.has_built || self.lacks.is_some())
                && uses_what_is_not_tracked(&line, root) => {}
            _ => self.setup.push(line),
        }
    }

    fn rank(&self, line: &Line) -> Rank {
        let end_to_end = regex!(
            r"(?i)e2e|end.to.end|browser|acceptance|smoke|system|integration|functional|playwright|cypress"
        );
        let names = self.job.names.iter().chain([&line.step.name, &line.statement.text]);
        let is_end_to_end = names.into_iter().any(|name| end_to_end.is_match(name));
        let lacks_a_package = self.refused.iter().any(|it| it.line.judged.has(Effect::Aside));
        match self.lacks {
            _ if line.judged.has(Effect::Browser) => Rank::EndToEnd,
            Some(_) if is_end_to_end => Rank::EndToEnd,
            Some(Effect::Watches) => Rank::EndToEnd,
            Some(Effect::Container | Effect::Network) => Rank::Doubtful,
            _ if self.aim != Aim::Checks || is_end_to_end && lacks_a_package => Rank::Doubtful,
            _ => Rank::Plain,
        }
    }

    /// Whether the line only starts databases, which become the job's services.
    fn starts_services(&mut self, line: &Line, root: &Folder) -> bool {
        if line.step.obstacle.is_some() || line.kind().is_some() {
            return false;
        }
        let mut started = BTreeMap::new();
        for effect in &line.judged.effects {
            let Effect::Starts(kind) = effect else { continue };
            let call = line.judged.calls.iter().find(|call| call.is("docker|podman"));
            let image = call.and_then(|call| {
                call.arguments
                    .iter()
                    .find(|it| it.contains(':') && ServiceKind::of_image(it) == Some(*kind))
            });
            let given =
                call.into_iter().flat_map(|call| call.values("-e|--env")).filter_map(assignment);
            let given = given.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
            let service =
                Service::of_container(image.map_or(&kind.to_string(), |it| it), given, None);
            started.insert(kind.to_string(), Service { image: image.cloned(), ..service });
        }
        for call in line
            .judged
            .calls
            .iter()
            .filter(|it| it.fits("docker-compose|podman-compose up, docker compose up"))
        {
            let named: BTreeSet<_> = call
                .operands("-f|--file|-p|--profile")
                .into_iter()
                .filter(|it| !matches_word("compose|up", it))
                .collect();
            let world =
                compose::world(&root.at(&line.dir), &call.values("-f|--file")).unwrap_or_default();
            let wanted: Vec<_> = world
                .services
                .into_iter()
                .filter(|(name, _)| named.is_empty() || named.contains(name.as_str()))
                .collect();
            if wanted.len() != named.len() {
                self.lacks = self.lacks.or(Some(Effect::Container));
            }
            started.extend(wanted);
        }
        let starts_any = !started.is_empty();
        self.services.extend(started);
        starts_any
    }
}

/// With no service, a migration is safe only on a database in the tree, or one that is for tests.
fn names_a_test_database(line: &Line) -> bool {
    let is_client =
        line.judged.calls_any("psql|createdb|dropdb|createuser|mysql|mariadb|mongosh|mongo");
    let has_secret = line
        .variables
        .iter()
        .any(|(name, value)| value.contains("${{") && matches_word("*DATABASE*|DB_*", name));
    let is_local =
        line.variables.values().any(|value| value.contains("sqlite") || value.starts_with("file:"));
    !is_client && !has_secret && (is_local || line.statement.text.contains(":test:"))
}

fn uses_what_is_not_tracked(line: &Line, root: &Folder) -> bool {
    let folder = root.at(&line.dir);
    line.judged.calls.iter().filter(|call| call.is("cp|mv|ln|chmod|install")).any(|call| {
        let source = call.operands("-m").get(usize::from(call.is("chmod"))).copied();
        !source.is_some_and(|path| folder.has(path.split('*').next().unwrap_or(path)))
    })
}
