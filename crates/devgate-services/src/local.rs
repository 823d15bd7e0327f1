//! The user's own servers on this machine, which an address in the code would reach.

use devgate_lang::LANGUAGES;
use devgate_model::service::store::Store;

use crate::port::is_listened_on;

/// The kinds on whose usual port something listens.
pub fn listening() -> Vec<Store> {
    Store::all().filter(|store| store.usual_port().is_some_and(is_listened_on)).collect()
}

/// Text in a manifest that shows a project to use this kind: its name, or a driver's.
pub fn drivers(store: Store) -> Vec<&'static str> {
    let named = LANGUAGES.iter().filter_map(|language| language.facts.drivers.get(store.name()));
    named.flatten().map(String::as_str).chain([store.name()]).collect()
}

/// Text in the code that shows the same: a URL, or the usual port.
pub fn addresses(store: Store) -> Vec<String> {
    let urls = store.words().iter().map(|word| format!("{word}://"));
    let port = store.usual_port().map(|port| port.to_string());
    urls.chain(port).collect()
}

/// Whether `output` tells of a connection to the usual port of `kind` that did not come about.
pub fn shows_refusal(kind: &str, output: &str) -> bool {
    const SIGNS: [&str; 5] = ["refused", "denied", "eacces", "failed", "can't connect"];
    let Some(port) = Store::named(kind).and_then(Store::usual_port) else { return false };
    let places = [":", "port ", ", ", "PGSQL."].map(|before| format!("{before}{port}"));
    output.lines().any(|line| {
        let names_port = places.iter().any(|place| {
            line.split(place).skip(1).any(|after| !after.starts_with(|c: char| c.is_ascii_digit()))
        });
        names_port && {
            let line = line.to_lowercase();
            line.contains("conn") && SIGNS.iter().any(|sign| line.contains(sign))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_known_by_its_port() {
        for (kind, line, expected) in [
            ("postgres", "connection to server at \"localhost\" (::1), port 5432 failed", true),
            ("postgres", "connection to server on socket \"/run/.s.PGSQL.5432\" failed", true),
            ("mysql", "Error: connect ECONNREFUSED 127.0.0.1:3306", true),
            ("redis", "Error 13 connecting to localhost:6379. Permission denied.", true),
            ("postgres", "connect ECONNREFUSED 127.0.0.1:54321", false),
            ("postgres", "FAILED test_ports: assert (1, 5432) == (1, 2)", false),
        ] {
            assert_eq!(shows_refusal(kind, line), expected, "{line}");
        }
    }
}
