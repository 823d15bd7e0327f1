//! What the run is to build and how that is tested, from a plan document or the `plan` job.

use devgate_formats::branch::ChangeType;
use devgate_formats::plan::{Plan, Strategy, Subtask};
use devgate_formats::test_plan::TpLine;
use devgate_model::ids::TpId;
use devgate_model::text::one_line;
use serde::{Deserialize, Serialize};

use crate::job::{KnowledgeChoice, PlanReport, PlannedLine};
use crate::opening::{Amendment, Request};

const LONGEST_TITLE: usize = 200;
const LONGEST_SCENARIO: usize = 400;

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
    /// The amendments that this brief is for.
    #[serde(default)]
    pub amendments: Vec<Amendment>,
    /// What the `plan` job would like to ask the author.
    #[serde(default)]
    pub questions: Vec<String>,
    #[serde(default)]
    pub assumptions: Vec<String>,
    /// Each scenario as it was written, where a test-plan line cannot hold that.
    #[serde(default)]
    pub scenarios: Vec<(TpId, String)>,
}

impl Brief {
    /// A brief with nothing but its name.
    pub fn named(title: String, kind: ChangeType) -> Self {
        Self {
            title,
            kind,
            criteria: Vec::new(),
            test_plan: Vec::new(),
            strategy: Strategy::Single,
            subtasks: Vec::new(),
            steps: String::new(),
            knowledge: None,
            amendments: Vec::new(),
            questions: Vec::new(),
            assumptions: Vec::new(),
            scenarios: Vec::new(),
        }
    }

    /// A line's scenario in its own characters.
    pub fn scenario(&self, line: &TpLine) -> String {
        let written = self.scenarios.iter().find(|(id, _)| *id == line.id);
        written.map_or_else(|| line.unrepaired_scenario(), |(_, text)| text.clone())
    }

    /// `None` when the document leaves something for the `plan` job.
    pub fn from_document(request: &Request, plan: &Plan) -> Option<Self> {
        let strategy = request.strategy.unwrap_or(plan.strategy);
        let is_enough =
            plan.is_complete() && (strategy == Strategy::Single || !plan.subtasks.is_empty());
        // A document that does not say is held to the stricter standard.
        let kind = stated_kind(request).or(ChangeType::from_wording(&plan.title));
        is_enough.then(|| Self {
            criteria: plan.criteria.clone(),
            test_plan: plan.test_plan.clone(),
            strategy,
            subtasks: plan.subtasks.clone(),
            ..Self::named(plan.title.clone(), kind.unwrap_or(ChangeType::Feat))
        })
    }

    /// What the request states itself outranks what the job made of it.
    pub fn from_report(request: &Request, mut report: PlanReport) -> Self {
        let document = request.plan.as_ref();
        report.criteria = or_else(request.criteria(), report.criteria);
        report.kind = stated_kind(request).unwrap_or(report.kind);
        if let Some(plan) = document {
            report.subtasks = or_else(plan.subtasks.clone(), report.subtasks);
            report.strategy = plan.strategy;
        }
        let mut brief = Self::as_reported(request, report);
        if let Some(plan) = document.filter(|plan| !plan.test_plan.is_empty()) {
            (brief.test_plan, brief.scenarios) = (plan.test_plan.clone(), Vec::new());
        }
        brief
    }

    /// An amendment may overrule what the request stated, so the job's criteria stand.
    /// `under_way` is the brief that code has been written for.
    pub fn revised(request: &Request, report: PlanReport, under_way: Option<&Self>) -> Self {
        let mut brief = Self::as_reported(request, report);
        brief.amendments = request.amendments.clone();
        if let Some(stated @ (ChangeType::Feat | ChangeType::Fix)) = stated_kind(request) {
            brief.kind = stated;
        }
        if let Some(earlier) = under_way {
            (brief.strategy, brief.subtasks) = (earlier.strategy, earlier.subtasks.clone());
        }
        brief
    }

    fn as_reported(request: &Request, report: PlanReport) -> Self {
        let strategy = request.strategy.unwrap_or(report.strategy);
        let mut brief = Self {
            criteria: report.criteria,
            strategy: if report.subtasks.is_empty() { Strategy::Single } else { strategy },
            subtasks: report.subtasks,
            steps: report.steps.unwrap_or_default(),
            knowledge: report.knowledge,
            questions: report.questions.unwrap_or_default(),
            assumptions: report.assumptions.unwrap_or_default(),
            ..Self::named(one_line(&report.title, LONGEST_TITLE), report.kind)
        };
        report.test_plan.iter().for_each(|line| brief.add_line(line));
        brief
    }

    fn add_line(&mut self, PlannedLine { ac, scenario, method, files }: &PlannedLine) {
        if (1..=self.criteria.len()).contains(ac)
            && let Some(id) = TpId::new(self.test_plan.len() + 1)
            && let Ok(line) = TpLine::repaired(id, *ac, scenario, *method, files)
        {
            let written = one_line(scenario, LONGEST_SCENARIO);
            self.scenarios.extend((line.unrepaired_scenario() != written).then_some((id, written)));
            self.test_plan.push(line);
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
            problem: self.problem(request),
            criteria: self.criteria.clone(),
            subtasks: self.subtasks.clone(),
            implementation: self.steps.clone(),
            patterns: String::new(),
            guidance: Default::default(),
            test_plan: self.test_plan.clone(),
            body: String::new(),
        }
    }

    /// An issue's own text stays in the tracker, where `implement` reads it as data.
    fn problem(&self, request: &Request) -> String {
        let asked = if request.text.is_empty() { &self.title } else { &request.text };
        let added =
            self.amendments.iter().map(|it| format!("\n\nThe author then added: {}", it.text));
        let assumed = self.assumptions.iter().map(|it| format!("\n\nThis plan assumes: {it}"));
        asked.clone() + &added.chain(assumed).collect::<String>()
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
