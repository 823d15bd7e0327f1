//! Reads a plan as people and models write it, and refuses only what is ambiguous.

use devgate_model::text::one_line;
use regex::regex;

use super::{Guidance, Plan, Strategy, Subtask};
use crate::Fault;
use crate::branch::ChangeType;
use crate::frontmatter::Frontmatter;
use crate::input::{self, Criterion};
use crate::markdown::{self, Item, Kind, LABEL, Line, Section};
use crate::test_plan::TpLine;

const SUBTASK_NAMES: &[&str] = &["subtask breakdown", "subtasks", "sub tasks", "task breakdown"];

impl Plan {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Fault> {
        Self::parse(&crate::fault::decode(bytes)?)
    }

    pub fn parse(document: &str) -> Result<Self, Fault> {
        let text = unwrapped(markdown::normalise(document));
        let front = Frontmatter::parse(&text)?;
        let lines = markdown::lines(&text, front.length);
        let outline = Outline::new(&lines)?;
        let criteria =
            outline.one(input::CRITERIA_NAMES)?.map_or(vec![], |s| input::criteria(s.body));
        let mut test_plan =
            outline.one(&["test plan"])?.map_or(Ok(vec![]), |s| test_plan(s.body))?;
        cite_by_position(&mut test_plan, &criteria)?;
        let title = front.text("title")?.or_else(|| title(&lines));
        let title =
            title.ok_or_else(|| Fault::whole("the plan is empty; describe the task in it"))?;
        let stated_type = front.text("change-type")?.or(front.text("type")?);
        let is_issue =
            |issue: &String| !["pending", "none", "n/a", "tbd"].contains(&&*issue.to_lowercase());
        Ok(Self {
            issue: front.text("issue")?.filter(is_issue),
            change_type: stated_type
                .and_then(|name| ChangeType::named(&name))
                .or_else(|| ChangeType::from_wording(&title)),
            title,
            strategy: strategy(&front)?,
            context_risk: front.text("context-risk")?.map(|risk| risk.to_uppercase()),
            problem: outline.text(&["problem statement"]),
            criteria: criteria.into_iter().map(|criterion| criterion.text).collect(),
            subtasks: outline.subtasks.map_or(vec![], |section| subtasks(section.body)),
            implementation: outline.text(&["implementation plan"]),
            patterns: outline.text(&["patterns to follow", "patterns"]),
            guidance: guidance(outline.one(&["pr description guidance", "pr guidance"])?),
            test_plan,
            body: markdown::text_of(&lines),
        })
    }
}

/// A plan copied from a chat may stand whole in a code block. Its lines keep their numbers.
fn unwrapped(text: String) -> String {
    let block =
        regex!(r"(?s)\A(\n*)(?:`{3,}|~{3,}) ?(?i-u:markdown|md)(\n.*\n)(?:`{3,}|~{3,})\n*\z");
    block.replace(&text, "$1$2").into_owned()
}

struct Outline<'a> {
    lines: &'a [Line<'a>],
    subtasks: Option<Section<'a>>,
}

impl<'a> Outline<'a> {
    fn new(lines: &'a [Line<'a>]) -> Result<Self, Fault> {
        Ok(Self { lines, subtasks: Self { lines, subtasks: None }.one(SUBTASK_NAMES)? })
    }

    /// The outermost sections of that name. A subtask's own are not the plan's.
    fn all(&self, names: &[&str]) -> Vec<Section<'a>> {
        let mut found = markdown::named(self.lines, names);
        found.retain(|section| !self.subtasks.is_some_and(|subtasks| subtasks.holds(section)));
        let outermost = found.iter().map(|section| section.level).min();
        found.retain(|section| Some(section.level) == outermost);
        found
    }

    fn one(&self, names: &[&str]) -> Result<Option<Section<'a>>, Fault> {
        match self.all(names)[..] {
            [first, second, ..] => {
                let cause =
                    format!("`{}` is also on line {}; merge the two", second.title, first.line);
                Err(Fault::at(second.line, cause))
            }
            ref found => Ok(found.first().copied()),
        }
    }

    fn text(&self, names: &[&str]) -> String {
        self.all(names).iter().map(Section::text).collect::<Vec<_>>().join("\n\n")
    }
}

fn title(lines: &[Line]) -> Option<String> {
    let top = markdown::sections(lines).next().filter(|first| first.level == 1).map(|s| s.title);
    let prose = lines.iter().find(|line| line.kind == Kind::Prose && !line.text.is_empty());
    let title = top.or(prose.map(|line| markdown::bullet(line.text).unwrap_or(line.text)))?;
    let prefix = regex!("^(?i-u:(?:implementation )?plan|design|AC-1) *[:—–] *");
    Some(one_line(&prefix.replace(title, ""), 200))
}

fn strategy(front: &Frontmatter) -> Result<Strategy, Fault> {
    let Some(entry) = front.get("execution-strategy")?.or(front.get("strategy")?) else {
        return Ok(Strategy::default());
    };
    let parsed = entry.text().map(|text| text.parse()).transpose();
    Ok(parsed.map_err(|error| Fault::at(entry.line, error))?.unwrap_or_default())
}

/// A section with no TP line at all is prose for the `plan` job, and gives an empty plan.
fn test_plan(lines: &[Line]) -> Result<Vec<TpLine>, Fault> {
    let is_entry = |text: &str| regex!(r"^[*_`]*(?i-u:TP)[-‐‑– ]?[0-9]").is_match(text);
    // Models like to put the lines in a code block.
    let unfenced = lines.iter().map(|line| match markdown::bullet(line.text) {
        Some(text) if is_entry(text) => Line { kind: Kind::Prose, ..*line },
        _ => *line,
    });
    let items = markdown::items(&unfenced.collect::<Vec<_>>(), is_entry);
    if !items.iter().any(|item| is_entry(&item.lead)) {
        return Ok(Vec::new());
    }
    let mut plan: Vec<TpLine> = Vec::new();
    for item in &items {
        // Prose right below an entry reads as part of it, so the first line alone is tried too.
        let first = lines.iter().find(|line| line.number == item.line).map_or("", |line| line.text);
        let line = TpLine::read_loosely(&item.lead)
            .or_else(|error| {
                TpLine::read_loosely(markdown::bullet(first).unwrap_or(first)).or(Err(error))
            })
            .map_err(|error| Fault::at(item.line, format!("in the test plan, {error}")))?;
        if plan.iter().any(|earlier| earlier.id == line.id) {
            return Err(Fault::at(item.line, format!("{} is used twice; renumber it", line.id)));
        }
        plan.push(line);
    }
    plan.sort_by_key(|line| line.id);
    Ok(plan)
}

/// Criteria are known by position from here on, whatever labels the document gave them.
fn cite_by_position(plan: &mut [TpLine], criteria: &[Criterion]) -> Result<(), Fault> {
    for line in plan {
        let mut cited = (1..).zip(criteria).filter(|(_, each)| each.label == Some(line.ac));
        let position = cited.next().map(|(position, _)| position);
        if let Some((_, second)) = cited.next() {
            return Err(Fault::at(
                second.line,
                format!("AC-{} is used twice; renumber it", line.ac),
            ));
        }
        let in_its_place = line.ac.checked_sub(1).and_then(|index| criteria.get(index));
        if let Some(other) =
            in_its_place.filter(|other| position.is_none() && other.label.is_some())
        {
            let cause =
                format!("{} cites AC-{}, which is missing here; correct either", line.id, line.ac);
            return Err(Fault::at(other.line, cause));
        }
        line.ac = position.unwrap_or(line.ac);
    }
    Ok(())
}

/// From sub-headings, else labelled lines or list items, else table rows, else bold lines.
fn subtasks(lines: &[Line]) -> Vec<Subtask> {
    let label =
        regex!(r"^[*_]*(?i-u:sub-?task|phase|step|task|part) *[0-9]+[*_]* *(?:[:.)—–-][*_]*|$) *");
    let subtask = |title: &str, description: &str| {
        let bare = label.replace(title, "");
        let bare = markdown::bullet(&bare).unwrap_or(&bare).replace("**", "");
        let title = if bare.is_empty() { title.replace("**", "") } else { bare };
        let description =
            Some(description.trim()).filter(|text| !text.is_empty()).unwrap_or(&title);
        Subtask { description: description.to_owned(), title }
    };
    let mut headed: Vec<_> = markdown::sections(lines).collect();
    let outermost = headed.iter().map(|section| section.level).min();
    headed.retain(|section| Some(section.level) == outermost);
    // Beside `Phase 1` and `Phase 2`, a heading such as `Dependencies` is a remark.
    if headed.iter().filter(|section| label.is_match(section.title)).count() > 1 {
        headed.retain(|section| label.is_match(section.title));
    }
    let is_bold =
        |s: &Section| lines.iter().any(|l| l.number == s.line && l.text.starts_with("**"));
    if outermost.is_some_and(|level| level < LABEL)
        || headed.len() > 1 && headed.iter().all(is_bold)
    {
        return headed.iter().map(|section| subtask(section.title, &section.text())).collect();
    }
    let rows = markdown::table(lines);
    let items = markdown::items(lines, |text| label.is_match(text));
    if let Some(((first, header), rows)) = rows.split_first()
        && items.first().is_none_or(|item| item.line > *first)
    {
        let from_row = |(_, cells): &(usize, Vec<String>)| {
            let is_name = |cell: &&String| label.replace(cell, "").contains(char::is_alphabetic);
            let facts = header.iter().zip(cells).map(|(name, cell)| format!("{name}: {cell}"));
            subtask(
                cells.iter().find(is_name).unwrap_or(&cells[0]),
                &facts.collect::<Vec<_>>().join("\n"),
            )
        };
        return rows.iter().map(from_row).collect();
    }
    let from_item = |Item { lead, rest, .. }: &Item| {
        let bare = label.replace(lead, "");
        let split = regex!(r"^(.+?)(?:\*\* *[:—–-]? *|: | [—–-] )(.*)$").captures(&bare);
        let (title, more) =
            split.as_ref().map_or((lead.as_str(), ""), |parts| (&parts[1], &parts[2]));
        subtask(title.trim_end_matches(':'), &format!("{more}\n{}", rest.join("\n")))
    };
    items.iter().map(from_item).collect()
}

fn guidance(section: Option<Section>) -> Guidance {
    let Some(section) = section else { return Guidance::default() };
    let part = |names: &[&str]| {
        let headed = markdown::named(section.body, names).first().map(Section::text);
        // Or on one line: `- **Breaking changes:** none`.
        let inline = || {
            let items = markdown::items(section.body, |text| text.starts_with("**"));
            items.into_iter().find_map(|item| {
                let (name, text) = item.lead.split_once(':')?;
                let text = format!("{}\n{}", text.trim_start_matches('*'), item.rest.join("\n"));
                names
                    .contains(&name.trim_matches('*').to_lowercase().as_str())
                    .then(|| text.trim().to_owned())
            })
        };
        headed.or_else(inline).unwrap_or_default()
    };
    let guidance = Guidance {
        problem: part(&["problem being solved", "problem", "summary"]),
        key_changes: part(&["key changes to highlight", "key changes", "changes"]),
        breaking_changes: part(&["breaking changes"]),
        reviewer_focus: part(&["reviewer focus areas", "reviewer focus", "review focus"]),
    };
    match guidance == Guidance::default() {
        true => Guidance { problem: section.text(), ..guidance },
        false => guidance,
    }
}
