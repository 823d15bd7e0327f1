//! Renders each job's prompt. It carries the diff and the failures, so that the agent spends no
//! turns finding them, and nothing that the role has no use for.

use std::path::Path;

use devgate_formats::{handoff, knowledge};
use devgate_model::change::FileChange;
use devgate_model::forge::{Thread, ThreadKind};
use devgate_model::inert::fence;
use devgate_model::text::clip;
use minijinja::{Environment, context};
use regex::regex;

use crate::counterexample::{self, Example};
use crate::gates::{self, declared, scrutinize};
use crate::job::{Declaration, Role};
use crate::opening::{Amendment, Mode};
use crate::output::Merged;
use crate::patch;
use crate::run::Run;
use crate::step::{Begin, EditJob, Merge, Step};
use crate::verdict::{Finding, Gate};

const FAILURE_BYTES: usize = 32_000;
const COMMENT_BYTES: usize = 24_000;

#[derive(Debug, thiserror::Error)]
#[error("cannot render a prompt: {0}")]
pub struct PromptError(#[from] minijinja::Error);

/// What only the engine knows.
pub struct Surroundings<'a> {
    pub changes: &'a [FileChange],
    pub scripts: &'a Path,
    /// A script that runs its arguments in the tree of the old code.
    pub on_old_code: &'a Path,
    pub knowledge_index: &'a str,
    /// For `conflict-fix`: the conflicts that left no marker.
    pub unmarked: &'a [String],
    pub is_resumed: bool,
    /// For a host job: its folder, and a file of variables for its shell.
    pub host: Option<(&'a Path, Option<&'a Path>)>,
}

#[derive(Clone, Debug)]
pub struct Prompt {
    /// The same for every job.
    pub system: &'static str,
    pub text: String,
}

impl Prompt {
    pub fn whole(&self) -> String {
        format!("{}\n{}", self.system, self.text)
    }

    /// A session that goes on has the rest already.
    pub fn asking_again(self, fault: &str, continues: bool) -> Self {
        let again = format!(
            "Your report was not accepted: {fault}. Your edits are in place. Give the report again, as one JSON object that fits the schema."
        );
        Self { text: if continues { again } else { format!("{}\n\n{again}\n", self.text) }, ..self }
    }
}

/// A prompt is sent again with every request of its job, so only those who must read every line
/// get a large diff whole. The others read the files that they turn to.
fn diff_bytes(role: Role) -> usize {
    match role {
        Role::Scrutinize | Role::Evaluate | Role::Test => 40_000,
        Role::Simplify => 24_000,
        Role::Plan | Role::Code | Role::Knowledge | Role::Survey => 12_000,
    }
}

fn template(role: Role) -> &'static str {
    match role {
        Role::Plan => include_str!("../prompts/plan.md"),
        Role::Code => include_str!("../prompts/code.md"),
        Role::Simplify => include_str!("../prompts/simplify.md"),
        Role::Scrutinize => include_str!("../prompts/scrutinize.md"),
        Role::Evaluate => include_str!("../prompts/evaluate.md"),
        Role::Test => include_str!("../prompts/test.md"),
        Role::Survey => include_str!("../prompts/survey.md"),
        Role::Knowledge => include_str!("../prompts/knowledge.md"),
    }
}

pub fn render(run: &Run, step: &Step, around: &Surroundings) -> Result<Prompt, PromptError> {
    let role = step.role().unwrap_or(Role::Code);
    let job = if let Step::Edit(edit) = step { Some(&edit.job) } else { None };
    let (brief, request) = (run.brief(), &run.opening.request);
    let known = run.peek(&Begin {}).map(|begun| &begun.knowledge);
    let gate = if let Some(EditJob::Fix { gate, .. }) = job { Some(*gate) } else { None };
    let diff = patch::render(around.changes, diff_bytes(role));
    let criteria = brief.map_or_else(|| request.criteria(), |brief| brief.criteria.clone());
    let criteria =
        lines(criteria.iter().enumerate().map(|(index, text)| format!("AC-{}: {text}", index + 1)));
    let (subtask, hands_over) = subtask(run, job);
    let restates = job.is_some_and(EditJob::restates_change);
    let left_by_review = || scrutinize::left_by_review(run);
    let values = context! {
        kind => brief.map(|brief| brief.kind.to_string()),
        restates,
        changes_page => around.changes.iter().any(is_part_of_page),
        is_prose => run.is_prose(),
        is_revision => matches!(step, Step::Revise(_)),
        amendments => lines(run.unbuilt_amendments().iter().map(amendment)),
        assumptions => lines(brief.iter().flat_map(|brief| brief.assumptions.clone())),
        account => fenced("summary", &crate::describe::account(run).filter(|_| restates).unwrap_or_default()),
        team_rules => team_rules(run, role, around.changes),
        left_by_review => fenced("findings", &lines(left_by_review().map(|remark| remark.message.clone()))),
        grave_faults => fenced("findings", &lines(left_by_review().filter(|remark| scrutinize::is_grave(remark)).map(|remark| remark.message.clone()))),
        asked => asked(run),
        criteria => if request.issue.is_some() { fenced("criteria", &criteria) } else { criteria },
        steps => brief.map(|brief| &brief.steps).filter(|_| gate.is_none()),
        test_plan => lines(brief.iter().flat_map(|brief| brief.test_plan.iter().map(|line| format!("{} ({}) {}", line.id, line.method, brief.scenario(line))))),
        checks => lines(run.settings.checks().iter().map(|check| match &check.dir {
            Some(dir) => format!("(in {dir}) {}", check.run),
            None => check.run.clone(),
        })),
        setup => &run.settings.setup,
        operation => step.operation().map(|operation| operation.to_string()),
        gate => gate.map(|gate| gate.to_string()),
        subtask,
        hands_over,
        handoff => handoff(run, job),
        knowledge => known.map(|known| if role == Role::Code { &known.blocks } else { &known.rules }),
        knowledge_index => around.knowledge_index,
        knowledge_file => if let Some(EditJob::Knowledge(slug)) = job { knowledge::path(slug) } else { String::new() },
        learned => lines(run.edits().filter_map(|(_, edited)| edited.work.learned.clone())),
        compliance => run.opening.devflow.as_ref().and_then(|devflow| devflow.settings.compliance.guidance()),
        diff => if matches!(job, Some(EditJob::Phase(_))) { String::new() } else { fenced("diff", &diff) },
        failures => fenced("failures", &clip(&to_resolve(run, step), FAILURE_BYTES)),
        unmarked => fenced("conflicts", &around.unmarked.join("\n")),
        declared => if let Step::Evaluate(step) = step { fenced("declarations", &declarations(run, &step.declared)) } else { String::new() },
        on_old_code => around.on_old_code.display().to_string(),
        is_review => run.is_review(),
        has_example => counterexample::known(run).iter().any(Example::is_confirmed),
        scripts => around.scripts.display().to_string(),
        today => run.last_record.strftime("%F").to_string(),
        is_document => run.opening.mode == Mode::Plan,
        strategy => request.strategy.or(request.plan.as_ref().map(|plan| plan.strategy)).map(|strategy| strategy.to_string()),
    };
    let mut environment = Environment::new();
    environment.set_syntax(minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).build()?);
    environment.add_template("parts", include_str!("../prompts/parts.md"))?;
    let mut text = environment.render_str(template(role), values)?.trim_end().to_owned();
    for addition in additions(run, role, around) {
        text += &format!("\n\n{addition}");
    }
    Ok(Prompt { system: include_str!("../prompts/system.md"), text: text + "\n" })
}

fn additions(run: &Run, role: Role, around: &Surroundings) -> impl Iterator<Item = String> {
    let own = run
        .settings
        .prompts
        .get(&role)
        .map(|text| format!("# This repository adds\n{}", text.trim()));
    // A judge who heard the advice might pass what the criteria do not ask for.
    let hint = run.hint.as_ref().filter(|_| role != Role::Evaluate);
    let hint =
        hint.map(|hint| format!("# The user adds advice, which changes no criterion\n{hint}"));
    let resumed = around.is_resumed.then(|| "An earlier attempt at this job was cut off. Its edits are in place: see `git status`, and finish them.".to_owned());
    let host = around.host.map(|(folder, variables)| {
        let source = variables
            .map(|file| format!(" Start each shell command with `. '{}'`.", file.display()));
        format!(
            "The job's folder is {}. Follow its CLAUDE.md or AGENTS.md, if it has one.{}",
            folder.display(),
            source.unwrap_or_default()
        )
    });
    [own, hint, resumed, host].into_iter().flatten()
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

fn fenced(label: &str, text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { fence(label, text.trim_end()) }
}

fn asked(run: &Run) -> String {
    let request = &run.opening.request;
    let issue = request.issue.as_ref().map(|issue| {
        let comments = lines(
            issue
                .comments
                .iter()
                .map(|comment| format!("\nComment by {}:\n{}", comment.author, comment.body)),
        );
        format!("{}\n\n{}\n{}", issue.title, issue.body, clip(&comments, COMMENT_BYTES))
    });
    let parts = [
        request.text.trim().to_owned(),
        fenced("issue-body", &issue.unwrap_or_default()),
        fenced("request", &request.quoted),
        match lines(request.amendments.iter().map(amendment)).as_str() {
            "" => String::new(),
            added => {
                format!("\nThe author then added this; later words overrule earlier:\n{added}")
            }
        },
    ];
    lines(parts.into_iter().filter(|part| !part.is_empty()))
}

/// Markup, styles, and scripts that use a browser's document.
fn is_part_of_page(change: &FileChange) -> bool {
    let by_name = regex!(
        r"\.(?:html?|s?css|less|[jt]sx|vue|svelte|astro|erb|heex|twig|hbs|ejs|cshtml|razor)$"
    );
    let by_text = regex!(r"\bdocument\.(?:querySelector|getElement|createElement)|\.innerHTML\b");
    let text = change.new.as_ref().and_then(|new| std::str::from_utf8(&new.bytes).ok());
    by_name.is_match(change.path()) || text.is_some_and(|text| by_text.is_match(text))
}

fn amendment(Amendment { text, questions }: &Amendment) -> String {
    match questions.join(" ").as_str() {
        "" => format!("- {text}"),
        asked => format!("- Asked \"{asked}\", they answered: {text}"),
    }
}

fn team_rules(run: &Run, role: Role, changes: &[FileChange]) -> String {
    let versions = changes.iter().flat_map(|change| change.old.iter().chain(&change.new));
    let changed: Vec<&str> = versions.map(|version| version.path.as_str()).collect();
    let lines = run.brief().into_iter().flat_map(|brief| &brief.test_plan);
    let planned: Vec<&str> = lines.flat_map(|line| &line.files).map(String::as_str).collect();
    match role {
        Role::Code => run.settings.team.for_writing(&changed, &planned),
        Role::Evaluate => run.settings.team.for_review(&changed),
        _ => String::new(),
    }
}

/// The job's own subtask, and whether another follows it.
fn subtask(run: &Run, job: Option<&EditJob>) -> (String, bool) {
    let (Some(EditJob::Phase(index) | EditJob::Part(index)), Some(brief)) = (job, run.brief())
    else {
        return (String::new(), false);
    };
    let (count, in_sequence) = (brief.subtasks.len(), matches!(job, Some(EditJob::Phase(_))));
    let others = if in_sequence {
        "Later jobs do the later ones."
    } else {
        "Other jobs do the others at the same time: stay out of their files."
    };
    let own = brief.subtasks.get(*index).map(|own| {
        format!(
            "Subtask {} of {count}: {}\n{}\n\nDo only this one. {others}",
            index + 1,
            own.title,
            own.description
        )
    });
    (own.unwrap_or_default(), in_sequence && index + 1 < count)
}

fn handoff(run: &Run, job: Option<&EditJob>) -> String {
    let Some(EditJob::Phase(index @ 1..)) = job else { return String::new() };
    let before = run.edits().rfind(|(job, _)| **job == EditJob::Phase(index - 1));
    before
        .map(|(_, edited)| handoff::phase_section(*index, &edited.work.summary, &edited.files))
        .unwrap_or_default()
}

fn to_resolve(run: &Run, step: &Step) -> String {
    let job = match step {
        Step::Try(step) => return step.void.join("\n"),
        Step::Survey(_) => return crate::pipeline::survey::failures(run),
        Step::Edit(edit) => &edit.job,
        _ => return String::new(),
    };
    match (job, &run.opening.mode) {
        (EditJob::Fix { gate: Gate::Strength, .. }, _) => gates::strength::to_resolve(run),
        (EditJob::Fix { gate, .. }, _) => failures(run, *gate),
        (EditJob::ReviewFix, Mode::Follow(found)) => feedback(&found.feedback),
        (EditJob::ConflictFix(theirs), _) => match run.peek(&Merge { theirs: theirs.clone() }) {
            Some(Merged::Conflicts(files)) => files.join("\n"),
            _ => String::new(),
        },
        _ => String::new(),
    }
}

fn failures(run: &Run, gate: Gate) -> String {
    let Ok(verdict) = gates::verdict(run, gate) else { return String::new() };
    let mut text = lines(verdict.blocking().map(failure));
    if let Some(ignored) = run.ignored_paths().filter(|_| matches!(gate, Gate::Validate | Gate::Qa))
    {
        text +=
            &format!("\nGit ignores these new paths, so the checks ran without them: {ignored}");
    }
    if run.rejected_head().is_some() {
        text += "\nYour commit replaces the refused one, so its message is for the whole change.";
    }
    text
}

fn failure(finding: &Finding) -> String {
    let labelled = [
        ("in", &finding.file),
        ("before", &finding.old),
        ("now", &finding.new),
        ("to settle it", &finding.remedy),
    ];
    let details = labelled
        .into_iter()
        .filter_map(|(label, text)| Some(format!("\n  {label}: {}", text.as_ref()?)));
    let log = finding.log.as_ref().map(|log| format!("\n(whole output: {})", log.display()));
    let output = finding.output.as_ref().map(|output| format!("\n{}", output.trim_end()));
    // The path comes first, where it survives the cut of a long output.
    format!("- {}{}", finding.message, details.chain(log).chain(output).collect::<String>())
}

pub fn feedback(threads: &[Thread]) -> String {
    lines(threads.iter().map(|thread| {
        let place = match &thread.kind {
            ThreadKind::Inline { path, line: Some(line) } => format!(" on {path}:{line}"),
            ThreadKind::Inline { path, line: None } => format!(" on {path}"),
            ThreadKind::Review | ThreadKind::Conversation => String::new(),
        };
        let said = lines(
            thread.comments.iter().map(|comment| format!("{}: {}", comment.author, comment.body)),
        );
        format!("Review comment with id {}{place}\n{said}\n", thread.id)
    }))
}

fn declarations(run: &Run, declared: &[Declaration]) -> String {
    let found = gates::inspection(run).map(|change| change.findings.as_slice()).unwrap_or_default();
    lines(declared.iter().map(|entry| {
        let own = found
            .iter()
            .filter(|found| found.is_weakening() && declared::names(&entry.test, found));
        let shown = |text: &Option<String>| text.clone().unwrap_or_else(|| "(nothing)".to_owned());
        let changes: String = own
            .map(|found| {
                format!(
                    "\n  {}\n  before: {}\n  now: {}",
                    found.message,
                    shown(&found.old),
                    shown(&found.new)
                )
            })
            .collect();
        let examples = counterexample::declared_by(run, entry).into_iter();
        let examples: String = examples
            .map(|it| {
                format!(
                    "\n  It calls this difference intended: {}\n{}",
                    it.claim.summary,
                    it.transcript()
                )
            })
            .collect();
        format!("- {}, for AC-{}: {}{changes}{examples}", entry.test, entry.ac, entry.why)
    }))
}
