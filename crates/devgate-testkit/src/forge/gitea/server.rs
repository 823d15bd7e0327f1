//! A real Gitea process on loopback, with three accounts.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::forge::Person;
use crate::forge::wire::{self, Headers};
use crate::tools::tool;

const NOBODY: u32 = 65534;
/// Gitea runs until the pipe to it closes, so it ends with the test even after a kill.
const TIED_TO_STDIN: &str = r#""$@" </dev/null & read -r _; kill -KILL $!; wait"#;

pub(super) struct Server {
    pub address: SocketAddr,
    tokens: [String; 3],
    keeper: Child,
    _folder: TempDir,
}

impl Server {
    pub fn start() -> Self {
        // TMPDIR may be closed to the user that Gitea runs as.
        let folder = TempDir::new_in("/tmp").expect("a temporary folder");
        let home = folder.path();
        let address = TcpListener::bind("127.0.0.1:0")
            .and_then(|free| free.local_addr())
            .expect("a free port");
        let settings = include_str!("app.ini").replace("{port}", &address.port().to_string());
        fs::write(home.join("app.ini"), settings).expect("the folder is writable");
        // Gitea will not run as root.
        let user = fs::metadata(home).is_ok_and(|home| home.uid() == 0).then_some(NOBODY);
        for path in [home, &home.join("app.ini")] {
            chown(path, user, user).expect("root may give files away");
        }
        let gitea = |script: &str, args: &str| command(home, user, script, args);
        let run = |args: &str| {
            let output = gitea(r#"exec "$@""#, args).output().expect("Gitea starts");
            assert!(output.status.success(), "gitea {args}: {output:?}");
            String::from_utf8_lossy(&output.stdout).into_owned()
        };
        run("migrate");
        let tokens = Person::ALL.map(Person::login).map(|login| {
            let said = run(&format!(
                "admin user create --username {login} --email {login}@example.invalid --random-password \
                 --must-change-password=false --admin=false --access-token --access-token-scopes all"
            ));
            let is_token = |word: &&str| word.len() == 40 && word.bytes().all(|b| b.is_ascii_hexdigit());
            said.split_whitespace().find(is_token).expect("Gitea prints a token").to_owned()
        });
        let log = File::create(home.join("server.log")).expect("the folder is writable");
        let mut web = gitea(TIED_TO_STDIN, "web");
        let keeper = web
            .stdin(Stdio::piped())
            .stdout(log)
            .stderr(Stdio::null())
            .spawn()
            .expect("Gitea starts");
        let server = Self { address, tokens, keeper, _folder: folder };
        eventually("Gitea to answer", || {
            server.send("GET", "/api/healthz", Vec::new(), &Value::Null).ok()
        });
        server
    }

    pub fn token(&self, person: Person) -> &str {
        &self.tokens[person as usize]
    }

    /// The body of a 2xx answer.
    pub fn send(
        &self,
        method: &str,
        path: &str,
        mut headers: Headers,
        body: &Value,
    ) -> Result<Value, String> {
        headers.push(("host", self.address.to_string()));
        let reply = TcpStream::connect(self.address).and_then(|stream| {
            wire::write(&stream, &format!("{method} {path} HTTP/1.0"), &headers, body)?;
            wire::read(&stream)
        });
        match reply {
            Ok(reply) if reply.start.get(1).is_some_and(|status| status.starts_with('2')) => {
                Ok(reply.body)
            }
            Ok(reply) => Err(format!("{method} {path}: {:?} {}", reply.start, reply.body)),
            Err(error) => Err(format!("{method} {path}: {error}")),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        self.keeper.wait().ok();
    }
}

fn command(home: &Path, user: Option<u32>, script: &str, args: &str) -> Command {
    let mut command = Command::new("sh");
    command.env_clear().env("HOME", home).envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.current_dir(home).args(["-c", script, "sh"]).arg(tool("forges/bin/gitea"));
    command.arg("-w").arg(home).arg("-c").arg(home.join("app.ini")).args(args.split_whitespace());
    if let Some(user) = user {
        command.uid(user).gid(user);
    }
    command
}

/// Gitea does much of its work in queues.
pub(super) fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "waited 90 s for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
