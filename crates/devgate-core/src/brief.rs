//! What the run is to build and how that is tested, from a plan document or the `plan` job.

use devgate_formats::branch::ChangeType;
use devgate_formats::plan::{Plan, Strategy, Subtask};
use devgate_formats::test_plan::TpLine;
use devgate_model::ids::TpId;
use devgate_model::text::one_line;
use serde::{Deserialize, Serialize};

use crate::job::{KnowledgeChoice, PlanReport, PlannedLine};
use crate::opening::Request;

const LONGEST_TITLE: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub title: String,
    pub kind: ChangeType,
    pub criteria: Vec<String>,
    pub test_plan: Vec<TpLine>,
    pub strategy: Strategy,
    pub subtasks: Vec<Subtask>,
    pub steps: String,
    /// `None` when no job chose, and path overlap decides.
    pub knowledge: Option<Vec<KnowledgeChoice>>,
}

impl Brief {
    /// `None` when the document leaves something for the `plan` job.
    pub fn from_document(request: &Request, plan: &Plan) -> Option<Self> {
        let strategy = request.strategy.unwrap_or(plan.strategy);
        let is_enough =
            plan.is_complete() && (strategy == Strategy::Single || !plan.subtasks.is_empty());
        is_enough.then(|| Self {
            title: plan.title.clone(),
            // A document that does not say is held to the stricter standard.
            kind: stated_kind(request)
                .or(ChangeType::from_wording(&plan.title))
                .unwrap_or(ChangeType::Feat),
            criteria: plan.criteria.clone(),
            test_plan: plan.test_plan.clone(),
            strategy,
            subtasks: plan.subtasks.clone(),
            steps: String::new(),
            knowledge: None,
        })
    }

    /// What the request states itself outranks what the job made of it.
    pub fn from_report(request: &Request, report: PlanReport) -> Self {
        let document = request.plan.as_ref();
        let criteria = or_else(request.criteria(), report.criteria);
        let planned = lines(&report.test_plan, criteria.len());
        let subtasks = or_else(
            document.map(|plan| plan.subtasks.clone()).unwrap_or_default(),
            report.subtasks,
        );
        let strategy =
            request.strategy.or(document.map(|plan| plan.strategy)).unwrap_or(report.strategy);
        Self {
            title: one_line(&report.title, LONGEST_TITLE),
            kind: stated_kind(request).unwrap_or(report.kind),
            test_plan: or_else(
                document.map(|plan| plan.test_plan.clone()).unwrap_or_default(),
                planned,
            ),
            criteria,
            strategy: if subtasks.is_empty() { Strategy::Single } else { strategy },
            subtasks,
            steps: report.steps.unwrap_or_default(),
            knowledge: report.knowledge,
        }
    }

    /// The test-plan lines that cite no criterion, a sentence each.
    pub fn gaps(&self) -> Vec<String> {
        let criteria = 1..=self.criteria.len();
        let dangling = self.test_plan.iter().filter(|line| !criteria.contains(&line.ac));
        dangling
            .map(|line| format!("{} cites AC-{}, which is no criterion.", line.id, line.ac))
            .collect()
    }

    /// The plan document for `devgate plan`.
    pub fn document(&self, request: &Request) -> Plan {
        Plan {
            title: self.title.clone(),
            issue: request.issue.as_ref().map(|issue| issue.id.clone()),
            change_type: Some(self.kind),
            strategy: self.strategy,
            context_risk: None,
            // An issue's own text stays in the tracker, where `implement` reads it as data.
            problem: if request.text.is_empty() {
                self.title.clone()
            } else {
                request.text.clone()
            },
            criteria: self.criteria.clone(),
            subtasks: self.subtasks.clone(),
            implementation: self.steps.clone(),
            patterns: String::new(),
            guidance: Default::default(),
            test_plan: self.test_plan.clone(),
            body: String::new(),
        }
    }
}

fn stated_kind(request: &Request) -> Option<ChangeType> {
    let labels: Vec<&String> =
        request.issue.iter().flat_map(|issue| issue.kind.iter().chain(&issue.labels)).collect();
    request.plan.as_ref().and_then(|plan| plan.change_type).or(ChangeType::from_labels(&labels))
}

fn or_else<T>(first: Vec<T>, second: Vec<T>) -> Vec<T> {
    if first.is_empty() { second } else { first }
}

fn lines(planned: &[PlannedLine], criteria: usize) -> Vec<TpLine> {
    let mut lines = Vec::new();
    for line in planned.iter().filter(|line| (1..=criteria).contains(&line.ac)) {
        let Some(id) = TpId::new(lines.len() + 1) else { break };
        lines.extend(TpLine::repaired(id, line.ac, &line.scenario, line.method, &line.files));
    }
    lines
}
