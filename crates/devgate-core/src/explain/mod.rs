//! Every word that devgate uses, explained: the one source of `devgate explain` and of two pages.

pub mod pages;

use std::sync::LazyLock;

use devgate_model::finding::{Explanation, Rule};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Outcome,
    Question,
    Gate,
    Status,
    State,
    Label,
    Word,
    Rule,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Term {
    pub name: String,
    pub kind: Kind,
    pub means: String,
    pub example: String,
    pub remedy: String,
}

impl Kind {
    pub fn singular(self) -> &'static str {
        match self {
            Self::Outcome => "how a run ends",
            Self::Question => "a question",
            Self::Gate => "a gate",
            Self::Status => "a gate's status or a finding's severity",
            Self::State => "the state of a test-plan line",
            Self::Label => "a label of a test or a counter-example",
            Self::Word => "a word",
            Self::Rule => "the rule of a finding",
        }
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Outcome => "How a run ends",
            Self::Question => "Questions",
            Self::Gate => "Gates",
            Self::Status => "Statuses and severities",
            Self::State => "States of a test-plan line",
            Self::Label => "Labels of tests and counter-examples",
            Self::Word => "Words",
            Self::Rule => "Rules of findings",
        }
    }
}

impl From<Rule> for Term {
    fn from(rule: Rule) -> Self {
        let Explanation { means, example, remedy } = rule.explanation();
        let [means, example, remedy] = [means, example, remedy].map(str::to_owned);
        Self { name: rule.to_string(), kind: Kind::Rule, means, example, remedy }
    }
}

pub fn terms() -> &'static [Term] {
    #[derive(Deserialize)]
    struct File {
        term: Vec<Term>,
    }
    static TERMS: LazyLock<Vec<Term>> = LazyLock::new(|| {
        let file: File = toml::from_str(include_str!("terms.toml")).expect("the terms are valid");
        file.term.into_iter().chain(Rule::VARIANTS.iter().copied().map(Term::from)).collect()
    });
    &TERMS
}

pub fn of_kind(kind: Kind) -> impl Iterator<Item = &'static Term> {
    terms().iter().filter(move |term| term.kind == kind)
}

/// Every meaning of a word, however it is spelled: `Test_Skipped` and `guard/test-skipped` too.
pub fn look_up(word: &str) -> Vec<&'static Term> {
    let wanted = key(word);
    let meanings = |wanted: &str| terms().iter().filter(|term| key(&term.name) == wanted).collect();
    let exact: Vec<_> = meanings(&wanted);
    if exact.is_empty() { meanings(wanted.strip_suffix('s').unwrap_or(&wanted)) } else { exact }
}

pub fn nearest(word: &str) -> Option<&'static str> {
    let wanted = key(word);
    let distance = |term: &&Term| strsim::damerau_levenshtein(&key(&term.name), &wanted);
    let near = terms().iter().min_by_key(distance).filter(|term| distance(term) <= 3);
    let holding =
        || terms().iter().find(|term| wanted.len() > 3 && key(&term.name).contains(&wanted));
    near.or_else(holding).map(|term| term.name.as_str())
}

fn key(word: &str) -> String {
    let last = word.rsplit('/').next().unwrap_or(word);
    last.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use devgate_formats::ladder::State;
    use devgate_model::proof::Proof;
    use schemars::JsonSchema;

    use super::*;
    use crate::counterexample::Standing;
    use crate::question::Topic;
    use crate::verdict::{Gate, Outcome, Severity, Status};

    fn names<T: JsonSchema>() -> Vec<String> {
        let schema = schemars::schema_for!(T).to_value();
        let variants = schema["oneOf"].as_array().cloned().unwrap_or(vec![schema]);
        let names = variants.iter().flat_map(|variant| {
            variant["enum"].as_array().cloned().unwrap_or(vec![variant["const"].clone()])
        });
        names.map(|name| name.as_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn every_word_of_the_output_is_explained() {
        for (kind, names) in [
            (Kind::Outcome, names::<Outcome>()),
            (Kind::Question, names::<Topic>()),
            (Kind::Gate, names::<Gate>()),
            (Kind::Status, [names::<Status>(), names::<Severity>()].concat()),
            (Kind::State, names::<State>()),
            (Kind::Label, [names::<Proof>(), names::<Standing>()].concat()),
        ] {
            for name in names {
                assert!(look_up(&name).iter().any(|term| term.kind == kind), "{kind:?} {name}");
            }
        }
    }
}
