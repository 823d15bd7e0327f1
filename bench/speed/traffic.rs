//! What the real Claude Code sends to a scripted model, under devgate and on its own.

use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use devgate_testkit::agent::AgentProgram::{self, Claude};
use devgate_testkit::model::{ModelServer, Request, Step};
use serde_json::json;

use crate::measure;
use crate::overhead::STRENGTH_ON;
use crate::world::reference::{FIXED_WORDS, claude_calls, job_of, next_step, report_of};
use crate::world::{TASK, World};

const LATENCY: Duration = Duration::from_secs(1);
/// Requests, bytes, uncached bytes and seconds of the prompt-driven pipeline, as recorded.
const PIPELINE: [f64; 4] = [42.0, 2_593_638.0, 349_860.0, 44.8];

fn show(name: &str, [requests, bytes, uncached, seconds]: [f64; 4]) {
    let [_, their_bytes, their_uncached, their_seconds] = PIPELINE;
    println!(
        "  {name:<34} {requests:>3} requests {:>6.0} KB (1/{:<4.1}) {:>4.0} KB uncached (1/{:<3.1}) {seconds:>5.1} s ({:.2} x as fast)",
        bytes / 1e3,
        their_bytes / bytes,
        uncached / 1e3,
        their_uncached / uncached,
        their_seconds / seconds
    );
}

/// The model names files as a real one would, by their whole path.
fn folder_of(world: &World, job: &str) -> std::path::PathBuf {
    let store = std::fs::read_dir(world.path("state/repos"))
        .ok()
        .and_then(|mut stores| stores.next()?.ok());
    store.map_or(world.repo(), |store| {
        store.path().join("trees/0").join(if job == "evaluate" { "review" } else { "agent" })
    })
}

fn trial(
    name: &str,
    command: fn(&World) -> Command,
    mut script: impl FnMut(&World, &Request) -> Step + Send + 'static,
) {
    let world = Arc::new(World::python());
    world.write("devgate.toml", STRENGTH_ON).publish("settings");
    let seen = world.clone();
    let server = ModelServer::answering(move |request| script(&seen, request)).delayed(LATENCY);
    let seconds =
        measure(command(&world).envs(Claude.environment(&world.path("home"), &server))).seconds;
    // What a prompt cache for each conversation would not hold.
    let (requests, mut last, mut uncached) = (server.requests(), HashMap::new(), 0);
    for request in &requests {
        let before = last.insert(job_of(request), request.bytes).filter(|_| request.turn() > 0);
        uncached += request.bytes - before.unwrap_or(0);
    }
    show(
        name,
        [
            requests.len() as f64,
            requests.iter().map(|request| request.bytes as f64).sum(),
            uncached as f64,
            seconds,
        ],
    );
    if name == "devgate" {
        show_jobs(&requests);
    }
}

fn calls(world: &World, request: &Request, words: &str) -> Vec<Step> {
    claude_calls(job_of(request), &folder_of(world, job_of(request)), words)
}

/// The first request of each job, and how much of it describes tools.
fn show_jobs(requests: &[Request]) {
    for request in requests.iter().filter(|request| request.turn() == 0) {
        let tools = request.body["tools"].to_string().len();
        println!("      {:<11} {:>6} bytes, {tools:>5} for tools", job_of(request), request.bytes);
    }
}

/// From devgate's start to the first request of its first job.
fn start_up(program: AgentProgram) -> (f64, usize) {
    let (world, asked) = (World::python(), Arc::new(OnceLock::new()));
    let first = asked.clone();
    let server = ModelServer::answering(move |_| {
        first.get_or_init(Instant::now);
        program.report(&report_of("plan"))
    });
    let mut plan = world.devgate_command(&["plan", TASK, "--agent", program.name()]);
    plan.envs(program.environment(&world.path("home"), &server));
    let started = Instant::now();
    measure(&plan);
    ((*asked.get().unwrap() - started).as_secs_f64(), server.requests()[0].bytes)
}

pub fn run() {
    let starts = AgentProgram::ALL.map(|program| (program.name(), start_up(program)));
    for (name, (seconds, bytes)) in starts {
        let ratio = seconds / starts[0].1.0;
        println!(
            "  {name:<9} asks after {seconds:>5.2} s ({ratio:.1} x claude), with {bytes} bytes"
        );
    }
    let devgate = |world: &World| world.devgate_command(&["implement", TASK, "--agent", "claude"]);
    let bare = |world: &World| {
        let mut claude = world.command("claude");
        claude.args([
            "-p",
            TASK,
            "--permission-mode",
            "dontAsk",
            "--allowedTools",
            "Bash,Read,Edit,Write,Agent",
        ]);
        claude.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        claude
    };
    show("prompt-driven pipeline (recorded)", PIPELINE);
    trial("bare agent, no gates", bare, |world, request| {
        claude_calls("implement", &world.repo(), FIXED_WORDS)
            .into_iter()
            .nth(request.turn())
            .unwrap_or(Step::text("Done"))
    });
    trial("devgate", devgate, |world, request| {
        next_step(Claude, request, calls(world, request, FIXED_WORDS))
    });
    let mut fixes = 0;
    let attempts = ["text.lower().split()[:9]", "text.lower().split()[:8]", FIXED_WORDS];
    trial("devgate, two fix rounds", devgate, move |world, request| {
        if job_of(request) != "fix" {
            return next_step(Claude, request, calls(world, request, attempts[0]));
        }
        fixes += usize::from(request.turn() == 0);
        let source = folder_of(world, "fix").join("slug.py");
        let edit = json!({"file_path": source, "old_string": attempts[fixes - 1], "new_string": attempts[fixes]});
        next_step(
            Claude,
            request,
            vec![
                Step::tool("Read", json!({"file_path": source})),
                Step::tool("Edit", edit),
                Claude.shell("python3 -B -m unittest"),
            ],
        )
    });
    trial("devgate, 2,000-line diff", devgate, |world, request| {
        let table = "for n in $(seq 2000); do echo \"WORD_$n = 'the word with the number $n'\"; done > words.py";
        let more = (job_of(request) == "implement").then(|| Claude.shell(table));
        next_step(
            Claude,
            request,
            calls(world, request, FIXED_WORDS).into_iter().chain(more).collect(),
        )
    });
}
