//! The real agent programs take the reference task to `ready`, confined, on a scripted model.

use std::path::Path;

use devgate_testkit::agent::AgentProgram;
use devgate_testkit::model::{ModelServer, Request, Step};

use crate::world::reference::{FIXED_WORDS, claude_calls, job_of, next_step};
use crate::world::{BRANCH, Ran, TASK, World, script};

fn answer(program: AgentProgram, request: &Request) -> Step {
    let calls = match (program, job_of(request)) {
        (AgentProgram::Claude, job) => claude_calls(job, Path::new(""), FIXED_WORDS),
        (_, "implement") => {
            vec![program.shell(&format!("{}\n{}", script::FIX_SOURCE, script::ADD_TEST))]
        }
        _ => Vec::new(),
    };
    next_step(program, request, calls)
}

fn with_program(world: World, program: AgentProgram) -> (World, ModelServer) {
    let server = ModelServer::answering(move |request| answer(program, request));
    let environment = program.environment(&world.path("home"), &server);
    (environment.into_iter().fold(world, |world, (name, value)| world.env(&name, value)), server)
}

fn takes_the_task_to_ready(program: AgentProgram) -> Ran {
    let world = World::python();
    world.write("AGENTS.md", "HOUSE RULES").publish("rules");
    let (world, server) = with_program(world, program);
    let run = world.json(&["implement", TASK, "--agent", program.name()]).ends("ready");
    assert_eq!(run.text("/tests/0/proof"), "proven");
    assert_eq!(world.remote_branches(), [BRANCH, "main"]);
    assert!(server.requests().iter().all(|request| request.mentions("HOUSE RULES")));
    assert!(run.json["usage"]["input_tokens"].as_u64().unwrap() > 0);
    assert!(run.pr().contains(&format!("Written by {}", program.name())), "{}", run.pr());
    run
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code() {
    assert!(
        takes_the_task_to_ready(AgentProgram::Claude).json["usage"]["cost_usd"].as_f64().unwrap()
            > 0.0
    );
}

#[test]
#[ignore = "needs Codex"]
fn codex() {
    assert!(takes_the_task_to_ready(AgentProgram::Codex).json["usage"]["cost_usd"].is_null());
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini() {
    takes_the_task_to_ready(AgentProgram::Gemini);
}

#[test]
#[ignore = "needs opencode"]
fn opencode() {
    takes_the_task_to_ready(AgentProgram::Opencode);
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn claude_code_writes_and_codex_evaluates() {
    let (world, claude) = with_program(World::python(), AgentProgram::Claude);
    let (world, codex) = with_program(world, AgentProgram::Codex);
    world.write(
        "devgate.toml",
        "[agent]\ndefault = 'claude'\nroles.evaluate = { agent = 'codex', model = 'gpt-5.1' }\n",
    );
    let pr = world.implement().ends("ready").pr();
    assert_eq!(codex.requests().iter().map(job_of).collect::<Vec<_>>(), ["evaluate"]);
    assert!(claude.requests().iter().all(|request| job_of(request) != "evaluate"));
    assert!(pr.contains("Written by claude (claude-") && pr.contains("codex (gpt-5.1)"), "{pr}");
}
