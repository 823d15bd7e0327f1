//! Which API a remote leads to, and which host may have a token.

use std::os::unix::fs::PermissionsExt;

use devgate_forges::{Environment, ErrorKind, connect, locate, probe};
use devgate_model::forge::ForgeKind::{self, Gitea, Github, Gitlab, Local};
use devgate_testkit::forge::{Fake, TestTracker};
use tempfile::TempDir;

/// `variables` reads `NAME=value NAME=value`.
fn environment(variables: &str) -> Environment {
    let pairs = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
    [("PATH", "/nonexistent")].into_iter().chain(pairs).collect()
}

fn located(
    remote: &str,
    kind: Option<ForgeKind>,
    user_url: Option<&str>,
    variables: &str,
) -> String {
    match locate(&[remote.into()], kind, user_url, &environment(variables)) {
        Ok(Some(found)) => format!("{} {} {}", found.kind, found.api, found.repository),
        Ok(None) => "local".into(),
        Err(error) => error.to_string(),
    }
}

/// A folder for `PATH` that holds one script.
fn program(name: &str, script: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

#[test]
fn well_known_hosts_need_no_settings() {
    let github = "github https://api.github.com a/b";
    for (remote, expected) in [
        ("https://user:secret@GitHub.com/a/b.git/", github),
        ("http://www.github.com/a/b", github),
        ("git@github.com:a/b.git", github),
        ("ssh://git@ssh.github.com:443/a/b.git", github),
        ("https://acme.ghe.com/a/b", "github https://api.acme.ghe.com a/b"),
        ("git@gitlab.com:a/b/c.git", "gitlab https://gitlab.com/api/v4 a/b/c"),
        ("http://codeberg.org/a/b", "gitea https://codeberg.org/api/v1 a/b"),
        ("https://github.com.example.invalid/a/b", "local"),
        ("GitHub.com:/a/b", github),
        ("git://github.com/a/b.git", github),
        ("git+ssh://git@github.com/a/b", github),
        ("./github.com:a/b", "local"),
        ("/srv/a/b.git", "local"),
        ("file:///srv/a/b.git", "local"),
        ("", "local"),
    ] {
        assert_eq!(located(remote, None, None, ""), expected, "{remote}");
    }
}

#[test]
fn settings_and_variables_name_other_servers() {
    let actions = "GITHUB_API_URL=https://h.test/api/v3/ GITHUB_REPOSITORY=x/y";
    for (remote, kind, user_url, variables, expected) in [
        ("git@h.test:a/b", Some(Github), None, "", "github https://h.test/api/v3 a/b"),
        ("/srv/b.git", Some(Github), None, actions, "github https://h.test/api/v3 x/y"),
        ("git@[::1]:a/b", Some(Gitea), None, "", "gitea https://[::1]/api/v1 a/b"),
        ("/srv/b.git", None, None, actions, "local"),
        ("https://h.test/a/b", None, None, "GITEA_ACTIONS=true GITHUB_SERVER_URL=h.test", "local"),
        ("git@github.com:a/b", Some(Local), None, "", "local"),
        (
            "http://h.test:3000/git/a/b",
            Some(Gitea),
            None,
            "",
            "gitea http://h.test:3000/git/api/v1 a/b",
        ),
        (
            "ssh://h.test:22/a/b",
            None,
            None,
            "GITEA_URL=http://h.test:3",
            "gitea http://h.test:3/api/v1 a/b",
        ),
        (
            "https://h.test/gl/a/b/c",
            Some(Gitlab),
            Some("h.test/gl/"),
            "",
            "gitlab https://h.test/gl/api/v4 a/b/c",
        ),
        ("git@github.com:a/b", None, Some("h.test"), "", "github https://api.github.com a/b"),
    ] {
        assert_eq!(located(remote, kind, user_url, variables), expected, "{remote}");
    }
    assert!(
        located("/srv/b.git", Some(Gitea), None, "").contains("set GITEA_URL and GITEA_REPOSITORY")
    );
    assert!(
        located("git@github.com:a/b", Some(Gitlab), None, "").contains("the remote is on github")
    );
}

#[test]
fn an_ssh_alias_is_resolved() {
    let ssh = program("ssh", "echo hostname github.com");
    let path = format!("PATH={}", ssh.path().display());
    assert_eq!(
        located("git@github.com-work:a/b", None, None, &path),
        "github https://api.github.com a/b"
    );
}

#[tokio::test]
async fn an_unknown_host_is_asked_without_a_token() {
    for (fake, kind) in
        [(Fake::github(), Some(Github)), (Fake::gitlab(), Some(Gitlab)), (Fake::linear(), None)]
    {
        let env = environment("GH_TOKEN=a GITEA_TOKEN=b GITLAB_TOKEN=c");
        let found = probe(&[fake.url() + "/a/b.git"], None, &env).await;
        assert_eq!(found.map(|location| location.kind), kind);
        assert!(fake.requests().iter().all(|request| request.authorization.is_none()));
    }
}

#[tokio::test]
async fn a_token_for_one_host_goes_to_no_other() {
    let fake = Fake::github();
    let gh = program("gh", "echo $GH_TOKEN$GH_ENTERPRISE_TOKEN");
    for (kind, variables) in [
        (Github, "GH_TOKEN=a GITHUB_TOKEN=b"),
        (Github, "GH_ENTERPRISE_TOKEN=a GH_HOST=other.test"),
        (Gitea, "GITEA_TOKEN=a GITEA_URL=https://other.test"),
        (Gitlab, "GITLAB_TOKEN=a GITLAB_HOST=other.test"),
    ] {
        let env = environment(&format!("{variables} PATH={}", gh.path().display()));
        let location =
            locate(&[fake.url() + "/acme/shop"], Some(kind), None, &env).unwrap().unwrap();
        assert_eq!(connect(&location, &env).await.err().unwrap().kind(), ErrorKind::NotConfigured);
    }
    assert!(fake.requests().is_empty());
}

#[tokio::test]
async fn the_logins_of_gh_glab_and_tea_are_used() {
    for (fake, kind, name) in [
        (Fake::github(), Github, "gh"),
        (Fake::gitlab(), Gitlab, "glab"),
        (Fake::linear(), Gitea, "tea"),
    ] {
        let home = program(name, &format!("echo {}", fake.token()));
        let logins = format!(
            "logins:\n- {{url: other.test, token: no}}\n- {{url: '{}', token: {}}}",
            fake.url(),
            fake.token()
        );
        std::fs::create_dir_all(home.path().join("config/tea")).unwrap();
        std::fs::write(home.path().join("config/tea/config.yml"), logins).unwrap();
        let env =
            environment(&format!("PATH={0} XDG_CONFIG_HOME={0}/config", home.path().display()));
        let location =
            locate(&[fake.url() + "/acme/shop"], Some(kind), None, &env).unwrap().unwrap();
        connect(&location, &env).await.ok();
        assert_eq!(
            fake.requests()[0].authorization,
            Some(format!("Bearer {}", fake.token())),
            "{}",
            fake.kind()
        );
    }
}
