//! The composite Action and the example workflows.

use std::path::Path;
use std::process::Command;

use devgate_testkit::forge::{Ci, Fake, TestForge, TestTracker};
use devgate_testkit::tools::tool;
use serde_json::{Value, json};

use crate::world::hosted::{Hosted, ISSUE, ISSUE_BRANCH, holds, lacks};
use crate::world::watch::until;
use crate::world::{Ran, TESTS, World};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const DEVGATE: &str = env!("CARGO_BIN_EXE_devgate");

fn path_with_devgate() -> String {
    format!("{}:/usr/bin:/bin", Path::new(DEVGATE).parent().unwrap().display())
}

fn example(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/examples/{name}.yml")).unwrap()
}

/// The examples as workflows of the repository, with a local copy of the Action.
fn install_workflows(world: &World) {
    world.sh(&format!("mkdir gate; cp -R '{ROOT}/action.yml' '{ROOT}/action' gate"));
    for name in ["check", "review", "implement", "backlog"] {
        let workflow = example(&format!("github/{name}"))
            .replace("OWNER/devgate@COMMIT", "./gate")
            .replace("npm install --global", "echo");
        world.write(&format!(".github/workflows/{name}.yml"), workflow);
    }
}

fn skipped_test() -> String {
    TESTS.replace("    def test", "    @unittest.skip(\"later\")\n    def test")
}

/// One of the Action's scripts, with the variables that a runner sets.
fn step(world: &World, script: &str, inputs: &[(&str, &str)]) -> Ran {
    world.put("output", "").put("summary", "");
    let mut command = world.command("bash");
    command
        .arg(format!("{ROOT}/action/{script}"))
        .envs([("GITHUB_ACTION_PATH", ROOT), ("GITHUB_SERVER_URL", "https://forge.invalid")])
        .env("RUNNER_TEMP", world.path("tmp"))
        .env("GITHUB_OUTPUT", world.path("output"))
        .env("GITHUB_STEP_SUMMARY", world.path("summary"));
    Ran::by(command.envs(inputs.iter().copied()))
}

/// A program on a `PATH` of its own, which is returned.
fn stand_in(world: &World, name: &str, script: &str) -> String {
    world.program(&format!("bin/{name}"), script);
    format!("{}:/usr/bin:/bin", world.path("bin").display())
}

#[test]
#[ignore = "needs actionlint and shellcheck"]
fn the_workflows_and_scripts_pass_their_linters() {
    let (world, shellcheck) = (World::python(), tool("conda/bin/shellcheck"));
    install_workflows(&world);
    world.sh(&format!("'{}' gate/action/*.sh >&2", shellcheck.display()));
    let actionlint = tool("forges/bin/actionlint");
    let lint = || Ran::by(world.command(&actionlint).arg("-shellcheck").arg(&shellcheck));
    lint().exits(0);
    let misspelt = world.read(".github/workflows/check.yml").replace("command:", "comand:");
    world.write(".github/workflows/check.yml", misspelt);
    lint().exits(1).says("comand");
}

#[test]
#[ignore = "needs bash, curl and shasum"]
fn a_released_binary_is_used_only_if_its_sum_is_right() {
    let (world, tag) = (World::empty(), concat!("v", env!("CARGO_PKG_VERSION")));
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-musl" };
    let name = format!("devgate-{}-{system}", std::env::consts::ARCH);
    let release = format!("team/devgate/releases/download/{tag}");
    world.write(&format!("{release}/{name}/devgate"), "released");
    let pack = format!("cd {release}; tar czf {name}.tar.gz {name}");
    world.sh(&format!("{pack}; shasum -a 256 -b {name}.tar.gz > {name}.tar.gz.sha256"));
    let server = format!("file://{}", world.repo().display());
    let inputs = [
        ("GITHUB_SERVER_URL", &*server),
        ("ACTION_REPOSITORY", "team/devgate"),
        ("ACTION_REF", tag),
    ];
    step(&world, "find.sh", &inputs).exits(0);
    assert_eq!(
        world.read(world.read("../output").trim().trim_start_matches("binary=")),
        "released"
    );
    world.write(&format!("{release}/{name}/devgate"), "replaced").sh(&pack);
    step(&world, "find.sh", &inputs).exits(2).says("does not match its published checksum");
}

#[test]
#[ignore = "needs bash"]
fn a_binary_that_is_there_is_used_and_else_one_is_built() {
    let world = World::empty();
    let path = stand_in(&world, "cargo", "echo \"cargo in $PWD: $*\"");
    step(&world, "find.sh", &[("INPUT_BINARY", "nowhere")]).exits(2).says("::error::");
    let built = step(&world, "find.sh", &[("PATH", &path)]).exits(0);
    built.says(&format!("cargo in {ROOT}: install --locked --path ."));
    holds(&world.read("../output"), &["/tmp/devgate/bin/devgate\n"]);
    stand_in(&world, "devgate", "");
    assert_eq!(step(&world, "find.sh", &[("PATH", &path)]).exits(0).stdout, "");
    assert_eq!(
        world.read("../output"),
        format!("binary={}\n", world.path("bin/devgate").display())
    );
}

#[test]
#[ignore = "needs bash and jq"]
fn inputs_and_findings_stay_text() {
    let world = World::python();
    world.write("test_a,b:`|.py", TESTS).publish("an odd name");
    world.write("test_a,b:`|.py", skipped_test()).commit("skip it");
    let check = |event, arguments| {
        let inputs = [("INPUT_BINARY", DEVGATE), ("INPUT_COMMAND", "check")];
        let more = [("GITHUB_EVENT_NAME", event), ("INPUT_ARGUMENTS", arguments)];
        step(&world, "run.sh", &[inputs, more].concat())
    };
    check("pull_request_target", "--base=HEAD~").exits(2).says("Use the pull_request event");
    let run = check("pull_request_target", " --static \r\n\n--base=HEAD~").exits(1);
    holds(&run.stdout, &["\n::error title=devgate guard/", ",file=test_a%2Cb%3A`|.py,line="]);
    holds(&world.read("../summary"), &["## devgate: failed", "| block | `test_a,b:'\\|.py` |"]);
    holds(&world.read("../output"), &["outcome=failed\n"]);
    check("push", "--base=$(touch ran)").exits(2).says("::error title=devgate error::the base");
    assert!(!world.repo().join("ran").exists());
}

#[test]
#[ignore = "needs bash and jq"]
fn review_is_never_told_to_trust_whoever_sets_off_an_event() {
    let world = World::empty();
    let path = stand_in(&world, "echoes", "echo \"ran $*\" >&2; echo []");
    let review = |event, target, arguments| {
        let inputs = [("PATH", &*path), ("INPUT_BINARY", "echoes"), ("INPUT_COMMAND", "review")];
        let more = [
            ("GITHUB_EVENT_NAME", event),
            ("INPUT_TARGET", target),
            ("INPUT_ARGUMENTS", arguments),
        ];
        step(&world, "run.sh", &[inputs, more].concat())
    };
    review("issue_comment", "7", "--post").exits(0).says("ran review --pr=7 --post --json");
    review("workflow_dispatch", "7", "--trust").exits(0).says("ran review --pr=7 --trust");
    review("pull_request_target", "7", "--trust").exits(2).says("any fork's code");
    review("workflow_run", "", "").exits(2).says("needs the input `target`");
}

#[test]
#[ignore = "needs bash and jq"]
fn git_gets_the_token_for_the_server_alone() {
    let world = World::empty();
    let ask = "for host in forge other; do echo \"url=https://$host.invalid\" |
        GIT_TERMINAL_PROMPT=0 git credential fill >&2; done; echo []";
    let path = stand_in(&world, "asks", ask);
    let inputs = [
        ("PATH", &*path),
        ("INPUT_BINARY", "asks"),
        ("INPUT_COMMAND", "batch"),
        ("GH_TOKEN", "t0k"),
    ];
    let run = step(&world, "run.sh", &inputs).exits(0);
    holds(&run.stdout, &["host=forge.invalid\nusername=x-access-token\npassword=t0k\n"]);
    assert_eq!(run.stdout.matches("t0k").count(), 1);
}

/// Runs the calling test again in a network that has only loopback, unless this is that run.
fn is_isolated(test: &str) -> bool {
    if std::env::var_os("DEVGATE_TEST_ISOLATED").is_some() {
        return true;
    }
    let mut unshare = Command::new("unshare");
    unshare.arg("--net").args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    unshare.args(["sh", "-ec", "PATH=$PATH:/usr/sbin ip link set lo up; exec \"$@\"", "sh"]);
    unshare.arg(std::env::current_exe().unwrap()).args(["--exact", test, "--ignored"]);
    let output = unshare.env("DEVGATE_TEST_ISOLATED", "1").output().unwrap();
    holds(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), &["ok. 1 passed"]);
    false
}

fn act(world: &Hosted, github: &Fake, event: &str, payload: Value) -> Ran {
    world.put("event.json", payload.to_string());
    let path = path_with_devgate();
    let mut act = world.command(tool("forges/bin/act"));
    act.args([event, "-e", "../event.json", "-P", "ubuntu-latest=-self-hosted"])
        .args(["--no-cache-server", "--container-daemon-socket", "-"])
        .env("DOCKER_HOST", format!("unix://{}", world.path("no-docker").display()))
        .envs([("ACT_DISABLE_VERSION_CHECK", "1"), ("PATH", &path)])
        .env_remove("GH_TOKEN");
    for secret in ["GITHUB_TOKEN", "DEVGATE_TOKEN"] {
        act.args(["-s", &format!("{secret}={}", github.token())]);
    }
    let server = ("GITHUB_SERVER_URL".to_owned(), github.url());
    for (name, value) in github.env().into_iter().skip(1).chain([server]) {
        act.args(["--env", &format!("{name}={value}")]);
    }
    Ran::by(&mut act)
}

#[test]
#[ignore = "needs act, jq, ip and unshare"]
fn act_runs_implement_and_check_without_docker() {
    if !is_isolated("action::act_runs_implement_and_check_without_docker") {
        return;
    }
    let github = Fake::github();
    let world = Hosted::on(&github);
    install_workflows(&world);
    world
        .setting("devgate.toml", "[checks]\ntest = \"test -z $GH_TOKEN && python3 -m unittest\"\n");
    let title = "Drop punctuation";
    let body = format!("$(touch {})\n{ISSUE}", world.path("ran").display());
    github.add_issue(title, &body, &["bug"]);
    let issue = json!({"number": 1, "title": title, "body": body});
    let labelled = json!({"action": "labeled", "label": {"name": "devgate"}, "issue": issue});
    world.base_passes(&["test"]);
    let implemented = std::thread::scope(|scope| {
        scope.spawn(|| {
            until("a PR opens", || !github.pulls().is_empty());
            let head = github.pulls().remove(0).head;
            github.set_status(&head, "test", Ci::Passed, "");
        });
        act(&world, &github, "issues", labelled).exits(0)
    });
    implemented.says("outcome=ready");
    holds(&world.pull().body, &["Closes #1", "- [x] TP-1"]);
    assert!(!world.path("ran").exists());

    let opened = json!({"action": "opened", "pull_request": {"number": world.pull().number}});
    let honest = act(&world, &github, "pull_request", opened.clone()).exits(0);
    holds(&honest.output(), &["## devgate: pass", "| proven |"]);
    lacks(&honest.output(), &["evidence-disagrees"]);
    world.colleague_pushes(ISSUE_BRANCH, "test_slug.py", &skipped_test());
    act(&world, &github, "pull_request", opened)
        .exits(1)
        .says("file=test_slug.py")
        .says("not for the head");
}

#[test]
fn the_gitlab_job_judges_by_the_bases_rules() {
    let world = World::python();
    let base = world.git("rev-parse HEAD");
    world.write("devgate.toml", "[checks]\ntest = \"true\"\n").write("slug.py", "slugify = str\n");
    let head = world.commit("break it, and set an easier check");
    let job = example("gitlab/check");
    let lines = job.split_once("script:").unwrap().1.lines();
    let script: Vec<&str> = lines.filter_map(|line| line.trim().strip_prefix("- ")).collect();
    let path = path_with_devgate();
    let variables =
        [("CI_MERGE_REQUEST_DIFF_BASE_SHA", base), ("CI_COMMIT_SHA", head), ("PATH", path)];
    Ran::by(world.command("sh").args(["-ec", &script.join("\n")]).envs(variables))
        .exits(1)
        .says("test_spaces");
}
