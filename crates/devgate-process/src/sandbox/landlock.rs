//! Enforces a policy with Linux's Landlock, and with namespaces where the system allows them.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};
use rustix::process::{Resource, getrlimit, setrlimit};
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};

use super::relay::Relay;
use super::{Policy, Provisions, namespaces};
use crate::{Error, Launcher};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Means {
    /// Landlock closes a file by naming all that is beside it, so it also closes what is put there
    /// later. A mount closes just the one.
    masks_unreadable: bool,
    /// For a network of the child's own: the folder of the relay, and the ports that it carries.
    network: Option<(OsString, Vec<u16>)>,
}

impl Means {
    pub(super) fn choose(
        launcher: &Launcher,
        unreadable: &[PathBuf],
        provisions: &mut Provisions,
    ) -> io::Result<Self> {
        let mut means = Self::default();
        if unreadable.is_empty() && !launcher.is_isolated || !namespaces::available(launcher.exe())
        {
            return Ok(means);
        }
        means.masks_unreadable = !unreadable.is_empty();
        if let Some(folder) = provisions.own_temp.as_ref().filter(|_| launcher.is_isolated) {
            let mut ports = launcher.own_ports.clone();
            ports.sort_unstable();
            ports.dedup();
            provisions.relay = Relay::outside(folder.path(), &ports)?;
            means.network = Some((folder.path().into(), ports));
        }
        Ok(means)
    }
}

pub(crate) fn can_block_ports() -> bool {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessNet::ConnectTcp).is_ok()
}

impl Policy {
    /// The part that binds the supervisor too. It keeps the result until the child has ended.
    pub async fn enter(&self) -> io::Result<impl Sized> {
        if self.is_isolated {
            limit_memory()?;
        }
        let mut kinds = UnshareFlags::empty();
        kinds.set(UnshareFlags::NEWNS, self.means.masks_unreadable);
        kinds.set(UnshareFlags::NEWNET, self.means.network.is_some());
        if !kinds.is_empty() {
            namespaces::enter(kinds)?;
        }
        if self.means.masks_unreadable {
            namespaces::mask(&self.unreadable)?;
        }
        match &self.means.network {
            Some((folder, ports)) => Relay::inside(folder.as_ref(), ports).await,
            None => Ok(Relay::default()),
        }
    }

    /// Landlock binds a thread and what it starts, so the supervisor itself stays free.
    pub fn confine<T: Send>(
        &self,
        program: &OsStr,
        spawn: impl FnOnce(Command) -> T + Send,
    ) -> Result<T, Error> {
        let confined = || self.restrict_thread().map(|()| spawn(Command::new(program)));
        match std::thread::scope(|scope| scope.spawn(confined).join()) {
            Ok(Ok(spawned)) => Ok(spawned),
            Ok(Err(error)) => Err(Error::Sandbox(format!(
                "it needs Linux 5.19 or newer with Landlock turned on ({error})"
            ))),
            Err(panic) => std::panic::resume_unwind(panic),
        }
    }

    fn restrict_thread(&self) -> Result<(), RulesetError> {
        let write = AccessFs::from_write(ABI::V3) & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let mut ruleset = Ruleset::default()
            // The first version refuses every move between folders, which breaks most builds.
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(ABI::V2) | AccessFs::ReadFile)?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::Truncate)?
            .scope(Scope::Signal)?;
        let blocks_ports = !self.blocked_ports.is_empty() && self.means.network.is_none();
        if blocks_ports {
            ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
        }
        let mut ruleset = ruleset.create()?;
        for port in (0..=u16::MAX).filter(|port| blocks_ports && !self.blocked_ports.contains(port))
        {
            ruleset = ruleset.add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
        }
        let unreadable = if self.means.masks_unreadable { &Vec::new() } else { &self.unreadable };
        let writable = self.grants.iter().map(|grant| (&*grant.root, &grant.except, write));
        let readable = (OsStr::new("/"), unreadable, AccessFs::ReadFile.into());
        for (root, except, access) in writable.chain([readable]) {
            for rule in cover(root.as_ref(), except).iter().filter_map(|path| rule(path, access)) {
                ruleset = ruleset.add_rule(rule)?;
            }
        }
        ruleset.restrict_self().map(drop)
    }
}

/// A loop that allocates without end then fails, before the system ends one of the user's programs.
fn limit_memory() -> io::Result<()> {
    let figures = fs_err::read_to_string("/proc/meminfo")?;
    let kilobytes = figures.split_whitespace().nth(1).and_then(|total| total.parse::<u64>().ok());
    let mut limit = getrlimit(Resource::Data);
    limit.current = limit.current.into_iter().chain(kilobytes.map(|total| total * 1024 / 2)).min();
    Ok(setrlimit(Resource::Data, limit)?)
}

/// Landlock can only allow. So a folder that holds an exception is replaced by its other entries.
fn cover(root: &Path, except: &[OsString]) -> Vec<PathBuf> {
    let inside: Vec<_> =
        except.iter().filter(|path| Path::new(path).starts_with(root)).cloned().collect();
    if inside.is_empty() {
        return vec![root.to_owned()];
    }
    if inside.iter().any(|path| Path::new(path) == root) {
        return Vec::new();
    }
    let mut entries: Vec<_> =
        root.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    if entries.is_empty() {
        // A folder that can be entered but not listed, as `/home` often is.
        let known = inside.iter().flat_map(|path| Path::new(path).ancestors());
        entries.extend(known.filter(|path| path.parent() == Some(root)).map(Path::to_owned));
        entries.dedup();
    }
    entries.iter().flat_map(|entry| cover(entry, &inside)).collect()
}

/// `None` for what has gone meanwhile, and for a link, which may lead to a protected path.
fn rule(path: &Path, access: BitFlags<AccessFs>) -> Option<PathBeneath<std::os::fd::OwnedFd>> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let handle = rustix::fs::open(path, flags, Mode::empty()).ok()?;
    let access = match FileType::from_raw_mode(rustix::fs::fstat(&handle).ok()?.st_mode) {
        FileType::Symlink => return None,
        FileType::Directory => access,
        _ => access & AccessFs::from_file(ABI::V3),
    };
    Some(PathBeneath::new(handle, access))
}
