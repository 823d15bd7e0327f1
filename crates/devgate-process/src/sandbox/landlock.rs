//! Enforces a policy with Linux's Landlock.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};

use super::Policy;
use crate::Error;

impl Policy {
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
            .scope(Scope::Signal)?
            .create()?;
        let writable = self.grants.iter().map(|grant| (&*grant.root, &grant.except, write));
        let readable = (OsStr::new("/"), &self.unreadable, AccessFs::ReadFile.into());
        for (root, except, access) in writable.chain([readable]) {
            for rule in cover(root.as_ref(), except).iter().filter_map(|path| rule(path, access)) {
                ruleset = ruleset.add_rule(rule)?;
            }
        }
        ruleset.restrict_self().map(drop)
    }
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
