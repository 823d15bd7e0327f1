//! What an evidence block claims, as data, and where a run finds less than that.

use std::collections::BTreeMap;

use devgate_model::ids::Commit;
use devgate_model::proof::Proof;
use devgate_model::text::{digest, one_line};
use regex::regex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::data::{Comment, telling_lines};
use super::markdown::Room;
use crate::gates::{self, proof, validate};
use crate::run::Run;
use crate::verdict::{Gate, Status};

const DATA: Comment = Comment("devgate:claims");
const LONGEST_NAME: usize = 200;
const SUCCESS: &str = "exit 0";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Published {
    pub commit: Commit,
    /// By name, so that a gate of a newer devgate does no harm.
    pub gates: BTreeMap<String, Status>,
    /// Each check's name and how it ended.
    pub checks: Vec<(String, String)>,
    pub tests: Vec<(String, Proof)>,
    /// The digest of the words that a reader sees. devgate 0.1.0 published words alone.
    pub words: Option<String>,
}

impl Published {
    pub(super) fn of(run: &Run, room: Room) -> Self {
        let status =
            |gate: &Gate| Some((gate.to_string(), gates::verdict(run, *gate).ok()?.status));
        let checks = validate::head_runs(run).unwrap_or_default().into_iter();
        let checks = checks.map(|(check, head)| (check.name.clone(), head.run.exit.to_string()));
        let mut tests = proof::experiment(run).map_or(Vec::new(), |found| found.proofs.clone());
        tests.sort_by_key(|test| test.proof);
        let tests = tests.iter().map(|test| (one_line(&test.id, LONGEST_NAME), test.proof));
        Self {
            commit: run.head().clone(),
            gates: gates::of(run).iter().filter_map(status).collect(),
            checks: checks.collect(),
            tests: tests.take(room.0).collect(),
            words: None,
        }
    }

    /// The content of an evidence block: the words, and these claims sealed to them.
    pub(super) fn beneath(&self, words: &str) -> String {
        let sealed = Self { words: Some(digest_of_words(words)), ..self.clone() };
        format!("{words}\n\n{}", DATA.write(&sealed))
    }

    pub fn read(block: &str) -> Option<Self> {
        if block.lines().any(|line| DATA.is_on(line)) {
            DATA.read(block).filter(|published: &Self| published.words.is_some())
        } else {
            read_first_form(block)
        }
    }

    fn is_sealed_to(&self, block: &str) -> bool {
        self.words.as_ref().is_none_or(|sealed| *sealed == digest_of_words(block))
    }
}

fn digest_of_words(block: &str) -> String {
    digest(telling_lines(block).filter(|line| !DATA.is_on(line)).collect::<Vec<_>>().join("\n"))
}

/// Whether the evidence block says that `head` got through every gate.
pub fn vouches_for(block: &str, head: &Commit) -> bool {
    Published::read(block).is_some_and(|it| {
        it.commit == *head
            && it.is_sealed_to(block)
            && it.gates.contains_key(&Gate::Ci.to_string())
            && it.gates.values().all(|status| matches!(status, Status::Pass | Status::Skipped))
    })
}

/// What a published evidence block claims beyond what this run found.
pub fn disagreements(run: &Run, block: &str) -> Vec<String> {
    if !block.contains(run.head().as_str()) {
        return vec![format!("the published evidence is not for the head, {}", run.head().short())];
    }
    let Some(published) = Published::read(block) else {
        return vec!["the published evidence is damaged, or from a newer devgate".to_owned()];
    };
    let mut found = Vec::new();
    if !published.is_sealed_to(block) {
        found.push("the published evidence was edited after devgate wrote it".to_owned());
    }
    if !run.is_static() {
        found.extend(overclaims(&published, &Published::of(run, Room(usize::MAX))));
    }
    found
}

fn overclaims(published: &Published, here: &Published) -> Vec<String> {
    let mut found = Vec::new();
    for (gate, status) in &here.gates {
        if *status == Status::Fail && published.gates.get(gate) == Some(&Status::Pass) {
            found.push(format!("the {gate} gate is published as passed, and fails here"));
        }
    }
    for (name, claim) in published.checks.iter().filter(|(_, claim)| claim == SUCCESS) {
        match result_of(&here.checks, name) {
            Some(result) if result == claim => {}
            other => found.push(differs(name, claim, other)),
        }
    }
    for (name, result) in here.checks.iter().filter(|(_, result)| result != SUCCESS) {
        if result_of(&published.checks, name).is_none() {
            found.push(format!("{name} is not in the published evidence, and is {result} here"));
        }
    }
    for (id, claim) in published.tests.iter().filter(|(_, claim)| *claim <= Proof::NewApi) {
        match result_of(&here.tests, id) {
            Some(proof) if proof <= claim => {}
            other => found.push(differs(id, claim, other)),
        }
    }
    found
}

fn result_of<'a, T>(results: &'a [(String, T)], name: &str) -> Option<&'a T> {
    results.iter().find(|(other, _)| other == name).map(|(_, result)| result)
}

fn differs<T: std::fmt::Display>(name: &str, claim: &T, here: Option<&T>) -> String {
    match here {
        Some(here) => format!("{name} is published as {claim}, and is {here} here"),
        None => format!("{name} is published as {claim}, and was not found here"),
    }
}

/// devgate 0.1.0 published words and no data.
fn read_first_form(block: &str) -> Option<Published> {
    let opening = regex!(r"(?m)^devgate checked commit ([0-9a-f]+) against .*").captures(block)?;
    let statuses = regex!(r"([a-z]+) \*\*([a-z]+)\*\*").captures_iter(&opening[0]);
    let mut published = Published {
        commit: opening[1].parse().ok()?,
        gates: statuses.filter_map(|it| Some((it[1].to_owned(), word(&it[2])?))).collect(),
        checks: Vec::new(),
        tests: Vec::new(),
        words: None,
    };
    for row in regex!(r"(?m)^\| (.*?) \| (.*?) \|").captures_iter(block) {
        match (word(&row[2]), &row[2]) {
            (Some(proof), _) => published.tests.push((unescaped(&row[1]), proof)),
            (None, "Result" | "Proof") => {}
            (None, exit) => published.checks.push((unescaped(&row[1]), exit.to_owned())),
        }
    }
    Some(published)
}

fn word<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_value(text.into()).ok()
}

fn unescaped(cell: &str) -> String {
    cell.trim_matches('`').trim().replace('\u{200b}', "").replace("\\|", "|")
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "1111111111111111111111111111111111111111";

    fn first_form() -> String {
        format!(
            "## Evidence\r\n\r\ndevgate checked commit {HEAD} against 2222222: validate **pass**, \
             ci **skipped**.\r\n\r\n| Check | Result | Command |\r\n|---|---|---|\r\n\
             | test | exit 0 | `pytest` (2 passed) |\r\n\r\n\
             | New or edited test | Proof | Without the change |\r\n|---|---|---|\r\n\
             | `a[x\\|y]` | new-api |  |"
        )
    }

    #[test]
    fn what_the_first_release_published_is_read() {
        let published = Published::read(&first_form()).unwrap();
        assert_eq!(published.checks, [("test".to_owned(), SUCCESS.to_owned())]);
        assert_eq!(published.tests, [("a[x|y]".to_owned(), Proof::NewApi)]);
        assert!(vouches_for(&first_form(), &published.commit));
        assert!(!vouches_for(&first_form().replace("**pass**", "**unknown**"), &published.commit));
    }

    #[test]
    fn claims_vouch_only_beneath_their_own_words() {
        let published = Published::read(&first_form()).unwrap();
        let block = published.beneath("It is not-red.\n\nSo.");
        assert!(vouches_for(&block.replace('\n', " \r\n"), &published.commit));
        assert!(!vouches_for(&block.replacen("not-red", "proven", 1), &published.commit));
    }

    #[test]
    fn only_claiming_more_is_a_disagreement() {
        let weak = Published::read(&first_form().replace("exit 0", "exit 1")).unwrap();
        let strong = Published::read(&first_form().replace("new-api", "proven")).unwrap();
        assert_eq!(overclaims(&weak, &strong), [""; 0]);
        let expected = [
            "test is published as exit 0, and is exit 1 here",
            "a[x|y] is published as proven, and is new-api here",
        ];
        assert_eq!(overclaims(&strong, &weak), expected);
    }
}
