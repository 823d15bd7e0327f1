//! The pull request's words. Whatever an agent, an issue or a user wrote is made inert here.

mod change;
mod cost;
mod data;
mod doubts;
mod evidence;
mod focus;
mod markdown;
mod material;
mod parts;
mod published;
mod risks;
mod template;
pub mod words;

use devgate_formats::settings::ReviewPublication;
use devgate_formats::splice::{self, Malformed};
use devgate_formats::{conventions, exception, test_plan};
use devgate_model::inert::{inert, inert_title};
use devgate_model::text::clip;

pub use self::change::account;
pub use self::doubts::APPROVAL_NEEDED;
use self::markdown::{Room, folded, paragraphs, prose, titled};
pub use self::material::{Attached, Material, Shown};
pub use self::parts::recovered_brief;
use self::parts::{Asked, Data, Part};
use self::published::Published;
pub use self::published::{disagreements, vouches_for};
pub use self::template::TEMPLATE_PATHS;
use crate::brief::Brief;
use crate::opening::Mode;
use crate::run::Run;
use crate::step::Begin;
use crate::verdict::{End, Outcome};

/// Lists are cut shorter and shorter until the body leaves room for a template and a person.
const ROOMS: [Room; 3] = [Room(50), Room(15), Room(4)];
const LONGEST_BODY: usize = splice::BODY_LIMIT * 2 / 3;
const TESTING: &str = "Testing";
const UNDECLARED: &str = "None declared, but the next section shows a changed public API or a migration that can lose data.";
const UNPUBLISHED: &str =
    "This repository's settings keep devgate's evidence out of pull requests.";

pub fn title(run: &Run) -> String {
    run.brief().map(|brief| title_for(run, brief)).unwrap_or_default()
}

/// The titles that the pull request had from this run before the request was amended.
pub fn outdated_titles(run: &Run) -> Vec<String> {
    run.briefs().map(|brief| title_for(run, brief)).filter(|old| *old != title(run)).collect()
}

fn title_for(run: &Run, brief: &Brief) -> String {
    let conventions = run.peek(&Begin {}).and_then(|begun| begun.conventions.as_ref());
    let issue = run.issue().map(|issue| issue.id.as_str());
    conventions::pr_title(brief.kind, None, &inert_title(&brief.title), issue, conventions)
}

pub fn publishes_evidence(run: &Run) -> bool {
    let devflow = run.opening.devflow.as_ref();
    devflow.is_none_or(|devflow| devflow.settings.review_publication != ReviewPublication::Off)
}

/// All that devgate has to say in a body.
pub struct Description {
    parts: Vec<Words>,
    evidence: Option<(String, Published)>,
    asked: Option<Asked>,
}

struct Words {
    part: Part,
    text: String,
    /// A run that only follows a pull request knows less than the one that opened it.
    is_news: bool,
}

impl Description {
    pub fn of(run: &Run, material: &Material) -> Self {
        let [roomy @ .., tightest] = ROOMS;
        let mut drafts = roomy.into_iter().map(|room| Self::within(run, material, room));
        let fitting = drafts.find(|draft| draft.body(run, "").chars().count() <= LONGEST_BODY);
        fitting.unwrap_or_else(|| Self::within(run, material, tightest))
    }

    fn within(run: &Run, material: &Material, room: Room) -> Self {
        let (guidance, shows_gates) = (change::guidance(run), publishes_evidence(run));
        let no_request = "No request was given, so these criteria are read from the commits.";
        let (planned, planned_breaks) =
            (prose(&guidance.key_changes), prose(&guidance.breaking_changes));
        let told = account(run).map(|told| paragraphs([planned.clone(), prose(&told)]));
        let files = change::files(run, material.changes, &material.subjects, room);
        let breaking = change::breaking(run).map(|told| paragraphs([planned_breaks.clone(), told]));
        let unbroken = match planned_breaks.as_str() {
            "" if focus::may_break(material.changes) => UNDECLARED,
            "" => "None declared.",
            planned => planned,
        };
        let first = focus::look_first(run, material.changes, shows_gates, room);
        let parts = [
            (Part::Request, change::request(run), no_request),
            (Part::Criteria, Some(change::criteria(run, room)), ""),
            (Part::Account, told, &planned),
            (Part::Files, Some(files), ""),
            (Part::Breaking, breaking, unbroken),
            (Part::Focus, Some(paragraphs([prose(&guidance.reviewer_focus), first])), ""),
            (Part::Review, focus::review(run, room), ""),
        ];
        let parts = parts.map(|(part, news, otherwise)| Words {
            part,
            is_news: news.is_some() || run.opening.mode == Mode::Implement,
            text: news.unwrap_or_else(|| otherwise.to_owned()),
        });
        Self {
            parts: parts.into(),
            evidence: shows_gates
                .then(|| (evidence::words(run, material, room), Published::of(run, room))),
            asked: run.brief().and_then(Asked::of),
        }
    }

    /// Each text that must be scrubbed. That comes first, since a body holds digests of its words
    /// and data in a form in which no secret would be recognised.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        let mut texts: Vec<_> = self.parts.iter_mut().map(|words| &mut words.text).collect();
        if let Some((words, Published { checks, tests, .. })) = &mut self.evidence {
            texts.push(words);
            texts.extend(checks.iter_mut().map(|(name, _)| name));
            texts.extend(tests.iter_mut().map(|(id, _)| id));
        }
        texts.extend(self.asked.iter_mut().flat_map(Asked::texts_mut));
        texts
    }

    /// The body of a new pull request, inside the repository's template if it has one.
    pub fn body(&self, run: &Run, template: &str) -> String {
        let mut data = Data::default();
        data.brief = self.asked.clone();
        // The file of the `local` forge is written whole each time, and needs no markers.
        let is_hosted = run.opening.remote.as_ref().is_some_and(|remote| remote.forge.is_some());
        let mut sections = Vec::new();
        for group in self.parts.chunk_by(|a, b| a.part.heading() == b.part.heading()) {
            let texts =
                group.iter().map(
                    |Words { part, text, .. }| {
                        if is_hosted { data.write(*part, text) } else { text.clone() }
                    },
                );
            sections.push((group[0].part.heading(), paragraphs(texts)));
        }
        let testing = match self.evidence_block() {
            Some(block) => splice::EVIDENCE.wrap(&block),
            None => paragraphs([UNPUBLISHED.to_owned(), missing_answers(run, "")]),
        };
        sections.push((TESTING, testing));
        let own = [template::fill(template, &sections)].into_iter();
        paragraphs(own.chain(is_hosted.then(|| data.comment())).chain(missing_sections(run, "")))
            + "\n"
    }

    /// An open pull request's body with devgate's parts up to date.
    pub fn renew(&self, run: &Run, body: &str) -> Result<String, Malformed> {
        let (mut data, mut body) = (Data::read(body), body.to_owned());
        let is_amended = run.briefs().count() > 1;
        let mut last_heading = "";
        for Words { part, text, .. } in self.parts.iter().filter(|words| words.is_news) {
            // A person, or devgate 0.1.0, has described the change already.
            let is_wanted = is_amended || matches!(part, Part::Focus | Part::Review);
            if data.has_written(*part) {
                body = data.renew(&body, *part, text)?;
            } else if is_wanted && !text.is_empty() && part.block().read(&body) == Ok(None) {
                if std::mem::replace(&mut last_heading, part.heading()) != part.heading() {
                    body = parts::add(&body, &format!("## {}", part.heading()));
                }
                body = parts::add(&body, &data.write(*part, text));
            }
        }
        data.brief = self.asked.clone();
        body = data.put(&body);
        if let Some(block) = self.evidence_block() {
            if splice::EVIDENCE.read(&body)?.is_none() {
                body =
                    parts::append(&body, &format!("## {TESTING}\n\n{}", splice::EVIDENCE.wrap("")));
            }
            body = splice::EVIDENCE.put(&body, &block)?;
        }
        // `revalidate` may meet a pull request that a person opened. Later on, what is missing is
        // what a person took out.
        let is_first_sight = run.opening.mode == Mode::Revalidate || is_amended;
        let missing = missing_sections(run, &body).into_iter().filter(|_| is_first_sight);
        let answers = Some(missing_answers(run, &body)).filter(|text| !text.is_empty());
        Ok(answers
            .into_iter()
            .chain(missing)
            .fold(body.clone(), |body, it| parts::append(&body, &it)))
    }

    fn evidence_block(&self) -> Option<String> {
        self.evidence.as_ref().map(|(words, claims)| claims.beneath(words))
    }
}

/// With no evidence block, a person's answers still show: those that `body` lacks.
fn missing_answers(run: &Run, body: &str) -> String {
    let answers = doubts::answers(run).into_iter();
    let missing = answers.filter(|answer| !publishes_evidence(run) && !body.contains(answer));
    titled("Decided by a person", Room(usize::MAX).bullets(missing))
}

/// The issue link, test plan and exceptions, as far as `body` lacks them.
fn missing_sections(run: &Run, body: &str) -> Vec<String> {
    let lacks = |wanted: &str| !body.lines().any(|line| Some(line.trim()) == wanted.lines().next());
    let link = run.issue().map(|issue| &issue.link_line).filter(|link| lacks(link));
    let plan = run.brief().map(|brief| &brief.test_plan).filter(|lines| !lines.is_empty());
    let plan = plan.map(|lines| test_plan::block(lines)).filter(|block| lacks(block));
    let sections = [
        link.map(|link| format!("## Related Issues\n\n{link}")),
        plan.map(|block| folded("The scenarios again, as a checklist for other tools", &block)),
        exception::section(&run.exceptions()).filter(|section| lacks(section)),
    ];
    sections.into_iter().flatten().collect()
}

/// Unless the run is ready, a notice goes first, where nobody can miss it.
pub fn with_draft_notice(body: &str, end: &End) -> Result<String, Malformed> {
    let body = splice::DRAFT.remove(body)?;
    if end.outcome == Outcome::Ready {
        return Ok(body);
    }
    let why = words::without_codes(end.message.lines().next().unwrap_or_default());
    let why = inert(&clip(&why, 1_000));
    let mut notice = format!("**Not ready: devgate ended `{}`.** {why}", end.outcome);
    if let Some(gate) = end.gate() {
        notice += &format!("\n\n(`{gate}` is one of devgate's steps: {}.)", doubts::subject(gate));
    }
    Ok(format!("{}\n\n{body}", splice::DRAFT.wrap(&notice)))
}
