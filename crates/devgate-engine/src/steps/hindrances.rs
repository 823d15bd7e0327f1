//! Looks for signs that a failure is devgate's own doing: its sandbox, a variable that it withheld,
//! or an ignored file that its tree lacks.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use devgate_core::gates::red_base::holds_whole;
use devgate_core::output::Hindrance;
use devgate_core::run::Run;
use devgate_lang::Language;
use devgate_lang::paths::{self, Role};
use devgate_lang::words::words;
use devgate_model::check::{CheckRun, TestOutcome, TestResult};
use devgate_model::ids::Commit;
use devgate_model::service::store::Store;
use devgate_model::text::decode_lossy;
use devgate_runners::Bench;

use crate::Result;
use crate::engine::Engine;

/// The word by which code loads a `.env` file without naming it.
const ENV_LOADER: &str = "dotenv";

/// Each sign with the test that it is about, or with none if it may be about any.
pub async fn find(
    engine: &Engine,
    run: &Run,
    bench: &Bench,
    at: &Commit,
    result: &CheckRun,
) -> Result<Vec<(Option<String>, Hindrance)>> {
    let mut suspects = Vec::from_iter(run.settings.sandbox.then_some(Hindrance::Denied));
    let mut holders = Vec::new();
    // What the base passes with, the head has too. So there only a denial can be news.
    if at == run.base() {
        suspects.extend(lacks(engine, bench).await?);
        // First, since a blocked port looks like any other denial.
        suspects.splice(..0, Store::all().map(|kind| Hindrance::Server(kind.name().to_owned())));
        let needles = Vec::from_iter(suspects.iter().filter_map(needle).chain([ENV_LOADER]));
        holders = engine.repo.files_holding(at, &needles, &[]).await?;
        holders.retain(|path| Language::of(path).is_some());
    }
    let in_text = |text: &str| suspects.iter().find(|it| points_at(it, text)).cloned();
    let in_code = |path: &str| {
        let code = read(&bench.tree, path);
        suspects.iter().find(|it| **it != Hindrance::Denied && points_at(it, &code)).cloned()
    };
    let holders = Vec::from_iter(holders.iter().filter_map(|path| Some((path, in_code(path)?))));
    let mut by_file: HashMap<&str, Option<Hindrance>> = HashMap::new();
    let mut signs = Vec::new();
    for TestResult { id, file, message, .. } in result.failures() {
        let of_code = file.as_deref().filter(|_| !holders.is_empty()).and_then(|file| {
            let sign = by_file.entry(file).or_insert_with(|| {
                let code = read(&bench.tree, file);
                let used = holders.iter().find(|(holder, _)| is_used_by(holder, file, &code));
                used.map(|(_, sign)| sign.clone())
            });
            sign.clone()
        });
        signs.extend(in_text(message).or(of_code).map(|sign| (Some(id.clone()), sign)));
    }
    // A child of the test may have printed it.
    let is_placed = |sign: &Hindrance| signs.iter().any(|(_, own)| own == sign);
    let loose = in_text(&result.output).filter(|sign| !is_placed(sign));
    signs.extend(loose.map(|sign| (None, sign)));
    Ok(signs)
}

/// The tests of the changed code that skip on a condition which the user's checkout would meet.
pub async fn behind_skips(
    engine: &Engine,
    run: &Run,
    bench: &Bench,
    at: &Commit,
    result: &CheckRun,
) -> Result<Vec<(String, Hindrance)>> {
    let is_skipped = |test: &&TestResult| test.outcome == TestOutcome::Skipped;
    let skipped = Vec::from_iter(result.results().iter().filter(is_skipped));
    if skipped.is_empty() || at == run.base() {
        return Ok(Vec::new());
    }
    let suspects = lacks(engine, bench).await?;
    let changed = engine.repo.changed_paths(run.base(), at).await?;
    let code =
        changed.iter().filter(|it| Language::of(it).is_some() && paths::role(it) == Role::Code);
    let code = Vec::from_iter(code);
    let mut by_file: HashMap<&str, Option<String>> = HashMap::new();
    let mut signs = Vec::new();
    for test in skipped {
        let Some(file) = test.file.as_deref() else { continue };
        let conditions = by_file.entry(file).or_insert_with(|| {
            let text = read(&bench.tree, file);
            code.iter().any(|path| is_used_by(path, file, &text)).then(|| conditions(&text))
        });
        let Some(conditions) = conditions else { continue };
        let sign =
            suspects.iter().find(|it| points_at(it, conditions) || points_at(it, &test.message));
        signs.extend(sign.map(|sign| (test.id.clone(), sign.clone())));
    }
    Ok(signs)
}

/// The lines around each skip, and those that give a value to a name in them.
fn conditions(code: &str) -> String {
    let lines = Vec::from_iter(code.lines());
    let skips =
        (0..lines.len()).filter(|at| regex::regex!("(?i)skip|runIf|assume").is_match(lines[*at]));
    let near = skips.flat_map(|at| &lines[at.saturating_sub(1)..lines.len().min(at + 2)]);
    let near = Vec::from_iter(near.copied()).join("\n");
    let names: HashSet<&str> = words(&near).collect();
    let feeds = |line: &&str| {
        let target = line.split_once(" = ").and_then(|(target, _)| words(target).last());
        target.is_some_and(|name| names.contains(name))
    };
    Vec::from_iter(lines.iter().copied().filter(feeds).chain([&*near])).join("\n")
}

/// What the user's own runs have, and devgate's do not.
async fn lacks(engine: &Engine, bench: &Bench) -> Result<Vec<Hindrance>> {
    let ignored = engine.repo.ignored().await?.into_iter();
    let absent = ignored.filter(|path| !bench.tree.join(path).exists()).map(Hindrance::Absent);
    let withheld = bench.stage.withheld(&bench.launcher).into_iter().map(Hindrance::Withheld);
    Ok(absent.chain(withheld).collect())
}

fn read(tree: &Path, path: &str) -> String {
    decode_lossy(&std::fs::read(tree.join(path)).unwrap_or_default()).into_owned()
}

fn needle(suspect: &Hindrance) -> Option<&str> {
    match suspect {
        Hindrance::Denied | Hindrance::Server(_) => None,
        Hindrance::Withheld(name) => Some(name),
        Hindrance::Absent(path) => Some(paths::file_name(path.trim_end_matches('/'))),
    }
}

fn points_at(suspect: &Hindrance, text: &str) -> bool {
    let name = needle(suspect).unwrap_or_default();
    match suspect {
        Hindrance::Denied => devgate_process::denial(text).is_some(),
        Hindrance::Server(kind) => devgate_services::local::shows_refusal(kind, text),
        Hindrance::Withheld(_) => holds_whole(text, name),
        Hindrance::Absent(_) => {
            names_path(text, name) || name == ".env" && text.contains(ENV_LOADER)
        }
    }
}

/// A name that could be a plain word counts only where it is written as a path.
fn names_path(text: &str, name: &str) -> bool {
    const MARKS: [char; 4] = ['"', '\'', '`', '/'];
    let is_bound = |side: Option<char>| match side {
        Some(mark) if MARKS.contains(&mark) => true,
        other => name.contains('.') && other.is_none_or(|c| c.is_whitespace() || c == ':'),
    };
    text.match_indices(name).any(|(at, _)| {
        is_bound(text[..at].chars().next_back()) && is_bound(text[at + name.len()..].chars().next())
    })
}

/// The test's own file or package, the test support around it, and the modules that it names.
fn is_used_by(holder: &str, test_file: &str, test_code: &str) -> bool {
    let folder = paths::folder(holder);
    if holder == test_file || folder == test_file {
        return true;
    }
    if paths::is_named_as_test(holder) {
        return false;
    }
    let is_support = paths::role(holder) == Role::Test && Path::new(test_file).starts_with(folder);
    is_support || holds_whole(test_code, paths::stem(holder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn which_texts_point_at_what_is_missing() {
        let absent = |path: &str| Hindrance::Absent(path.into());
        let table = [
            (absent(".env"), "open('.env')", true),
            (absent(".env"), "open .env: no such file", true),
            (absent(".env"), "from dotenv import load_dotenv", true),
            (absent(".env"), "process.env.NAME", false),
            (absent(".env"), "open('.env.example')", false),
            (absent("web/data/"), "ROOT / \"data\"", true),
            (absent("web/data/"), "the data is wrong", false),
            (Hindrance::Withheld("GH_TOKEN".into()), "environ['GH_TOKEN']", true),
            (Hindrance::Withheld("GH_TOKEN".into()), "GH_TOKEN_FILE", false),
        ];
        for (suspect, text, expected) in table {
            assert_eq!(points_at(&suspect, text), expected, "{text}");
        }
    }
}
