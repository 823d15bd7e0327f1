//! Money, time, usage limits and the size of input.

use serde_json::json;

use crate::world::script::{self, done_report, edits, fixes_and, report, with};
use crate::world::watch::HOLD;
use crate::world::{TASK, World};

const NOTICE: &str = "You have hit your usage limit.";

fn priced() -> World {
    let world = World::python();
    world.program("bin/claude", include_str!("priced-claude.sh"));
    let path = format!("{}:{}", world.path("bin").display(), world.sh("echo $PATH"));
    world.env("PATH", path)
}

#[test]
fn the_cost_never_passes_the_budget_even_with_jobs_side_by_side() {
    let world = priced();
    world.json(&["implement", TASK, "--max-cost", "5"]).ends("error").says("--max-time");
    assert_eq!(world.calls().len(), 0);

    let run = world.json(&["implement", TASK, "--agent", "claude", "--max-cost", "2.5"]);
    let run = run.ends("blocked").says("--max-cost");
    assert_eq!(run.json["usage"]["cost_usd"], 2.5);
    assert_eq!(world.changed_files(), ["slug.py", "test_slug.py"]);
    // This leaves 1.50 for `evaluate` and `test`, which run together.
    let run = world.json(&["resume", "--max-cost", "6"]).ends("blocked");
    assert!(run.json["usage"]["cost_usd"].as_f64().unwrap() <= 6.0, "{}", run.stdout);
    world.json(&["resume", "--max-cost", "20"]).ends("ready");
    assert_eq!(world.calls().len(), 6);
}

#[test]
fn the_runs_of_a_batch_cannot_together_pass_its_budget() {
    let world = priced();
    world.agent("plan", format!("sleep 1\n{}", report(script::plan_report())));
    let tasks = ["task one", "task two", "task three", "task four"];
    let flags = ["batch", "--jobs", "4", "--agent", "claude", "--max-cost", "4.5"];
    let batch = world.json(&[&flags[..], &tasks].concat()).exits(1);
    let costs = batch.json.as_array().unwrap().iter().map(|run| &run["usage"]["cost_usd"]);
    let total: f64 = costs.filter_map(|cost| cost.as_f64()).sum();
    assert!((total - 4.5).abs() < 1e-6, "{}", batch.stdout);
}

#[test]
fn under_a_budget_a_review_that_is_no_longer_needed_is_still_counted() {
    let world = priced();
    let test = "python3 -m unittest && [ ! -e bad ]";
    world.write("devgate.toml", format!("[checks]\ntest = '{test}'")).publish("a check");
    world.agent("implement", fixes_and(&["touch bad"])).agent("validation-fix", edits(&["rm bad"]));
    let aligned = report(json!({"status": "aligned", "findings": []}));
    world.agent("evaluate.1", format!("sleep 3\n{aligned}"));
    let run = world.json(&["implement", TASK, "--agent", "claude", "--max-cost", "50"]);
    assert_eq!(run.ends("ready").json["usage"]["cost_usd"], world.calls().len() as f64);
}

#[test]
fn a_bad_login_stops_at_once_and_another_agent_can_go_on() {
    let world = priced();
    world.put("tmp/logged-out", "");
    let run = world.json(&["implement", TASK, "--agent", "claude"]);
    assert!(!run.ends("error").says("claude auth login").stderr.contains("trying again"));
    let scripted = format!("command:sh {}", world.path("agent/agent.sh").display());
    world.json(&["resume", "--agent", &scripted]).ends("ready");
}

#[test]
fn the_time_limit_stops_a_job_and_more_time_finishes_it() {
    let world = World::python();
    world.agent("implement", fixes_and(&[HOLD]));
    let run = world.json(&["implement", TASK, "--max-time", "2s"]).ends("blocked");
    assert_eq!(run.json["reason"], "max-time");
    world.json(&["resume"]).ends("blocked");
    world.release();
    world.json(&["resume", "--max-time", "1h"]).ends("ready");
}

#[test]
fn a_usage_limit_is_waited_out_a_hiccup_is_retried_and_a_quote_is_neither() {
    let world = World::python();
    world.agent("implement.1", format!("echo '{NOTICE} Try again in 2 seconds.'"));
    world.agent("implement.2", "echo 'connection reset' >&2; exit 1");
    let quote = format!("{NOTICE} Try again in 5 hours. rate limit");
    let work =
        [script::FIX_SOURCE, script::ADD_TEST, &format!("echo '# {quote}' | tee -a slug.py")];
    world.agent(
        "implement",
        work.join("\n") + "\n" + &report(with(done_report(), json!({"summary": quote}))),
    );
    let run =
        world.implement().ends("ready").says("waiting until it resets at 2").says("trying again");
    assert_eq!(run.stderr.matches("waiting until it resets").count(), 1, "{}", run.stderr);
    assert_eq!(world.count("implement"), 3);
    assert!(run.json["gates"].as_array().unwrap().iter().all(|gate| gate["fixes"] == 0));
}

#[test]
fn a_usage_limit_that_cannot_be_waited_out_pauses_until_a_fallback_takes_over() {
    let world = World::python();
    world.agent("implement.1", format!("echo '{NOTICE}'"));
    world.agent("implement", format!("echo '{NOTICE} Try again in 5 hours.'"));
    world.json(&["implement", TASK, "--max-time", "1h"]).ends("waiting").says("not known");
    world.json(&["resume"]).ends("waiting").says("later than --max-time");
    world.put("fallback.sh", fixes_and(&[]));
    world
        .user_settings(&format!("fallback = 'command:sh {}'", world.path("fallback.sh").display()));
    world.json(&["resume", "--reload"]).ends("ready").says("takes over");
}

#[test]
fn input_over_a_mebibyte_is_refused() {
    let world = World::python();
    let long = "# word\n".repeat(150_000);
    world.devgate_with_input(&["implement", "-", "--json"], &long).ends("error").says("1 MiB");
    world.put("plan.md", &long).json(&["implement", "../plan.md"]).ends("error").says("1 MiB");
    world.write("devgate.toml", &long).implement().ends("error").says("1 MiB");
    world.sh("rm devgate.toml");
    assert_eq!(world.calls().len(), 0);

    world.agent("implement", report(with(done_report(), json!({"summary": long}))));
    world.implement().ends("error").says("1 MiB");
    world.agent("implement", edits(&[]));
    let hosted = world.json(&["resume", "--agent", "host"]).ends("waiting");
    let submit = ["submit", hosted.text("/pending/0/id"), "--json"];
    world.devgate_with_input(&submit, &long).ends("error").says("1 MiB");
}
