//! Of a job's matrix, the system and versions nearest this machine, with every shard and package.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};

use regex::regex;
use serde_json::{Map, Value};

use crate::project::Effect;
use crate::project::folder::{Machine, entries, items, scalar};
use crate::project::toolchain::{Toolchain, Version};

pub type Entry = Map<String, Value>;

/// More combinations than GitHub runs, even after `exclude`.
const MOST_ENTRIES: usize = 4096;

/// The entries as GitHub makes them. `None` if there are too many.
pub fn expand(matrix: &Value) -> Option<Vec<Entry>> {
    let is_axis = |key: &str| key != "include" && key != "exclude" && !matrix[key].is_null();
    let mut all = vec![Entry::new()];
    for (key, values) in entries(matrix).filter(|(key, _)| is_axis(key)) {
        if all.len() * items(values).len() > MOST_ENTRIES {
            return None;
        }
        let with = |entry: &Entry, value: &Value| {
            entry.clone().into_iter().chain([(key.clone(), value.clone())]).collect()
        };
        all = all.iter().flat_map(|it| items(values).iter().map(|value| with(it, value))).collect();
    }
    for excluded in items(&matrix["exclude"]).iter().filter(|it| it.is_object()) {
        all.retain(|entry| !entries(excluded).all(|(key, value)| entry.get(key) == Some(value)));
    }
    all.retain(|entry| !entry.is_empty());
    let mut added = Vec::new();
    for included in items(&matrix["include"]).iter().filter_map(Value::as_object) {
        let mut is_new = true;
        for entry in &mut all {
            if included.iter().all(|(key, value)| !is_axis(key) || entry.get(key) == Some(value)) {
                entry.extend(included.clone());
                is_new = false;
            }
        }
        added.extend(is_new.then(|| included.clone()));
    }
    all.append(&mut added);
    Some(all)
}

/// How far a runner's system is from this one. `None` if its commands are not for this machine.
pub fn system_distance(runner: &str) -> Option<u64> {
    let runner = runner.to_lowercase();
    let is_mac = runner.contains("macos") || runner.contains("darwin");
    if runner.contains("windows") || is_mac && OS != "macos" {
        return None;
    }
    Some(u64::from(is_mac != (OS == "macos")))
}

#[derive(PartialEq)]
enum Axis {
    /// One value is enough: the nearest.
    Platform,
    /// Each value is another part of the work.
    Part,
    /// Each value may be, if CI runs it on the nearest platform.
    Other,
}

fn axis(key: &str, value: &str) -> Axis {
    let key = key.rsplit('.').next().unwrap_or(key).to_lowercase();
    let platform = regex!(
        r"(^|[-_])(os|runner|runs|platform|system|arch|image|container|versions?|toolchain|channel|compiler|cc|cxx|std|otp|db|database|driver|browser|stability|deps|dependencies|type)([-_]|$)"
    );
    let part = regex!(
        r"shard|chunk|split|partition|index|package|crate|module|project|workspace|feature|suite|group|dir|folder|path|service|component|app|task|command|cmd|script|session"
    );
    let is_triple = regex!(r"^\w+-(unknown|pc|apple|linux|wasi)").is_match(value);
    let names_a_linter =
        Effect::named(value).is_some_and(|it| (Effect::Typecheck..=Effect::Format).contains(&it));
    if names_a_linter || part.is_match(&key) && !key.contains("version") && !key.contains("manager")
    {
        Axis::Part
    } else if is_triple
        || Toolchain::named(&key).is_some() && !key.contains("test") && !key.contains("flag")
        || platform.is_match(&key) && !key.contains("test")
        || regex!(r"^[v^~]?[0-9]+\.[0-9x*]").is_match(value)
    {
        Axis::Platform
    } else {
        Axis::Other
    }
}

/// Smaller is nearer.
fn distance(key: &str, value: &str, machine: &dyn Machine) -> (u64, u64) {
    let lower = value.to_lowercase();
    let unusual = regex!(
        r"nightly|beta|alpha|rc|head|main|master|canary|dev|pypy|graal|jruby|truffle|low|min|msrv|oldest|[0-9]t$|musl|alpine|i686|x86$|wasm|android|none|bsd|riscv|powerpc|s390|armv|^arm-|release"
    );
    let is_other_processor = regex!(r"aarch64|arm").is_match(&lower) != (ARCH == "aarch64");
    let databases = ["sqlite", "postgres", "pg", "mysql", "maria"];
    let class = u64::from(unusual.is_match(&lower)) * 4
        + u64::from(is_other_processor) * 2
        + u64::from(regex!(r"^(cc|cxx|compiler)$").is_match(key) && !machine.has(value));
    let installed = Toolchain::named(key).and_then(|toolchain| machine.version(toolchain));
    let gap = match (Version::find(value), installed) {
        _ if regex!(r"(?i)db|database|driver").is_match(key) && Version::find(value).is_none() => {
            databases.iter().position(|name| lower.contains(name)).unwrap_or(9) as u64
        }
        (Some(version), Some(installed)) => version.distance(&installed) * 2,
        (Some(version), None) => version.distance(&Version(vec![10_000, 99])),
        (None, _) => 1,
    };
    (class, gap)
}

fn flatten(prefix: &str, value: &Value, flat: &mut BTreeMap<String, String>) {
    match value {
        Value::Object(table) => {
            table.iter().for_each(|(key, value)| flatten(&format!("{prefix}.{key}"), value, flat));
        }
        other => {
            let key = prefix.trim_start_matches('.').to_owned();
            flat.insert(key, scalar(other).unwrap_or_else(|| other.to_string()));
        }
    }
}

/// `py311` beside `python: 3.11` is no second axis.
fn drop_echoes(flat: &mut BTreeMap<String, String>) {
    let is_version =
        |key: &str, value: &str| Toolchain::named(key).is_some() && value.contains('.');
    let versions = flat.iter().filter(|(key, value)| is_version(key, value));
    for version in Vec::from_iter(versions.map(|(_, value)| value.clone())) {
        for (_, value) in flat.iter_mut().filter(|(key, _)| Toolchain::named(key).is_none()) {
            *value = value.replace(&version, "").replace(&version.replace('.', ""), "");
        }
    }
}

/// Splits entries, each with its system's distance, into those to run and the others.
pub fn choose(all: Vec<(Entry, u64)>, machine: &dyn Machine) -> (Vec<Entry>, Vec<Entry>) {
    let mut flats = vec![BTreeMap::new(); all.len()];
    for ((entry, _), flat) in all.iter().zip(&mut flats) {
        flatten("", &entry.clone().into(), flat);
        drop_echoes(flat);
    }
    let mut distances: BTreeMap<&str, BTreeMap<&str, (u64, u64)>> = BTreeMap::new();
    for (key, value) in flats.iter().flatten().filter(|(k, v)| axis(k, v) == Axis::Platform) {
        let known = distances.entry(key).or_default();
        known.entry(value).or_insert_with(|| distance(key, value, machine));
    }
    // Ranks, because the distances of different axes have no common unit.
    let mut groups: Vec<(Vec<_>, u64, usize)> = Vec::new();
    for (at, flat) in flats.iter().enumerate() {
        let (mut identity, mut far) = (Vec::new(), all[at].1 * 1000);
        for (key, value) in flat {
            match distances.get(key.as_str()) {
                Some(known) => {
                    let own = known.get(value.as_str()).copied().unwrap_or_default();
                    far += known.values().filter(|other| **other < own).count() as u64;
                    far += own.0 * 20;
                }
                None if key.ends_with("name")
                    && flat.len() > 1
                    && distances.len() + 1 >= flat.len() => {}
                None => identity.push((key, value)),
            }
        }
        match groups.iter_mut().find(|group| group.0 == identity) {
            Some(group) if far < group.1 => (group.1, group.2) = (far, at),
            Some(_) => {}
            None => groups.push((identity, far, at)),
        }
    }
    let nearest = groups.iter().map(|group| group.1).min();
    let (at_nearest, further): (Vec<_>, Vec<_>) =
        groups.iter().partition(|it| Some(it.1) == nearest);
    let mut covered: Vec<_> = at_nearest.iter().flat_map(|group| &group.0).collect();
    let mut chosen: Vec<_> = at_nearest.iter().map(|group| group.2).collect();
    for (identity, _, at) in further {
        if identity.iter().any(|it| axis(it.0, it.1) == Axis::Part && !covered.contains(&it)) {
            covered.extend(identity);
            chosen.push(*at);
        }
    }
    let (mut near, mut far) = (Vec::new(), Vec::new());
    for (at, (entry, _)) in all.iter().enumerate() {
        if chosen.contains(&at) { &mut near } else { &mut far }.push(entry.clone());
    }
    (near, far)
}
