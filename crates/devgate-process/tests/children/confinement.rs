use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use devgate_process::{Finished, Launcher, Sandbox, denial_hint};
use devgate_testkit::tools::tool;
use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::{exe, launcher, trials};

pub fn all() -> Vec<Trial> {
    trials![
        the_probe_passes,
        only_the_tree_temporary_files_and_caches_are_writable,
        credentials_are_unreadable,
        an_inherited_temporary_folder_stays_writable,
        a_variable_cannot_open_a_protected_path,
        the_user_can_add_a_path_and_a_denial_says_so,
        a_denied_tree_is_read_only,
        a_planted_link_widens_nothing,
        a_token_in_the_checkouts_git_settings_is_unreadable,
        an_isolated_child_has_no_secret_and_no_shared_temporary_folder,
        a_blocked_port_is_refused_and_others_are_not,
    ]
    .into_iter()
    .chain(
        trials![
            real_toolchains_work_in_a_new_home,
            a_file_replaced_in_the_home_folder_stays_as_readable_as_it_was,
            an_isolated_child_reaches_only_its_own_servers,
        ]
        .into_iter()
        .map(|trial| trial.with_ignored_flag(true)),
    )
    .collect()
}

/// A home, a checkout and devgate's state, all below the temporary folder.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        for file in ["home/.profile", "checkout/.git/config", "state/journal", "state/tree/file"] {
            machine.write(file);
        }
        machine
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn write(&self, relative: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), "text").unwrap();
    }

    fn launcher(&self, writable: &[&str]) -> Launcher {
        let path = std::env::var_os("PATH").unwrap().into();
        let sandbox = Sandbox {
            protected: vec![self.path("checkout"), self.path("state")],
            writable: writable.iter().map(|path| self.path(path)).collect(),
        };
        let launcher = Launcher::inheriting(exe(), [("HOME", self.path("home")), ("PATH", path)]);
        launcher.confined(sandbox).allow(self.path("state/tree"))
    }

    async fn run(&self, launcher: &Launcher, script: &str) -> Finished {
        launcher.shell(script).dir(self.path("state/tree")).run().await.unwrap()
    }

    async fn permits(&self, launcher: &Launcher, scripts: &[&str]) {
        for script in scripts {
            let finished = self.run(launcher, script).await;
            assert!(finished.exit.success(), "{script}: {}", finished.output);
        }
    }

    async fn refuses(&self, launcher: &Launcher, scripts: &[&str]) {
        for script in scripts {
            let Finished { exit, output, .. } = self.run(launcher, script).await;
            assert!(!exit.success() && denial_hint(&output).is_some(), "{script}: {output}");
        }
    }
}

async fn the_probe_passes() {
    launcher().probe().await.unwrap();
}

async fn only_the_tree_temporary_files_and_caches_are_writable() {
    let machine = Machine::new();
    machine.write("home/.cargo/bin/cargo");
    machine.write("sibling/file");
    symlink(machine.path("checkout"), machine.path("link")).unwrap();
    let launcher = machine.launcher(&[]);
    let permitted = [
        "mkdir a b && echo > a/f && ln a/f b/f && mv a b",
        "f=$(mktemp) && echo x > $f && cat $f > /dev/null && echo > /dev/stderr",
        "touch ~/.cache/x ~/.npm/x ~/.cargo/registry/x ~/.m2/repository/x ../../sibling/x",
        "python3 -c 'import os, multiprocessing; os.openpty(); multiprocessing.Lock()'",
    ];
    machine.permits(&launcher, &permitted).await;
    let refused = [
        "echo >> ~/.profile",
        "touch ~/new",
        "echo > ~/.cargo/bin/cargo",
        "touch ~/.cargo/config.toml",
        "touch ../../checkout/new",
        "touch ../../link/new",
        "rm ../../checkout/.git/config",
        "mv ../../checkout ../../moved",
        "echo > ../journal",
        "ln -s ../journal link && echo > link",
    ];
    machine.refuses(&launcher, &refused).await;
}

async fn credentials_are_unreadable() {
    let machine = Machine::new();
    for file in [".ssh/id", ".config/gh/hosts.yml", ".git-credentials", "dotfiles/key"] {
        machine.write(&format!("home/{file}"));
    }
    symlink(machine.path("home/dotfiles/key"), machine.path("home/.ssh/key")).unwrap();
    let launcher = machine.launcher(&[]);
    let reads = ["cat ~/.ssh/id", "cat ~/.ssh/key", "cat ~/.config/gh/*", "cat ~/.git-credentials"];
    machine.refuses(&launcher, &reads).await;
    let others = ["cat ~/.profile ../../checkout/.git/config", "echo > new && cat new $(mktemp)"];
    machine.permits(&launcher, &others).await;
}

async fn an_inherited_temporary_folder_stays_writable() {
    let machine = Machine::new();
    machine.write("home/tmp/file");
    let launcher = machine.launcher(&[]).env("TMPDIR", machine.path("home/tmp"));
    machine.permits(&launcher, &["touch $TMPDIR/new"]).await;
    assert!(machine.path("home/tmp/new").exists());
}

async fn a_variable_cannot_open_a_protected_path() {
    let machine = Machine::new();
    for name in ["TMPDIR", "XDG_CACHE_HOME"] {
        for folder in ["", "home", "checkout", "checkout/.git"] {
            let launcher = machine.launcher(&[]).env(name, machine.path(folder));
            machine.refuses(&launcher, &["touch ~/new", "touch ../../checkout/.git/new"]).await;
            machine.permits(&launcher, &["mktemp"]).await;
        }
    }
}

async fn the_user_can_add_a_path_and_a_denial_says_so() {
    let machine = Machine::new();
    machine.write("home/data/file");
    let output = machine.run(&machine.launcher(&[]), "touch ~/data/new").await.output;
    let hint = denial_hint(&output).unwrap();
    assert!(hint.contains("home/data/new") && hint.contains("[sandbox] writable"), "{hint}");
    assert_eq!(denial_hint("assertion failed"), None);
    machine.permits(&machine.launcher(&["home/data"]), &["touch ~/data/new"]).await;
}

async fn a_denied_tree_is_read_only() {
    let machine = Machine::new();
    let launcher = machine.launcher(&[]).deny(&machine.path("state/tree"));
    machine.refuses(&launcher, &["echo > file"]).await;
    machine.permits(&launcher, &["cat file"]).await;
}

async fn a_token_in_the_checkouts_git_settings_is_unreadable() {
    let machine = Machine::new();
    machine.write("checkout/.git/objects/pack");
    for line in ["url = https://user:token@example.invalid/a", "extraHeader = Authorization: token"]
    {
        fs::write(machine.path("checkout/.git/config"), line).unwrap();
        machine.refuses(&machine.launcher(&[]), &["cat ../../checkout/.git/config"]).await;
        machine.permits(&machine.launcher(&[]), &["cat ../../checkout/.git/objects/pack"]).await;
    }
}

/// Needs npm, uv and Go.
async fn real_toolchains_work_in_a_new_home() {
    let machine = Machine::new();
    machine.write("home/.netrc");
    let cargo = std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap();
    let cargo = String::from_utf8(cargo.stdout).unwrap();
    let path = format!(
        "{}/bin:{}:{}",
        cargo.trim(),
        tool("conda/bin").display(),
        std::env::var("PATH").unwrap()
    );
    let scripts = [
        "cargo new -q --lib --vcs none lib && cd lib && cargo test --offline",
        r#"mkdir dep app && cd dep && npm init -y && npm pack && cd ../app && npm init -y &&
        npm install --offline ../dep/*.tgz && test -d ~/.npm/_cacache"#,
        "uv init -q --bare py && cd py && uv run --offline python -c pass && test -d ~/.cache/uv",
        "mkdir go && cd go && go mod init a && echo 'package a' > a.go && CGO_ENABLED=0 go build",
    ];
    machine.permits(&machine.launcher(&[]).env("PATH", path), &scripts).await;
}

async fn a_planted_link_widens_nothing() {
    let machine = Machine::new();
    machine.write("home/bin/tool");
    let launcher = machine.launcher(&[]).env("UV_CACHE_DIR", machine.path("home/.cache/uv"));
    let launcher = launcher.allow(machine.path("state/tree/inner"));
    let plant = "rmdir ~/.cache/uv && ln -s ~/bin ~/.cache/uv && ln -s ../../checkout inner";
    machine.permits(&launcher, &[plant]).await;
    machine.refuses(&launcher, &["echo > ~/bin/tool", "touch ../../checkout/new"]).await;
}

/// Needs a system that allows user namespaces.
async fn a_file_replaced_in_the_home_folder_stays_as_readable_as_it_was() {
    let machine = Machine::new();
    for file in [".ssh/id", ".git-credentials", ".claude.json", "new/a", "new/b"] {
        machine.write(&format!("home/{file}"));
    }
    let script = "echo started; read _; sleep 0.2; cat ~/.claude.json && ! cat ~/.git-credentials";
    let mut child = machine.launcher(&[]).shell(script).spawn().unwrap();
    assert_eq!(child.line().await.unwrap().unwrap(), "started");
    fs::rename(machine.path("home/new/a"), machine.path("home/.claude.json")).unwrap();
    fs::rename(machine.path("home/new/b"), machine.path("home/.git-credentials")).unwrap();
    let finished = child.wait().await.unwrap();
    assert!(finished.exit.success(), "{}", finished.output);
    assert_eq!(fs::read_to_string(machine.path("home/.ssh/id")).unwrap(), "text");
}

async fn an_isolated_child_has_no_secret_and_no_shared_temporary_folder() {
    let machine = Machine::new();
    machine.write("home/.aws/credentials");
    machine.write("sibling/file");
    let (home, path) = (machine.path("home"), std::env::var("PATH").unwrap());
    let variables = [("HOME", home.to_str().unwrap()), ("PATH", &path), ("SMTP_PASS", "sesame-7")];
    let launcher = Launcher::inheriting(exe(), variables).confined(Sandbox::default());
    let launcher = launcher.env("PGPASSWORD", "the-runs-own").isolated();
    assert_eq!(launcher.withheld(), ["SMTP_PASS"]);
    machine.permits(&launcher, &["mktemp", r#"test "$SMTP_PASS$PGPASSWORD" = the-runs-own"#]).await;
    machine.permits(&launcher, &["test $(uname) != Linux || test $(ulimit -d) != unlimited"]).await;
    machine.refuses(&launcher, &["cat ~/.aws/credentials", "touch ../../sibling/new"]).await;
}

/// A server that greets each client, and a command that expects the greeting.
fn greeter() -> (u16, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|mut client| drop(client.write_all(b"hi")));
    });
    let connect = format!("socket.create_connection(('127.0.0.1', {port}))");
    (port, format!("python3 -c \"import socket; assert {connect}.recv(2) == b'hi'\""))
}

/// Needs a system that allows user namespaces.
async fn an_isolated_child_reaches_only_its_own_servers() {
    let machine = Machine::new();
    let ((port, to_own), (_, to_other)) = (greeter(), greeter());
    let launcher = machine.launcher(&[]).reaching(port).isolated();
    let only_loopback = "test $(wc -l < /proc/net/route) -le 1";
    machine.permits(&launcher, &[&to_own, &format!("! {to_other}"), only_loopback]).await;
}

async fn a_blocked_port_is_refused_and_others_are_not() {
    let machine = Machine::new();
    let ((port, to_blocked), (_, to_other)) = (greeter(), greeter());
    let launcher = machine.launcher(&[]).blocking(port);
    let is_refused = !machine.run(&launcher, &to_blocked).await.exit.success();
    assert_eq!(is_refused, launcher.can_block_ports());
    machine.permits(&launcher, &[&to_other]).await;
}
