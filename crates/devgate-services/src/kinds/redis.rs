//! Redis and Valkey.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;

use devgate_model::service::Service;
use devgate_model::service::placeholder::Part;
use rustix::process::Signal;

use super::{CommandLine, Facts, Installed, Kind, command_line};
use crate::account::{Account, HOST};

pub struct Redis;

impl Kind for Redis {
    fn facts(&self) -> &'static Facts {
        &Facts {
            programs: &["redis-server", "valkey-server"],
            folders: &["/opt/homebrew/opt/redis*/bin", "/usr/local/opt/redis*/bin"],
            packages: "`apt install redis-server`, `brew install redis` or conda's `valkey-server`",
            image: "docker.io/library/redis:7",
            scheme: "redis",
            defaults: &[
                ("REDIS_URL", Part::Url),
                ("REDIS_HOST", Part::Host),
                ("REDIS_PORT", Part::Port),
            ],
            refuses_root: false,
            orderly_stop: Signal::TERM,
            quick_stop: Signal::KILL,
        }
    }

    fn can_stand_for(&self, _: &std::path::Path, product: &str) -> bool {
        !product.contains("stack")
    }

    fn account(&self, service: &Service) -> Account {
        let user = if service.password.is_some() { "default" } else { "" };
        Account { user: user.to_owned(), ..Account::of(service, user, "", "0") }
    }

    fn serve(&self, server: &Installed) -> io::Result<CommandLine> {
        let (data, port) = (server.data.display().to_string(), server.port.to_string());
        // With any rule for saving, it also saves when it is stopped in order.
        let args = ["--bind", HOST, "--port", &port, "--dir", &data, "--save", "86400", "1"];
        Ok([command_line(server.program, args), self.container(server.account).1].concat())
    }

    fn container(&self, account: &Account) -> (Vec<(&'static str, String)>, Vec<String>) {
        let password = Some(account.password.clone()).filter(|password| !password.is_empty());
        let args = password.into_iter().flat_map(|password| ["--requirepass".to_owned(), password]);
        (Vec::new(), args.collect())
    }

    fn greet(&self, stream: &mut TcpStream) -> io::Result<()> {
        stream.write_all(b"PING\r\n")?;
        let mut reply = String::new();
        BufReader::new(stream).read_line(&mut reply)?;
        let is_ready = reply.starts_with("+PONG") || reply.starts_with("-NOAUTH");
        if is_ready { Ok(()) } else { Err(io::Error::other(reply)) }
    }
}
