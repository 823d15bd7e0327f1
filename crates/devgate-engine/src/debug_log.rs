//! What `-v` writes to stderr: each step, child process, git call and request, with secrets masked.

use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Instant;

use devgate_model::scrub::Scrubber;
use devgate_model::text::one_line;
use log::{LevelFilter, Log, Metadata, Record};

const LONGEST_LINE: usize = 2_000;

struct DebugLog {
    started: Instant,
    scrubbers: Mutex<Vec<Scrubber>>,
}

static LOG: LazyLock<DebugLog> =
    LazyLock::new(|| DebugLog { started: Instant::now(), scrubbers: Mutex::default() });

pub fn enable() {
    if log::set_logger(&*LOG).is_ok() {
        log::set_max_level(LevelFilter::Debug);
        mask(&crate::services::scrubber(None, Path::new(""), &[]));
    }
}

/// From here on, what this scrubber knows is masked too.
pub(crate) fn mask(scrubber: &Scrubber) {
    LOG.scrubbers.lock().unwrap_or_else(PoisonError::into_inner).push(scrubber.clone());
}

impl Log for DebugLog {
    /// Libraries log what they send, and nothing here knows its form.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("devgate")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let mut text = record.args().to_string();
            for scrubber in self.scrubbers.lock().unwrap_or_else(PoisonError::into_inner).iter() {
                text = scrubber.scrub(&text).as_str().to_owned();
            }
            let seconds = self.started.elapsed().as_secs_f64();
            eprintln!("debug {seconds:8.3} {}", one_line(&text, LONGEST_LINE));
        }
    }

    fn flush(&self) {}
}
