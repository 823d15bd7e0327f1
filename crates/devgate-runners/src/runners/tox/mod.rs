//! tox, nox and hatch, which filter the variables of the test runners that they start.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::{Embedded, Runner};
use crate::shim::Tool;

const ADAPTER: &str = include_str!("devgate_after_task_runner.py");

pub struct Tox;

impl Runner for Tox {
    fn files(&self) -> &'static [Embedded] {
        &[
            ("devgate-python/devgate_after_tox.py", ADAPTER),
            ("devgate-python/devgate_after_nox.py", ADAPTER),
            ("devgate-python/devgate_after_hatch.py", ADAPTER),
        ]
    }

    fn programs(&self) -> &'static [&'static str] {
        &["tox", "nox", "hatch"]
    }

    /// pipx installs a program with `python -E`, which would ignore the adapter.
    fn stand_in(&self, tool: &Tool, args: Vec<String>) -> io::Result<Option<u8>> {
        let mut first_line = Vec::new();
        let script = fs_err::File::open(&tool.program)?.take(4096);
        BufReader::new(script).read_until(b'\n', &mut first_line)?;
        let first_line = String::from_utf8_lossy(&first_line);
        match first_line.strip_prefix("#!").and_then(|rest| rest.trim().strip_suffix(" -E")) {
            Some(python) => {
                Err(Command::new(python).arg(&tool.program).args(args).envs(tool.carriers()).exec())
            }
            None => Ok(None),
        }
    }
}
