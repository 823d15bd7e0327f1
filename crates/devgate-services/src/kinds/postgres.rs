//! PostgreSQL.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;

use devgate_model::service::Service;
use devgate_model::service::placeholder::Part;
use rustix::process::Signal;

use super::{CommandLine, Facts, Installed, Kind, command_line, companion};
use crate::account::{Account, HOST, PASSWORD, quoted};

pub struct Postgres;

/// Every cluster has this user and this database.
const OWNER: &str = "postgres";
const PROTOCOL_3: u32 = 3 << 16;
/// The first is the official image's, so that text sorts as it does in CI.
const LOCALES: [&str; 3] = ["en_US.UTF-8", "C.UTF-8", "C"];
const FOR_SPEED: [&str; 3] = ["fsync=off", "synchronous_commit=off", "full_page_writes=off"];

impl Kind for Postgres {
    fn facts(&self) -> &'static Facts {
        &Facts {
            programs: &["postgres"],
            folders: &[
                "/usr/lib/postgresql/*/bin",
                "/usr/pgsql-*/bin",
                "/usr/libexec/postgresql*",
                "/opt/homebrew/opt/postgresql*/bin",
                "/usr/local/opt/postgresql*/bin",
                "/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
                "/Applications/Postgres.app/Contents/Versions/*/bin",
            ],
            packages: "`apt install postgresql`, `brew install postgresql` or conda's `postgresql`",
            image: "docker.io/library/postgres:17",
            scheme: "postgresql",
            defaults: &[
                ("PGHOST", Part::Host),
                ("PGPORT", Part::Port),
                ("PGUSER", Part::User),
                ("PGPASSWORD", Part::Password),
                ("PGDATABASE", Part::Database),
            ],
            refuses_root: true,
            orderly_stop: Signal::INT,
            quick_stop: Signal::QUIT,
        }
    }

    fn can_stand_for(&self, program: &Path, product: &str) -> bool {
        let extension = match product.split('-').next() {
            Some("pgvector") => "vector",
            Some(name @ ("postgis" | "timescaledb")) => name,
            _ => return true,
        };
        let Some(prefix) = program.parent().and_then(Path::parent) else { return false };
        let prefix = glob::Pattern::escape(&prefix.to_string_lossy());
        // Debian's is the last.
        let shares = [
            format!("{prefix}/share"),
            format!("{prefix}/share/postgresql*"),
            prefix.replace("/lib/", "/share/"),
        ];
        let mut controls = shares
            .iter()
            .flat_map(|share| glob::glob(&format!("{share}/extension/{extension}.control")));
        controls.any(|mut found| found.next().is_some())
    }

    fn account(&self, service: &Service) -> Account {
        Account::of(service, OWNER, PASSWORD, "test")
    }

    fn initialise(&self, server: &Installed) -> Vec<CommandLine> {
        let initdb = companion(server.program, "initdb");
        let data = server.data.display().to_string();
        let in_locale = |locale| {
            let args = [
                "-D",
                &data,
                "-U",
                OWNER,
                "--auth=trust",
                "--no-sync",
                "--wal-segsize=1",
                "--encoding=UTF8",
                "--locale",
                locale,
            ];
            command_line(&initdb, args)
        };
        LOCALES.map(in_locale).into()
    }

    fn serve(&self, server: &Installed) -> io::Result<CommandLine> {
        let (data, port) = (server.data.display().to_string(), server.port.to_string());
        let mut command = command_line(server.program, ["-D", &data, "-h", HOST, "-p", &port]);
        let settings = [
            "unix_socket_directories=",
            // Shared memory of another type would outlive a server that is killed.
            "dynamic_shared_memory_type=mmap",
            "restart_after_crash=off",
            // Spare segments of the log would be copied for every run.
            "wal_recycle=off",
            "shared_buffers=64MB",
            "timezone=UTC",
        ];
        command.extend(settings.iter().chain(&FOR_SPEED).map(|setting| format!("--{setting}")));
        Ok(command)
    }

    fn container(&self, _: &Account) -> (Vec<(&'static str, String)>, Vec<String>) {
        let variables = [
            ("POSTGRES_USER", OWNER),
            ("POSTGRES_DB", OWNER),
            ("POSTGRES_PASSWORD", PASSWORD),
            ("POSTGRES_HOST_AUTH_METHOD", "trust"),
        ];
        (variables.map(|(name, value)| (name, value.to_owned())).into(), Vec::new())
    }

    fn greet(&self, stream: &mut TcpStream) -> io::Result<()> {
        let login = format!("user\0{OWNER}\0database\0{OWNER}\0\0");
        send(stream, b"", &[&PROTOCOL_3.to_be_bytes(), login.as_bytes()].concat())
    }

    fn furnish(&self, stream: &mut TcpStream, account: &Account) -> io::Result<()> {
        let user = quoted(&account.user, '"');
        let role = (account.user != OWNER).then(|| format!("CREATE ROLE {user} SUPERUSER LOGIN"));
        let missing =
            account.databases.iter().filter(|name| ![OWNER, "template1"].contains(&name.as_str()));
        let databases =
            missing.map(|name| format!("CREATE DATABASE {} OWNER {user}", quoted(name, '"')));
        role.into_iter()
            .chain(databases)
            .try_for_each(|sql| send(stream, b"Q", (sql + "\0").as_bytes()))
    }

    fn more_defaults(&self, _: &Path) -> Vec<(&'static str, String)> {
        vec![("PGSSLMODE", "disable".to_owned())]
    }
}

/// Sends a message, and reads on until the server is ready for the next.
fn send(stream: &mut TcpStream, tag: &[u8], body: &[u8]) -> io::Result<()> {
    stream.write_all(&[tag, &(body.len() as u32 + 4).to_be_bytes(), body].concat())?;
    loop {
        let mut head = [0; 5];
        stream.read_exact(&mut head)?;
        let [tag, length @ ..] = head;
        let mut body = Vec::new();
        stream.take(u32::from_be_bytes(length).saturating_sub(4).into()).read_to_end(&mut body)?;
        match tag {
            b'Z' => return Ok(()),
            b'R' if body != [0; 4] => {
                return Err(io::Error::new(io::ErrorKind::Unsupported, "it asks for a password"));
            }
            b'E' => {
                let message =
                    body.split(|byte| *byte == 0).find_map(|field| field.strip_prefix(b"M"));
                return Err(io::Error::other(String::from_utf8_lossy(message.unwrap_or_default())));
            }
            _ => {}
        }
    }
}
