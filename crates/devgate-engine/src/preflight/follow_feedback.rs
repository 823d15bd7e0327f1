//! Which comments on a pull request `follow` acts on.

use std::collections::BTreeMap;

use devgate_core::opening::Mode;
use devgate_core::settings::{self, Author, FILE_NAME, Flags};
use devgate_forges::Forge;
use devgate_git::Repo;
use devgate_model::forge::{Comment, Pr, Thread};
use devgate_model::ids::Commit;

use super::{published, rules};
use crate::Result;

/// A bot reviews each push, so without an end the two could keep each other busy at a cost.
const BOT_ROUNDS: usize = 3;

/// Names the last comment, so that a further one in the same thread is handled anew.
pub fn reply_marker(thread: &Thread) -> String {
    let last = thread.comments.last().map_or("", |comment| &comment.id);
    format!("{}{last} -->", marker_start(thread))
}

fn marker_start(thread: &Thread) -> String {
    format!("<!-- devgate:reply {} ", thread.id)
}

/// The logins of `[follow] bots`.
#[derive(Default)]
pub struct Bots(Vec<String>);

impl Bots {
    /// From the base, like all of a follow-up's rules, but with none of the cost of detection.
    pub async fn named_at(repo: &Repo, base: &Commit, flags: &Flags) -> Result<Self> {
        let Some(bytes) = repo.read_file(base, FILE_NAME).await? else {
            return Ok(Self(rules::for_connecting(repo.checkout(), flags)?.review_bots));
        };
        let name = format!("{}:{FILE_NAME}", base.short());
        let file = settings::parse(&name, &bytes, Author::Repository, &devgate_agents::names())?;
        Ok(Self(file.follow.bots.unwrap_or(rules::personal(flags)?.review_bots)))
    }

    /// `name` stands for `name[bot]` too, but not the other way round: anybody could own `name`.
    fn has(&self, login: &str) -> bool {
        let spellings = [login, login.trim_end_matches("[bot]")];
        let mut names = self.0.iter().map(|name| name.trim_start_matches('@'));
        names.any(|name| spellings.iter().any(|it| it.eq_ignore_ascii_case(name)))
    }

    fn wrote_all_of(&self, threads: &[Thread]) -> bool {
        let mut comments = threads.iter().flat_map(|thread| &thread.comments);
        !threads.is_empty() && comments.all(|comment| self.has(&comment.author))
    }

    /// Leaves `feedback` for later if it is the bots' alone, and so was that of the last passes.
    /// Returns a note that says so.
    pub fn hold_back(
        &self,
        feedback: &mut Vec<Thread>,
        repo: &Repo,
        pr: &Pr,
    ) -> Result<Option<String>> {
        if !self.wrote_all_of(feedback) {
            return Ok(None);
        }
        let runs = published::runs_with_prs(repo)?.filter(|(number, _)| *number == pr.number);
        let handled = runs.filter_map(|(_, dir)| match dir.read().ok()?.opening.mode {
            Mode::Follow(found) if !found.feedback.is_empty() => Some(found.feedback),
            _ => None,
        });
        let rounds = handled.take_while(|threads| self.wrote_all_of(threads)).count();
        Ok((rounds >= BOT_ROUNDS).then(|| {
            format!(
                "Review bots have had {rounds} rounds in a row. Their open comments ({}) wait until a person comments.",
                std::mem::take(feedback).len()
            )
        }))
    }
}

/// The threads in which a writer or a named bot has the last word, and only their words. A bot gets
/// one answer in a thread.
pub async fn unanswered(forge: &dyn Forge, pr: &Pr, bots: &Bots) -> Result<Vec<Thread>> {
    let (viewer, threads) = (forge.viewer().await?, forge.feedback(pr.number).await?);
    let all = threads.iter().flat_map(|thread| &thread.comments);
    let own: Vec<&Comment> = all.filter(|comment| is_devgates(comment, &viewer)).collect();
    let has_written = |marker: &str| own.iter().any(|comment| comment.body.contains(marker));
    let mut is_heard = BTreeMap::from([(viewer.clone(), true), (String::new(), false)]);
    let mut open = Vec::new();
    for thread in threads.iter().filter(|thread| !thread.resolved) {
        let mut heard = Thread { comments: Vec::new(), ..thread.clone() };
        let mut is_due = false;
        for comment @ Comment { author, body, .. } in &thread.comments {
            if !is_heard.contains_key(author) {
                let counts = bots.has(author)
                    || !author.ends_with("[bot]") && forge.can_write(author).await?;
                is_heard.insert(author.clone(), counts);
            }
            if is_heard[author] && !is_devgates(comment, &viewer) && !body.trim().is_empty() {
                heard.comments.push(comment.clone());
                is_due |= !bots.has(author) || !has_written(&marker_start(thread));
                is_due &= !has_written(&reply_marker(&heard));
            }
        }
        open.extend(is_due.then_some(heard));
    }
    Ok(open)
}

fn is_devgates(comment: &Comment, viewer: &str) -> bool {
    let markers = ["<!-- devgate:", "<!-- devflow:"];
    comment.author == viewer && markers.iter().any(|marker| comment.body.contains(marker))
}
