//! Reads back what devgate wrote in a pull request's body.

use devgate_formats::branch::ChangeType;
use devgate_formats::{splice, test_plan};
use devgate_model::ids::Commit;

use super::evidence::{
    CHECKS_HEADER, MOST_ROWS, TESTS_HEADER, check_rows, line, opening_words, standing, test_rows,
};
use crate::brief::Brief;
use crate::gates;
use crate::run::Run;
use crate::verdict::{Gate, Status};

/// The block's line with each gate's status, if it is about that commit.
fn verdicts_on<'a>(block: &'a str, head: &Commit) -> Option<&'a str> {
    block.lines().find(|line| line.starts_with(&opening_words(head)))
}

/// Whether the evidence block says that `head` got through the last gate.
pub fn vouches_for(block: &str, head: &Commit) -> bool {
    let says = |line: &str, status| line.contains(&standing(Gate::Ci, status));
    verdicts_on(block, head)
        .is_some_and(|line| says(line, Status::Pass) || says(line, Status::Skipped))
}

/// What a published evidence block says that this run did not find to be so.
pub fn disagreements(run: &Run, block: &str) -> Vec<String> {
    let mut found = Vec::new();
    if verdicts_on(block, run.head()).is_none() {
        found.push(format!("the published evidence is not for the head, {}", run.head().short()));
    }
    if run.is_static() {
        return found;
    }
    for &gate in gates::of(run) {
        if block.contains(&standing(gate, Status::Pass))
            && gates::verdict(run, gate).is_ok_and(|verdict| verdict.failed())
        {
            found.push(format!("the {gate} gate is published as passed, and fails here"));
        }
    }
    let (checks, published) = (check_rows(run), rows(block));
    let own = [checks.clone(), test_rows(run)].concat();
    for (name, claim) in &published {
        match own.iter().find(|row| row[0] == *name) {
            Some(row) if row[1] == *claim => {}
            Some(row) => {
                found.push(format!("{name} is published as {claim}, and is {} here", row[1]))
            }
            None => found.push(format!("{name} is published as {claim}, and was not found here")),
        }
    }
    for [name, result, _] in checks.iter().take(MOST_ROWS) {
        if published.iter().all(|(other, _)| other != name) {
            found.push(format!("{name} is not in the published evidence, and is {result} here"));
        }
    }
    found
}

/// The name and the result in each row of the block's tables.
fn rows(block: &str) -> Vec<(&str, &str)> {
    let is_header = |row: &str| row == line(CHECKS_HEADER) || row == line(TESTS_HEADER);
    let rows = block.lines().map(str::trim).filter(|row| !is_header(row));
    let cells = rows.filter_map(|row| Some(row.strip_prefix("| ")?.split(" | ")));
    cells.filter_map(|mut cells| cells.next().zip(cells.next())).collect()
}

/// The criteria and test plan of a pull request that a run in another clone opened.
pub fn recovered_brief(title: &str, body: &str) -> Option<Brief> {
    let test_plan = test_plan::parse_checklist(splice::TEST_PLAN.read(body).ok()??).ok()?;
    let criterion = |number: usize| {
        let start = format!("- AC-{number}: ");
        body.lines().find_map(|line| line.strip_prefix(&start)).map(str::to_owned)
    };
    let criteria: Vec<String> = (1..).map_while(criterion).collect();
    let is_whole = test_plan.iter().map(|line| line.ac).max()? <= criteria.len();
    let words = title.split_once(": ").map_or(title, |(_, words)| words).to_owned();
    let kind = ChangeType::from_wording(title).unwrap_or(ChangeType::Feat);
    is_whole.then(|| Brief { criteria, test_plan, ..Brief::named(words, kind) })
}
