//! A run's journal: JSON lines, appended by one writer.

use std::io::Write;
use std::path::Path;

use devgate_core::fact::{FORMAT, Header, Record};
use devgate_core::run::Run;
use devgate_model::ids::Branch;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, files};

pub struct Journal {
    file: fs_err::File,
    /// Where the last whole record ends.
    length: u64,
    unsynced: bool,
}

impl Journal {
    pub fn create(path: &Path, header: &Header) -> Result<Self> {
        let line = line(header)?;
        files::write_whole(path, &line)?;
        Self::append_to(path, line.len())
    }

    /// The caller holds the run's lock.
    pub fn reopen(path: &Path) -> Result<(Self, Run)> {
        let (run, length) = read(path)?;
        Ok((Self::append_to(path, length)?, run))
    }

    fn append_to(path: &Path, length: usize) -> Result<Self> {
        let file = fs_err::File::options().append(true).open(path)?;
        file.set_len(length as u64)?;
        Ok(Self { file, length: length as u64, unsynced: true })
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let line = line(record)?;
        crash_point();
        if let Err(error) = self.file.write_all(&line) {
            // Half a line followed by a whole one would be damage, not a torn end.
            let _ = self.file.set_len(self.length);
            return Err(error.into());
        }
        crash_point();
        (self.length, self.unsynced) = (self.length + line.len() as u64, true);
        Ok(())
    }

    /// Called before anything is done on the strength of the records.
    pub fn sync(&mut self) -> Result<()> {
        if std::mem::take(&mut self.unsynced) {
            self.file.sync_data()?;
        }
        Ok(())
    }
}

fn line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

/// The run, and the length of the journal without a torn last line.
pub fn read(path: &Path) -> Result<(Run, usize)> {
    replay(path, |_| ())
}

/// As [`read`], showing the run as it stands before each record.
pub fn replay(path: &Path, mut before: impl FnMut(&Run)) -> Result<(Run, usize)> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let bytes = fs_err::read(path)?;
    let length = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let damaged = |number: usize, error: serde_json::Error, branch: Option<&Branch>| {
        let branch = branch.map(|branch| format!(" {branch}")).unwrap_or_default();
        Error::new(
            format!("{}:{number}: the journal is damaged: {error}", path.display()),
            format!(
                "the run cannot go on, but its branch{branch} keeps the work: switch to it and run `devgate revalidate`"
            ),
        )
    };
    let mut lines = bytes[..length].split_inclusive(|&byte| byte == b'\n');
    let first = lines.next().unwrap_or_default();
    let Version { format } =
        serde_json::from_slice(first).map_err(|error| damaged(1, error, None))?;
    if format > FORMAT {
        let message = format!("{} has format {format}, from a newer devgate", path.display());
        return Err(Error::new(message, "upgrade devgate"));
    }
    let mut run = Run::new(serde_json::from_slice(first).map_err(|error| damaged(1, error, None))?);
    for (index, line) in lines.enumerate() {
        before(&run);
        let record = serde_json::from_slice(line);
        run.apply(record.map_err(|error| damaged(index + 2, error, run.branch()))?);
    }
    Ok((run, length))
}

/// Lets the crash tests kill a debug build just before or after any record.
fn crash_point() {
    #[cfg(debug_assertions)]
    {
        use std::sync::atomic::{AtomicUsize, Ordering};
        static PASSED: AtomicUsize = AtomicUsize::new(0);
        let here = PASSED.fetch_add(1, Ordering::Relaxed).to_string();
        if std::env::var("DEVGATE_TEST_KILL_AT").is_ok_and(|point| point == here) {
            let _ = rustix::process::kill_process(
                rustix::process::getpid(),
                rustix::process::Signal::KILL,
            );
        }
    }
}
