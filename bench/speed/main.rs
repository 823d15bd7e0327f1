//! Prints each measure of speed and cost beside its baseline, taken in the same run.
//!
//! `cargo bench --bench speed [-- traffic|waiting|overhead|large|scale|once|growth|database|batch]`

mod database;
mod growth;
mod once;
mod overhead;
mod scale;
mod traffic;
mod waiting;
#[allow(unused_imports, reason = "the tests' harness has more than a benchmark needs")]
#[path = "../../tests/cli/world/mod.rs"]
mod world;

use std::process::Command;
use std::time::Instant;

fn main() {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts: [(&str, fn()); 9] = [
        ("traffic", traffic::run),
        ("waiting", waiting::run),
        ("overhead", overhead::small),
        ("large", overhead::large),
        ("scale", scale::run),
        ("once", once::run),
        ("growth", growth::run),
        ("database", database::run),
        ("batch", overhead::batch),
    ];
    for (name, run) in parts {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            run();
        }
    }
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    /// Of the largest single process.
    megabytes: f64,
}

/// Runs the command under GNU time. It must succeed: a quick failure is no figure.
fn measure(command: &Command) -> Cost {
    measure_ending(0, command)
}

fn measure_ending(code: i32, command: &Command) -> Cost {
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["-f", "\n%M"]).arg(command.get_program()).args(command.get_args());
    timed.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let started = Instant::now();
    let output = timed.current_dir(command.get_current_dir().unwrap()).output().unwrap();
    let (seconds, stderr) =
        (started.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    assert!(
        output.status.code() == Some(code),
        "{command:?}\n{stderr}{}",
        String::from_utf8_lossy(&output.stdout)
    );
    Cost { seconds, megabytes: stderr.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0 }
}

fn median(times: usize, mut once: impl FnMut() -> Cost) -> Cost {
    let mut costs: Vec<Cost> = (0..times).map(|_| once()).collect();
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs[times / 2]
}

fn compare(what: &str, own: Cost, baseline: &str, other: Cost) {
    let ratio = own.seconds / other.seconds;
    println!(
        "  {what:<44} {:>7.3} s {:>5.1} MB   {ratio:>5.2} x {baseline} ({:.3} s, {:.1} MB)",
        own.seconds, own.megabytes, other.seconds, other.megabytes
    );
}
