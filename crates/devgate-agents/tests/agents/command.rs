use std::time::Duration;

use devgate_agents::Failure;
use jiff::Timestamp;
use libtest_mimic::Trial;

use crate::trial;
use crate::world::{World, report};

pub fn all() -> Vec<Trial> {
    vec![
        trial("command::gets_the_whole_prompt_and_the_job", gets_the_whole_prompt_and_the_job),
        trial("command::a_notice_is_a_limit", a_notice_is_a_limit),
        trial("command::a_report_survives_a_hang", a_report_survives_a_hang),
        trial("command::failures_are_told_apart", failures_are_told_apart),
        trial("open::says_what_is_wrong", open_says_what_is_wrong),
    ]
}

fn world(script: &str) -> World {
    let world = World::new(&format!("command:{script}"));
    world.write("report", report());
    world
}

async fn gets_the_whole_prompt_and_the_job() {
    let mut world = world(r#"yes | head -c 3000000; cat - "$DEVGATE_JOB" > input; cat ../report"#);
    world.prompt = "plan ".repeat(60_000);
    assert_eq!(world.succeeds().await.usage.cost_usd, None);
    assert!(world.read("tree/input") == format!("STANDING ORDERS\n\n{}hello\n", world.prompt));
}

async fn a_notice_is_a_limit() {
    for script in [
        "echo 'Claude AI usage limit reached|1798891200'",
        "echo 'Usage limit reached. Resets at 2027-01-02T12:00:00Z' >&2; exit 1",
        r#"echo '{"status": "error", "result": "usage limit reached|1798891200"}'"#,
    ] {
        let result = world(script).run().await.result;
        let reset = Timestamp::from_second(1_798_891_200).ok();
        assert!(
            matches!(result, Err(Failure::Limited { until, .. }) if until == reset),
            "{result:?}"
        );
    }
}

async fn a_report_survives_a_hang() {
    world("cat ../report; sleep 600; exit 1").succeeds().await;
}

async fn failures_are_told_apart() {
    let failure = async |script| {
        let mut world = world(script);
        world.timeout = Duration::from_secs(2);
        world.run().await.result.unwrap_err()
    };
    assert_eq!(failure("sleep 600").await, Failure::TimedOut);
    assert!(matches!(failure("echo I added a rate limit").await, Failure::NoReport(_)));
    assert!(matches!(failure("cat ../report; exit 1").await, Failure::Transient(_)));
    assert!(
        matches!(failure("no-such-agent").await, Failure::Fatal { message, .. } if message.contains("no-such-agent"))
    );
    assert!(failure("touch ~/state").await.to_string().contains("[sandbox] writable"));
}

async fn open_says_what_is_wrong() {
    let error = |name: &str| {
        devgate_agents::open_in(&name.parse().unwrap(), "/nowhere".as_ref())
            .err()
            .unwrap()
            .to_string()
    };
    assert!(error("cluade").contains("`cluade`: choose claude, codex, gemini, opencode"));
    assert!(error("codex").contains("`codex` is not on PATH"));
}
