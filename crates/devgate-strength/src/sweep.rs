//! Runs the tests on the build that holds every probe and switch.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use devgate_lang::mutants::{Instrumented, Kind, Mutant, Part, Plan, STRAY_HITS_FILE};
use devgate_model::check::{CheckRun, TestOutcome};
use devgate_runners::{Bench, Selection};
use regex::Regex;
use tokio::net::UnixListener;

use crate::ledger::{Fate, MutantId};
use crate::protocol::{self, BRIEF_FILE, Brief, Ran, SOCKET_FILE};
use crate::referee::Referee;
use crate::session::Session;
use crate::suite::{Outcome, Suite, is_same_test, is_unsteady};
use crate::{Stop, worker};

/// A quicker suite runs on to its end, to see that it passes where mutants run.
const QUICK_SUITE: Duration = Duration::from_secs(5);

/// The tests that warm runners reported.
#[derive(Default)]
pub struct Swept {
    pub ran: Vec<Ran>,
}

enum Pass {
    /// The tests all ran, and passed.
    Clean,
    /// It ended early, and the next try will get further.
    Again,
    Unclean,
}

impl Session<'_> {
    /// Finds what the selected tests reach, and tries the open mutants on them. `None` when the
    /// tests do not pass with the probes in, which leaves every mutant to a plain edit.
    pub async fn sweep(&mut self, selection: &Selection) -> Result<Option<Swept>, Stop> {
        let (mut swept, mut is_clean) = (Swept::default(), true);
        for suite in self.suites_for(selection) {
            is_clean &= loop {
                match self.warm_pass(suite, selection, &mut swept).await? {
                    Pass::Again => {}
                    Pass::Clean => break true,
                    Pass::Unclean => break false,
                }
            };
        }
        if !is_clean {
            log::debug!("strength: the warm run was not clean, so reach is taken from a plain one");
            let Some(hits) = self.reach_of(selection).await? else {
                self.control(selection).await?;
                let ledger = self.ledger.get_mut();
                ledger.blind.extend(0..ledger.plans.len());
                return Ok(None);
            };
            let ledger = self.ledger.get_mut();
            let unseen: Vec<_> =
                hits.into_iter().filter(|hit| !ledger.hits.contains(hit)).collect();
            ledger.note_strays(unseen);
        }
        self.distrust_unloaded_files(selection)?;
        Ok(Some(swept))
    }

    /// The hits of a run in which no runner is kept warm, if it passes.
    pub async fn reach_of(&mut self, selection: &Selection) -> Result<Option<Vec<usize>>, Stop> {
        self.instrument()?;
        for suite in self.suites_for(selection) {
            let run = self.run(&self.bench, suite, selection, Duration::MAX).await?;
            if suite.outcome(&run, selection) != Outcome::Passed {
                return Ok(None);
            }
        }
        Ok(Some(self.strays()))
    }

    /// Where `setup` built a copy of the code, a file that nothing loads may still be tested.
    fn distrust_unloaded_files(&mut self, selection: &Selection) -> Result<(), Stop> {
        let ledger = self.ledger.get_mut();
        let is_loaded_from_source =
            ledger.watched().all(|(_, it)| it.language.mutation.harness.is_none());
        if self.subject.has_built_copy
            && matches!(selection, Selection::All)
            && is_loaded_from_source
            && ledger.hits.is_empty()
        {
            let reason = "the tests load no changed file, and may use the copy that `setup` built";
            return Err(Stop::Skipped(reason.to_owned()));
        }
        Ok(())
    }

    fn strays(&self) -> Vec<usize> {
        protocol::hits_in(&self.scratch.folder.join(STRAY_HITS_FILE))
    }

    /// A dead mutant keeps its switch, so that the next pass needs no new build.
    fn instrument(&self) -> Result<BTreeMap<usize, Instrumented>, Stop> {
        let ledger = self.ledger.borrow();
        let mut files = BTreeMap::new();
        for (file, plan) in ledger.watched() {
            let builds = |index| ledger.entry(MutantId { file, index }).fate != Fate::Void;
            let woven = plan.instrument(&self.scratch.folder, ledger.numbering(file), builds);
            files.extend(woven.map(|woven| (file, woven)));
        }
        self.scratch.show(&files.iter().map(|(file, it)| (*file, it.text.clone())).collect())?;
        fs_err::write(self.scratch.folder.join(STRAY_HITS_FILE), "")?;
        Ok(files)
    }

    async fn warm_pass(
        &mut self,
        suite: Suite<'_>,
        selection: &Selection,
        swept: &mut Swept,
    ) -> Result<Pass, Stop> {
        let files = self.instrument()?;
        let own = self.subject.proofs.iter().flat_map(|proof| self.cases_of(proof));
        let own: BTreeSet<String> = own.filter_map(|test| test.path.last().cloned()).collect();
        let failing =
            suite.results().filter(|test| is_unsteady(test)).map(|test| test.path.clone());
        let brief = Brief {
            own: Vec::from_iter(own),
            done: Vec::from_iter(self.done.clone()),
            failing: failing.collect(),
        };
        let (folder, bench) = (&self.scratch.folder, self.warm_bench()?);
        fs_err::write(
            folder.join(BRIEF_FILE),
            protocol::line(&brief).map_err(std::io::Error::from)?,
        )?;
        let listener = UnixListener::bind(folder.join(SOCKET_FILE))?;
        let referee = Referee {
            ledger: &self.ledger,
            done: &self.done,
            may_stop_early: self.suite_time() > QUICK_SUITE,
            last_trial: self.last_warm_trial,
            minutes: Default::default(),
        };
        let run =
            referee.preside(&listener, self.run(&bench, suite, selection, Duration::MAX)).await;
        let minutes = referee.minutes.into_inner();
        fs_err::remove_file(folder.join(SOCKET_FILE))?;

        let strays = self.strays();
        self.ledger.get_mut().note_strays(strays);
        let is_known =
            |ran: &Ran| suite.results().any(|it| is_unsteady(it) && is_same_test(ran, it));
        let all_pass = minutes.ran.iter().all(|ran| ran.passed || is_known(ran));
        let has_runner = !minutes.ran.is_empty() || !self.done.is_empty();
        self.done.extend(minutes.finished);
        swept.ran.extend(minutes.ran);
        let Some(run) = run.transpose()?.filter(|_| !minutes.lost_runner) else {
            return Ok(if minutes.killed_by_loss { Pass::Again } else { Pass::Unclean });
        };
        if self.drop_what_does_not_build(&run, &files) {
            return Ok(Pass::Again);
        }
        let ran_well = if has_runner {
            // A warm runner reports to devgate alone, so only the exit code says that all ran.
            run.exit.success() && suite.new_failures(&run).is_empty()
        } else {
            suite.outcome(&run, selection) == Outcome::Passed
        };
        Ok(if all_pass && ran_well { Pass::Clean } else { Pass::Unclean })
    }

    /// A bench whose build tools start their test binaries through devgate.
    fn warm_bench(&self) -> Result<Bench, Stop> {
        let mut launcher = self.bench.launcher.clone();
        let inherited = |name: &str| {
            self.bench.launcher.var(name).unwrap_or_default().to_string_lossy().into_owned()
        };
        for (_, plan) in self.ledger.borrow().watched() {
            let Some(harness) = &plan.language.mutation.harness else { continue };
            let runner = worker::install(&self.scratch.folder, launcher.exe(), plan.language)?;
            for (name, value) in (harness.variables)(&runner.to_string_lossy(), &inherited) {
                launcher = launcher.env(name, value);
            }
        }
        // A database that `prepare` made from the head serves the instrumented code too.
        let paths =
            self.ledger.borrow().plans.iter().map(|plan| plan.path.clone()).collect::<Vec<_>>();
        Ok(Bench {
            launcher,
            stage: self.bench.stage.clone().overlooking(paths),
            ..self.bench.clone()
        })
    }

    /// Returns whether the compiler's errors led to any mutant.
    fn drop_what_does_not_build(
        &mut self,
        run: &CheckRun,
        files: &BTreeMap<usize, Instrumented>,
    ) -> bool {
        static PLACE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^(.+?):(\d+):(\d+): ").expect("it is valid"));
        let ledger = self.ledger.get_mut();
        let (mut has_dropped, mut unexplained) = (false, BTreeSet::new());
        let errors = run.failures().filter(|test| test.outcome == TestOutcome::NotLoaded);
        for found in errors.flat_map(|error| PLACE.captures_iter(&error.message)) {
            let named = files.iter().find(|(file, _)| ledger.plans[**file].path == found[1]);
            let (Some((&file, woven)), Ok(line), Ok(column)) =
                (named, found[2].parse(), found[3].parse())
            else {
                continue;
            };
            match woven.part_at(line, column) {
                Some(Part::Edit(index)) => {
                    ledger.entry_mut(MutantId { file, index }).fate = Fate::Void
                }
                Some(Part::Switch(index)) => ledger.plans[file].mutants[index].remove_switch(),
                None => {
                    unexplained.insert(file);
                    continue;
                }
            }
            has_dropped = true;
        }
        has_dropped
            || unexplained.into_iter().any(|file| remove_some_switches(&mut ledger.plans[file]))
    }
}

/// An error away from every switch most often comes from an assignment that one made optional.
fn remove_some_switches(plan: &mut Plan) -> bool {
    let has_removal = plan.mutants.iter().any(|it| it.has_switch() && it.kind == Kind::Removal);
    let has_any = plan.mutants.iter().any(Mutant::has_switch);
    let suspects = plan.mutants.iter_mut().filter(|it| !has_removal || it.kind == Kind::Removal);
    suspects.for_each(Mutant::remove_switch);
    has_any
}
