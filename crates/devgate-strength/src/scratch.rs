//! Edits source files in place, and makes sure that they are put back.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use devgate_lang::mutants::Plan;
use devgate_process::{Child, Launcher};
use tempfile::TempDir;

use crate::Error;

/// Waits for its input to close, which it does when devgate dies, however that comes about. It
/// takes the runtime's folder, then each copy with the file that it is a copy of.
const KEEPER: &str = r#"trap '' TERM INT HUP
while read -r _; do :; done
folder=$1; shift
while [ $# -gt 0 ]; do
  [ ! -f "$1" ] || cmp -s "$1" "$2" || cat "$1" >"$2"
  shift 2
done
rm -rf "$folder""#;

pub struct Scratch {
    /// Holds the runtime, and all that runners and devgate pass to each other.
    pub folder: PathBuf,
    /// Each file's place and its own text.
    originals: Vec<(PathBuf, String)>,
    _deleted_on_drop: TempDir,
    _keeper: Child,
}

impl Scratch {
    pub fn new(launcher: &Launcher, tree: &Path, plans: &[Plan]) -> Result<Self, Error> {
        // The path of a socket must be short, and that of a runner must hold no space.
        let temporary = tempfile::Builder::new().prefix("devgate-strength-").tempdir_in("/tmp")?;
        let top = fs_err::canonicalize(temporary.path())?;
        let folder = top.join("run");
        fs_err::create_dir(&folder)?;
        let launcher = launcher.clone().allow(&top);
        let mut keeper = launcher.shell(KEEPER).arg("keeper").arg(&top);
        let mut originals = Vec::new();
        for (index, plan) in plans.iter().enumerate() {
            let (copy, place) = (top.join(index.to_string()), tree.join(&plan.path));
            fs_err::write(&copy, &plan.source)?;
            keeper = keeper.arg(copy).arg(&place);
            originals.push((place, plan.source.clone()));
            for (name, text) in plan.language.mutation.runtime_files {
                fs_err::write(folder.join(name), text)?;
            }
        }
        let forever = Duration::from_secs(365 * 24 * 60 * 60);
        let keeper = keeper.deadline(forever).spawn()?;
        Ok(Self { folder, originals, _deleted_on_drop: temporary, _keeper: keeper })
    }

    /// Gives these files, by index, these texts, and all others their own. Only a file that differs
    /// is written, so that builds stay incremental.
    pub fn show(&self, texts: &BTreeMap<usize, String>) -> io::Result<()> {
        for (index, (place, original)) in self.originals.iter().enumerate() {
            let wanted = texts.get(&index).unwrap_or(original);
            // A mutant may have removed the file, or put a link in its place.
            let folder = place.parent().unwrap_or(place);
            if place.is_symlink() || fs_err::canonicalize(folder)? != folder {
                return Err(io::Error::other(format!("{} has become a link", place.display())));
            }
            if !fs_err::read(place).is_ok_and(|now| now == wanted.as_bytes()) {
                // Some caches know a file by its size and the second of its last change.
                let earlier = place.metadata().and_then(|file| file.modified());
                let next = earlier.map_or(UNIX_EPOCH, |time| time + Duration::from_secs(1));
                fs_err::write(place, wanted)?;
                std::fs::File::open(place)?.set_modified(next.max(SystemTime::now()))?;
            }
        }
        Ok(())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The caller resets the tree as well.
        let _ = self.show(&BTreeMap::new());
    }
}
