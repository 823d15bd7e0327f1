//! The manual's two pages of terms.

use devgate_model::finding::{Rule, RuleGroup};
use strum::VariantArray;

use super::{Kind, Term, of_kind};

pub fn glossary() -> String {
    let kinds = [Kind::Word, Kind::Gate, Kind::Status, Kind::Label, Kind::State];
    let sections = kinds.map(|kind| section("##", kind.heading(), of_kind(kind).cloned()));
    format!(
        "# Glossary\n\nThe words of devgate's output. `devgate explain TERM` prints any of them, and \
         this page is generated\nfrom the same source. Outcomes, questions and findings are in \
         [When a run stops](stopped.md).\n{}",
        sections.concat()
    )
}

pub fn stopped() -> String {
    let ends =
        [Kind::Outcome, Kind::Question].map(|it| section("##", it.heading(), of_kind(it).cloned()));
    let rules = RuleGroup::VARIANTS.iter().map(|group| {
        let own = Rule::VARIANTS.iter().filter(|rule| rule.group() == *group);
        section("###", &format!("Gate `{group}`"), own.copied().map(Term::from))
    });
    format!(
        "# When a run stops\n\n`devgate status` names the outcome, any question, each finding's rule \
         and the command that goes on.\nLook them up here or with `devgate explain TERM`; this page \
         is generated from the same source.\nOther words are in the [glossary](glossary.md).\n{}\n## {}\n{}",
        ends.concat(),
        Kind::Rule.heading(),
        rules.collect::<String>()
    )
}

fn section(level: &str, heading: &str, terms: impl Iterator<Item = Term>) -> String {
    let rows = terms.map(|Term { name, means, example, remedy, .. }| {
        let cells = [means, example, remedy].map(|cell| cell.replace('|', "\\|"));
        format!("| `{name}` | {} |\n", cells.join(" | "))
    });
    let header = "| Term | Meaning | Example | What to do |\n|---|---|---|---|";
    format!("\n{level} {heading}\n\n{header}\n{}", rows.collect::<String>())
}
