//! Finds and ends everything that a supervisor's child started.

use std::collections::HashMap;
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use devgate_model::check::Exit;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};
use tokio::signal::unix::{self, SignalKind};

/// Between TERM and KILL.
const GRACE: Duration = Duration::from_secs(1);
/// A process of another user, or one stuck in the kernel, cannot be ended at all.
const PATIENCE: Duration = Duration::from_secs(10);
/// Only Linux hands orphans to the supervisor. Elsewhere a variable gives them away.
const ADOPTS_ORPHANS: bool = cfg!(target_os = "linux");

pub struct Descendants {
    deaths: unix::Signal,
    /// The child's process group.
    group: Option<Pid>,
}

impl Descendants {
    pub fn adopt() -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(getpid()))?;
        Ok(Self { deaths: unix::signal(SignalKind::child())?, group: None })
    }

    pub fn mark(&self, command: &mut Command) {
        if !ADOPTS_ORPHANS {
            command.env(marker(), "1");
        }
    }

    /// Also reaps the orphans that die meanwhile.
    pub async fn exit_of(&mut self, child: Pid) -> Exit {
        self.group = Some(child);
        loop {
            while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
                if pid == child {
                    let by_signal = 128 + status.terminating_signal().unwrap_or_default();
                    return Exit::Code(status.exit_status().unwrap_or(by_signal));
                }
            }
            self.deaths.recv().await;
        }
    }

    pub async fn end(&mut self) {
        let start = Instant::now();
        let mut signal = Some(Signal::TERM);
        while start.elapsed() < PATIENCE && self.any_alive() {
            if let Some(signal) = signal {
                self.send(signal);
            }
            let _ = tokio::time::timeout(Duration::from_millis(20), self.deaths.recv()).await;
            signal = (start.elapsed() >= GRACE).then_some(Signal::KILL);
        }
    }

    fn any_alive(&self) -> bool {
        let has_children = loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                other => break other.is_ok(),
            }
        };
        has_children || (!ADOPTS_ORPHANS && !living().is_empty())
    }

    fn send(&self, signal: Signal) {
        let living = living();
        // The group first: it reaches even what forks faster than it can be listed.
        if let Some(group) = self.group {
            let _ = kill_process_group(group, signal);
        }
        for pid in living {
            if rustix::process::getpgid(Some(pid)).ok() != self.group {
                let _ = kill_process(pid, signal);
            }
        }
    }
}

fn marker() -> String {
    format!("DEVGATE_SUPERVISOR_{}", std::process::id())
}

fn living() -> Vec<Pid> {
    let mut children = HashMap::<i32, Vec<i32>>::new();
    for (pid, parent) in if ADOPTS_ORPHANS { parents_from_proc() } else { parents_from_ps() } {
        children.entry(parent).or_default().push(pid);
    }
    let mut found = Vec::new();
    let mut pending = vec![getpid().as_raw_pid()];
    while let Some(parent) = pending.pop() {
        let pids = children.remove(&parent).unwrap_or_default();
        found.extend(pids.iter().copied().filter_map(Pid::from_raw));
        pending.extend(pids);
    }
    found
}

fn parents_from_proc() -> Vec<(i32, i32)> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let with_parent = entries.filter_map(|entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // `pid (name) state parent …`, where the name may hold anything.
        let stat = String::from_utf8_lossy(&stat);
        Some((pid, stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?))
    });
    with_parent.collect()
}

/// A process that carries the marker, or is in the supervisor's session, counts as its child.
fn parents_from_ps() -> Vec<(i32, i32)> {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-axwwE", "-o", "pid=,ppid=,command="]).stdout(std::process::Stdio::piped());
    let Ok(ps) = ps.spawn() else { return Vec::new() };
    let (own, lister) = (getpid(), Pid::from_child(&ps));
    let table = ps.wait_with_output().map(|output| output.stdout).unwrap_or_default();
    let marker = format!("{}=", marker());
    let table = String::from_utf8_lossy(&table);
    let rows = table.lines().filter_map(|row| {
        let mut numbers = row.split_whitespace().map(str::parse::<u32>);
        let mut number = || i32::try_from(numbers.next()?.ok()?).ok();
        let (pid, parent) = (Pid::from_raw(number()?)?, number()?);
        let ours = row.contains(&marker) || rustix::process::getsid(Some(pid)) == Ok(own);
        let parent = if ours { own.as_raw_pid() } else { parent };
        (pid != own && pid != lister).then_some((pid.as_raw_pid(), parent))
    });
    rows.collect()
}
