//! The folder that holds live services' data, and the janitor that removes it however devgate ends.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use crate::program::is_open_to_all;

const PREFIX: &str = "devgate-services-";
/// Made once the folder is locked, so that a folder with it and without a lock has no owner.
const CLAIMED: &str = ".claimed";
/// A socket's whole path must fit about 100 bytes.
const LONGEST_PARENT: usize = 40;

/// Each line of its input says what is running. The input ends when devgate does, or lets go.
/// A container that is still being created is missed at first, so there is a second look.
const JANITOR: &str = r#"
trap '' HUP INT TERM
containers= processes= ended=
while read -r what rest; do
  case $what in
    container) containers="$containers $rest" ;;
    process) processes="$processes $rest " ;;
    gone) processes="${processes%%" $rest "*} ${processes#*" $rest "}" ;;
    ended) ended=yes ;;
  esac
done
for process in $processes; do kill -s TERM -- "$process"; done
remove_containers() { [ -z "$containers" ] || "$ENGINE" rm -f -v $containers; }
remove_containers
for try in 1 2 3 4 5 6 7 8 9 10; do rm -rf "$FOLDER" && break; sleep 0.3; done
[ -n "$ended" ] || [ -z "$containers" ] || { sleep 2; remove_containers; }
"#;

pub struct Scratch {
    path: PathBuf,
    janitor: Mutex<Child>,
    _lock: File,
}

impl Scratch {
    pub fn new(container_engine: Option<&Path>) -> io::Result<Self> {
        let parent = parent();
        sweep(&parent);
        let path = parent.join(format!("{PREFIX}{:012x}", fastrand::u64(..1 << 48)));
        // It must outlive devgate by a moment, so no supervisor stands over it.
        let mut janitor = Command::new("/bin/sh");
        janitor.args(["-c", JANITOR]).current_dir("/").process_group(0);
        janitor.env("FOLDER", &path).env("ENGINE", container_engine.unwrap_or(Path::new("")));
        let path_with_rm = std::env::var("PATH").unwrap_or_default() + ":/usr/bin:/bin";
        janitor.env("PATH", path_with_rm.trim_start_matches(':'));
        let janitor =
            janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        DirBuilder::new().mode(0o700).create(&path)?;
        // A server that runs as another user must get through to its own folder.
        fs_err::set_permissions(&path, PermissionsExt::from_mode(0o711))?;
        let lock = File::open(&path)?;
        lock.lock()?;
        fs_err::write(path.join(CLAIMED), "")?;
        Ok(Self { path, janitor: janitor.into(), _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A name for a container, which is removed with the folder.
    pub fn container_name(&self, service: &str) -> String {
        let own = self.path.file_name().unwrap_or_default().display();
        let plain = service.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let name = format!("{own}-{plain}");
        self.tell(&format!("container {name}"));
        name
    }

    /// The process is ended with devgate, even if its supervisor is killed too.
    pub fn watch(&self, process: u32) {
        self.tell(&format!("process {process}"));
    }

    pub fn forget(&self, process: u32) {
        self.tell(&format!("gone {process}"));
    }

    fn tell(&self, line: &str) {
        if let Some(input) = self.janitor.lock().ok().as_mut().and_then(|it| it.stdin.as_mut()) {
            // If the janitor was killed, the next sweep does its work.
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.tell("ended");
        if let Ok(janitor) = self.janitor.get_mut() {
            let _ = janitor.wait();
        }
    }
}

fn parent() -> PathBuf {
    let usual = std::env::temp_dir();
    let is_reachable = !rustix::process::geteuid().is_root() || is_open_to_all(&usual);
    let fits = usual.is_absolute() && usual.is_dir() && usual.as_os_str().len() <= LONGEST_PARENT;
    if is_reachable && fits { usual } else { "/tmp".into() }
}

/// Removes what a power cut left.
fn sweep(parent: &Path) {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let user = rustix::process::geteuid().as_raw();
        let is_own = entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == user);
        if is_own
            && entry.path().join(CLAIMED).exists()
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            // Its janitor may be at the same work.
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
}
