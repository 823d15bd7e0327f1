//! MongoDB.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use devgate_model::service::Service;
use devgate_model::service::placeholder::Part;
use rustix::process::Signal;

use super::{CommandLine, Facts, Installed, Kind, command_line};
use crate::account::{Account, HOST, PASSWORD};

pub struct Mongodb;

const OP_MSG: u32 = 2013;
/// The field `ok` with the double 1.
const OK: &[u8] = b"\x01ok\0\0\0\0\0\0\0\xf0\x3f";

impl Kind for Mongodb {
    fn facts(&self) -> &'static Facts {
        &Facts {
            programs: &["mongod"],
            folders: &["/opt/homebrew/opt/mongodb*/bin", "/usr/local/opt/mongodb*/bin"],
            packages: "MongoDB's `mongodb-org-server`, `brew install mongodb/brew/mongodb-community` \
                       or conda's `mongodb`",
            image: "docker.io/library/mongo:8",
            scheme: "mongodb",
            defaults: &[("MONGODB_URI", Part::Url)],
            refuses_root: false,
            orderly_stop: Signal::TERM,
            quick_stop: Signal::KILL,
        }
    }

    fn account(&self, service: &Service) -> Account {
        let account = Account::of(service, "", PASSWORD, "test");
        if account.user.is_empty() {
            Account { password: String::new(), ..account }
        } else {
            account
        }
    }

    fn serve(&self, server: &Installed) -> io::Result<CommandLine> {
        let (data, port) = (server.data.display().to_string(), server.port.to_string());
        let args = [
            "--dbpath",
            &data,
            "--bind_ip",
            HOST,
            "--port",
            &port,
            "--nounixsocket",
            "--wiredTigerCacheSizeGB=0.25",
            "--setParameter=diagnosticDataCollectionEnabled=false",
        ];
        Ok(command_line(server.program, args))
    }

    fn container(&self, _: &Account) -> (Vec<(&'static str, String)>, Vec<String>) {
        Default::default()
    }

    fn greet(&self, stream: &mut TcpStream) -> io::Result<()> {
        request(stream, &[text("ping", "1"), text("$db", "admin")])
    }

    /// The server lets anybody do anything, but a client that logs in needs its user to exist.
    fn furnish(&self, stream: &mut TcpStream, account: &Account) -> io::Result<()> {
        if account.user.is_empty() {
            return Ok(());
        }
        let own = account.databases.iter().map(String::as_str).filter(|name| *name != "admin");
        own.chain(["admin"]).try_for_each(|database| {
            let no_roles = [b"\x04roles\0", &document(&[])[..]].concat();
            let (user, password) =
                (text("createUser", &account.user), text("pwd", &account.password));
            request(stream, &[user, password, no_roles, text("$db", database)])
        })
    }
}

/// A BSON field with a string.
fn text(name: &str, value: &str) -> Vec<u8> {
    let length = (value.len() as u32 + 1).to_le_bytes();
    [b"\x02", name.as_bytes(), b"\0", &length, value.as_bytes(), b"\0"].concat()
}

fn document(fields: &[Vec<u8>]) -> Vec<u8> {
    let fields = fields.concat();
    [&(fields.len() as u32 + 5).to_le_bytes(), &fields[..], b"\0"].concat()
}

fn request(stream: &mut TcpStream, command: &[Vec<u8>]) -> io::Result<()> {
    let body = document(command);
    // The length, this message's id, the id that it answers, its type and its flags.
    let head = [body.len() as u32 + 21, 1, 0, OP_MSG, 0].map(u32::to_le_bytes).concat();
    stream.write_all(&[&head[..], b"\0", &body].concat())?;
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut reply = Vec::new();
    stream.take(u32::from_le_bytes(length).saturating_sub(4).into()).read_to_end(&mut reply)?;
    if reply.windows(OK.len()).any(|window| window == OK) {
        return Ok(());
    }
    Err(io::Error::other(devgate_model::text::one_line(&String::from_utf8_lossy(&reply), 300)))
}
