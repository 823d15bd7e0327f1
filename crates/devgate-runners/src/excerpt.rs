//! Cuts a log of any size to what a prompt can hold, and keeps the failures.

use std::collections::{HashSet, VecDeque};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use devgate_model::check::TestRun;
use devgate_model::text::{clip, decode_lossy, one_line, without_escapes};
use regex::bytes::RegexSet;

const LIMIT: usize = 12_000;
const HEAD: usize = 1_000;
const FAILED_TESTS: usize = 3_000;
const TAIL: usize = 3_000;
/// For the lines around each kind of sign, in the order of `SIGNS`.
const AROUND_SIGNS: [usize; 2] = [3_000, 1_500];
const LINE: usize = 400;
const LINES_BEFORE: usize = 2;
const LINES_AFTER: usize = 10;

/// Sure signs of a failure, then words that noise may hold too.
static SIGNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let sure = r"(?-u)^\s*(error[\[:]|E   |--- FAIL|FAIL|not ok|panic:|Traceback )|panicked at|\w(Error|Exception):|: (fatal )?error\b";
    RegexSet::new([sure, r"(?i-u)\b(error|fail(ed|ure|s)?|fatal|assert\w*)\b"]).unwrap_or_default()
});

pub fn excerpt(log: &Path, tests: Option<&TestRun>) -> io::Result<String> {
    let mut reader = BufReader::new(fs_err::File::open(log)?);
    if fs_err::metadata(log)?.len() <= LIMIT as u64 {
        let mut bytes = Vec::new();
        reader.take(LIMIT as u64).read_to_end(&mut bytes)?;
        return Ok(clip(&plain(&bytes), LIMIT).into());
    }
    let mut digest = Digest::default();
    let mut line = Vec::new();
    while reader.by_ref().take(1 << 16).read_until(b'\n', &mut line)? > 0 {
        digest.add(&line);
        line.clear();
    }
    Ok(clip(&digest.render(tests), LIMIT).into())
}

fn plain(bytes: &[u8]) -> String {
    without_escapes(&decode_lossy(bytes))
}

/// Numbered lines, up to a number of bytes.
#[derive(Default)]
struct Lines {
    lines: VecDeque<(usize, String)>,
    bytes: usize,
}

impl Lines {
    fn push(&mut self, number: usize, line: &str) {
        if self.lines.back().is_none_or(|(last, _)| *last < number) {
            self.bytes += line.len() + 1;
            self.lines.push_back((number, line.into()));
        }
    }
}

#[derive(Default)]
struct Digest {
    count: usize,
    head: Lines,
    tail: Lines,
    around_signs: [Lines; 2],
    keep_until: [usize; 2],
    /// Lines that differ only in their numbers count once.
    seen: HashSet<String>,
}

impl Digest {
    fn add(&mut self, bytes: &[u8]) {
        self.count += 1;
        let whole = plain(bytes);
        let line = clip(whole.trim_end(), LINE);
        if self.head.bytes < HEAD {
            self.head.push(self.count, &line);
        }
        if let Some(kind) = SIGNS.matches(whole.as_bytes()).iter().next()
            && self.around_signs[kind].bytes < AROUND_SIGNS[kind]
            && self.seen.insert(line.replace(|c: char| c.is_ascii_digit(), ""))
        {
            self.keep_until[kind] = self.count + LINES_AFTER;
            for (number, earlier) in self.tail.lines.iter().rev().take(LINES_BEFORE).rev() {
                self.around_signs[kind].push(*number, earlier);
            }
        }
        for (kind, kept) in self.around_signs.iter_mut().enumerate() {
            if self.count <= self.keep_until[kind] && kept.bytes < AROUND_SIGNS[kind] {
                kept.push(self.count, &line);
            }
        }
        self.tail.push(self.count, &line);
        while self.tail.bytes > TAIL
            && let Some((_, oldest)) = self.tail.lines.pop_front()
        {
            self.tail.bytes -= oldest.len() + 1;
        }
    }

    fn render(self, tests: Option<&TestRun>) -> String {
        let parts = [self.head, self.tail].into_iter().chain(self.around_signs);
        let mut lines: Vec<_> = parts.flat_map(|part| part.lines).collect();
        lines.sort();
        lines.dedup();
        let mut text = String::new();
        let mut last = 0;
        for (number, line) in lines {
            if number > last + 1 {
                text += &format!("[… {} lines cut …]\n", number - last - 1);
            }
            text += &line;
            text.push('\n');
            last = number;
        }
        let failures: Vec<_> = tests.into_iter().flat_map(TestRun::failures).collect();
        let share = (FAILED_TESTS / failures.len().max(1)).clamp(200, 1000);
        let listed = failures.iter().take(FAILED_TESTS / share);
        let listed = listed.map(|test| one_line(&format!("{}: {}", test.id, test.message), share));
        text.extend(listed.map(|line| format!("[failed] {line}\n")));
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn garbled_input_never_panics() {
        let samples =
            ["ok\n\x1b[31merror[E1]: a\r\nTraceback (most recent call last):\nValueError: b\n"];
        devgate_testkit::garble::never_panics(&samples, |text| {
            let mut digest = Digest::default();
            text.as_bytes()
                .split_inclusive(|byte| *byte == b'\n')
                .for_each(|line| digest.add(line));
            digest.render(None);
        });
    }
}
