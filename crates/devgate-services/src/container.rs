//! Starts a service through Docker or Podman.

use std::path::PathBuf;
use std::time::Duration;

use devgate_model::service::Service;
use devgate_model::text::one_line;
use devgate_process::Launcher;
use tokio::sync::OnceCell;

use crate::account::{Account, HOST};
use crate::kinds::{self, CommandLine};

const ENGINES: [&str; 2] = ["docker", "podman"];
const ANSWERS_WITHIN: Duration = Duration::from_secs(20);

/// The first engine that answers, or why none does. It is asked once.
pub async fn engine(launcher: &Launcher) -> Result<PathBuf, String> {
    static FOUND: OnceCell<Result<PathBuf, String>> = OnceCell::const_new();
    FOUND.get_or_init(|| find_engine(launcher)).await.clone()
}

async fn find_engine(launcher: &Launcher) -> Result<PathBuf, String> {
    let mut why = "neither Docker nor Podman is installed".to_owned();
    for (name, program) in ENGINES.iter().filter_map(|name| Some((name, which::which(name).ok()?)))
    {
        let info = launcher.plain().program(&program).arg("info").deadline(ANSWERS_WITHIN);
        let output = match info.run().await {
            Ok(finished) if finished.exit.success() => return Ok(program),
            Ok(finished) => finished.output,
            Err(error) => error.to_string(),
        };
        let last = output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
        why = format!("`{name} info` fails: {}", one_line(last, 200));
    }
    Err(why)
}

pub fn image(service: &Service) -> Option<&str> {
    // One that starts with a dash would be an option of the engine.
    let stated = service.image.as_deref().filter(|image| !image.starts_with('-'));
    stated.or(service.kind.map(|kind| kinds::of(kind).facts().image))
}

/// The engine's arguments. The container gets variables and one port, and nothing of the machine.
pub fn run_args(name: &str, service: &Service, account: &Account, port: u16) -> CommandLine {
    let inner = service.port.or(service.kind.map(|kind| kind.usual_port())).unwrap_or(port);
    let published = format!("{HOST}:{port}:{inner}");
    let mut args = ["run", "--rm", "--name", name, "-p", &published].map(str::to_owned).to_vec();
    let (own, command) =
        service.kind.map(|kind| kinds::of(kind).container(account)).unwrap_or_default();
    let stated = service.env.iter().map(|(name, value)| (name.as_str(), value.clone()));
    for (name, value) in stated.chain(own) {
        args.extend(["-e".to_owned(), format!("{name}={value}")]);
    }
    args.extend(image(service).map(str::to_owned));
    [args, command].concat()
}
