//! Questions on a terminal. Escape or Ctrl-C leaves the run as it is.

use std::io::IsTerminal;

use devgate_core::outcome::Summary;
use devgate_core::question::Choice;
use devgate_core::verdict::Outcome;
use devgate_formats::exception::render_reason;
use dialoguer::theme::ColorfulTheme;
use dialoguer::{Input, Select};

use super::{plain, tell};

pub fn is_possible() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// The last item is the safe one, and so the default.
fn select<T: ToString>(prompt: &str, items: &[T]) -> Option<usize> {
    let theme = ColorfulTheme::default();
    let picked = Select::with_theme(&theme)
        .with_prompt(prompt)
        .items(items.iter().map(T::to_string))
        .default(items.len() - 1)
        .interact_opt();
    let _ = console::Term::stderr().show_cursor();
    picked.ok().flatten()
}

fn line(prompt: &str) -> Option<String> {
    Input::<String>::with_theme(&ColorfulTheme::default())
        .with_prompt(prompt)
        .allow_empty(true)
        .interact_text()
        .ok()
}

pub fn question(text: &str, choices: &[Choice]) -> Option<(Choice, String)> {
    tell(format!("\n{}", plain(text)));
    match choices[select("Your answer", choices)?] {
        Choice::Exception => {
            for prompt in [
                "Your reason, which the pull request shows",
                "An exception needs a reason in words; none stops the run",
            ] {
                let reason = line(prompt)?;
                if !render_reason(&reason).is_empty() {
                    return Some((Choice::Exception, reason));
                }
            }
            Some((Choice::Stop, String::new()))
        }
        Choice::Accept => {
            Some((Choice::Accept, line("Your reason, which the pull request shows")?))
        }
        choice @ (Choice::Answer | Choice::Amend) => {
            let prompt = if choice == Choice::Answer { "In your words" } else { "What to change" };
            // With no words the question stays open.
            Some((choice, line(prompt).filter(|text| !text.trim().is_empty())?))
        }
        other => Some((other, String::new())),
    }
}

/// `Some`, with a hint for the agent if one was typed, when the user wants another try.
pub fn after_failure(
    summary: &Summary,
    show_logs: impl Fn() -> devgate_engine::Result<()>,
) -> Option<Option<String>> {
    tell(format!("\n{}", plain(&summary.message)));
    loop {
        match select("What now?", &["retry", "show the logs", "stop"])? {
            0 if summary.outcome == Outcome::Failed => {
                return Some(
                    line("A hint for the agent (optional)").filter(|hint| !hint.trim().is_empty()),
                );
            }
            0 => return Some(None),
            1 => show_logs().unwrap_or_else(|error| tell(error.message)),
            _ => return None,
        }
    }
}
