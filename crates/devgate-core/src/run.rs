//! A run's journal, folded.

mod outdated;
mod steering;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use devgate_formats::exception::{Exception, ExceptionKind};
use devgate_model::agent::{AgentSpec, Usage};
use devgate_model::forge::Issue;
use devgate_model::ids::{Branch, Commit};
use jiff::Timestamp;

use crate::fact::{Fact, Header, Record, Spending};
use crate::flow::{self, Flow};
use crate::job::Role;
use crate::opening::{Budget, Mode, Opening};
use crate::output::{Edited, Filed, Merged, PrRef, Pushed, Reported};
use crate::question::{Answer, Choice, Question, Topic};
use crate::settings::Settings;
use crate::step::{self, Done, EditJob, Need, Step};
use crate::verdict::{End, Gate, Outcome, Reason};

#[derive(Clone, Debug)]
pub struct Run {
    pub opening: Opening,
    pub settings: Settings,
    pub budget: Budget,
    pub started: Timestamp,
    /// Every step that was started. Its position is its number.
    pub timeline: Vec<Span>,
    pub spendings: Vec<Spending>,
    /// Those beyond `spendings` are under way, or were cut off.
    pub calls: usize,
    pub halted: Option<End>,
    pub paused: Option<End>,
    pub hint: Option<String>,
    pub reloads: usize,
    /// How many `test` jobs had finished when the settings were last read again.
    pub tries_under_old_settings: usize,
    renamed: Option<Branch>,
    /// Each overruled gate, with the head that it was overruled on and the reason.
    pub overruled: Vec<(Gate, Commit, String)>,
    /// The time that engines have worked on the run, up to its last record.
    pub active: Duration,
    pub last_record: Timestamp,
    /// Shared, so that a copy of the run for a step is cheap.
    done: Vec<Rc<Done>>,
    heads: Vec<(Commit, Author)>,
    salvaged: Vec<Commit>,
    is_salvage_current: bool,
    /// A merge of a refused subtask is refused too, and stands on the head before it.
    refused_merges: Vec<Edited>,
    grants: Vec<Gate>,
    blocked: Option<End>,
    steering: steering::Steering,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Author {
    Engine,
    User,
}

#[derive(Clone, Debug)]
pub struct Span {
    pub step: Step,
    pub started: Timestamp,
    pub finished: Option<Timestamp>,
}

impl Span {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.finished.is_none_or(|end| other.started < end)
            && other.finished.is_none_or(|end| self.started < end)
    }
}

impl Run {
    pub fn new(Header { at, mut opening, .. }: Header) -> Self {
        let answer = |(question, answer): &(Question, Answer)| {
            step::Ask { question: question.clone() }.finish(answer.clone())
        };
        Self {
            settings: opening.settings.clone(),
            budget: opening.budget,
            started: at,
            timeline: Vec::new(),
            spendings: Vec::new(),
            calls: 0,
            halted: None,
            paused: None,
            hint: None,
            reloads: 0,
            tries_under_old_settings: 0,
            renamed: None,
            overruled: Vec::new(),
            active: Duration::ZERO,
            last_record: at,
            done: opening.answers.iter().map(answer).map(Rc::new).collect(),
            heads: opening.head.iter().map(|head| (head.clone(), Author::User)).collect(),
            salvaged: Vec::new(),
            is_salvage_current: false,
            refused_merges: Vec::new(),
            grants: Vec::new(),
            blocked: None,
            steering: steering::Steering::at_start(&mut opening),
            opening,
        }
    }

    pub fn apply(&mut self, Record { at, fact }: Record) {
        if !matches!(fact, Fact::Continued) {
            self.active += at.duration_since(self.last_record).try_into().unwrap_or_default();
        }
        self.last_record = at;
        match fact {
            Fact::Started(step) if self.number_of(&step).is_none() => {
                self.timeline.push(Span { step, started: at, finished: None });
            }
            Fact::Started(_) => {}
            Fact::Finished(done) => self.finish(done, at),
            Fact::Called => self.calls += 1,
            Fact::Spent(spending) => self.spendings.push(spending),
            Fact::Moved(commit) => {
                self.heads.push((commit, Author::User));
                (self.blocked, self.is_salvage_current) = (None, false);
                self.steering.note_new_commits();
            }
            Fact::Salvaged(commit) => {
                self.salvaged.push(commit);
                self.is_salvage_current = true;
            }
            Fact::Halted(end) => self.halted = Some(end),
            Fact::Paused(end) => self.paused = Some(end),
            Fact::Continued => self.paused = None,
            Fact::Reopened => {
                let kept = self.done.iter().filter(|done| !self.is_worth_another_look(done));
                self.done = kept.cloned().collect();
                self.halted = None;
            }
            Fact::BaseOutdated => self.done.retain(|done| !matches!(**done, Done::Baseline(..))),
            Fact::RunsOutdated => {
                let kept = self.done.iter().filter(|done| !self.rests_on_surroundings(done));
                self.done = kept.cloned().collect();
                self.tries_under_old_settings = self.all::<step::Try>().count();
            }
            Fact::Known(ids) => self.settings.known_failures.extend(ids),
            Fact::Granted { gate, hint } => {
                self.grants.extend(gate);
                (self.hint, self.blocked) = (hint, None);
            }
            Fact::Overruled { gate, reason } => {
                self.overruled.push((gate, self.head().clone(), reason))
            }
            Fact::Reloaded(settings) => {
                (self.settings, self.reloads) = (*settings, self.reloads + 1)
            }
            Fact::Rebudgeted(budget) => self.budget = budget,
            Fact::Amended(amended) => self.take_amendment(amended),
            Fact::Renamed(branch) => self.renamed = Some(branch),
        }
    }

    fn finish(&mut self, done: Done, at: Timestamp) {
        if let Some(number) = self.number_of(&done.step()) {
            self.timeline[number].finished = Some(at);
        }
        if let Some(opening) = self.opening_chosen_by(&done) {
            let chosen = Self::new(Header { format: 0, at, opening });
            (self.opening, self.settings, self.heads) =
                (chosen.opening, chosen.settings, chosen.heads);
        }
        self.is_salvage_current &= done.head().is_none();
        if let Some(head) = done.head().filter(|head| *head != self.head()) {
            if let Done::Merge(merge, _) = &done
                && let Some(part) = self.refused(&merge.theirs)
            {
                let (commit, parents) = (head.clone(), vec![self.head().clone()]);
                self.refused_merges.push(Edited { commit, parents, ..part.clone() });
            }
            self.heads.push((head.clone(), Author::Engine));
        }
        if let Done::Edit(edit, edited) = &done
            && edited.work.blocked
        {
            let role = edit.job.role();
            let message = format!("The {} job could not go on: {}", edit.job, edited.work.summary);
            self.blocked = Some(End::new(Outcome::Blocked, Reason::Job(role), message));
        }
        if let Done::TrySettings(step, tried) = &done
            && self.take_tried(step, tried)
        {
            let kept = self.done.iter().filter(|done| !self.rests_on_surroundings(done));
            self.done = kept.cloned().collect();
        }
        self.steer_by(&done);
        self.done.push(Rc::new(done));
    }

    /// The number of a step that was started and has not finished.
    pub fn number_of(&self, step: &Step) -> Option<usize> {
        self.timeline.iter().rposition(|span| span.finished.is_none() && span.step == *step)
    }

    /// The id by which `answer` and `submit` name a step.
    pub fn id_of(&self, number: usize) -> String {
        let name = match self.timeline.get(number).map(|span| &span.step) {
            Some(Step::Ask(ask)) => ask.question.topic.to_string(),
            step => step.and_then(Step::role).map(|role| role.to_string()).unwrap_or_default(),
        };
        format!("{}.{number}-{name}", self.opening.id)
    }

    pub fn all<'a, S: Need + 'a>(
        &'a self,
    ) -> impl DoubleEndedIterator<Item = (&'a S, &'a S::Output)> {
        self.done.iter().filter_map(|done| S::from_done(done))
    }

    pub fn peek<'a, S: Need + 'a>(&'a self, step: &S) -> Option<&'a S::Output> {
        self.all::<S>().rfind(|(done, _)| *done == step).map(|(_, output)| output)
    }

    pub fn need<'a, S: Need + 'a>(&'a self, step: S) -> Flow<&'a S::Output> {
        self.peek(&step).map_or_else(|| flow::need(step), Ok)
    }

    pub fn base(&self) -> &Commit {
        let base = &self.opening.base;
        let included =
            self.answers(Topic::Unpushed).any(|(_, answer)| answer.choice == Choice::Include);
        let unpushed = base.unpushed.as_ref().filter(|_| included).map(|unpushed| &unpushed.tip);
        self.newer_base().or(unpushed).unwrap_or(&base.commit)
    }

    pub fn head(&self) -> &Commit {
        self.heads.last().map_or_else(|| self.base(), |(head, _)| head)
    }

    /// The first commit that is known to have the head's files.
    pub fn content(&self) -> &Commit {
        self.content_of(self.head())
    }

    pub fn content_of<'a>(&'a self, commit: &'a Commit) -> &'a Commit {
        let own = self.peek(&step::Inspect { at: commit.clone() });
        let mut read = self.all::<step::Inspect>();
        let first = own.and_then(|own| read.find(|(_, other)| other.tree == own.tree));
        first.map_or(commit, |(step, _)| &step.at)
    }

    /// Where the local branch belongs: at the head, or at an unfinished job's edits above it.
    pub fn local_tip(&self) -> &Commit {
        self.salvaged.last().filter(|_| self.is_salvage_current).unwrap_or(self.head())
    }

    pub fn has_been_at(&self, commit: &Commit) -> bool {
        commit == self.base()
            || self.salvaged.contains(commit)
            || self.heads.iter().any(|(head, _)| head == commit)
    }

    /// The newest head that must not be rewritten: the user's, or one that was pushed.
    pub fn floor(&self) -> &Commit {
        let fixed = |(head, by): &&(Commit, Author)| *by == Author::User || self.was_pushed(head);
        self.heads.iter().rfind(fixed).map_or_else(|| self.base(), |(head, _)| head)
    }

    /// Whether the engine made `commit` after the floor.
    pub fn may_rewrite(&self, commit: &Commit) -> bool {
        let floor = self.floor();
        let mut above = self.heads.iter().rev().take_while(|(head, _)| head != floor);
        above.any(|(head, _)| head == commit) || self.parts().any(|part| part == commit)
    }

    /// The commits of parallel subtasks, in the plan's order.
    pub fn parts(&self) -> impl Iterator<Item = &Commit> {
        let part = |(job, edited): (&EditJob, _)| match job {
            EditJob::Part(index) => Some((*index, edited)),
            _ => None,
        };
        let mut parts: Vec<(usize, &Edited)> = self.edits().filter_map(part).collect();
        parts.retain(|(_, edited)| !edited.parents.is_empty());
        parts.sort_by_key(|(index, _)| *index);
        parts.into_iter().map(|(_, edited)| &edited.commit)
    }

    fn was_pushed(&self, commit: &Commit) -> bool {
        self.peek(&step::Push { at: commit.clone() }) == Some(&Pushed::Done)
    }

    /// The commits that the branch has had on the remote, oldest first.
    pub fn pushes(&self) -> impl DoubleEndedIterator<Item = &Commit> {
        let own = self.all::<step::Push>().filter_map(|(push, pushed)| match pushed {
            Pushed::Done => Some(&push.at),
            Pushed::Behind(theirs) => Some(theirs),
            Pushed::NoRemote | Pushed::HeldBack(_) => None,
        });
        self.opening.pushed.iter().chain(own)
    }

    pub fn branch(&self) -> Option<&Branch> {
        let begun = self.peek(&step::Begin {}).map(|begun| &begun.branch);
        self.renamed.as_ref().or(begun).or(self.opening.branch.as_ref())
    }

    pub fn issue(&self) -> Option<&Issue> {
        match self.peek(&step::FileIssue {}) {
            Some(Filed::Issue(issue)) => Some(issue),
            _ => self.opening.request.issue.as_ref(),
        }
    }

    pub fn pr(&self) -> Option<&PrRef> {
        self.all::<step::OpenPr>()
            .rev()
            .find_map(|(_, pr)| pr.as_ref())
            .or(self.opening.pr.as_ref())
    }

    pub fn edits(&self) -> impl DoubleEndedIterator<Item = (&EditJob, &Edited)> {
        self.all::<step::Edit>().map(|(edit, edited)| (&edit.job, edited))
    }

    /// What jobs made that git ignores, as a list to show.
    pub fn ignored_paths(&self) -> Option<String> {
        let paths = self.edits().flat_map(|(_, edited)| &edited.ignored).map(String::as_str);
        let paths = Vec::from_iter(paths.collect::<BTreeSet<_>>());
        (!paths.is_empty()).then(|| devgate_model::text::one_line(&paths.join(", "), 1_000))
    }

    /// The edit that made the head, if its commit cannot stand.
    pub fn rejected_head(&self) -> Option<&Edited> {
        self.refused(self.head())
    }

    /// The edit that made `commit`, if that cannot stand.
    pub fn refused(&self, commit: &Commit) -> Option<&Edited> {
        let mut made = self.refused_merges.iter().chain(self.edits().map(|(_, edited)| edited));
        let made = made.rfind(|edited| edited.commit == *commit && !edited.parents.is_empty());
        made.filter(|edited| edited.rejected.is_some())
    }

    /// Every file that a merge of this run has left conflict markers in.
    pub fn conflicted_files(&self) -> impl Iterator<Item = &String> {
        self.all::<step::Merge>().flat_map(|(_, merged)| match merged {
            Merged::Conflicts(files) => files.as_slice(),
            Merged::Clean(_) => &[],
        })
    }

    /// The newest head that no job of this run made.
    pub fn users_head(&self) -> &Commit {
        let own = self.heads.iter().rfind(|(_, by)| *by == Author::User);
        own.map_or_else(|| self.base(), |(head, _)| head)
    }

    /// Why an agent gave up, until the user says to go on.
    pub fn blocked(&self) -> Option<&End> {
        self.blocked.as_ref()
    }

    pub fn fixes(&self, gate: Gate) -> usize {
        self.edits().filter(|(job, _)| job.fixes(gate)).count()
    }

    /// The fixes that `resume --retry` has added: two for a failed gate, one for a blocked fix.
    pub fn extra_fixes(&self, gate: Gate) -> usize {
        let fixes = self.edits().filter(|(job, _)| job.fixes(gate));
        let since_amendment = fixes.skip(self.fixes_before_amendment(gate));
        let blocked = since_amendment.filter(|(_, edited)| edited.work.blocked);
        2 * self.grants.iter().filter(|granted| **granted == gate).count()
            + blocked.count()
            + self.fixes_before_amendment(gate)
    }

    pub fn all_answers(&self) -> impl Iterator<Item = (&Question, &Answer)> {
        let answers = self.all::<step::Ask>().map(|(ask, answer)| (&ask.question, answer));
        answers.filter(|(_, answer)| answer.choice != Choice::Stop)
    }

    /// The answers on a topic, other than `stop`.
    pub fn answers(&self, topic: Topic) -> impl Iterator<Item = (&Question, &Answer)> {
        self.all_answers().filter(move |(question, _)| question.topic == topic)
    }

    /// How the run ended and what was written then, once it has.
    pub fn conclusion(&self) -> Option<(&End, &Reported)> {
        let (report, reported) = self.all::<step::Report>().next_back()?;
        Some((reported.instead.as_ref().unwrap_or(&report.end), reported))
    }

    pub fn usage(&self) -> Usage {
        self.spendings.iter().map(|spending| spending.usage).sum()
    }

    /// Whether a job that was started may have left work in the run's trees.
    pub fn has_unfinished_job(&self) -> bool {
        let is_writing =
            |span: &Span| span.finished.is_none() && matches!(span.step, Step::Edit(_));
        self.timeline.iter().any(is_writing)
    }

    pub fn exceptions(&self) -> Vec<Exception> {
        let kinds = [
            (Topic::TicketLink, ExceptionKind::TicketLink),
            (Topic::TestPlan, ExceptionKind::TestPlan),
        ];
        let applies = |topic| match topic {
            Topic::TicketLink => self.issue().is_none(),
            _ => self.brief().is_none_or(|brief| brief.test_plan.is_empty()),
        };
        let exception = |(topic, kind)| {
            let (_, answer) = self.answers(topic).next().filter(|_| applies(topic))?;
            Exception::new(kind, answer.by.as_deref(), answer.at, &answer.reason)
        };
        kinds.into_iter().filter_map(exception).collect()
    }

    /// Whether the caller does this role's jobs.
    pub fn is_hosted(&self, role: Role) -> bool {
        self.settings.workers.get(&role).is_some_and(|worker| worker.agent == AgentSpec::Host)
    }

    /// A `check --static`, which runs nothing.
    pub fn is_static(&self) -> bool {
        matches!(&self.opening.mode, Mode::Check(options) if options.static_only)
    }

    /// A `check` with a `test` job.
    pub fn is_review(&self) -> bool {
        matches!(&self.opening.mode, Mode::Check(options) if options.review.is_some())
    }

    /// A plain `check` has no job to pay for or wait on, so nothing of it is stored.
    pub fn keeps_journal(&self) -> bool {
        !self.is_check() || self.is_review()
    }

    pub fn is_check(&self) -> bool {
        matches!(self.opening.mode, Mode::Check(_))
    }
}
