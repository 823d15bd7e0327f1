//! What other people's actions stand for: a toolchain's version, a service or a command.

use devgate_model::service::ServiceKind;
use serde_json::Value;

use super::{Container, Job, Obstacle, Step, holds_secret};
use crate::LANGUAGES;
use crate::project::call::matches_word;
use crate::project::folder::{entries, scalar};
use crate::project::shell;
use crate::project::toolchain::Toolchain;

pub fn unknown(action: &str) -> Step {
    let name = action.split('@').next().unwrap_or_default();
    Step { script: name.to_owned(), obstacle: Some(Obstacle::Action), ..Step::default() }
}

/// The step that does what an action does. The versions and services that it sets up go to the job.
pub fn step(action: &str, with: &Value, job: &mut Job) -> Step {
    let (name, revision) = action.split_once('@').unwrap_or((action, ""));
    let name = name.to_lowercase();
    let own_name = name.rsplit('/').next().unwrap_or_default();
    if own_name.contains("setup") || own_name.contains("toolchain") {
        for (key, value) in entries(with).filter(|(key, _)| key.ends_with("-version")) {
            job.toolchains.extend(Toolchain::named(key).zip(scalar(value)));
        }
        let channel = with["toolchain"].as_str().unwrap_or(revision);
        if channel.contains("nightly") {
            job.names.push(channel.to_owned());
        }
    }
    if let Some(kind) = own_name.split('-').find_map(ServiceKind::named) {
        job.services.insert(kind.to_string(), service(kind, with));
        return Step::default();
    }
    let is_wrapper = matches_word("*retry*|*xvfb*|*headless*", own_name);
    let wrapped = with["command"].as_str().or(with["run"].as_str()).filter(|_| is_wrapper);
    let script = match name.as_str() {
        "pre-commit/action" | "j178/prek-action" => {
            Some(format!("pre-commit run {}", arguments(with, "extra_args", "--all-files")))
        }
        _ => LANGUAGES.iter().find_map(|language| (language.ecosystem.action)(&name, with)),
    };
    let Some(script) = wrapped.map(String::from).or(script) else { return unknown(action) };
    Step {
        obstacle: holds_secret(&script).then_some(Obstacle::Secret),
        script: script.trim().to_owned(),
        dir: with["working-directory"].as_str().unwrap_or_default().to_owned(),
        ..Step::default()
    }
}

/// An input that holds a program's arguments. The action gives them to no shell, so they are quoted.
pub fn arguments(with: &Value, input: &str, default: &str) -> String {
    let text = scalar(&with[input]).unwrap_or_else(|| default.to_owned());
    let words = regex::regex!(r#"(?:\$\{\{.*?\}\}|"[^"]*"|'[^']*'|\S)+"#).find_iter(&text);
    shell::join(&words.map(|word| word.as_str().replace(['"', '\''], "")).collect::<Vec<_>>())
}

/// With the action's inputs under the names that the server's own image reads.
fn service(kind: ServiceKind, with: &Value) -> Container {
    let (image, names) = match kind {
        ServiceKind::Postgres => {
            ("postgres", ["POSTGRES_USER", "POSTGRES_PASSWORD", "POSTGRES_DB"])
        }
        ServiceKind::Mysql => ("mysql", ["MYSQL_USER", "MYSQL_PASSWORD", "MYSQL_DATABASE"]),
        ServiceKind::Redis => ("redis", [""; 3]),
        ServiceKind::Mongodb => ("mongo", [""; 3]),
    };
    let inputs = ["*user|*username", "*password", "*database|*db"].into_iter().zip(names);
    let variables = inputs.filter(|(_, name)| !name.is_empty()).filter_map(|(input, name)| {
        let (_, value) = entries(with).find(|(key, _)| matches_word(input, key))?;
        Some((name.to_owned(), scalar(value)?))
    });
    Container { image: image.to_owned(), variables: variables.collect(), ports: Vec::new() }
}
