//! The report files that a command writes by itself.

pub mod junit;
pub mod xml;

use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use devgate_model::text::{decode_lossy, without_escapes};
use glob::{Pattern, PatternError};

use crate::records::{Request, Run};
use crate::runners::RUNNERS;

/// The reports that were there before a run. They are told apart, not deleted: a glob may match
/// files that the repository tracks.
pub struct Reports {
    dir: PathBuf,
    patterns: Vec<String>,
    is_promised: bool,
    before: BTreeMap<PathBuf, (i64, i64)>,
}

impl Reports {
    pub fn before(command: &str, dir: &Path, junit: Option<&str>) -> Result<Self, PatternError> {
        let patterns = match junit {
            Some(glob) => vec![Pattern::new(glob)?.as_str().to_owned()],
            None => RUNNERS.iter().flat_map(|runner| runner.junit_globs(command, dir)).collect(),
        };
        let is_promised = junit.is_some();
        let reports = Self { dir: dir.into(), patterns, is_promised, before: BTreeMap::new() };
        Ok(Self { before: reports.list(), ..reports })
    }

    /// With the time of each one's last change, which a copy cannot keep.
    fn list(&self) -> BTreeMap<PathBuf, (i64, i64)> {
        let files = self.patterns.iter().flat_map(|pattern| find(&self.dir, pattern));
        let stamped = files.filter_map(|file| {
            let metadata = file.metadata().ok().filter(std::fs::Metadata::is_file)?;
            Some((file, (metadata.ctime(), metadata.ctime_nsec())))
        });
        stamped.collect()
    }

    /// One run for each new report, without the tests that the adapters' `runs` already hold.
    pub fn read(&self, request: &Request, runs: &[Run]) -> Vec<Run> {
        let mut files = self.list();
        files.retain(|file, changed| self.before.get(file) != Some(changed));
        if files.is_empty() {
            let is_missing = self.is_promised && runs.is_empty();
            return is_missing.then(Run::default).into_iter().collect();
        }
        let known = names_in(runs);
        let mut reported: Vec<_> = files.keys().map(|file| self.run_of(file, request)).collect();
        for run in &mut reported {
            run.results.retain(|it| it.path.last().is_none_or(|name| !known.contains(name.trim())));
        }
        reported
    }

    fn run_of(&self, file: &Path, request: &Request) -> Run {
        let mut report = junit::Report::parse(&text_of(file), &self.dir);
        for runner in RUNNERS {
            runner.refine(&mut report.cases, file);
        }
        report.into_run(|case| case.into_test(request))
    }
}

/// Each way in which a report may spell the name of one of these tests.
fn names_in(runs: &[Run]) -> HashSet<String> {
    let mut names = HashSet::new();
    for test in runs.iter().flat_map(|run| &run.results) {
        names.extend([" ", " > ", " › ", "::"].map(|joint| test.path.join(joint)));
        names.extend(test.path.last().cloned());
        names.extend(test.id.rsplit("::").next().map(String::from));
    }
    names
}

/// The paths below `dir` that match a glob.
pub fn find(dir: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let dir = PathBuf::from(Pattern::escape(&dir.to_string_lossy()));
    glob::glob(&dir.join(pattern).to_string_lossy()).into_iter().flatten().flatten()
}

/// Empty for a file that is missing, which no reader takes for a complete run.
pub fn text_of(file: &Path) -> String {
    decode_lossy(&fs_err::read(file).unwrap_or_default()).into()
}

/// Hands each line of a log to `read`, without colours. A log may be of any size.
pub fn each_line(log: &Path, mut read: impl FnMut(&str)) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::new(fs_err::File::open(log)?), Vec::new());
    while reader.by_ref().take(1 << 16).read_until(b'\n', &mut line)? > 0 {
        read(without_escapes(&decode_lossy(&line)).trim_end_matches(['\n', '\r']));
        line.clear();
    }
    Ok(())
}
