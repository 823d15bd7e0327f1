//! Services that run, with the variables and files that lead to them.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use devgate_model::secret;
use devgate_model::service::address::Fate;
use devgate_model::service::connection::NOWHERE;
use devgate_model::service::placeholder::{self, Placeholder};
use devgate_process::Launcher;

use crate::Error;
use crate::cast::Cast;
use crate::port::Port;
use crate::scratch::Scratch;
use crate::server::{Means, Server};
use crate::settings_file::is_dotenv;

/// Dropping it ends the services and removes their data.
#[derive(Default)]
pub struct Live {
    pub(crate) servers: Vec<Server>,
    port: Option<Port>,
    /// For code that may do anything, and so gets nothing of the user's.
    is_isolated: bool,
    variables: BTreeMap<String, String>,
    /// What the files that were rewritten held before.
    replaced: Vec<(PathBuf, Vec<u8>)>,
    scratch: Option<Arc<Scratch>>,
}

impl Live {
    /// Claims the ports and folders. Nothing runs yet.
    pub(crate) fn new(cast: &Cast, is_isolated: bool) -> Result<Self, Error> {
        let mut live = Self::default();
        live.is_isolated = is_isolated;
        live.port = Some(Port::claim()?);
        let means: Vec<Means> =
            cast.world.services.keys().map(|name| cast.means_of(name)).collect::<Result<_, _>>()?;
        if !means.is_empty() {
            let engine = means.iter().find_map(|it| {
                if let Means::Container(engine) = it { Some(engine.as_path()) } else { None }
            });
            let scratch = live.scratch.insert(Scratch::new(engine)?.into());
            for (number, ((name, service), means)) in
                cast.world.services.iter().zip(means).enumerate()
            {
                live.servers.push(Server::new(name, service, means, scratch, number)?);
            }
        }
        for number in 0..live.servers.len() {
            let (mut service, port) =
                (live.servers[number].service.clone(), live.servers[number].port.number);
            for text in service.run.iter_mut().chain(service.env.values_mut()) {
                *text = live.fill_with(text, port);
            }
            live.servers[number].service = service;
        }
        live.variables = live.variables_of(cast);
        Ok(live)
    }

    /// Later sources win: clients' defaults, the user's variables, then the world's.
    fn variables_of(&self, cast: &Cast) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        variables.extend(cast.dead_ends.iter().map(|name| (name.to_string(), NOWHERE.to_owned())));
        let is_default = |server: &&Server| {
            server.service.kind.and_then(|kind| cast.world.service_of(kind)) == Some(&server.name)
        };
        for defaults in self.servers.iter().filter(is_default).map(Server::defaults) {
            // Half of one address and half of another would lead to neither.
            if !defaults.iter().any(|(name, _)| cast.passed.contains_key(*name)) {
                variables
                    .extend(defaults.into_iter().map(|(name, value)| (name.to_owned(), value)));
            }
        }
        variables.extend(cast.passed.clone().into_iter().filter(|_| !self.is_isolated));
        for (name, fate) in &cast.fates {
            if let Fate::Replaced(value) = fate {
                variables.insert(name.clone(), self.fill(value));
            }
        }
        variables
            .extend(cast.world.env.iter().map(|(name, value)| (name.clone(), self.fill(value))));
        variables
    }

    /// Gives these servers, by their numbers, the ports that are paired with them, and takes
    /// their own in exchange. A second call undoes it.
    pub(crate) fn swap_ports(&mut self, cast: &Cast, ports: &mut [(usize, Port)]) {
        for (number, port) in ports {
            std::mem::swap(&mut self.servers[*number].port, port);
        }
        self.variables = self.variables_of(cast);
    }

    /// `text` with its placeholders filled in.
    pub fn fill(&self, text: &str) -> String {
        self.fill_with(text, self.port.as_ref().map_or(0, |port| port.number))
    }

    fn fill_with(&self, text: &str, port: u16) -> String {
        placeholder::fill(text, |found| match found {
            Placeholder::Port => Some(port.to_string()),
            Placeholder::Service { name, part } => {
                let server = self.servers.iter().find(|server| server.name == name)?;
                Some(server.part(part.parse().ok()?))
            }
        })
    }

    /// Points the copied files in `tree` at these services, for as long as they run.
    pub(crate) fn rewrite_files(&mut self, cast: &Cast, tree: &Path) -> io::Result<()> {
        for file in &cast.files {
            let path = tree.join(&file.path);
            let mut text = file.render(&|value| Some(self.fill(value)));
            if self.is_isolated {
                let secrets = secret::in_file(&file.path, file.render(&|_| None).as_bytes());
                text = secrets.iter().fold(text, |text, secret| text.replace(&secret.value, ""));
            }
            if let Some(before) = replace_copy(tree, &path, text.as_bytes())? {
                self.replaced.push((path, before));
            }
        }
        Ok(())
    }

    /// For a tree whose files must stay as they are. Loaders of `.env` let the environment win.
    pub(crate) fn export_files(&mut self, cast: &Cast) {
        let lists = cast.files.iter().filter(|file| is_dotenv(&file.path));
        for (name, fate) in
            lists.flat_map(|file| &file.fates).filter(|(name, _)| !name.contains(' '))
        {
            let (Fate::Replaced(value) | Fate::Withheld(value)) = fate else { continue };
            let value = self.fill(value);
            self.variables.entry(name.clone()).or_insert(value);
        }
    }

    pub fn variables(&self) -> &BTreeMap<String, String> {
        &self.variables
    }

    /// `launcher`, for children that use these services.
    pub fn lead(&self, launcher: Launcher) -> Launcher {
        let reaching =
            self.servers.iter().map(|server| server.port.number).fold(launcher, Launcher::reaching);
        self.variables.iter().fold(reaching, |launcher, (name, value)| launcher.env(name, value))
    }

    /// Leaves out the variables for which `is_unwanted` says so.
    pub fn without(mut self, is_unwanted: fn(&str) -> bool) -> Self {
        self.variables.retain(|name, _| !is_unwanted(name));
        self
    }

    /// Ends the process too if devgate is killed, until the result is dropped.
    pub fn tether(&self, process: u32) -> io::Result<impl Sized + use<>> {
        struct Watched(Arc<Scratch>, u32);
        impl Drop for Watched {
            fn drop(&mut self) {
                self.0.forget(self.1);
            }
        }
        let scratch = self.scratch.clone().map_or_else(|| Scratch::new(None).map(Arc::new), Ok)?;
        scratch.watch(process);
        Ok(Watched(scratch, process))
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.servers.iter_mut().for_each(Server::discard);
        for (path, before) in &self.replaced {
            // What is left if this fails is the address of a server that is gone.
            let _ = path.parent().map(|folder| replace_copy(folder, path, before));
        }
    }
}

/// Replaces a file of the tree, and never what a link leads to. Returns what it held, or `None`
/// if there is no such file.
pub(crate) fn replace_copy(tree: &Path, path: &Path, text: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != tree);
    if folders.any(Path::is_symlink) || !path.is_file() {
        return Ok(None);
    }
    let before = if path.is_symlink() { text.to_vec() } else { fs_err::read(path)? };
    let permissions = fs_err::metadata(path)?.permissions();
    fs_err::remove_file(path)?;
    let mut file = fs_err::File::create_new(path)?;
    file.set_permissions(permissions)?;
    io::Write::write_all(&mut file, text)?;
    Ok(Some(before))
}
