//! `explain`: one term in plain words, or the list of them all.

use console::style;
use devgate_core::explain::{self, Kind, Term};
use devgate_engine::{Error, Result};
use strum::VariantArray;

use crate::ui::{self, say, wrapped};

pub fn run(word: &str, json: bool) -> Result<u8> {
    let terms =
        if word.is_empty() { explain::terms().iter().collect() } else { explain::look_up(word) };
    if terms.is_empty() {
        let guess = explain::nearest(word).map(|near| format!("did you mean `{near}`? "));
        let hint = format!("{}`devgate explain` lists every term", guess.unwrap_or_default());
        return Err(Error::new(format!("devgate has no term `{word}`"), hint));
    }
    if json {
        ui::print_json(&terms);
    } else if word.is_empty() {
        Kind::VARIANTS.iter().for_each(|kind| say(list(*kind)));
        say("`devgate explain TERM` says what one means, with an example and what to do.");
    } else {
        say(terms.into_iter().map(entry).collect::<Vec<_>>().join("\n\n"));
    }
    Ok(0)
}

fn list(kind: Kind) -> String {
    let names: Vec<&str> = explain::of_kind(kind).map(|term| term.name.as_str()).collect();
    format!("{}\n{}\n", style(kind.heading()).bold(), wrapped(&names.join(", "), 2, 2))
}

fn entry(Term { name, kind, means, example, remedy }: &Term) -> String {
    let parts = [means.clone(), format!("Example: {example}"), format!("What to do: {remedy}")];
    let parts = parts.map(|part| wrapped(&part, 2, 2)).join("\n");
    format!("{} ({})\n{parts}", style(name).bold(), kind.singular())
}
