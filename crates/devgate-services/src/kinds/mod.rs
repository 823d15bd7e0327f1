//! What differs between kinds of server. Each has a file here, and a line in [`of`].

mod mongodb;
mod mysql;
mod mysql_login;
mod postgres;
mod redis;

use std::io;
use std::net::TcpStream;
use std::path::{Path, PathBuf};

use devgate_model::service::placeholder::Part;
use devgate_model::service::{Service, ServiceKind};
use rustix::process::Signal;

use crate::account::Account;

pub fn of(kind: ServiceKind) -> &'static dyn Kind {
    match kind {
        ServiceKind::Postgres => &postgres::Postgres,
        ServiceKind::Mysql => &mysql::Mysql,
        ServiceKind::Redis => &redis::Redis,
        ServiceKind::Mongodb => &mongodb::Mongodb,
    }
}

pub struct Facts {
    /// The server's program under each of its names, the usual one first.
    pub programs: &'static [&'static str],
    /// Globs for the folders off `PATH` in which packages put it.
    pub folders: &'static [&'static str],
    /// How to install it.
    pub packages: &'static str,
    /// For a service that names none.
    pub image: &'static str,
    pub scheme: &'static str,
    /// The variables from which clients take their defaults.
    pub defaults: &'static [(&'static str, Part)],
    pub refuses_root: bool,
    /// Ends it with its data in order.
    pub orderly_stop: Signal,
    /// Ends it at once, and leaves nothing outside its folder.
    pub quick_stop: Signal,
}

/// One server, as it is started from an installed program.
pub struct Installed<'a> {
    pub program: &'a Path,
    /// Holds `data`, and whatever else the server needs for a while.
    pub folder: &'a Path,
    pub data: &'a Path,
    pub port: u16,
    pub account: &'a Account,
}

/// A program and its arguments.
pub type CommandLine = Vec<String>;

pub trait Kind: Sync {
    fn facts(&self) -> &'static Facts;

    /// Whether the program has what an image of this name adds to the plain server.
    fn can_stand_for(&self, _program: &Path, _product: &str) -> bool {
        true
    }

    fn account(&self, service: &Service) -> Account;

    /// Ways to fill an empty data folder, to be tried in order. What they make is kept and used
    /// again, so it must not depend on the account or the port.
    fn initialise(&self, _server: &Installed) -> Vec<CommandLine> {
        Vec::new()
    }

    /// Runs it in the foreground, on loopback only, with no settings of the machine's.
    fn serve(&self, server: &Installed) -> io::Result<CommandLine>;

    /// The variables and arguments with which the usual image serves this account.
    fn container(&self, account: &Account) -> (Vec<(&'static str, String)>, Vec<String>);

    /// A shell script to run inside the container once it answers, and that script's input.
    fn finish_container(&self, _account: &Account) -> Option<(&'static str, String)> {
        None
    }

    /// Succeeds once the server takes requests. An open port is no sign of that. An error of the
    /// kind `Unsupported` will not pass with time.
    fn greet(&self, stream: &mut TcpStream) -> io::Result<()>;

    /// Creates the account and the databases, on a connection that was greeted.
    fn furnish(&self, _stream: &mut TcpStream, _account: &Account) -> io::Result<()> {
        Ok(())
    }

    /// Runs after each start of the installed program, once it answers.
    fn warm_up(&self, _folder: &Path, _account: &Account) -> io::Result<()> {
        Ok(())
    }

    /// Further variables that lead clients to a server with this folder.
    fn more_defaults(&self, _folder: &Path) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}

fn command_line<const N: usize>(program: &Path, args: [&str; N]) -> CommandLine {
    [program.display().to_string()].into_iter().chain(args.map(str::to_owned)).collect()
}

/// A program that is installed with the server's: beside it, or in `bin` beside its `sbin`.
fn companion(server: &Path, name: &str) -> PathBuf {
    let places = [server.with_file_name(name), server.with_file_name("../bin").join(name)];
    places.iter().find(|path| path.is_file()).unwrap_or(&places[0]).clone()
}
