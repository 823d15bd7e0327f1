//! In a fork: whether the pull request goes to the parent or stays in the fork.

use std::path::PathBuf;

use devgate_core::opening::{Opening, Remote};
use devgate_core::pipeline::Fork;
use devgate_core::question::{Choice, Question, Topic};
use devgate_core::settings::Settings;
use devgate_forges::leads_to;
use devgate_git::Repo;
use devgate_model::forge::{PrTarget, Repository};
use devgate_model::text::digest;

use super::site::Site;
use crate::engine::Engine;
use crate::store::Store;
use crate::{Error, Result, files};

/// What `gh repo set-default` has written to git's settings.
pub enum GhDefault<'a> {
    Remote(&'a str),
    /// A repository that no remote leads to, as `OWNER/NAME`.
    Path(&'a str),
}

pub async fn gh_default(repo: &Repo) -> Result<Option<GhDefault<'_>>> {
    for remote in repo.remote_names().await? {
        match repo.setting(&format!("remote.{remote}.gh-resolved")).await? {
            Some("base") => return Ok(Some(GhDefault::Remote(remote))),
            Some(path) if path.contains('/') => return Ok(Some(GhDefault::Path(path))),
            _ => {}
        }
    }
    Ok(None)
}

/// Where the user has said that pull requests go. What they chose outranks a remote's name.
pub async fn stated(repo: &Repo, remote: &Remote, fork: &Repository) -> Result<Option<PrTarget>> {
    let parent = fork.upstream();
    let neither = |named: &str| {
        Error::new(
            format!(
                "`gh repo set-default` names {named}, which is neither {} nor its parent, {}",
                fork.path, parent.path
            ),
            "devgate opens pull requests only in those two: name one with `gh repo set-default`",
        )
    };
    match gh_default(repo).await? {
        Some(GhDefault::Remote(name)) => {
            let target = target_behind(repo, name, remote, fork).await?;
            return target.map(Some).ok_or_else(|| neither(&format!("the remote `{name}`")));
        }
        Some(GhDefault::Path(path)) => {
            let known = [(fork, PrTarget::Own), (parent, PrTarget::Parent)];
            let named = known.into_iter().find(|(it, _)| it.path.eq_ignore_ascii_case(path));
            return named.map(|(_, target)| Some(target)).ok_or_else(|| neither(path));
        }
        None => {}
    }
    let path = remote.forge.as_ref().map_or(&fork.path, |location| &location.repository);
    if let Some(remembered) = files::read_json(&memory(&Store::of(repo)?, path)) {
        return Ok(Some(remembered));
    }
    let is_parents = parents_remote(repo, remote, fork).await?.is_some();
    Ok(is_parents.then_some(PrTarget::Parent))
}

/// The remote that the user keeps for the parent: gh's default, `upstream`, or one that they
/// fetch from and do not push to.
pub async fn parents_remote(
    repo: &Repo,
    remote: &Remote,
    fork: &Repository,
) -> Result<Option<String>> {
    let names = repo.remote_names().await?;
    for name in [&remote.fetch, "upstream"].into_iter().filter(|name| names.contains(name)) {
        if target_behind(repo, name, remote, fork).await? == Some(PrTarget::Parent) {
            return Ok(Some(name.to_owned()));
        }
    }
    Ok(None)
}

/// `None` for a third repository.
async fn target_behind(
    repo: &Repo,
    name: &str,
    remote: &Remote,
    fork: &Repository,
) -> Result<Option<PrTarget>> {
    let urls = repo.remote_urls(name).await?;
    if name == remote.push || leads_to(&urls, fork) == Some(true) {
        return Ok(Some(PrTarget::Own));
    }
    Ok((leads_to(&urls, fork.upstream()) != Some(false)).then_some(PrTarget::Parent))
}

fn memory(store: &Store, fork: &str) -> PathBuf {
    store.path().join(format!("target-{}.json", digest(fork.to_lowercase())))
}

/// For a command that writes to the forge and has no run to ask in.
pub fn require_stated(site: &Site) -> Result<()> {
    let Some(fork) = site.undecided_fork() else { return Ok(()) };
    Err(Error::new(
        format!(
            "{} is a fork of {}, and nothing says which of the two you mean",
            fork.path,
            fork.upstream().path
        ),
        "say so with `gh repo set-default`, or add the parent as the remote `upstream`; \
         without gh, `git config remote.origin.gh-resolved base` chooses the fork",
    ))
}

/// The opening that `prepare` makes, once the remote is listed. In a fork with no stated target it holds the question, and
/// the opening for the other answer.
pub async fn opening_for(
    mut site: Site,
    settings: &Settings,
    prepare: impl AsyncFn(&Site) -> Result<Opening>,
) -> Result<(Site, Opening)> {
    let in_parent = async {
        site.list().await?;
        prepare(&site).await
    }
    .await;
    let Some(fork) = site.undecided_fork() else { return Ok((site, in_parent?)) };
    let subjects =
        vec![format!("parent: {}", fork.upstream().path), format!("fork: {}", fork.path)];
    let mut own = Site::local(site.repo.clone()).await?;
    own.connect_to(settings, Some(PrTarget::Own)).await?;
    own.list().await?;
    let (site, mut opening, other_choice, other) = match (prepare(&own).await, in_parent) {
        // A pull request that is open already has its place.
        (Ok(opening), _) if opening.pr.is_some() => return Ok((own, opening)),
        (_, Ok(opening)) if opening.pr.is_some() => return Ok((site, opening)),
        (Ok(opening), other) => (own, opening, Choice::Parent, other),
        (other @ Err(_), in_parent) => (site, in_parent?, Choice::Fork, other),
    };
    let other = other
        .map(|other| Opening { id: opening.id.clone(), ..other })
        .map_err(|error| error.with_hint_text());
    let question = Question { topic: Topic::Target, subjects };
    opening.fork = Some(Fork { question, other_choice, other }.into());
    Ok((site, opening))
}

impl Engine {
    /// Keeps an answer to the `target` question for later runs, unless no run can start there.
    pub(crate) fn remember_target(&self, choice: Choice) -> Result<()> {
        let run = self.run();
        let (Some(fork), Some(location)) = (&run.opening.fork, super::location(&run)) else {
            return Ok(());
        };
        let target = match choice {
            _ if choice == fork.other_choice && fork.other.is_err() => return Ok(()),
            Choice::Parent => PrTarget::Parent,
            Choice::Fork => PrTarget::Own,
            _ => return Ok(()),
        };
        files::write_json(&memory(&self.store, &location.repository), &target)
    }

    /// Answers the run's `target` question as another run's was answered since.
    pub fn recall_target(&self) -> Result<()> {
        let run = self.run();
        let (Some(fork), Some(location)) = (&run.opening.fork, super::location(&run)) else {
            return Ok(());
        };
        let ask = devgate_core::step::Ask { question: fork.question.clone() };
        let choice = match files::read_json(&memory(&self.store, &location.repository)) {
            Some(PrTarget::Parent) => Choice::Parent,
            Some(PrTarget::Own) => Choice::Fork,
            None => return Ok(()),
        };
        let pending = run.number_of(&ask.into());
        pending.map_or(Ok(()), |number| self.answer(&run.id_of(number), choice, ""))
    }
}
