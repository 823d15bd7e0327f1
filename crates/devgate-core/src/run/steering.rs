//! The part of the fold that follows a request as its author changes it.

use std::rc::Rc;

use devgate_formats::test_plan::Method;
use devgate_lang::paths::{self, Role};

use super::Run;
use crate::brief::Brief;
use crate::fact::Amended;
use crate::job::{Attachment, TestReport, Trial, TrialOutcome};
use crate::opening::{Amendment, Mode, Opening};
use crate::question::{Choice, Topic};
use crate::step::{self, Done, Edit, EditJob, Need, Step};
use crate::verdict::Gate;

#[derive(Clone, Debug, Default)]
pub(super) struct Steering {
    /// The ids of the amendments that came by `amend`.
    taken: Vec<String>,
    /// The numbers of the steps that were under way when one came.
    under_way: Vec<usize>,
    /// How many amendments the code has been written for.
    built: usize,
    /// How many jobs had edited when the plan was last revised.
    edits_before_revision: usize,
    /// A person, a reviewer or an amendment has added commits since `scrutinize`.
    has_unreviewed_commits: bool,
    reading: Option<Reading>,
}

/// What stands for the brief and the tester's report while only prose has changed.
#[derive(Clone, Debug)]
struct Reading {
    brief: Brief,
    approval: TestReport,
    refusal: TestReport,
}

impl Steering {
    pub(super) fn at_start(opening: &mut Opening) -> Self {
        let request = &mut opening.request;
        let planned = request.brief.as_ref().map_or(&[][..], |brief| &brief.amendments);
        if request.amendments.is_empty() {
            // A brief that was read from a pull request is all that is left of the request.
            request.amendments = planned.to_vec();
        }
        let reading = request.brief.as_ref().map(Reading::of);
        let has_unreviewed_commits =
            matches!(&opening.mode, Mode::Follow(found) if found.has_new_commits);
        Self { built: planned.len(), reading, has_unreviewed_commits, ..Self::default() }
    }

    pub(super) fn note_new_commits(&mut self) {
        self.has_unreviewed_commits = true;
    }
}

impl Run {
    pub fn amendments(&self) -> &[Amendment] {
        &self.opening.request.amendments
    }

    /// The amendments that no job has changed the code for yet.
    pub fn unbuilt_amendments(&self) -> &[Amendment] {
        &self.amendments()[self.steering.built.min(self.amendments().len())..]
    }

    pub fn has_taken_amendment(&self, id: &str) -> bool {
        self.steering.taken.iter().any(|taken| taken == id)
    }

    pub fn is_plan_outdated(&self) -> bool {
        self.brief().map_or(0, |brief| brief.amendments.len()) < self.amendments().len()
    }

    /// The steps that an amendment found under way, and that have not finished since.
    pub fn steps_to_see_out(&self) -> impl Iterator<Item = &Step> {
        let spans = self.steering.under_way.iter().filter_map(|number| self.timeline.get(*number));
        spans.filter(|span| span.finished.is_none()).map(|span| &span.step)
    }

    /// Every brief that the run has had, oldest first.
    pub fn briefs(&self) -> impl DoubleEndedIterator<Item = &Brief> {
        let first = self.opening.request.brief.as_ref().or_else(|| self.peek(&step::Plan {}));
        first.into_iter().chain(self.all::<step::Revise>().map(|(_, brief)| brief))
    }

    pub fn brief(&self) -> Option<&Brief> {
        self.reading().map(|reading| &reading.brief).or_else(|| self.briefs().next_back())
    }

    fn reading(&self) -> Option<&Reading> {
        self.steering.reading.as_ref().filter(|_| self.is_prose())
    }

    /// For a change of prose, how the test plan stands if `evaluate` does or does not pass.
    pub fn report_by_reading(&self, is_aligned: bool) -> Option<&TestReport> {
        self.reading().map(|it| if is_aligned { &it.approval } else { &it.refusal })
    }

    /// Whether the head is known to change nothing but prose.
    pub fn is_prose(&self) -> bool {
        let change = self.peek(&step::Inspect { at: self.head().clone() });
        // A file that was renamed to prose shows only by what it took away.
        let change = change.filter(|change| !change.wants_proof && change.findings.is_empty());
        let files = change.map_or(&[][..], |change| &change.files);
        // A run that was tested the long way before it was resumed goes on that way.
        !self.is_check()
            && !files.is_empty()
            && files.iter().all(|file| paths::role(file) == Role::Prose)
            && !self.edits().any(|(job, _)| *job == EditJob::Simplify)
    }

    /// What the latest `test` job attached, and whether it saw the files of the head.
    pub fn attachments(&self) -> (&[Attachment], bool) {
        let Some((job, report)) = self.all::<step::Try>().next_back() else { return (&[], true) };
        let change = self.peek(&step::Inspect { at: self.head().clone() });
        let is_current = change.is_some_and(|change| change.tree == job.tree);
        (report.attachments.as_deref().unwrap_or_default(), is_current)
    }

    pub fn has_unreviewed_commits(&self) -> bool {
        self.steering.has_unreviewed_commits
    }

    /// An amendment gives each gate its fixes anew, so these do not count against it.
    pub(super) fn fixes_before_amendment(&self, gate: Gate) -> usize {
        let earlier = self.edits().take(self.steering.edits_before_revision);
        earlier.filter(|(job, _)| job.fixes(gate)).count()
    }

    pub(super) fn take_amendment(&mut self, Amended { id, text, under_way }: Amended) {
        self.steering.taken.push(id);
        self.steering.under_way = under_way;
        self.add_amendment(Amendment { text, questions: Vec::new() });
    }

    fn add_amendment(&mut self, amendment: Amendment) {
        let is_from_person = self.opening.mode != Mode::Implement && amendment.questions.is_empty();
        let has_code = is_from_person
            || self.edits().any(|(_, edited)| !edited.work.blocked)
            || self.steps_to_see_out().any(|step| matches!(step, Step::Edit(_)));
        self.opening.request.amendments.push(amendment);
        if !has_code {
            self.steering.built = self.amendments().len();
        }
        // Advice was for the request as it stood.
        (self.hint, self.blocked) = (None, None);
    }

    /// Called with each finished step, before it joins the others.
    pub(super) fn steer_by(&mut self, done: &Done) {
        match done {
            Done::Ask(ask, answer) if matches!(answer.choice, Choice::Answer | Choice::Amend) => {
                let asked = Some(&ask.question).filter(|asked| asked.topic == Topic::Clarify);
                let questions = asked.map(|asked| asked.subjects.clone()).unwrap_or_default();
                self.add_amendment(Amendment { text: answer.reason.clone(), questions });
            }
            Done::Revise(_, brief) => {
                // The same files may not meet the request as it now stands.
                self.done = self.done.iter().filter_map(after_revision).collect();
                self.steering.edits_before_revision = self.edits().count();
                self.grants.clear();
                self.overruled.clear();
                self.steering.under_way.clear();
                self.steering.reading = Some(Reading::of(brief));
            }
            Done::Plan(_, brief) => self.steering.reading = Some(Reading::of(brief)),
            // The amendment may be what the job was missing.
            Done::Edit(_, edited) if edited.work.blocked && self.is_plan_outdated() => {
                self.blocked = None;
            }
            Done::Edit(_, edited) if edited.work.blocked => {}
            Done::Edit(Edit { job, .. }, edited) => match job {
                EditJob::Scrutinize => self.steering.has_unreviewed_commits = false,
                EditJob::ConflictFix(theirs) if self.pushes().any(|pushed| pushed == theirs) => {
                    self.steering.note_new_commits();
                }
                EditJob::Amend(count) => {
                    self.steering.built = *count;
                    self.steering.has_unreviewed_commits |= !edited.files.is_empty();
                }
                EditJob::ReviewFix if !edited.files.is_empty() => self.steering.note_new_commits(),
                _ => {}
            },
            Done::Merge(merge, _)
                if done.head().is_some() && self.pushes().any(|pushed| *pushed == merge.theirs) =>
            {
                self.steering.note_new_commits();
            }
            _ => {}
        }
    }
}

/// Of the reviews of an earlier request only the counter-examples stay, which every later commit
/// is tried on. They stay under a tree that no commit has, so that a new job is needed.
fn after_revision(done: &Rc<Done>) -> Option<Rc<Done>> {
    match &**done {
        Done::Evaluate(..) => None,
        Done::Try(_, report) => {
            let job = step::Try { tree: "0".repeat(40).parse().ok()?, void: Vec::new() };
            let counterexamples = report.counterexamples.clone();
            Some(Rc::new(job.finish(TestReport { counterexamples, ..TestReport::default() })))
        }
        _ => Some(done.clone()),
    }
}

impl Reading {
    /// No command is run for a line about prose, so its evidence must not claim an exit code.
    fn of(brief: &Brief) -> Self {
        let mut brief = brief.clone();
        brief.test_plan.iter_mut().for_each(|line| line.method = Method::Manual);
        Self {
            approval: report(&brief, TrialOutcome::Pass, "The text says so."),
            refusal: report(&brief, TrialOutcome::Skip, "`evaluate` did not pass the text"),
            brief,
        }
    }
}

fn report(brief: &Brief, outcome: TrialOutcome, observed: &str) -> TestReport {
    let lines = brief.test_plan.iter();
    let results =
        lines.map(|line| Trial { tp: line.id, outcome, command: None, observed: observed.into() });
    TestReport { results: results.collect(), ..TestReport::default() }
}
