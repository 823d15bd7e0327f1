//! What Landlock cannot say, said with Linux's namespaces: "all but these files", and "only loopback".

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind, mount_remount};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use crate::{NAMESPACE_TRIAL, SUPERVISE};

/// Tried in a process of its own, since some systems refuse only half-way, when there is no way back.
pub fn available(devgate_exe: &Path) -> bool {
    static WORKS: OnceLock<bool> = OnceLock::new();
    *WORKS.get_or_init(|| {
        let mut trial = Command::new(devgate_exe);
        trial.args([SUPERVISE, NAMESPACE_TRIAL]).stdin(Stdio::null());
        trial.output().is_ok_and(|output| output.status.success())
    })
}

pub fn trial() -> io::Result<()> {
    enter(UnshareFlags::NEWNS | UnshareFlags::NEWNET)?;
    mask_file(Path::new("/dev/zero"))
}

/// Moves this process, which must have one thread, into new namespaces.
pub fn enter(kinds: UnshareFlags) -> io::Result<()> {
    let (user, group) = (geteuid(), getegid());
    // Root needs no user namespace, and in one it could not become another user.
    let own_users = if user.is_root() { UnshareFlags::empty() } else { UnshareFlags::NEWUSER };
    #[expect(deprecated, reason = "only unsharing the table of open files is unsound")]
    rustix::thread::unshare(kinds | own_users)?;
    if !user.is_root() {
        fs_err::write("/proc/self/setgroups", "deny")?;
        fs_err::write("/proc/self/uid_map", format!("{0} {0} 1", user.as_raw()))?;
        fs_err::write("/proc/self/gid_map", format!("{0} {0} 1", group.as_raw()))?;
    }
    if kinds.contains(UnshareFlags::NEWNS) {
        // Without this, the masks would show in the rest of the system.
        let one_way = MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC;
        rustix::mount::mount_change("/", one_way)?;
    }
    if kinds.contains(UnshareFlags::NEWNET) {
        start_loopback()?;
    }
    Ok(())
}

/// Makes these files and folders unreadable, for as long as this process lives.
pub fn mask(paths: &[OsString]) -> io::Result<()> {
    let (folders, files): (Vec<PathBuf>, Vec<PathBuf>) =
        paths.iter().map(PathBuf::from).partition(|path| path.is_dir());
    let mounts = fs_err::File::open("/proc/self/mountinfo")?.into_file();
    folders.iter().filter(|folder| folder.is_dir()).try_for_each(|folder| mask_folder(folder))?;
    mask_files(&files)?;
    // A file that is replaced by a rename loses its mask, as `~/.git-credentials` is at each use.
    std::thread::spawn(move || {
        while poll(&mut [PollFd::new(&mounts, PollFlags::PRI)], None)
            != Err(rustix::io::Errno::BADF)
        {
            let _ = mask_files(&files);
        }
    });
    Ok(())
}

/// One that is masked is a device, and so is passed over.
fn mask_files(files: &[PathBuf]) -> io::Result<()> {
    files.iter().filter(|file| file.is_file()).try_for_each(|file| mask_file(file))
}

/// A device on a mount that allows none cannot be opened, even by root.
fn mask_file(file: &Path) -> io::Result<()> {
    mount_bind("/dev/null", file)?;
    let closed = MountFlags::NODEV | MountFlags::NOEXEC | MountFlags::NOSUID | MountFlags::RDONLY;
    Ok(mount_remount(file, MountFlags::BIND | closed, "")?)
}

/// The names stay, so that a program is told "denied" and not "missing".
fn mask_folder(folder: &Path) -> io::Result<()> {
    let entries: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    mount("tmpfs", folder, "tmpfs", MountFlags::empty(), c"mode=700")?;
    entries.iter().try_for_each(|entry| fs_err::write(entry, ""))?;
    mask_files(&entries)
}

/// The netlink request that `ip link set lo up` sends.
fn start_loopback() -> io::Result<()> {
    const LENGTH: u32 = 32;
    const NEW_LINK: u16 = 16;
    const REQUEST_WITH_ANSWER: u16 = 1 | 4;
    const LOOPBACK_INDEX: u32 = 1;
    const UP: u32 = 1;
    let request = [
        &LENGTH.to_ne_bytes()[..],
        &NEW_LINK.to_ne_bytes(),
        &REQUEST_WITH_ANSWER.to_ne_bytes(),
        &[0; 12],
        &LOOPBACK_INDEX.to_ne_bytes(),
        &UP.to_ne_bytes(),
        &UP.to_ne_bytes(),
    ];
    let socket = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    rustix::net::send(&socket, &request.concat(), SendFlags::empty())?;
    let mut answer = [0; 20];
    rustix::net::recv(&socket, &mut answer, RecvFlags::empty())?;
    let [.., a, b, c, d] = answer;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        negated => Err(io::Error::from_raw_os_error(-negated)),
    }
}
