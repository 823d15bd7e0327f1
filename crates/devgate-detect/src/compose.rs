//! The databases of a compose file: their images and variables, and nothing else of it.

use std::collections::BTreeMap;

use devgate_lang::project::Folder;
use devgate_lang::project::folder::{entries, scalar, strings};
use devgate_lang::project::shell::{assignment, expand};
use devgate_model::service::placeholder::services_in;
use devgate_model::service::{Service, ServiceKind, World};
use serde_json::Value;

const PLACES: &[&str] = &["", "docker/", ".devcontainer/"];
const NAMES: &[&str] = &["compose", "docker-compose"];
/// What a file for tests says counts before the others.
const PURPOSES: &[&str] = &[".test", "-test", ".ci", "", ".dev", "-dev", ".override"];
const SAMPLES: &[&str] = &[".env.test", ".env.example", ".env.sample"];

/// The first file with a service of a kind that devgate can start. `files` are tried before the usual.
pub fn world(root: &Folder, files: &[&str]) -> Option<World> {
    let usual = PLACES.iter().flat_map(|place| {
        let names = PURPOSES
            .iter()
            .flat_map(|purpose| NAMES.iter().map(move |name| format!("{name}{purpose}")));
        names.flat_map(move |name| ["yml", "yaml"].map(|ending| format!("{place}{name}.{ending}")))
    });
    let all = files.iter().map(|file| file.to_string()).chain(usual);
    all.filter(|file| root.has_file(file)).find_map(|file| read(root, &file))
}

fn read(root: &Folder, file: &str) -> Option<World> {
    let sample = root.first_of(SAMPLES).map(|name| root.text(name)).unwrap_or_default();
    let sample =
        sample.lines().filter_map(|line| assignment(line.trim().trim_start_matches("export ")));
    let known: BTreeMap<_, _> = sample
        .map(|(name, it)| (name.to_owned(), it.trim_matches(['"', '\'']).to_owned()))
        .collect();
    let (mut world, mut of_others) = (World::default(), known.clone());
    for (name, service) in entries(&root.yaml(file)["services"]) {
        let image = expand(service["image"].as_str().unwrap_or_default(), &known);
        let own = variables(&service["environment"], &known);
        if ServiceKind::of_image(&image).is_some() {
            world.services.insert(service_name(name), Service::of_container(&image, own, None));
        } else if !service["build"].is_null() {
            of_others.extend(own);
        }
    }
    // Of the application's own variables, only those that lead to the services are for tests.
    world.adopt(of_others);
    let is_account =
        regex::regex!(r"^(DB|DATABASE|POSTGRES|MYSQL)_(USER|USERNAME|PASSWORD|NAME|DB|DATABASE)$");
    world
        .env
        .retain(|name, value| services_in(value).next().is_some() || is_account.is_match(name));
    (!world.services.is_empty()).then_some(world)
}

fn variables(written: &Value, known: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let listed = strings(written)
        .filter_map(|it| assignment(&it).map(|(k, v)| (k.to_owned(), v.to_owned())));
    let named = entries(written).filter_map(|(name, value)| Some((name.clone(), scalar(value)?)));
    let expanded = listed.chain(named).map(|(name, value)| (name, expand(&value, known)));
    expanded.filter(|(_, value)| !value.contains('$')).collect()
}

/// A name that a placeholder can hold.
pub fn service_name(name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    if plain.starts_with(|c: char| c.is_ascii_alphabetic()) { plain } else { format!("s{plain}") }
}
