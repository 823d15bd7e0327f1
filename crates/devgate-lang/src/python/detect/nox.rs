//! The sessions of a noxfile, as far as its string literals show what they do.

use regex::regex;

use crate::project::Effect::{self, Publishes, Unknown};
use crate::project::ecosystem::Adapting;
use crate::project::judge::text_publishes;
use crate::project::{Call, Folder, Reading, Script, shell};

/// Each session of a noxfile, with its text.
pub fn sessions(noxfile: &str) -> impl Iterator<Item = (String, &str)> {
    noxfile.split("\n@").filter(|part| regex!(r"^[\w.]*session\b").is_match(part)).filter_map(
        |part| {
            let name = regex!(r#"name=["']([\w-]+)|def (\w+)"#).captures(part)?;
            Some((name.get(1).or(name.get(2))?.as_str().to_owned(), part))
        },
    )
}

/// The string literals of each call of a session's method.
pub fn literals(session: &str, method: &str) -> Vec<Vec<String>> {
    let calls = session.split(&format!(".{method}(")).skip(1).map(String::from).collect::<Vec<_>>();
    let words = |call: &String| {
        let arguments =
            regex!(r#"^(?:"[^"]*"|'[^']*'|[^()*="'])*"#).find(call).map_or("", |it| it.as_str());
        regex!(r#""([^"]*)"|'([^']*)'"#)
            .find_iter(arguments)
            .map(|it| it.as_str().trim_matches(['"', '\'']).to_owned())
            .collect()
    };
    calls.iter().map(words).collect()
}

pub fn nox(call: &Call, folder: &Folder) -> Reading {
    let noxfile = folder.text("noxfile.py");
    let mut wanted: Vec<_> = call
        .operands("-p|--python|--force-python|-db")
        .into_iter()
        .chain(call.values("--session"))
        .collect();
    if let Some(found) = regex!(r"options\.sessions = [\[(]([^\])]*)").captures(&noxfile)
        && wanted.is_empty()
    {
        let list = found.get(1).map_or("", |list| list.as_str());
        wanted.extend(list.split(['"', '\'']).skip(1).step_by(2));
    }
    let is_wanted = |name: &str| {
        wanted.is_empty()
            || wanted.iter().any(|it| {
                it.split(['(', '.'])
                    .next()
                    .is_some_and(|it| it == name || it == format!("{name}-3"))
            })
    };
    let mut reading = Reading::default();
    for (name, text) in sessions(&noxfile).filter(|(name, text)| {
        is_wanted(name) && !(wanted.is_empty() && text.contains("default=False"))
    }) {
        reading.effects.extend(text_publishes(text).then_some(Publishes));
        reading.scripts.extend(
            literals(text, "run")
                .iter()
                .map(|words| Script::new(&name, shell::join(words), folder)),
        );
    }
    if reading.scripts.is_empty() {
        reading
            .effects
            .push(wanted.first().and_then(|name| Effect::named(name)).unwrap_or(Unknown));
    }
    reading
}

/// A call whose session is chosen by a variable, with that session spelt out.
pub fn with_its_session(at: &Adapting) -> Option<String> {
    let session = at.variables.get("NOXSESSION")?;
    let is_open = at.call.is("nox") && !at.call.has("-s|--session*|-e|-k|-t|--version");
    let named =
        format!("nox -s {}", shell::join(&Vec::from_iter(session.split(',').map(String::from))));
    is_open.then(|| at.statement.text.replacen("nox", &named, 1))
}
