//! Starts one set of services, and prepares them or takes their data from a template.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use devgate_model::text::digest;
use devgate_process::{Finished, Launcher};
use futures_util::future::try_join_all;

use crate::cast::Cast;
use crate::footprint::{self, Footprint};
use crate::live::Live;
use crate::port::Port;
use crate::server::Server;
use crate::sqlite::MadeFiles;
use crate::templates::{self, Template};
use crate::tripwire::Tripwire;
use crate::watch::{Seen, Watch};
use crate::{Broken, Error, blocking};

/// These differ between two shells that would prepare the same data.
const PASSING_VARIABLES: [&str; 5] = ["_", "OLDPWD", "PWD", "SHLVL", "TMPDIR"];

pub struct Venue {
    pub tree: PathBuf,
    /// In the user's own checkout no file is rewritten or removed.
    pub is_users: bool,
    /// Starts the servers.
    pub launcher: Launcher,
    /// What the project's own commands need to run in this tree.
    pub variables: Vec<(OsString, OsString)>,
    /// The command that installed what `prepare` runs.
    pub setup: Option<String>,
    /// Keeps what `prepare` made. It is this tree's own, since the tree's code filled it.
    pub prepared: PathBuf,
    /// Keeps the data of servers that have never run.
    pub blanks: PathBuf,
}

impl Venue {
    fn in_tree(&self, launcher: &Launcher) -> Launcher {
        self.variables.iter().fold(launcher.clone(), |it, (name, value)| it.env(name, value))
    }
}

pub struct Opening<'a> {
    cast: &'a Cast,
    venue: &'a Venue,
    pub live: Live,
}

impl<'a> Opening<'a> {
    pub fn new(cast: &'a Cast, venue: &'a Venue, is_isolated: bool) -> Result<Self, Error> {
        let mut live = Live::new(cast, is_isolated)?;
        if venue.is_users {
            live.export_files(cast);
        } else {
            live.rewrite_files(cast, &venue.tree)?;
        }
        Ok(Self { cast, venue, live })
    }

    pub async fn prepared(
        &mut self,
        launcher: &Launcher,
        overlooked: &BTreeSet<String>,
    ) -> Result<(), Error> {
        let Some(command) = &self.cast.world.prepare else { return self.start_all(None).await };
        let (tree, key) = (&self.venue.tree, self.key());
        let made = (!self.venue.is_users).then(|| MadeFiles::of(tree, &self.venue.prepared));
        made.iter().try_for_each(MadeFiles::remove)?;
        let mut sources = None;
        if self.live.servers.iter().any(Server::can_be_saved) {
            sources = footprint::sources(&self.venue.launcher, tree).await?;
        }
        let holds = |template: &Template| {
            sources.as_ref().is_some_and(|it| template.footprint().holds(tree, it, overlooked))
        };
        if let Some(template) = templates::saved(&self.venue.prepared, &key).find(holds) {
            return self.start_all(Some(template.into())).await;
        }
        self.start_all(None).await?;
        let watched = tree.clone();
        let watch = blocking(move || Watch::start(&watched)).await?;
        let (finished, is_savable) = self.run_prepare(command, launcher).await?;
        let seen = blocking(move || Ok(watch.finish())).await?;
        made.iter().try_for_each(|made| made.note(&seen.created))?;
        if !finished.exit.success() {
            let (what, output) = ("`prepare` fails".to_owned(), finished.output.trim().to_owned());
            return Err(
                Broken { what, command: command.clone(), exit: finished.exit, output }.into()
            );
        }
        match sources.filter(|_| is_savable && overlooked.is_empty()) {
            Some(sources) => self.save(key, &sources, seen).await,
            None => Ok(()),
        }
    }

    /// All that `prepare` rests on outside the tree's files.
    fn key(&self) -> String {
        let servers: Vec<String> = self.live.servers.iter().map(Server::identity).collect();
        let files: Vec<&str> = self.cast.files.iter().map(|file| file.text.as_str()).collect();
        let is_lasting = |(name, _): &(String, String)| {
            !PASSING_VARIABLES.contains(&name.as_str()) && !self.live.variables().contains_key(name)
        };
        let inherited: BTreeSet<_> =
            crate::Outside::own_variables().into_iter().filter(is_lasting).collect();
        let (setup, cast) = (&self.venue.setup, self.cast.summary());
        digest(format!("{setup:?} {cast} {servers:?} {files:?} {inherited:?}"))
    }

    async fn start_all(&mut self, template: Option<Arc<Template>>) -> Result<(), Error> {
        self.start_servers(template).await?;
        self.start_commands().await
    }

    /// All but the commands.
    pub async fn start_servers(&mut self, template: Option<Arc<Template>>) -> Result<(), Error> {
        let Venue { launcher, tree, blanks, .. } = self.venue;
        let template = &template;
        let servers = self.live.servers.iter_mut().filter(|server| !server.is_command());
        let started = servers.map(async |server| {
            let template = template.as_ref().filter(|_| server.can_be_saved());
            match template {
                Some(template) => server.restore(template.clone(), &server.name).await?,
                None => server.initialise(launcher, blanks).await?,
            }
            server.start(launcher, tree, template.is_none()).await
        });
        try_join_all(started).await.map(drop)
    }

    /// After the others, which they may need.
    async fn start_commands(&mut self) -> Result<(), Error> {
        let launcher = self.live.lead(self.venue.in_tree(&self.venue.launcher));
        let commands = self.live.servers.iter_mut().filter(|server| server.is_command());
        try_join_all(commands.map(|it| it.start(&launcher, &self.venue.tree, true))).await.map(drop)
    }

    /// Also says whether `prepare` left alone each service whose data cannot be saved. To see
    /// that, it is given other ports for those.
    async fn run_prepare(
        &mut self,
        command: &str,
        launcher: &Launcher,
    ) -> Result<(Finished, bool), Error> {
        let servers = &self.live.servers;
        let (mut ports, mut tripwires, mut is_unseen) = (Vec::new(), Vec::new(), false);
        if servers.iter().any(Server::can_be_saved) {
            for (number, server) in servers.iter().enumerate().filter(|(_, it)| !it.can_be_saved())
            {
                let port = Port::claim()?;
                tripwires.push(Tripwire::between(port.number, server.port.number).await?);
                ports.push((number, port));
                is_unseen |= self.cast.files.iter().any(|file| file.leads_to(&server.name));
            }
        }
        let launcher = self.live.lead(self.venue.in_tree(launcher));
        self.live.swap_ports(self.cast, &mut ports);
        let process = self.live.lead(launcher).shell(&self.live.fill(command));
        self.live.swap_ports(self.cast, &mut ports);
        let finished = process.dir(&self.venue.tree).run().await?;
        Ok((finished, !is_unseen && !tripwires.iter().any(Tripwire::is_tripped)))
    }

    async fn save(
        &mut self,
        key: String,
        sources: &BTreeSet<String>,
        seen: Seen,
    ) -> Result<(), Error> {
        let Venue { launcher, tree, prepared, is_users, .. } = self.venue;
        let rewritten = self.cast.files.iter().filter(|_| !is_users).map(|file| file.path.clone());
        let footprint = Footprint::of(tree, sources, seen, &rewritten.collect());
        // They would lose their connections to the servers.
        self.live.servers.iter_mut().filter(|it| it.is_command()).for_each(Server::abandon);
        let mut saved: Vec<_> =
            self.live.servers.iter_mut().filter(|it| it.can_be_saved()).collect();
        try_join_all(saved.iter_mut().map(|server| server.stop())).await?;
        let data: Vec<_> =
            saved.iter().map(|server| (server.name.clone(), server.data())).collect();
        let prepared = prepared.clone();
        blocking(move || templates::save(&prepared, &key, footprint, &data)).await?;
        try_join_all(saved.into_iter().map(|server| server.start(launcher, tree, false))).await?;
        self.start_commands().await
    }
}
