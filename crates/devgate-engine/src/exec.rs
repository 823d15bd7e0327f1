//! `devgate exec`: one command with fresh services, as a check would have them.

use std::ffi::OsString;
use std::io::{ErrorKind, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use devgate_core::settings::Flags;
use devgate_core::verdict::Outcome;
use devgate_model::service::address::is_address;
use devgate_model::text::digest;
use devgate_services::{Live, Outside, Stage, Venue};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;
use tokio::signal::unix::{self, SignalKind, signal};

use crate::stage::{Needs, local};
use crate::store::Store;
use crate::{Result, files, preflight, sandbox};

/// Returns the command's exit code. `tell` gets what the user should know.
pub async fn exec(program: &OsString, args: &[OsString], tell: impl Fn(&str)) -> Result<u8> {
    let mut signals = Signals::new()?;
    let (mut command, live) = tokio::select! {
        opened = open(program, &tell) => opened?,
        _ = signals.next() => return Ok(Outcome::Interrupted.exit_code()),
    };
    let mut child = match command.args(args).spawn() {
        Ok(child) => child,
        Err(error) => {
            tell(&format!("{}: {error}", program.display()));
            return Ok(if error.kind() == ErrorKind::NotFound { 127 } else { 126 });
        }
    };
    let id = child.id();
    let _tether = id.map(|id| live.tether(id)).transpose()?;
    let status = loop {
        tokio::select! {
            status = child.wait() => break status?,
            signal = signals.next() => {
                // A terminal sends its Ctrl-C to the command itself.
                let has_it = signal == Signal::INT && std::io::stdin().is_terminal();
                if let Some(id) = id.and_then(|id| Pid::from_raw(id as i32)).filter(|_| !has_it) {
                    let _ = kill_process(id, signal);
                }
            }
        }
    };
    Ok(status.code().unwrap_or(128 + status.signal().unwrap_or_default()) as u8)
}

async fn open(program: &OsString, tell: &impl Fn(&str)) -> Result<(Command, Live)> {
    let here = std::env::current_dir()?;
    let in_tree = here
        .ancestors()
        .filter(|folder| is_in_pool(folder))
        .find_map(|tree| Some((tree, Needs::saved_for(tree)?)));
    let (needs, venue) = match in_tree {
        Some((tree, needs)) => {
            let venue = needs.venue(tree, sandbox::unconfined(&needs.settings)?);
            (needs, venue)
        }
        None => in_checkout(&here).await?,
    };
    let cast = needs.cast().await?;
    if venue.is_users {
        cast.notes().iter().for_each(|note| tell(note));
    }
    for kind in cast.exposed() {
        tell(&format!(
            "An address that is written in the code can still reach your own {}.",
            kind.name()
        ));
    }
    let mut command = Command::new(program);
    let is_withheld = |(name, value): &(String, String)| {
        is_address(name, value) && !needs.settings.pass_env.contains(name)
    };
    for (name, _) in Outside::own_variables().into_iter().filter(is_withheld) {
        command.env_remove(name);
    }
    command.envs(venue.variables.clone());
    let launcher = venue.launcher.clone();
    let live = Stage::new(cast, venue).open(&launcher).await?;
    command.envs(live.variables());
    Ok((command, live))
}

/// A project's own folder could hold a file of the name that is kept beside a tree.
fn is_in_pool(folder: &Path) -> bool {
    let name_at = |level| folder.ancestors().nth(level).and_then(Path::file_name);
    name_at(2).is_some_and(|name| name == "trees") && name_at(4).is_some_and(|name| name == "repos")
}

async fn in_checkout(here: &Path) -> Result<(Needs, Venue)> {
    let repo = preflight::repository().await?;
    let (checkout, store) = (repo.checkout(), Store::of(&repo)?.create()?);
    let mut settings = preflight::checkout_rules(checkout, &Flags::default())?;
    // Here the user's own files are at hand, whether `copy` names them or not.
    for file in here.ancestors().take_while(|it| it.starts_with(checkout)).flat_map(files::entries)
    {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_sample =
            ["example", "sample", "dist", "template"].iter().any(|it| name.ends_with(it));
        let relative = file.strip_prefix(checkout).unwrap_or(&file).display().to_string();
        if name.starts_with(".env")
            && file.is_file()
            && !is_sample
            && !settings.copy.contains(&relative)
        {
            settings.copy.push(relative);
        }
    }
    let head = repo.resolve("HEAD").await?;
    let kinds = local::in_use(&repo, &Vec::from_iter(&head), &settings.world).await?;
    let needs = Needs::new(&settings, checkout, &kinds, &store);
    let mut venue = needs.venue(checkout, sandbox::unconfined(&settings)?);
    venue.is_users = true;
    // The others keep a tree's builds apart from the checkout's.
    venue.variables.retain(|(name, _)| name == "PATH");
    venue.prepared =
        store.baselines().join(format!("exec-{}", digest(checkout.as_os_str().as_encoded_bytes())));
    Ok((needs, venue))
}

struct Signals([unix::Signal; 3]);

impl Signals {
    fn new() -> std::io::Result<Self> {
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    async fn next(&mut self) -> Signal {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => Signal::INT,
            _ = terminate.recv() => Signal::TERM,
            _ = hangup.recv() => Signal::HUP,
        }
    }
}
