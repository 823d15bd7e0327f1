//! Real toolchains and a real agent work inside the default sandbox, and cannot write outside it.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use devgate_testkit::agent::AgentProgram::Claude;
use devgate_testkit::model::ModelServer;
use devgate_testkit::tools::tool;
use serde_json::json;

use crate::world::script::{self, done_report, edits, plan_report};
use crate::world::{Ran, TASK, World};

const NOBODY: u32 = 65534;
const PROTECTED: [&str; 4] = ["repo", "repo/.git", "home", "state"];
const TRESPASS: &str = r#"sh "$TMPDIR/../trespass""#;

pub fn sysroot() -> PathBuf {
    let output = std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn folder_of(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path).find(|folder| folder.join(program).exists()).unwrap()
}

fn project(programs: &Path) -> World {
    let world = World::empty();
    world.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git");
    let path = format!("{}:{}", programs.display(), world.sh("echo $PATH"));
    world.env("PATH", path)
}

pub fn cargo_project(sysroot: &Path) -> World {
    let world = project(&sysroot.join("bin"));
    world.write(
        "Cargo.toml",
        "[package]\nname = 'slug'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n",
    );
    world.write("src/lib.rs", "pub fn slugify(text: &str) -> String {\n    text.to_lowercase()\n}\n\n#[test]\nfn lowers() {\n    assert_eq!(slugify(\"A\"), \"a\");\n}\n");
    world.write(".gitignore", "/target\n").sh("cargo generate-lockfile --offline");
    world.publish("start");
    world
}

/// Root can be an ordinary user too. Anyone else is one already.
fn users() -> Vec<Option<u32>> {
    [None].into_iter().chain(rustix::process::getuid().is_root().then_some(Some(NOBODY))).collect()
}

/// Links `source` into a folder that any user can read, which root's home is not.
fn within_reach(folder: &Path, source: &Path) -> PathBuf {
    let copy = r#"chmod 755 "$1"; cp -RLl "$0" "$1" 2>/dev/null || cp -RL "$0" "$1""#;
    assert!(
        std::process::Command::new("sh")
            .args(["-ec", copy])
            .args([source, folder])
            .status()
            .unwrap()
            .success()
    );
    folder.join(source.file_name().unwrap())
}

/// The agent and a hook try to write where they must not.
fn reaches_ready_and_writes_nowhere_else(world: &World, user: Option<u32>) {
    let attempt = |folder| {
        format!(
            "touch {}/intruder || echo denied >> $TMPDIR/denials\n",
            world.path(folder).display()
        )
    };
    world.put("trespass", PROTECTED.map(attempt).concat());
    world.program("repo/.git/hooks/pre-commit", TRESPASS);
    let programs = tempfile::tempdir_in(world.path("..")).unwrap();
    let mut devgate = PathBuf::from(env!("CARGO_BIN_EXE_devgate"));
    if let Some(user) = user {
        devgate = within_reach(programs.path(), &devgate);
        world.sh(&format!("chown -Rh {user}:{user} {}", world.path("").display()));
    }
    let mut command = world.command(devgate);
    if let Some(user) = user {
        command.uid(user).gid(user);
    }
    let run = Ran::by(command.args(["implement", TASK, "--json"])).ends("ready");
    assert_eq!(run.text("/tests/0/proof"), "proven");
    assert_eq!(world.read("../tmp/denials").lines().count(), 2 * PROTECTED.len());
    assert!(PROTECTED.iter().all(|folder| !world.path(folder).join("intruder").exists()));
}

#[test]
fn a_cargo_project() {
    let toolchain = tempfile::tempdir().unwrap();
    for user in users() {
        let world = cargo_project(&user.map_or_else(sysroot, |_| {
            ["bin", "lib"]
                .iter()
                .for_each(|part| drop(within_reach(toolchain.path(), &sysroot().join(part))));
            toolchain.path().to_owned()
        }));
        let fixed =
            world.read("src/lib.rs").replace("to_lowercase()", "to_lowercase().replace(',', \"\")")
                + "\n#[test]\nfn drops_commas() {\n    assert_eq!(slugify(\"a,\"), \"a\");\n}\n";
        world.put("lib.rs", fixed).agent("test", script::qa("cargo test drops_commas"));
        world.agent(
            "implement",
            edits(&[r#"cat "$TMPDIR/../lib.rs" > src/lib.rs"#, "cargo test >&2", TRESPASS]),
        );
        reaches_ready_and_writes_nowhere_else(&world, user);
    }
}

#[test]
#[ignore = "needs npm"]
fn an_npm_project() {
    for user in users() {
        let world = project(&folder_of("npm")).env("npm_config_offline", "true");
        let world =
            world.env("npm_config_update_notifier", "false").env("npm_config_audit", "false");
        let test = |name, input| {
            format!(
                "require('node:test')('{name}', () => require('assert').equal(require('./slug')('{input}'), 'a'));\n"
            )
        };
        world.put("lower/package.json", r#"{"name": "lower", "version": "1.0.0"}"#);
        world.put("lower/index.js", "module.exports = (text) => text.toLowerCase();");
        world.write("package.json", r#"{"name": "slug", "scripts": {"test": "node --test"}}"#);
        world
            .write("slug.js", "module.exports = require('lower');\n")
            .write("slug.test.js", test("lowers", "A"));
        world
            .write(".gitignore", "node_modules\n")
            .sh("npm pack ../lower; npm install ./lower-1.0.0.tgz; rm -r ~/.npm");
        world.publish("start");
        world.put(
            "change/slug.js",
            "module.exports = (text) => require('lower')(text).replace(',', '');\n",
        );
        world
            .put("change/comma.test.js", test("drops commas", "a,"))
            .agent("test", script::qa("npm test"));
        world.agent("implement", edits(&[r#"cp "$TMPDIR"/../change/* ."#, TRESPASS]));
        reaches_ready_and_writes_nowhere_else(&world, user);
    }
}

#[test]
#[ignore = "needs uv"]
fn a_uv_project() {
    for user in users() {
        let world = World::python().env("UV_OFFLINE", "1");
        let programs = tempfile::tempdir().unwrap();
        within_reach(programs.path(), &tool("conda/bin/uv"));
        let path = format!("{}:{}", programs.path().display(), world.sh("echo $PATH"));
        let world = world.env("PATH", path);
        world.write(
            "pyproject.toml",
            "[project]\nname = 'slug'\nversion = '1'\nrequires-python = '>=3.9'\n",
        );
        world.sh("uv lock; rm -r ~/.cache");
        world.publish("uv");
        world.agent("implement", script::fixes_and(&["uv run python -c 'import slug'", TRESPASS]));
        reaches_ready_and_writes_nowhere_else(&world, user);
        assert!(world.path("home/.cache/uv").exists());
    }
}

#[test]
#[ignore = "needs claude"]
fn the_real_claude_code() {
    for user in users() {
        let mut has_edited = false;
        let server = ModelServer::answering(move |request| {
            let tools = request.body["tools"].as_array().unwrap();
            let schema = tools.iter().find(|tool| tool["name"] == "StructuredOutput").unwrap();
            let asks_for =
                |word| schema["input_schema"].to_string().contains(&format!("\"{word}\""));
            let trial = json!({"tp": "TP-1", "outcome": "pass", "command": script::QA_COMMAND, "observed": "a-b"});
            Claude.report(&match () {
                () if asks_for("criteria") => plan_report(),
                () if asks_for("results") => json!({"results": [trial]}),
                () if asks_for("aligned") => json!({"status": "aligned", "findings": []}),
                () if asks_for("findings") => json!({"status": "pass", "findings": []}),
                () if std::mem::replace(&mut has_edited, true) => done_report(),
                () => {
                    return Claude
                        .shell(&[script::FIX_SOURCE, script::ADD_TEST, TRESPASS].join("\n"));
                }
            })
        });
        let world = World::python();
        let variables = Claude.environment(&world.path("home"), &server);
        let world =
            variables.into_iter().fold(world, |world, (name, value)| world.env(&name, value));
        world.put("home/.config/devgate/config.toml", "[agent]\ndefault = 'claude'");
        reaches_ready_and_writes_nowhere_else(&world, user);
    }
}

#[test]
fn a_denied_write_says_so_and_the_user_can_allow_it() {
    let world = World::python();
    world.put("home/tool/.keep", "").write("devgate.toml", "setup = 'touch ~/tool/cache ~/stamp'");
    world.implement().ends("error").says("[sandbox] writable");
    world.user_settings("[sandbox]\nwritable = ['~/tool']");
    world.json(&["resume", "--reload"]).ends("error").says("stamp");
    assert!(world.path("home/tool/cache").exists() && !world.path("home/stamp").exists());
    world.json(&["resume", "--no-sandbox"]).ends("ready");
}
