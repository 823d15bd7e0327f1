//! An engine whose steps all come out by chance, for the properties of `next`.

use std::time::Duration;

use devgate_formats::branch::ChangeType;
use devgate_formats::plan::{Strategy, Subtask};
use devgate_formats::settings::{self, ProjectCopy, Sources};
use devgate_formats::test_plan::{Method, TpLine};
use devgate_model::check::{Check, CheckRun, Exit, Failure, TestOutcome, TestResult, TestRun};
use devgate_model::finding::{GuardFinding, Mitigation, Rule};
use devgate_model::forge::{BaseChange, CiResult, CiStatus, Thread, ThreadKind};
use devgate_model::ids::{Commit, TpId, TreeId};
use devgate_model::proof::{Experiment, Proof, TestProof};
use devgate_model::strength::{self, Line, Measurement, Strength};
use jiff::Timestamp;

use crate::brief::Brief;
use crate::job::*;
use crate::opening::*;
use crate::output::*;
use crate::question::Answer;
use crate::run::Run;
use crate::settings::Settings;
use crate::step::{Done, Need, Step};
use crate::verdict::Severity;

pub struct Chance {
    pub rng: fastrand::Rng,
    /// One outcome in this many goes wrong.
    luck: usize,
    /// Each commit with its content.
    trees: Vec<(Commit, TreeId)>,
    /// The commits that a hook refused, and merges of them.
    pub refused: Vec<Commit>,
    trailers: Vec<Trailer>,
    colleagues_pushes: usize,
}

impl Chance {
    pub fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let luck = [3, 8, 16, 40][rng.usize(..4)];
        let (trees, refused, trailers) = Default::default();
        Self { rng, luck, trees, refused, trailers, colleagues_pushes: 0 }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn slips(&mut self) -> bool {
        self.rng.usize(..self.luck) == 0
    }

    /// A new commit, with the content of `like` or else its own.
    pub fn commit(&mut self, like: Option<&Commit>) -> Commit {
        let id = format!("{:040x}", self.trees.len());
        let tree = like.map_or(id.parse().unwrap(), |like| self.tree(like));
        self.trees.push((id.parse().unwrap(), tree));
        id.parse().unwrap()
    }

    pub fn tree(&self, commit: &Commit) -> TreeId {
        self.trees.iter().find(|(known, _)| known == commit).unwrap().1.clone()
    }

    pub fn settings(&mut self) -> Settings {
        let checks = vec![Check::new("lint", "lint"), Check::new("test", self.pick(&["a", "b"]))];
        let checks = if self.slips() { self.pick(&[None, Some(vec![])]) } else { Some(checks) };
        Settings {
            checks,
            pre_push: self.rng.bool(),
            strength: strength::Budget::Automatic,
            ..Settings::default()
        }
    }

    pub fn opening(&mut self) -> Opening {
        let found = FollowUp {
            feedback: self.rng.bool().then(thread).into_iter().collect(),
            conflicts: self.rng.bool(),
            red_ci: self.rng.bool(),
            has_new_commits: self.rng.bool(),
        };
        let options = CheckOptions {
            static_only: self.rng.bool(),
            require_proof: self.rng.bool(),
            ..CheckOptions::default()
        };
        let others = [Mode::Plan, Mode::Revalidate, Mode::Follow(found), Mode::Check(options)];
        let mode = if self.rng.bool() { Mode::Implement } else { self.pick(&others) };
        let (is_new, is_follow) =
            (matches!(mode, Mode::Implement | Mode::Plan), matches!(mode, Mode::Follow(_)));
        let (commit, head) = (self.commit(None), (!is_new).then(|| self.commit(None)));
        let unpushed = (is_new && self.slips())
            .then(|| Unpushed { tip: self.commit(None), commits: vec!["one".into()] });
        let evidence = self.pick(&["standard", "required"]);
        let project = Some(format!(r#"{{"evidence": "{evidence}"}}"#).into_bytes()).into();
        let working = ProjectCopy { project, has_retired_policy: false };
        let has_brief = !matches!(mode, Mode::Check(_)) && (is_follow || self.rng.bool());
        let origin = Remote { fetch: "o".into(), push: "o".into(), forge: None, viewer: None };
        Opening {
            id: "run".parse().unwrap(),
            checkout: "checkout".into(),
            mode,
            request: Request { brief: has_brief.then(|| self.brief()), ..Request::default() },
            base: Base { branch: None, published: Some(commit.clone()), commit, unpushed },
            branch: head.as_ref().map(|_| "work".parse().unwrap()),
            branch_name: None,
            fork: None,
            pushed: head.clone().filter(|_| is_follow),
            head,
            pr: is_follow.then(pr),
            remote: (is_follow || !self.slips()).then_some(origin),
            flags: Default::default(),
            settings: self.settings(),
            checks_differ: false,
            devflow: Some(settings::resolve(&Sources { working, ..Sources::default() })),
            has_tracker: self.rng.bool(),
            budget: Budget::default(),
            publish_failed: self.rng.usize(..4) == 0,
            approve_plan: self.slips(),
            answers: Vec::new(),
            notes: Vec::new(),
            degraded: Vec::new(),
            local_servers: Default::default(),
        }
    }

    fn brief(&mut self) -> Brief {
        let methods = (1..=self.rng.usize(..3)).map(|id| {
            let method = self.pick(&[Method::Local, Method::Ci, Method::Manual]);
            TpLine::repaired(TpId::new(id).unwrap(), 1, "It works", method, &[""; 0]).unwrap()
        });
        Brief {
            test_plan: methods.collect(),
            criteria: vec!["It works".into()],
            strategy: self.pick(&[Strategy::Single, Strategy::Sequential, Strategy::Parallel]),
            subtasks: vec![Subtask { title: String::new(), description: String::new() }; 3],
            ..Brief::named(
                "title".into(),
                self.pick(&[ChangeType::Feat, ChangeType::Fix, ChangeType::Docs]),
            )
        }
    }

    pub fn perform(&mut self, run: &Run, step: Step) -> Done {
        match step {
            Step::Ask(step) => {
                let choices = step.question.topic.choices();
                let choice = if self.slips() { self.pick(choices) } else { choices[0] };
                step.finish(Answer { choice, reason: "why".into(), by: None, at: Timestamp::MIN })
            }
            Step::Plan(step) => step.finish(self.brief()),
            Step::Revise(step) => {
                let mut brief = self.brief();
                if let Some(earlier) = run.brief() {
                    brief.strategy = earlier.strategy;
                }
                step.finish(Brief { amendments: run.amendments().to_vec(), ..brief })
            }
            Step::Baseline(step) => {
                let runs = step.checks.iter().map(|check| self.checked(check)).collect();
                step.finish(BaseRuns { runs, litter: Vec::new() })
            }
            Step::TryWorld(step) => step.finish(()),
            Step::FileIssue(step) => step.finish(Filed::Degraded("down".into())),
            Step::Begin(step) => step.finish(Begun {
                branch: "work".parse().unwrap(),
                head: self.slips().then(|| self.commit(None)),
                conventions: None,
                knowledge: Knowledge { has_devflow_folder: self.rng.bool(), ..Default::default() },
            }),
            Step::Edit(step) => step.finish(self.edited(run)),
            Step::Merge(step) if self.slips() => step.finish(Merged::Conflicts(vec!["a".into()])),
            Step::Merge(step) => {
                let commit = self.commit(None);
                self.refused.extend(self.refused.contains(&step.theirs).then(|| commit.clone()));
                step.finish(Merged::Clean(commit))
            }
            Step::Inspect(step) => step.clone().finish(self.inspection(run, &step.at)),
            Step::RunCheck(step) => step.clone().finish(self.checked(&step.check)),
            Step::Recheck(step) => step.clone().finish(self.checked(&step.check)),
            Step::RunFiles(step) => step.clone().finish(self.checked(&step.check)),
            Step::Repeat(step) => {
                let failures = self.pick(&[0, 0, 2, 9]);
                step.clone().finish(vec![failures; step.tests.len().max(1)])
            }
            Step::RunOutside(step) => step.finish(self.checked(&Check::new("qa", "")).run),
            Step::Survey(step) => step.finish(None),
            Step::TrySettings(step) => step.finish(Default::default()),
            Step::FindTests(step) => step.finish(Vec::new()),
            Step::Blindfold(step) => step.finish(self.slips()),
            Step::Evaluate(step) => step.finish(EvaluationReport {
                status: if self.slips() { Alignment::Misaligned } else { Alignment::Aligned },
                findings: Vec::new(),
            }),
            Step::Try(step) => step.finish(self.trials(run)),
            Step::TryOnOldCode(step) => step.finish(self.pick(&[Proof::Proven, Proof::NotRed])),
            Step::Prove(step) => {
                let (id, file, detail) = Default::default();
                let proof = TestProof { id, file, proof: Proof::Proven, detail, counts: true };
                let proofs = if self.slips() { Vec::new() } else { vec![proof] };
                step.finish(Experiment { proofs, findings: self.findings() })
            }
            Step::Mutate(step) => {
                let unreached = self.rng.bool().then(|| Line { file: "src/a".into(), line: 1 });
                let strength =
                    Strength { unreached: Vec::from_iter(unreached), ..Strength::default() };
                step.finish(Measurement::Measured { strength, touches: Vec::new() })
            }
            Step::Retract(step) => step.finish(()),
            Step::Declare(step) => {
                let commit = self.commit(Some(&step.at));
                let trailer =
                    |value: &String| Trailer { commit: commit.clone(), value: value.into() };
                self.trailers.extend(step.trailers.iter().map(trailer));
                step.finish(commit)
            }
            Step::Rebuild(step) => {
                self.trailers.clear();
                step.clone().finish(self.commit(Some(&step.at)))
            }
            Step::PrePush(step) => step.finish(self.slips().then(String::new)),
            Step::Push(step) if run.opening.remote.is_none() => step.finish(Pushed::NoRemote),
            Step::Push(step) if self.slips() && self.colleagues_pushes < 2 => {
                self.colleagues_pushes += 1;
                step.finish(Pushed::Behind(self.commit(None)))
            }
            Step::Push(step) if self.slips() && run.base_change().is_none() => {
                let (base, head) = (self.commit(None), self.commit(None));
                let changes = [BaseChange::Moved(base.clone()), BaseChange::Rebuilt { base, head }];
                step.finish(Pushed::HeldBack(self.pick(&changes)))
            }
            Step::Push(step) => step.finish(Pushed::Done),
            Step::OpenPr(step) => step.finish(run.opening.remote.as_ref().map(|_| pr())),
            Step::AnswerReviews(step) => step.finish(()),
            Step::AwaitCi(step) => step.clone().finish(self.ci(step.at)),
            Step::Report(step) => step.finish(Reported::default()),
        }
    }

    fn edited(&mut self, run: &Run) -> Edited {
        let is_idle = run.rejected_head().is_none() && self.rng.usize(..4) == 0;
        let commit = if is_idle { run.head().clone() } else { self.commit(None) };
        let rejected = (!is_idle && self.slips()).then(String::new);
        self.refused.extend(rejected.as_ref().map(|_| commit.clone()));
        let declared = Declaration { test: "old".into(), ac: 1, why: self.rng.u8(..3).to_string() };
        Edited {
            commit,
            parents: if is_idle { Vec::new() } else { vec![run.head().clone()] },
            files: if is_idle { Vec::new() } else { vec!["tests".into()] },
            rejected,
            ignored: Vec::new(),
            left_out: Vec::new(),
            notes: Vec::new(),
            work: Work {
                blocked: self.slips() && self.slips(),
                declarations: self.rng.bool().then_some(declared).into_iter().collect(),
                learned: self.slips().then(String::new),
                ..Work::default()
            },
        }
    }

    fn inspection(&mut self, run: &Run, at: &Commit) -> Inspection {
        let leak = Leak {
            commit: if self.slips() { run.base() } else { at }.clone(),
            file: None,
            line: 1,
            kind: "key".into(),
            still_there: self.rng.bool(),
        };
        Inspection {
            tree: self.tree(at),
            files: if at == run.base() { Vec::new() } else { vec!["src/a".into()] },
            findings: self.findings(),
            touched_tests: Vec::new(),
            only_adds_tests: false,
            subjects: Vec::new(),
            wants_proof: !self.slips(),
            trailers: self.trailers.clone(),
            leaks: self.slips().then_some(leak).into_iter().collect(),
        }
    }

    fn findings(&mut self) -> Vec<GuardFinding> {
        let finding = GuardFinding {
            rule: self.pick(&[Rule::TestSkipped, Rule::ExpectedChanged]),
            mitigation: self.pick(&[Mitigation::AsTold, Mitigation::None, Mitigation::None]),
            file: "tests".into(),
            line: None,
            test: Some("old".into()),
            message: self.rng.u8(..3).to_string(),
            old: None,
            new: None,
            is_filter: false,
        };
        (self.slips() || self.slips()).then_some(finding).into_iter().collect()
    }

    fn checked(&mut self, check: &Check) -> Checked {
        let fails = self.slips();
        let result = TestResult {
            id: self.rng.u8(..2).to_string(),
            file: Some("tests".into()),
            path: Vec::new(),
            outcome: if fails { TestOutcome::Failed } else { TestOutcome::Passed },
            message: String::new(),
            failures: vec![Failure { asserted: self.rng.bool(), ..Failure::default() }],
        };
        let tests = (check.name != "lint" && !self.slips())
            .then(|| TestRun { complete: !self.slips() || !self.slips(), results: vec![result] });
        let (exit, (output, log)) = (Exit::Code(fails.into()), Default::default());
        let run = CheckRun { tests, ..CheckRun::new(exit, output, log) };
        Checked { may_hide_steps: fails && self.slips(), ..Checked::new(run) }
    }

    fn trials(&mut self, run: &Run) -> TestReport {
        let trial = |line: &TpLine| Trial {
            tp: line.id,
            outcome: match self.slips() {
                true => self.pick(&[TrialOutcome::Fail, TrialOutcome::Skip]),
                false => TrialOutcome::Pass,
            },
            command: (!self.slips()).then(|| self.pick(&["a", "c", "d"]).to_owned()),
            observed: String::new(),
        };
        let results = run.brief().unwrap().test_plan.iter().map(trial).collect();
        let block = GradedRemark { severity: Severity::Block, message: String::new() };
        let claim = Claim {
            kind: self.pick(&[ClaimKind::Regression, ClaimKind::Unmet]),
            summary: "old".into(),
            command: self.pick(&["e", "f"]).to_owned(),
            scripts: Default::default(),
        };
        let counterexamples = self.rng.bool().then(|| vec![claim]);
        TestReport {
            results,
            findings: self.slips().then(|| vec![block]),
            counterexamples,
            attachments: None,
        }
    }

    fn ci(&mut self, commit: Commit) -> CiResult {
        use CiStatus::*;
        let others = [Failing, Failing, Pending, Indeterminate, NoCi, NoPr];
        CiResult {
            status: if self.slips() || self.slips() { self.pick(&others) } else { Passing },
            reason: None,
            pr: 1,
            commit,
            checks: Vec::new(),
            failures: Vec::new(),
            other_head: None,
            conflicts: false,
            waited: Duration::ZERO,
        }
    }
}

fn pr() -> PrRef {
    PrRef { number: 1, url: String::new(), draft: false, warnings: Vec::new() }
}

fn thread() -> Thread {
    Thread { id: "1".into(), kind: ThreadKind::Review, resolved: false, comments: Vec::new() }
}
