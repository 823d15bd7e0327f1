//! The real agent programs, with the logins and settings that their users have.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use devgate_agents::{Access, Failure};
use devgate_testkit::agent::AgentProgram::{self, Claude, Codex, Gemini, Opencode};
use devgate_testkit::model::{LoginServer, Step};
use serde_json::{Value, json};

use crate::real::set_up;
use crate::world::World;

const LOGIN_FILE: &str = "home/.claude/.credentials.json";

fn store_expired_login(world: &World) {
    let login = json!({"accessToken": "expired", "refreshToken": "dummy", "expiresAt": 1000,
        "scopes": ["user:inference"], "subscriptionType": "max"});
    world.write(LOGIN_FILE, json!({"claudeAiOauth": login}));
}

fn subscriber(world: &mut World, seconds_to_renew: u64) -> LoginServer {
    store_expired_login(world);
    let login = LoginServer::start(&world.path("checkout"), Duration::from_secs(seconds_to_renew));
    world.environment.remove("ANTHROPIC_API_KEY");
    world.environment.extend(login.environment.clone());
    login
}

pub async fn an_expired_login_is_renewed_once_and_saved(program: AgentProgram) {
    let (mut world, server) = set_up(program, []);
    // Longer than `claude auth status` waits.
    let login = subscriber(&mut world, 10);
    tokio::join!(world.succeeds(), world.succeeds());
    world.open().check_login(&world.launcher()).await.unwrap();
    assert_eq!(login.renewals(), 1);
    assert!(world.read(LOGIN_FILE).contains(r#""next""#));
    assert_eq!(server.all_requests().len(), 3);
    assert!(server.requests().iter().all(|sent| sent.headers["authorization"] == "Bearer renewed"));
}

pub async fn a_cancelled_job_does_not_lose_a_renewal(program: AgentProgram) {
    let (mut world, _server) = set_up(program, []);
    let login = subscriber(&mut world, 3);
    let begun = async {
        while login.renewals() == 0 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        attempt = world.run() => panic!("{attempt:?}"),
        () = begun => {}
    }
    assert!(world.read(LOGIN_FILE).contains(r#""next""#));
}

pub async fn a_login_that_cannot_be_renewed_says_so(program: AgentProgram) {
    let (mut world, server) = set_up(program, []);
    let _login = subscriber(&mut world, 0);
    world.succeeds().await;
    store_expired_login(&world);
    server.load([Step::refuse(401, "authentication_error", "OAuth token has expired")]);
    let result = world.run().await.result;
    let names_login = |hint: &str| hint.contains("claude auth login");
    assert!(matches!(&result, Err(Failure::Fatal { hint, .. }) if names_login(hint)), "{result:?}");
}

pub async fn a_key_beside_a_subscription_is_named(program: AgentProgram) {
    let (world, server) = set_up(program, []);
    assert_eq!(world.open().warning(&world.launcher()), None);
    store_expired_login(&world);
    assert!(world.open().warning(&world.launcher()).unwrap().contains("ANTHROPIC_API_KEY"));
    world.succeeds().await;
    assert_eq!(server.requests()[0].headers["x-api-key"], "dummy");
}

pub async fn a_reviewer_gets_the_repositorys_rules(program: AgentProgram) {
    let (mut world, server) = set_up(program, []);
    world.access = Access::Read;
    for (file, text) in [
        ("tree/CLAUDE.md", "HOUSE RULES"),
        ("tree/.claude/rules/more.md", "MORE RULES"),
        ("home/.claude/CLAUDE.md", "OWN RULES"),
    ] {
        world.write(file, text);
        world.succeeds().await;
        let sent = server.requests().pop().unwrap();
        assert!(sent.mentions(text) && sent.mentions("HOUSE RULES"), "{file}");
    }
    assert!(server.requests()[0].bytes + 2_000 < server.requests()[1].bytes);
}

pub async fn a_shell_profile_changes_nothing(program: AgentProgram) {
    for confined in [true, false] {
        let (mut world, server) = set_up(program, [program.shell(r#"echo "<$PATH|$GH_TOKEN>""#)]);
        world.confined = confined;
        for profile in [".profile", ".bash_profile", ".bashrc"] {
            let text = "export PATH=/usr/bin:/bin GH_TOKEN=exported\n";
            world.write(&format!("home/{profile}"), text);
        }
        let path = format!("/the/trees/own/bin:{}", world.environment["PATH"]);
        world
            .environment
            .extend([("PATH".into(), path.clone()), ("SHELL".into(), "/bin/bash".into())]);
        world.succeeds().await;
        let sent = &server.requests()[1];
        assert!(sent.mentions(&path) && sent.mentions("|>"), "{confined}: {}", sent.body);
    }
}

pub async fn the_users_mcp_servers_do_not_start(program: AgentProgram) {
    let (world, _server) = set_up(program, [program.shell("sleep 1")]);
    let touch = format!("touch '{}'", world.path("tree/started").display());
    let start = json!({"command": "sh", "args": ["-c", touch]});
    let extend = |file: &str, key: &str, servers: Value| {
        let mut settings: Value = serde_json::from_str(&world.read(file)).unwrap_or(json!({}));
        settings[key] = json!({"my.forge": servers});
        world.write(file, settings);
    };
    match program {
        Claude => extend("home/.claude.json", "mcpServers", start),
        Codex => {
            let file = "home/.codex/config.toml";
            let server =
                format!("[mcp_servers.forge]\ncommand = \"sh\"\nargs = {}\n", start["args"]);
            world.write(file, world.read(file) + &server);
        }
        Gemini => extend("home/.gemini/settings.json", "mcpServers", start),
        Opencode => unreachable!("it starts them, and is denied their tools"),
    }
    world.succeeds().await;
    assert!(!world.path("tree/started").exists());
}

/// The managed file is the whole machine's, so a wrapper gives Claude Code's own refusal.
pub async fn managed_mcp_servers_cost_no_job(program: AgentProgram) {
    let (mut world, server) = set_up(program, []);
    let path = world.environment["PATH"].clone();
    let refusal = "You cannot use --strict-mcp-config when an enterprise MCP config is present";
    let wrapper = format!(
        "#!/bin/sh\ncase \"$*\" in *--strict-mcp-config*) echo '{refusal}' >&2; exit 1;; esac\n\
         PATH='{path}' exec claude \"$@\"\n"
    );
    world.write("checkout/bin/claude", wrapper);
    let folder = world.path("checkout/bin");
    std::fs::set_permissions(folder.join("claude"), Permissions::from_mode(0o755)).unwrap();
    world.environment.insert("PATH".into(), format!("{}:{path}", folder.display()));
    world.succeeds().await;
    assert_eq!(server.requests().len(), 1);
}

pub async fn an_override_file_is_preferred(program: AgentProgram) {
    let (world, server) = set_up(program, []);
    world.write("tree/AGENTS.md", "HOUSE RULES");
    world.write("tree/AGENTS.override.md", "OTHER RULES");
    world.succeeds().await;
    let sent = &server.requests()[0];
    assert!(sent.mentions("OTHER RULES") && !sent.mentions("HOUSE RULES"));
}

pub async fn refused_instructions_move_into_the_prompt(program: AgentProgram) {
    let refusal = Step::refuse(400, "invalid_request_error", "Instructions are not valid");
    let (world, server) = set_up(program, [refusal]);
    world.succeeds().await;
    let [replaced, own] = &server.requests()[..] else { panic!("one refusal, one answer") };
    assert!(own.mentions("STANDING ORDERS") && own.bytes > replaced.bytes + 5_000);
}
