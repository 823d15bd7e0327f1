//! MySQL and MariaDB.

use std::io::{self, Read};
use std::net::TcpStream;
use std::path::Path;

use devgate_model::service::placeholder::Part;
use devgate_model::service::{MYSQL_ROOT_PASSWORD, Service};
use rustix::process::Signal;

use super::{CommandLine, Facts, Installed, Kind, command_line, companion, mysql_login};
use crate::account::{Account, HOST, PASSWORD, quoted};

pub struct Mysql;

const SOCKET: &str = "socket";
const HANDSHAKE_V10: u8 = 10;
/// With `--loose-`, a server passes over an option that only the other product has.
const SMALL_AND_QUICK: [&str; 6] = [
    "--loose-innodb-redo-log-capacity=8M",
    "--loose-innodb-log-file-size=8M",
    "--loose-innodb-doublewrite=0",
    "--loose-innodb-use-native-aio=0",
    "--innodb-flush-log-at-trx-commit=0",
    "--skip-log-bin",
];

impl Kind for Mysql {
    fn facts(&self) -> &'static Facts {
        &Facts {
            programs: &["mysqld", "mariadbd"],
            folders: &[
                "/usr/sbin",
                "/usr/libexec",
                "/usr/local/mysql/bin",
                "/opt/homebrew/opt/mysql*/bin",
                "/opt/homebrew/opt/mariadb*/bin",
                "/usr/local/opt/mysql*/bin",
                "/usr/local/opt/mariadb*/bin",
                "/home/linuxbrew/.linuxbrew/opt/mysql*/bin",
                "/home/linuxbrew/.linuxbrew/opt/mariadb*/bin",
            ],
            packages: "`apt install mariadb-server`, `brew install mysql` or conda's `mysql-server`",
            image: "docker.io/library/mysql:8.4",
            scheme: "mysql",
            defaults: &[
                ("MYSQL_HOST", Part::Host),
                ("MYSQL_TCP_PORT", Part::Port),
                ("MYSQL_PWD", Part::Password),
            ],
            refuses_root: false,
            orderly_stop: Signal::TERM,
            quick_stop: Signal::KILL,
        }
    }

    fn account(&self, service: &Service) -> Account {
        Account::of(service, "root", PASSWORD, "test")
    }

    fn initialise(&self, server: &Installed) -> Vec<CommandLine> {
        let data = format!("--datadir={}", server.data.display());
        let command = if server.program.ends_with("mariadbd") {
            let args = [
                "--no-defaults",
                &data,
                "--auth-root-authentication-method=normal",
                "--skip-test-db",
                "--skip-name-resolve",
            ];
            command_line(&companion(server.program, "mariadb-install-db"), args)
        } else {
            command_line(server.program, ["--no-defaults", &data, "--initialize-insecure"])
        };
        vec![with_options(command, server)]
    }

    fn serve(&self, server: &Installed) -> io::Result<CommandLine> {
        let script = server.folder.join("account.sql");
        fs_err::write(&script, furnishing(server.account))?;
        let args = [
            "--no-defaults",
            &format!("--datadir={}", server.data.display()),
            &format!("--bind-address={HOST}"),
            &format!("--port={}", server.port),
            &format!("--socket={}", server.folder.join(SOCKET).display()),
            &format!("--pid-file={}", server.folder.join("pid").display()),
            &format!("--init-file={}", script.display()),
            &format!("--secure-file-priv={}", server.folder.display()),
            "--character-set-server=utf8mb4",
            "--loose-mysqlx=OFF",
        ];
        Ok(with_options(command_line(server.program, args), server))
    }

    fn container(&self, _: &Account) -> (Vec<(&'static str, String)>, Vec<String>) {
        let open = [(MYSQL_ROOT_PASSWORD, ""), ("MYSQL_ALLOW_EMPTY_PASSWORD", "yes")];
        (open.map(|(name, value)| (name, value.to_owned())).into(), Vec::new())
    }

    fn finish_container(&self, account: &Account) -> Option<(&'static str, String)> {
        Some((r#""$(command -v mariadb || command -v mysql)" -u root"#, furnishing(account)))
    }

    fn greet(&self, stream: &mut TcpStream) -> io::Result<()> {
        let mut start = [0; 5];
        stream.read_exact(&mut start)?;
        if start[4] == HANDSHAKE_V10 { Ok(()) } else { Err(io::Error::other("it refuses clients")) }
    }

    fn warm_up(&self, folder: &Path, account: &Account) -> io::Result<()> {
        let log_in = |(user, password)| mysql_login::log_in(&folder.join(SOCKET), user, password);
        logins(account).into_iter().try_for_each(log_in)
    }

    /// Clients take `localhost` to mean this socket, whatever the port.
    fn more_defaults(&self, folder: &Path) -> Vec<(&'static str, String)> {
        vec![("MYSQL_UNIX_PORT", folder.join(SOCKET).display().to_string())]
    }
}

fn with_options(mut command: CommandLine, server: &Installed) -> CommandLine {
    command.extend(SMALL_AND_QUICK.map(str::to_owned));
    // At its start a server deletes the temporary tables that it finds, those of others too.
    command.push(format!("--tmpdir={}", server.folder.display()));
    if rustix::process::geteuid().is_root() {
        command.push("--user=root".to_owned());
    }
    command
}

/// One statement a line, as `--init-file` wants. It runs at every start.
fn furnishing(account: &Account) -> String {
    let text = |text: &str| quoted(&text.replace('\\', "\\\\"), '\'');
    let mut script = String::new();
    for name in &account.databases {
        script += &format!("CREATE DATABASE IF NOT EXISTS {};\n", quoted(name, '`'));
    }
    for (user, password) in logins(account) {
        let (who, password) = (|host| format!("{}@'{host}'", text(user)), text(password));
        for who in ["%", "localhost"].map(who) {
            script += &format!("CREATE USER IF NOT EXISTS {who};\n");
            script += &format!("ALTER USER {who} IDENTIFIED BY {password};\n");
            script += &format!("GRANT ALL ON *.* TO {who} WITH GRANT OPTION;\n");
        }
        // Without it, the socket and the port lead to one account.
        script += &format!("DROP USER IF EXISTS {};\n", who(HOST));
    }
    script
}

fn logins(account: &Account) -> [(&str, &str); 2] {
    let root = ("root", &**account.root_password.as_ref().unwrap_or(&account.password));
    [root, (&account.user, &account.password)]
}
