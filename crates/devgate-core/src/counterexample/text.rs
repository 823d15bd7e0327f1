//! A counter-example in words that let a reader repeat it.

use devgate_model::check::CheckRun;
use devgate_model::inert::{code_block, code_span, inert_line};
use devgate_model::text::clip;

use super::{Example, Standing};
use crate::gates;
use crate::run::Run;
use crate::verdict::{End, Gate};

const QUOTED_OUTPUT: usize = 1_500;

impl Example<'_> {
    /// The command with its scripts named as a reader would save them, at the project's root.
    pub fn portable_command(&self) -> String {
        self.portable(&self.claim.command)
    }

    fn portable(&self, text: &str) -> String {
        let paths = self.claim.scripts.keys();
        paths.fold(text.to_owned(), |text, path| text.replace(path, &format!("./{}", name(path))))
    }

    /// What the older code and the change gave, each after its label.
    pub fn results(&self) -> Vec<(&'static str, String)> {
        let runs = [("Before", self.before), ("After", self.after)].into_iter();
        runs.filter_map(|(label, run)| Some((label, self.portable(&result(run?))))).collect()
    }

    /// For a job's prompt.
    pub fn transcript(&self) -> String {
        let results = self.results().into_iter().map(|(label, text)| format!("{label}: {text}\n"));
        let scripts = self.claim.scripts.iter().map(|(path, text)| format!("{path}:\n{text}\n"));
        format!("$ {}\n{}", self.claim.command, String::from_iter(results.chain(scripts)))
    }

    /// For a pull request. The tester's words and the output stay text.
    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("**{}**", inert_line(&self.claim.summary))];
        parts.extend(self.why.iter().map(|why| format!("Intended: {}", inert_line(why))));
        parts.push(code_block(&self.portable_command()));
        for (label, text) in self.results() {
            parts.extend([format!("{label}:"), code_block(&text)]);
        }
        for (path, text) in &self.claim.scripts {
            let script = code_block(&self.portable(text));
            let name = code_span(name(path));
            parts.push(format!(
                "<details><summary>Script</summary>\n\n{name}\n\n{script}\n\n</details>"
            ));
        }
        parts.join("\n\n")
    }
}

fn name(path: &str) -> &str {
    devgate_lang::paths::file_name(path)
}

fn result(run: &CheckRun) -> String {
    format!("{}\n{}", run.exit, clip(run.output.trim(), QUOTED_OUTPUT)).trim_end().to_owned()
}

/// What `review --post` says.
pub fn comment(run: &Run, end: &End) -> String {
    let examples = super::known(run);
    let confirmed = Vec::from_iter(examples.iter().filter(|it| it.standing == Standing::Confirmed));
    let mut parts = vec![format!("## devgate review of {}", code_span(run.head().short()))];
    parts.push(match confirmed.len() {
        0 if gates::verdict(run, Gate::Qa).is_err() => {
            "The search for counter-examples did not finish.".to_owned()
        }
        0 => "No counter-example was confirmed.".to_owned(),
        count => format!(
            "Confirmed counter-examples: {count}. devgate ran each command at the project's root, \
             and it failed twice on this commit."
        ),
    });
    parts.extend(confirmed.iter().map(|example| example.markdown()));
    let others = gates::of(run).iter().filter(|gate| **gate != Gate::Qa);
    let verdicts = others.filter_map(|gate| gates::verdict(run, *gate).ok());
    let rows = verdicts.map(|verdict| {
        let reason = verdict.reason.map(|reason| format!(" ({})", inert_line(&reason)));
        format!("- {}: {}{}\n", verdict.gate, verdict.status, reason.unwrap_or_default())
    });
    parts.push(format!("### Checks\n\n{}\nOutcome: {}.", String::from_iter(rows), end.outcome));
    parts.join("\n\n")
}
