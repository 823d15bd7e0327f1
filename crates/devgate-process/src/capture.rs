//! Sends a child's output to its log, and keeps a bounded part of it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::PathBuf;

use devgate_model::check::Exit;
use devgate_model::text::{INPUT_LIMIT, without_escapes};

use crate::Finished;

const HEAD: usize = 8 << 10;
const TAIL: usize = 24 << 10;

#[derive(Default)]
pub struct Capture {
    log: Option<fs_err::File>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    cut: u64,
    stdout: Vec<u8>,
}

impl Capture {
    pub fn new(log: Option<PathBuf>) -> io::Result<Self> {
        if let Some(folder) = log.as_ref().and_then(|log| log.parent()) {
            fs_err::create_dir_all(folder)?;
        }
        Ok(Self { log: log.map(fs_err::File::create).transpose()?, ..Self::default() })
    }

    pub fn push_stdout(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stdout.extend(&bytes[..bytes.len().min(INPUT_LIMIT + 1 - self.stdout.len())]);
        self.push(bytes)
    }

    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(TAIL);
        self.tail.drain(..excess);
        self.cut += excess as u64;
        self.log.as_mut().map_or(Ok(()), |log| log.write_all(bytes))
    }

    pub fn finish(mut self, exit: Exit) -> Finished {
        let output = if self.cut == 0 {
            self.head.extend(self.tail);
            plain(&self.head)
        } else {
            let (head, tail) = (plain(&self.head), plain(self.tail.make_contiguous()));
            // A cut may have split a character.
            let head = head.trim_end_matches(char::REPLACEMENT_CHARACTER);
            let tail = tail.trim_start_matches(char::REPLACEMENT_CHARACTER);
            format!("{head}\n[… {} bytes cut …]\n{tail}", self.cut)
        };
        Finished { exit, output, stdout: self.stdout }
    }
}

fn plain(bytes: &[u8]) -> String {
    without_escapes(&String::from_utf8_lossy(bytes))
}
