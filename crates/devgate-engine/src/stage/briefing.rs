//! What a job is told about its services.

use devgate_core::job::Role;
use devgate_model::service::placeholder::{Placeholder, placeholders};
use devgate_services::Cast;

/// Agents read variables with these beginnings and endings themselves. A project's dummy key would
/// break the agent's login, and its address would get the user's key.
const AGENTS_PREFIXES: [&str; 12] = [
    "ANTHROPIC_",
    "CLAUDE_",
    "OPENAI_",
    "CODEX_",
    "GEMINI_",
    "GOOGLE_",
    "OPENCODE_",
    "AWS_",
    "XDG_",
    "LD_",
    "DYLD_",
    "DEVGATE_",
];
const AGENTS_ENDINGS: [&str; 5] =
    ["_PROXY", "NODE_OPTIONS", "_CA_CERTS", "SSL_CERT_FILE", "TLS_REJECT_UNAUTHORIZED"];

pub fn steers_agent(variable: &str) -> bool {
    let name = variable.to_ascii_uppercase();
    ["HOME", "PATH"].contains(&variable)
        || AGENTS_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || AGENTS_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// A section for the prompt of a job that runs code. It is empty for a project with no world.
pub fn section(cast: &Cast, role: Role, is_host: bool) -> String {
    let world = cast.world();
    if world.is_empty() {
        return String::new();
    }
    let exec = format!("`{} exec -- COMMAND`", own_name());
    let mut lines = Vec::new();
    let services: Vec<String> = world
        .services
        .iter()
        .map(|(name, service)| match service.kind {
            Some(kind) if kind.to_string() != *name => format!("{name} ({kind})"),
            _ => name.clone(),
        })
        .collect();
    let variables = cast.variable_names().join(", ");
    if is_host {
        lines.push(format!(
            "Run the tests, the application and migration tools as {exec}, in the job's folder. \
             Each call has new services, so join steps that share data with `sh -c`."
        ));
    }
    if !services.is_empty() {
        lines.push(format!(
            "You have throw-away services of your own: {}. Start no others.",
            services.join(", ")
        ));
    }
    if !variables.is_empty() {
        let place = if is_host { " inside each such call" } else { "" };
        lines.push(format!("These variables are set{place}: {variables}."));
    }
    if let Some(prepare) = &world.prepare {
        let again = if is_host { "" } else { " Run it again after you change a migration." };
        lines.push(format!(
            "Before tests, devgate runs `{prepare}` on empty services, as it has for you.{again}"
        ));
    }
    let has_port = |value: &str| placeholders(value).any(|found| found == Placeholder::Port);
    let port = world.env.iter().find(|(_, value)| has_port(value)).map(|(name, _)| name);
    let port = port.map_or("a free port".to_owned(), |name| format!("the port in ${name}"));
    lines.push(match &world.start {
        Some(start) => {
            format!("Start the application with `{start}`, on {port}, and stop it again.")
        }
        None => {
            format!("Start the application as its README says, with these variables and on {port}.")
        }
    });
    if role == Role::Test {
        lines.push(format!(
            "The script for the old code gives each call services of its own. So does devgate for \
             each command in your report: leave {exec} out of those."
        ));
    }
    format!("\n# Services\n{}\n", lines.join("\n"))
}

/// The words before a command that give it services of its own, if the project has any.
pub fn exec_prefix(cast: &Cast) -> String {
    if cast.is_empty() { String::new() } else { format!("{} exec -- ", own_name()) }
}

/// How a job's shell can call this program.
fn own_name() -> String {
    let own = devgate_process::own_exe().unwrap_or_default();
    if which::which("devgate").is_ok_and(|found| found.canonicalize().is_ok_and(|real| real == own))
    {
        return "devgate".to_owned();
    }
    shlex::try_quote(&own.to_string_lossy()).unwrap_or_default().into_owned()
}
