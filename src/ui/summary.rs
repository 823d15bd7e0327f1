//! How a run stands, on one screen.

use std::time::Duration;

use console::style;
use devgate_core::describe::words::without_codes;
use devgate_core::outcome::{GateSummary, Pending, Summary};
use devgate_core::verdict::{Finding, Gate, Severity, Status};
use devgate_formats::ladder::State;
use devgate_model::finding::Rule;
use devgate_model::proof::Proof;
use devgate_model::text::{around_difference, clip, one_line};

use super::{count, duration, from_home, painted, plain, width, wrapped};

const MOST_TESTS: usize = 8;
const MOST_FINDINGS: usize = 8;
const OUTPUT_LINES: usize = 8;
const LABEL: usize = 8;

pub fn render(run: &Summary) -> String {
    // `check` has no report to look the rest up in.
    let most = |usual| if run.run.is_none() { usize::MAX } else { usual };
    let headline = wrapped(&format!("{}: {}", run.outcome, words(&run.message)), 0, 2);
    let headline =
        headline.replacen(&run.outcome.to_string(), &painted(run.outcome).to_string(), 1);
    let blocks = [
        vec![headline],
        gates(&run.gates),
        tests(run, most(MOST_TESTS)),
        findings(run, most(MOST_FINDINGS)),
        test_plan(run, most(MOST_TESTS)),
        remarks(run),
        facts(run),
    ];
    let blocks: Vec<String> =
        blocks.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n")).collect();
    format!("\n{}", blocks.join("\n\n"))
}

fn words(message: &str) -> String {
    plain(&without_codes(message))
}

fn gates(gates: &[GateSummary]) -> Vec<String> {
    let cell = |gate: &GateSummary| {
        let mark = match gate.status {
            Status::Pass => style("✓").green(),
            Status::Fail => style("✗").red(),
            Status::Unknown => style("?").yellow(),
            Status::Skipped => style("-").dim(),
        };
        let fixes = if gate.fixes > 0 {
            format!("\u{a0}({})", count(gate.fixes, "fix").replace(' ', "\u{a0}"))
        } else {
            String::new()
        };
        format!("{mark}\u{a0}{}{fixes}", gate.name)
    };
    let reached: Vec<&GateSummary> = gates.iter().filter(|gate| gate.commit.is_some()).collect();
    let row = reached.iter().map(|gate| cell(gate)).collect::<Vec<_>>().join("  ");
    let explained = reached
        .iter()
        .filter(|gate| matches!(gate.status, Status::Skipped | Status::Pass))
        .filter_map(|gate| {
            Some(
                style(wrapped(&format!("{}: {}", gate.name, words(gate.reason.as_ref()?)), 4, 6))
                    .dim()
                    .to_string(),
            )
        });
    Some(wrapped(&row, 2, 2).replace('\u{a0}', " "))
        .filter(|_| !row.is_empty())
        .into_iter()
        .chain(explained)
        .collect()
}

fn tests(run: &Summary, most: usize) -> Vec<String> {
    let mut tests: Vec<_> = run.tests.iter().collect();
    tests.sort_by_key(|test| test.proof);
    let line = |test: &&devgate_model::proof::TestProof| {
        let label = style(format!("{:<LABEL$}", test.proof.to_string()));
        let label = if test.counts { label.green() } else { label.yellow() };
        let why = if test.proof == Proof::Unknown {
            format!(" ({})", one_line(&test.detail, 120))
        } else {
            String::new()
        };
        format!("  {label} {}", plain(&format!("{}{why}", test.id)))
    };
    limited(tests.iter().map(line).collect(), most, "tests")
}

fn limited(mut lines: Vec<String>, most: usize, things: &str) -> Vec<String> {
    if lines.len() > most {
        let rest = lines.split_off(most).len();
        lines.push(
            style(format!("  and {rest} more {things}; --json has them all")).dim().to_string(),
        );
    }
    lines
}

fn findings(run: &Summary, most: usize) -> Vec<String> {
    let mut found: Vec<&Finding> = run.findings.iter().collect();
    found.sort_by_key(|finding| finding.severity == Severity::Note);
    // A reviewer's own words need no explaining.
    let explained = found.iter().find(|it| !matches!(it.rule, Rule::Review | Rule::ReviewFixed));
    let pointer = explained.map(|first| {
        let text =
            format!("`devgate explain {}` says what that means, and what to do.", first.rule);
        style(wrapped(&text, 2, 2)).dim().to_string()
    });
    let lines = limited(found.into_iter().map(finding).collect(), most, "findings");
    lines.into_iter().chain(pointer).collect()
}

fn finding(finding: &Finding) -> String {
    let blocks = finding.severity == Severity::Block;
    let label = if blocks { style("block").red() } else { style("note").dim() };
    let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
    let place =
        finding.file.as_ref().map(|file| format!(" {}{line}", plain(file))).unwrap_or_default();
    let repeated = format!("{}: ", place.trim_start());
    let message = finding.message.strip_prefix(&repeated).unwrap_or(&finding.message);
    let mut lines = vec![
        format!("  {label} {}/{}{place}", finding.gate, finding.rule),
        wrapped(&words(&one_line(message, if blocks { 600 } else { 200 })), 4, 4),
    ];
    let [old, new] = around_difference(finding.old.as_deref(), finding.new.as_deref(), 300);
    let sides = [(old, "-", console::Color::Red), (new, "+", console::Color::Green)];
    for (text, sign, colour) in sides {
        lines.extend(
            text.iter()
                .map(|text| style(format!("    {sign} {}", plain(text))).fg(colour).to_string()),
        );
    }
    let output = finding
        .output
        .as_deref()
        .filter(|_| blocks)
        .map(|output| plain(&clip(output.trim_end(), 2_000)))
        .unwrap_or_default();
    let tail = output.lines().skip(output.lines().count().saturating_sub(OUTPUT_LINES));
    lines.extend(tail.map(|line| {
        style(format!(
            "    │ {}",
            console::truncate_str(line, width().unwrap_or(200).saturating_sub(6), "…")
        ))
        .dim()
        .to_string()
    }));
    lines.extend(finding.remedy.iter().map(|remedy| wrapped(&plain(remedy), 4, 4)));
    lines.join("\n")
}

/// The lines that are not verified, once the run has got as far as trying them.
fn test_plan(run: &Summary, most: usize) -> Vec<String> {
    let was_tried = run.gates.iter().any(|gate| gate.name == Gate::Qa && gate.commit.is_some());
    let lines = run.test_plan.iter().filter(|_| was_tried && !run.evidence.is_empty());
    let lines = lines.filter_map(|line| {
        let state = match line.state {
            State::VerifiedCi | State::AttestedLocal => return None,
            State::Unverified => "not verified",
            State::Stale => "verified only on an older commit",
            State::Failed => "fails",
            State::Indeterminate => "cannot be confirmed now",
        };
        Some(wrapped(&words(&format!("{}, {state}: {}", line.id, line.scenario)), 2, 4))
    });
    limited(lines.collect(), most, "scenarios")
}

fn remarks(run: &Summary) -> Vec<String> {
    let evidence = run.evidence.iter().filter_map(|line| evidence_in_words(line));
    let lines = evidence.chain(run.traceability.iter().cloned()).chain(run.notes.iter().cloned());
    lines.map(|line| wrapped(&plain(&line), 2, 4)).collect()
}

/// `--json` has these lines as devflow writes them.
fn evidence_in_words(line: &str) -> Option<String> {
    // That one is for programs; the tally beside it says the same.
    if line.starts_with("EVIDENCE ") {
        return None;
    }
    if line.starts_with("**Body**") {
        let line = line.replace("**", "").to_lowercase();
        return Some(format!("Test plan on the forge: {line}").replace("degraded", "not written"));
    }
    let line = line.strip_prefix("## ").unwrap_or(line);
    Some(line.replace("VERIFIED-CI", "by CI:").replace("ATTESTED-LOCAL", "on this machine:"))
}

fn facts(run: &Summary) -> Vec<String> {
    let at = |name: Option<String>, commit: &devgate_model::ids::Commit| {
        name.map_or(commit.short().to_owned(), |name| format!("{name} at {}", commit.short()))
    };
    let pr = run.pr.as_ref().and_then(|pr| {
        let place = pr.url.clone().or(pr.body_file.as_ref().map(|file| from_home(file)))?;
        Some(if pr.draft { format!("{place} (draft)") } else { place })
    });
    let head = run
        .head
        .as_ref()
        .filter(|_| run.branch.is_some() || run.run.is_none())
        .map(|head| at(run.branch.as_ref().map(ToString::to_string), head));
    let mut facts = vec![
        (if run.branch.is_some() { "branch" } else { "head" }, head),
        (
            "base",
            run.base
                .as_ref()
                .map(|base| at(base.branch.as_ref().map(ToString::to_string), &base.commit)),
        ),
        ("pr", pr),
        ("plan", run.plan_file.as_ref().map(|file| from_home(file))),
        (
            "edits",
            run.worktree.as_ref().filter(|_| run.pending.is_empty()).map(|tree| from_home(tree)),
        ),
        ("run", run.run.as_ref().map(|id| format!("{id} · {}", effort(run)))),
        ("time", time_spent(run)),
    ];
    for pending in &run.pending {
        if let Pending::Job { id, file, .. } = pending {
            facts.push(("job", Some(format!("{id} {}", file.display()))));
        }
    }
    facts.push(("next", run.next.clone()));
    facts
        .into_iter()
        .filter_map(|(name, value)| {
            Some(format!("  {} {}", style(format!("{name:<LABEL$}")).dim(), plain(&value?)))
        })
        .collect()
}

/// The longest first, and only what a person would have noticed.
fn time_spent(run: &Summary) -> Option<String> {
    let mut spent = Vec::from_iter(run.time.iter().filter(|spent| spent.seconds >= 1.0));
    spent.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let lines = Vec::from_iter(spent.iter().map(ToString::to_string));
    (!lines.is_empty() && run.pending.is_empty()).then(|| lines.join(", "))
}

fn effort(run: &Summary) -> String {
    let usage = run.usage.total;
    let tokens = (usage.input_tokens > 0)
        .then(|| format!("{}k tokens", (usage.input_tokens + usage.output_tokens).div_ceil(1000)));
    // A host's jobs are not in this time, so it would be less than its own parts.
    let is_whole = run.time.iter().all(|spent| spent.seconds <= run.seconds + 1.0);
    let time = Duration::try_from_secs_f64(run.seconds).ok().filter(|_| is_whole).map(duration);
    let parts = [
        Some(count(run.usage.jobs, "job")),
        time,
        tokens,
        usage.cost_usd.map(|cost| format!("${cost:.2}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
