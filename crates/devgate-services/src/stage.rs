//! A cast in one tree: starts its services, and prepares them or takes them from a template.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use devgate_model::text::digest;
use devgate_process::Launcher;
use futures_util::future::try_join_all;

use crate::cast::Cast;
use crate::footprint::{self, Footprint};
use crate::live::{Live, replace_copy};
use crate::server::{Means, Server};
use crate::templates::{self, Template};
use crate::watch::{Seen, Watch};
use crate::{Broken, Error, blocking};

/// These differ between two shells that would prepare the same data.
const PASSING_VARIABLES: [&str; 5] = ["_", "OLDPWD", "PWD", "SHLVL", "TMPDIR"];
const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";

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

/// The default has no services, and costs nothing.
#[derive(Clone, Default)]
pub struct Stage {
    set: Option<Arc<(Cast, Venue)>>,
    overlooked: BTreeSet<String>,
}

impl Stage {
    pub fn new(cast: Cast, venue: Venue) -> Self {
        Self { set: (!cast.is_empty()).then(|| (cast, venue).into()), ..Self::default() }
    }

    /// For trying many small edits of these files: data that was prepared before the edit is used.
    pub fn overlooking(self, files: impl IntoIterator<Item = String>) -> Self {
        Self { overlooked: files.into_iter().collect(), ..self }
    }

    /// Takes the user's addresses out of the files that were just copied.
    pub fn withhold_from_files(&self) -> io::Result<()> {
        let Some((cast, venue)) = self.set.as_deref() else { return Ok(()) };
        cast.files.iter().try_for_each(|file| {
            let text = file.render(&|_| None);
            replace_copy(&venue.tree, &venue.tree.join(&file.path), text.as_bytes()).map(drop)
        })
    }

    /// Empty, prepared services. `launcher` runs `prepare`.
    pub async fn open(&self, launcher: &Launcher) -> Result<Live, Error> {
        let (live, broken) = self.open_even_if_broken(launcher).await?;
        broken.map_or(Ok(live), |broken| Err(broken.into()))
    }

    /// As `open`, for whoever is there to mend the project's own commands.
    pub async fn open_even_if_broken(
        &self,
        launcher: &Launcher,
    ) -> Result<(Live, Option<Broken>), Error> {
        let Some((cast, venue)) = self.set.as_deref() else { return Ok(Default::default()) };
        let mut opening = Opening::new(cast, venue)?;
        match opening.prepared(launcher, &self.overlooked).await {
            Ok(()) => Ok((opening.live, None)),
            Err(Error::Broken(broken)) => Ok((opening.live, Some(broken))),
            Err(error) => Err(error),
        }
    }

    /// For `setup`, without which neither `prepare` nor a command of the project can run.
    pub async fn open_bare(&self) -> Result<Live, Error> {
        let Some((cast, venue)) = self.set.as_deref() else { return Ok(Live::default()) };
        let mut opening = Opening::new(cast, venue)?;
        opening.start_servers(None).await?;
        Ok(opening.live)
    }
}

struct Opening<'a> {
    cast: &'a Cast,
    venue: &'a Venue,
    live: Live,
}

impl<'a> Opening<'a> {
    fn new(cast: &'a Cast, venue: &'a Venue) -> Result<Self, Error> {
        let mut live = Live::new(cast)?;
        if venue.is_users {
            live.export_files(cast);
        } else {
            live.rewrite_files(cast, &venue.tree)?;
        }
        Ok(Self { cast, venue, live })
    }

    async fn prepared(
        &mut self,
        launcher: &Launcher,
        overlooked: &BTreeSet<String>,
    ) -> Result<(), Error> {
        let Some(command) = &self.cast.world.prepare else {
            self.start_servers(None).await?;
            return self.start_commands().await;
        };
        self.remove_file_databases()?;
        let (tree, key) = (&self.venue.tree, self.key());
        let sources = if self.can_be_saved() {
            footprint::sources(&self.venue.launcher, tree).await?
        } else {
            None
        };
        let holds = |template: &Template| {
            sources
                .as_ref()
                .is_some_and(|sources| template.footprint().holds(tree, sources, overlooked))
        };
        if let Some(template) = templates::saved(&self.venue.prepared, &key).find(holds) {
            return self.start_servers(Some(template.into())).await;
        }
        self.start_servers(None).await?;
        self.start_commands().await?;
        let seen = self.run_prepare(command, launcher).await?;
        match sources.filter(|_| overlooked.is_empty()) {
            Some(sources) => self.save(key, &sources, seen).await,
            None => Ok(()),
        }
    }

    /// `prepare` may fill any service, so all of them must be saved or none.
    fn can_be_saved(&self) -> bool {
        let servers = &self.live.servers;
        !servers.is_empty()
            && servers.iter().all(|server| matches!(server.means, Means::Program(_)))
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

    async fn start_servers(&mut self, template: Option<Arc<Template>>) -> Result<(), Error> {
        let Venue { launcher, tree, blanks, .. } = self.venue;
        let servers =
            self.live.servers.iter_mut().filter(|it| !matches!(it.means, Means::Command(_)));
        let template = &template;
        let started = servers.map(async |server| {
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
        let commands =
            self.live.servers.iter_mut().filter(|it| matches!(it.means, Means::Command(_)));
        try_join_all(commands.map(|it| it.start(&launcher, &self.venue.tree, true))).await.map(drop)
    }

    async fn run_prepare(&self, command: &str, launcher: &Launcher) -> Result<Seen, Error> {
        let tree = self.venue.tree.clone();
        let watch = blocking(move || Watch::start(&tree)).await?;
        let process = self.live.lead(self.venue.in_tree(launcher)).shell(&self.live.fill(command));
        let finished = process.dir(&self.venue.tree).run().await?;
        let seen = blocking(move || Ok(watch.finish())).await?;
        self.note_file_databases(&seen.created)?;
        if finished.exit.success() {
            return Ok(seen);
        }
        let (what, output) = ("`prepare` fails".to_owned(), finished.output.trim().to_owned());
        Err(Broken { what, command: command.to_owned(), exit: finished.exit, output }.into())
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
        let servers = &mut self.live.servers;
        try_join_all(servers.iter_mut().map(Server::stop)).await?;
        let data: Vec<_> =
            servers.iter().map(|server| (server.name.clone(), server.data())).collect();
        let prepared = prepared.clone();
        blocking(move || templates::save(&prepared, &key, footprint, &data)).await?;
        try_join_all(servers.iter_mut().map(|server| server.start(launcher, tree, false)))
            .await
            .map(drop)
    }

    fn list_of_file_databases(&self) -> PathBuf {
        self.venue.prepared.with_extension("files")
    }

    /// A SQLite file that `prepare` made is a database too, and the next run must not find it.
    fn note_file_databases(&self, created: &BTreeSet<String>) -> io::Result<()> {
        let is_made =
            |path: &&String| !self.venue.is_users && is_sqlite(&self.venue.tree.join(path));
        let made: Vec<&String> = created.iter().filter(is_made).collect();
        if made.is_empty() {
            return Ok(());
        }
        match std::fs::write(self.list_of_file_databases(), serde_json::to_vec(&made)?) {
            // Inside a job's sandbox. The job's own opening has noted the same files.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
            other => other,
        }
    }

    fn remove_file_databases(&self) -> io::Result<()> {
        let list = std::fs::read(self.list_of_file_databases()).unwrap_or_default();
        let tree = self.venue.tree.canonicalize()?;
        for path in serde_json::from_slice::<Vec<String>>(&list).unwrap_or_default() {
            for ending in ["", "-wal", "-shm", "-journal"] {
                let file = tree.join(format!("{path}{ending}"));
                if file.canonicalize().is_ok_and(|real| real == file) {
                    fs_err::remove_file(file)?;
                }
            }
        }
        Ok(())
    }
}

fn is_sqlite(path: &Path) -> bool {
    let mut start = [0; SQLITE_HEADER.len()];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && start == *SQLITE_HEADER
}
