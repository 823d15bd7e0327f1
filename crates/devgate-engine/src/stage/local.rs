//! Before a run opens: whether its services can start, and what to do about the user's own.

use std::collections::BTreeSet;
use std::path::PathBuf;

use devgate_core::opening::{LocalServers, Mode, Opening};
use devgate_core::question::{Choice, Topic};
use devgate_core::run::Run;
use devgate_git::Repo;
use devgate_lang::paths::{Role, role};
use devgate_model::ids::Commit;
use devgate_model::service::World;
use devgate_model::service::store::Store as Kind;
use devgate_services::local;

use super::Needs;
use crate::event::Session;
use crate::store::Store;
use crate::{Error, Result, files, sandbox};

const HOW_TO_ALLOW: &str =
    "stop that server, or pass --use-local-services, which is remembered for this repository";

/// Notes in `opening` which of the user's servers matter, and what becomes of their addresses.
pub async fn admit(repo: &Repo, opening: &mut Opening, session: &Session) -> Result<()> {
    if matches!(&opening.mode, Mode::Check(options) if options.static_only) {
        return Ok(());
    }
    let (settings, store) = (&opening.settings, Store::of(repo)?);
    let commits: Vec<&Commit> = [&opening.base.commit].into_iter().chain(&opening.head).collect();
    let kinds = in_use(repo, &commits, &settings.world).await?;
    let cast = Needs::new(settings, &opening.checkout, &kinds, &store).cast().await?;
    cast.check()?;
    let allowed = allowed(&store);
    let unasked = cast.exposed().iter().filter(|kind| !allowed.contains(kind.name()));
    let mut servers = LocalServers {
        unallowed: unasked
            .filter_map(|kind| Some((kind.name().to_owned(), kind.usual_port()?)))
            .collect(),
        can_block: !kinds.is_empty() && sandbox::launcher(repo, settings)?.can_block_ports(),
        kinds,
    };
    let mut is_allowed = opening.flags.use_local_services;
    if let (Mode::Check(_), Some(question), false) =
        (&opening.mode, servers.question(settings), is_allowed)
    {
        // A check has no journal to wait in.
        let answer =
            session.shared.ask.and_then(|ask| ask(&question.text(), question.topic.choices()));
        is_allowed = answer.is_some_and(|(choice, _)| choice == Choice::Use);
        if !is_allowed {
            return Err(Error::new(
                format!("{}: {}", question.topic, question.text()),
                HOW_TO_ALLOW,
            ));
        }
    }
    if is_allowed {
        remember(&store.create()?, &std::mem::take(&mut servers.unallowed))?;
    }
    opening.notes.extend(cast.notes());
    if servers.question(settings).is_none() {
        opening.notes.extend(servers.unallowed.iter().map(|(kind, port)| {
            format!("Port {port} is blocked, to keep the run from your {kind}. --use-local-services opens it.")
        }));
    }
    opening.local_servers = servers;
    Ok(())
}

/// The kinds of which the user runs a server, and which the project uses at one of the commits.
pub async fn in_use(repo: &Repo, commits: &[&Commit], world: &World) -> Result<Vec<String>> {
    let mut kinds = Vec::new();
    for kind in local::listening() {
        let mut is_used = kind.kind().is_some_and(|kind| world.service_of(kind).is_some());
        for commit in commits {
            is_used = is_used || shows_use(repo, commit, kind).await?;
        }
        kinds.extend(is_used.then(|| kind.name().to_owned()));
    }
    Ok(kinds)
}

/// A driver in a manifest, or an address in anything else that can run.
async fn shows_use(repo: &Repo, commit: &Commit, kind: Kind) -> Result<bool> {
    let (drivers, addresses) = (local::drivers(kind), local::addresses(kind));
    let addresses: Vec<&str> = addresses.iter().map(String::as_str).collect();
    let (with_driver, with_address) = tokio::try_join!(
        repo.files_holding(commit, &drivers, &[]),
        repo.files_holding(commit, &addresses, &[])
    )?;
    Ok(with_driver.iter().any(|path| role(path) == Role::Manifest)
        || with_address.iter().any(|path| matches!(role(path), Role::Code | Role::Test)))
}

/// The ports of the user's servers that children must not reach. An answer that lifts that is
/// remembered here, where it first has an effect.
pub fn blocked_ports(run: &Run, store: &Store) -> Result<Vec<u16>> {
    let unallowed = &run.opening.local_servers.unallowed;
    if run.answers(Topic::LocalService).any(|(_, answer)| answer.choice == Choice::Use) {
        allow(run, store)?;
    }
    let allowed = allowed(store);
    Ok(unallowed
        .iter()
        .filter(|(kind, _)| !allowed.contains(kind))
        .map(|(_, port)| *port)
        .collect())
}

/// Lets this repository's runs reach the servers that `run` is kept from.
pub fn allow(run: &Run, store: &Store) -> Result<()> {
    remember(store, &run.opening.local_servers.unallowed)
}

fn memory(store: &Store) -> PathBuf {
    store.path().join("local-services.json")
}

fn allowed(store: &Store) -> BTreeSet<String> {
    files::read_json(&memory(store)).unwrap_or_default()
}

fn remember(store: &Store, servers: &[(String, u16)]) -> Result<()> {
    let before = allowed(store);
    let after: BTreeSet<String> =
        servers.iter().map(|(kind, _)| kind).chain(&before).cloned().collect();
    if after == before { Ok(()) } else { files::write_json(&memory(store), &after) }
}
