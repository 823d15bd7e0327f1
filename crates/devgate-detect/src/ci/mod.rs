//! Chooses, of all that CI's jobs run, the checks and what these need.

mod job;
mod line;
mod lines;

use std::collections::{BTreeMap, BTreeSet};

use devgate_lang::LANGUAGES;
use devgate_lang::project::ci::{self, ROOT};
use devgate_lang::project::judge::Variables;
use devgate_lang::project::toolchain::Version;
use devgate_lang::project::{Effect, Folder, Judgement, quote};
use devgate_model::service::World;

use self::job::{Aim, Candidate, Rank, Reading};
use self::line::{Line, led_nowhere};
use crate::found::{Findings, Found, Step, left_out_line};
use crate::manifests::Part;

pub const MIGRATES: &str = "it migrates a database that is not the job's own";

struct Chosen<'a> {
    reading: &'a Reading<'a>,
    candidate: &'a Candidate<'a>,
    /// The install steps that the job leaves to actions, as the manifests give them.
    implied: Vec<Step>,
    missing: Option<String>,
}

/// The first CI system that gives a test check, or else the first that has any check.
pub fn read(root: &Folder) -> Findings {
    let mut best = Findings::default();
    for jobs in ci::systems(root) {
        let findings = read_jobs(&jobs, root);
        if findings.checks.iter().any(|found| found.kind == Effect::Test) {
            return findings;
        } else if !best.has_jobs {
            best = findings;
        }
    }
    best
}

fn read_jobs(jobs: &[ci::Job], root: &Folder) -> Findings {
    let mut readings: Vec<_> = jobs.iter().map(|job| job::read(job, root)).collect();
    readings.sort_by_key(|it| (it.aim, it.services.len(), distance(it, root)));
    let has_jobs = readings.iter().any(|it| {
        !it.candidates.is_empty() || it.refused.iter().any(|it| it.line.kind().is_some())
    });
    let mut findings = Findings { has_jobs, ..Findings::default() };
    let mut chosen = choose(&readings, root, &mut findings.left_out);
    let globals = gather_world(&mut chosen, &mut findings);
    let is_global = |name: &str, value: &str| globals.get(name).is_some_and(|own| own == value);

    let mut taken = Judgement::default();
    for Chosen { reading, candidate, implied, missing } in &chosen {
        let (line, file) = (&candidate.line, &reading.job.file);
        let setup = &reading.setup[..candidate.after.0];
        let prepare =
            &reading.prepare[..if candidate.kind == Effect::Test { candidate.after.1 } else { 0 }];
        let as_step = |line: &Line| {
            let whole = line.judged.work.iter().find(|work| work.0 == Effect::Installs);
            let installs =
                whole.filter(|_| line.statement.commands.len() == 1).map(|it| (it.1, it.2.clone()));
            Step {
                run: line.command(is_global),
                dir: line.dir.clone(),
                source: file.clone(),
                installs,
            }
        };
        if missing.is_none() {
            setup.iter().chain(prepare).chain([line]).for_each(|line| taken.include(&line.judged));
            findings.prepare.extend(prepare.iter().map(as_step));
        }
        if candidate.kind == Effect::Test {
            for (name, expression) in line.unknown_variables() {
                let reason = format!("devgate cannot evaluate {expression}, so it is not set");
                let said = left_out_line(name, file, &reason);
                findings.left_out.retain(|earlier| *earlier != said);
                findings.left_out.push(said);
            }
            findings
                .toolchains
                .extend(reading.job.toolchains.iter().map(|it| (it.0, it.1.clone(), file.clone())));
        }
        let (run, dir) = command(candidate, is_global);
        findings.checks.push(Found {
            setup: implied.iter().cloned().chain(setup.iter().map(as_step)).collect(),
            missing: missing.clone(),
            ..Found::new(candidate.kind, run, &dir, file, &line.judged)
        });
    }
    let provided =
        LANGUAGES.iter().filter_map(|language| (language.ecosystem.provide)(&taken, root));
    let source = chosen
        .iter()
        .find(|it| it.is_runnable_test())
        .or(chosen.first())
        .map(|it| it.reading.job.file.clone());
    findings.setup = provided
        .map(|run| Step {
            run,
            dir: String::new(),
            source: source.clone().unwrap_or_default(),
            installs: None,
        })
        .collect();
    account_for_the_rest(&readings, &chosen, &mut findings);
    findings
}

/// How far the versions that a job asks for are from the machine's.
fn distance(reading: &Reading, root: &Folder) -> u64 {
    let distances = reading.job.toolchains.iter().filter_map(|(toolchain, wanted)| {
        Some(root.machine().version(toolchain)?.distance(&Version::find(wanted)?))
    });
    distances.sum()
}

/// A check's command and folder. What builds into a folder of its own runs again before the tests.
fn command(
    candidate: &Candidate,
    is_global: impl Fn(&str, &str) -> bool + Copy,
) -> (String, String) {
    if candidate.stages.is_empty() {
        return (candidate.line.command(is_global), candidate.line.dir.clone());
    }
    let lines = candidate.stages.iter().chain([&candidate.line]).map(|line| {
        let (dir, run) = (quote(&format!("./{}", line.dir)), line.command(is_global));
        if line.dir.is_empty() && !run.contains(';') {
            run
        } else {
            format!("mkdir -p {dir} && (cd {dir} && {run})")
        }
    });
    (lines.collect::<Vec<_>>().join(" && "), String::new())
}

impl<'a> Chosen<'a> {
    fn new(reading: &'a Reading<'a>, candidate: &'a Candidate<'a>, root: &Folder) -> Self {
        let (line, setup) = (&candidate.line, &reading.setup[..candidate.after.0]);
        let lines = || setup.iter().chain(&candidate.stages).chain([line]);
        let installed: BTreeSet<_> = lines()
            .flat_map(|it| {
                [Effect::Installs, Effect::Adds].map(|effect| it.judged.languages(effect))
            })
            .flatten()
            .collect();
        let uninstalled = line
            .judged
            .work
            .iter()
            .filter(|work| work.0.check_name().is_some() && !installed.contains(work.1));
        let places: BTreeSet<_> = uninstalled.map(|work| (work.1, &work.2)).collect();
        let parts: Vec<_> = places
            .into_iter()
            .filter_map(|(name, dir)| {
                let language = LANGUAGES.iter().find(|it| it.name == name)?;
                // A manager that is provided for the check installs what the check needs itself.
                let is_managed = (language.ecosystem.provide)(&line.judged, root).is_some();
                Part::around(&root.at(dir), language).filter(|_| !is_managed)
            })
            .collect();
        let implied: Vec<_> = parts.iter().filter_map(Part::setup).collect();
        let brings_tools = |name: &&str| {
            LANGUAGES.iter().any(|it| it.name == *name && it.ecosystem.from_machine != "*")
        };
        let installs = installed.iter().any(brings_tools) || !implied.is_empty();
        let folder = root.at(&line.dir);
        let is_managed = |line: &Line| {
            LANGUAGES.iter().any(|it| (it.ecosystem.provide)(&line.judged, root).is_some())
        };
        let missing =
            lines().find_map(|line| line.judged.missing(&folder, installs || is_managed(line)));
        Self {
            reading,
            candidate,
            implied,
            missing: missing.or_else(|| parts.iter().find_map(Part::missing)),
        }
    }

    fn is_runnable_test(&self) -> bool {
        self.candidate.kind == Effect::Test && self.missing.is_none()
    }

    fn languages(&self) -> BTreeSet<&'static str> {
        self.candidate.line.judged.languages(Effect::Test)
    }

    /// Jobs that differ only in their databases or versions run the same check.
    fn repeats(&self, other: &Self) -> bool {
        let (own, others) = (&self.candidate.line, &other.candidate.line);
        let is_other_platform =
            self.reading.services != other.reading.services || self.reading.aim != Aim::Checks;
        let without_versions = |line: &Line| {
            let mut variables = line.plain_variables();
            variables.retain(|_, value| !regex::regex!(r"[0-9]\.[0-9]").is_match(value));
            variables
        };
        (&own.dir, own.without_reporting()) == (&others.dir, others.without_reporting())
            && (self.candidate.kind != Effect::Test && !own.statement.text.contains('$')
                || is_other_platform
                || without_versions(own) == without_versions(others))
    }

    fn left_out(&self, reason: &str) -> String {
        left_out_line(&self.candidate.line.statement.text, &self.reading.job.file, reason)
    }
}

fn choose<'a>(
    readings: &'a [Reading<'a>],
    root: &Folder,
    left_out: &mut Vec<String>,
) -> Vec<Chosen<'a>> {
    let all = readings.iter().flat_map(|reading| {
        reading.candidates.iter().map(move |it| Chosen::new(reading, it, root))
    });
    let (mut tests, others): (Vec<_>, Vec<_>) =
        all.partition(|it| it.candidate.kind == Effect::Test);
    let mut refused = readings.iter().flat_map(|it| &it.refused).map(|it| &it.line.judged);
    let has_other_tests = refused.any(|it| it.has(Effect::Test) && !it.has(Effect::Browser));
    tests.sort_by_key(|it| (it.missing.is_some(), it.candidate.rank));
    let (mut chosen, mut dropped): (Vec<Chosen>, Vec<Chosen>) = Default::default();
    for test in tests {
        if let Some(earlier) = chosen.iter_mut().find(|earlier| test.repeats(earlier)) {
            // The project's settings may fail a run with coverage that passes without.
            let strictness = |it: &Chosen| it.candidate.line.measures_coverage();
            if test.candidate.rank == earlier.candidate.rank
                && test.missing.is_none()
                && strictness(&test) & !strictness(earlier)
            {
                *earlier = test;
            }
            continue;
        }
        let mut better = chosen.iter().filter(|it| it.candidate.rank < test.candidate.rank);
        let reason = match test.candidate.rank {
            Rank::EndToEnd if has_other_tests || better.next().is_some() => {
                "it needs a browser or the running application"
            }
            Rank::Doubtful if better.any(|it| it.languages().is_superset(&test.languages())) => {
                "its job has another aim, or needs what devgate does not start"
            }
            _ => {
                chosen.push(test);
                continue;
            }
        };
        left_out.push(test.left_out(reason));
        dropped.push(test);
    }
    for other in others {
        let is_in = |list: &[Chosen]| list.iter().any(|it| std::ptr::eq(it.reading, other.reading));
        // A build that only served tests that are left out is not wanted either.
        let is_unneeded =
            other.candidate.kind == Effect::Build && is_in(&dropped) && !is_in(&chosen);
        if !is_unneeded && !chosen.iter().any(|earlier| other.repeats(earlier)) {
            chosen.push(other);
        }
    }
    chosen
}

/// Fills in the services and variables that all checks share, and gives these as CI wrote them.
fn gather_world(chosen: &mut Vec<Chosen>, findings: &mut Findings) -> Variables {
    let (mut globals, world) = (Variables::new(), &mut findings.world);
    chosen.retain(|test| {
        if !test.is_runnable_test() || test.reading.services.is_empty() {
            return true;
        }
        let mut own = World { services: world.services.clone(), ..World::default() };
        for (name, service) in &test.reading.services {
            own.services.entry(name.clone()).or_insert_with(|| service.clone());
        }
        let lines =
            test.reading.prepare[..test.candidate.after.1].iter().chain([&test.candidate.line]);
        let written: Variables = lines.flat_map(Line::plain_variables).collect();
        own.adopt(written.clone());
        own.env.retain(|name, value| written.get(name) != Some(value));
        if own.env.iter().any(|(name, value)| world.env.get(name).is_some_and(|it| it != value)) {
            findings.left_out.push(
                test.left_out("its variables lead to other services than those of the first tests"),
            );
            return false;
        }
        globals.extend(written.into_iter().filter(|(name, _)| own.env.contains_key(name)));
        world.env.extend(own.env);
        world.services = own.services;
        findings.world_source.clone_from(&test.reading.job.file);
        true
    });
    // What a step sets for itself stays its own, unless it may be about a service.
    let mut tests = chosen.iter().filter(|it| it.is_runnable_test());
    let shared_by = |test: &Chosen| {
        let mut own = test.candidate.line.plain_variables();
        own.retain(|name, it| {
            !test.reading.services.is_empty() || test.reading.job.variables.get(name) == Some(it)
        });
        own
    };
    let Some(first) = tests.next() else { return globals };
    let mut shared = shared_by(first);
    tests.map(shared_by).for_each(|own| shared.retain(|name, value| own.get(name) == Some(value)));
    shared.retain(|name, value| {
        !globals.contains_key(name) && !value.contains(ROOT) && !value.contains('{')
    });
    if findings.world_source.is_empty() {
        findings.world_source.clone_from(&first.reading.job.file);
    }
    world.env.extend(led_nowhere(shared.clone()));
    globals.extend(shared);
    globals
}

/// Says what was left out, and notes the languages whose tests are lost with it.
fn account_for_the_rest(readings: &[Reading], chosen: &[Chosen], findings: &mut Findings) {
    let mut said = BTreeMap::new();
    for reading in readings {
        let is_used = chosen.iter().any(|it| std::ptr::eq(it.reading, reading));
        let file = &reading.job.file;
        for refused in &reading.refused {
            let line = &refused.line;
            // Of a job that gives no check, only what would be one, or must never run, is of interest.
            if is_used
                || line.kind().is_some()
                || Effect::named(&line.step.name)
                    .is_some_and(|it| it > Effect::Build && it <= Effect::Test)
                || line.judged.has(Effect::Publishes)
                || line.statement.commands.is_empty()
            {
                said.entry((line.statement.text.clone(), &refused.reason)).or_insert_with(|| {
                    findings.left_out.push(left_out_line(
                        &line.statement.text,
                        file,
                        &refused.reason,
                    ));
                });
            }
            findings.left_out_tests.extend(line.judged.languages(Effect::Test));
            if refused.is_replaceable
                && reading.aim == Aim::Checks
                && !line.judged.has(Effect::Browser)
            {
                findings.lost_languages.extend(line.judged.languages(Effect::Test));
            }
        }
        let is_chosen = |own: &&Candidate| {
            chosen.iter().any(|it| {
                it.missing.is_none() && it.candidate.line.statement.text == own.line.statement.text
            })
        };
        let unchosen = reading.candidates.iter().filter(|it| !is_chosen(it));
        findings
            .left_out_tests
            .extend(unchosen.flat_map(|it| it.line.judged.languages(Effect::Test)));
        let images = reading.other_images.iter().filter(|_| is_used);
        findings.left_out.extend(
            images.map(|image| left_out_line(image, file, "devgate does not start this service")),
        );
    }
    let (runnable, absent): (Vec<_>, Vec<_>) = chosen.iter().partition(|it| it.missing.is_none());
    findings.lost_languages.extend(absent.iter().flat_map(|it| it.languages()));
    for test in runnable {
        findings.lost_languages.retain(|language| !test.languages().contains(language));
    }
}
