//! Reads each kind of settings file into one kind of tree.

use serde_json::{Value, json};

use devgate_lang::LANGUAGES;
use devgate_lang::facts::Format;
use devgate_lang::paths::{Role, file_name, is_ci, role};
use devgate_lang::project::make::Makefile;
use devgate_lang::syntax::script_tokens;
use devgate_lang::tokens::listed;
use devgate_lang::tokens::{Kind, Token, inside, outermost, render, split};

const MAX_DEPTH: usize = 20;

pub fn of(path: &str) -> Option<Format> {
    if path.split('/').any(|part| listed("testdata fixtures node_modules", part)) {
        return None;
    }
    let name = file_name(path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let mut known = LANGUAGES.iter().flat_map(|language| &language.facts.settings);
    let is_check = ["test", "check", "lint", "ci", "verify"].iter().any(|word| path.contains(word));
    let is_in_scripts = path.rsplit('/').skip(1).any(|part| listed("ci .ci script scripts", part));
    if let Some((format, _)) = known.find(|(_, files)| files.matches(path)) {
        Some(*format)
    } else if listed("Makefile makefile GNUmakefile justfile Justfile", name) {
        Some(Format::Recipes)
    } else if is_ci(path) {
        listed("yml yaml", extension).then_some(Format::Yaml)
    } else {
        let is_script = extension.is_empty() && is_in_scripts && role(path) == Role::Code;
        (is_script || (is_check && listed("sh bash", extension))).then_some(Format::Shell)
    }
}

/// `None` for text that does not parse.
pub fn read(format: Format, path: &str, text: &str) -> Option<Value> {
    match format {
        Format::Toml => toml::from_str(text).ok(),
        Format::Yaml => serde_saphyr::from_str(text).ok(),
        Format::Objects => serde_json::from_str(text).ok().or_else(|| {
            let tokens = script_tokens(text).or_else(|| script_tokens(&format!("({text}\n)")))?;
            Some(object(&tokens, MAX_DEPTH))
        }),
        Format::Ini => Some(ini(text)),
        Format::Xml => xml(text),
        Format::Blocks => Some(blocks(text)),
        Format::Recipes => Some(recipes(text)),
        Format::Shell => Some(json!({ "scripts": { "": text } })),
        Format::Flags => {
            let program = file_name(path).trim_start_matches('.');
            let flags: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
            Some(json!({ "scripts": { program: format!("{program} {}", flags.join(" ")) } }))
        }
    }
}

fn object(tokens: &[Token], depth: usize) -> Value {
    let groups = outermost(tokens).filter(|(_, token)| token.kind == Kind::Open && depth > 0);
    let read = |(at, open): (usize, &Token)| {
        let parts = split(inside(tokens, at), ",").into_iter();
        if !open.is("{") {
            return parts.map(|part| object(part, depth - 1)).collect();
        }
        let fields = parts.filter(|part| part.len() > 2 && part[1].is(":"));
        fields
            .map(|part| (part[0].text.to_string(), object(&part[2..], depth - 1)))
            .collect::<Value>()
    };
    match (tokens, groups.map(read).collect::<Vec<_>>()) {
        ([only], _) => Value::from(&*only.text),
        (_, groups) if groups.is_empty() => render(tokens).into(),
        (_, groups) => groups.into(),
    }
}

/// Each key holds its lines. Lines before any key, as in an ignore file, go under `ignore`.
fn ini(text: &str) -> Value {
    let mut tree = json!({});
    let (mut section, mut key) = ("", "ignore");
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let mut value = line.trim();
        if let Some(name) = line.trim_end().strip_prefix('[') {
            section = name.trim_end_matches(']');
            continue;
        } else if let Some((name, rest)) =
            line.split_once(['=', ':']).filter(|_| !line.starts_with([' ', '\t']))
        {
            (key, value) = (name.trim(), rest.trim());
        }
        append(&mut tree[section][key], value);
    }
    tree
}

fn append(slot: &mut Value, line: &str) {
    match slot {
        Value::String(text) => *text += &format!("\n{line}"),
        _ => *slot = line.into(),
    }
}

fn recipes(text: &str) -> Value {
    let ignores_errors = text.contains(".IGNORE:") || text.contains("MAKEFLAGS += -i");
    let prefix = if ignores_errors { "-" } else { "" };
    // Just indents its recipes with spaces.
    let makefile = Makefile::parse(&text.replace("\n ", "\n\t"));
    let mut tree = json!({ "scripts": {} });
    for rule in makefile.rules.iter().filter(|rule| !rule.targets.starts_with('.')) {
        let script = &mut tree["scripts"][rule.targets.trim()];
        rule.prerequisites.split_whitespace().for_each(|it| append(script, &format!("make {it}")));
        rule.recipe
            .iter()
            .for_each(|it| append(script, &format!("{prefix}{}", makefile.expand(it))));
    }
    tree
}

/// Each element's text under its parent's name and its own, by the plugin that it belongs to.
fn xml(text: &str) -> Option<Value> {
    // The parser recurses once for each level.
    let mut tags =
        text.split('<').skip(1).filter(|tag| !tag.starts_with(['!', '?']) && !tag.contains("/>"));
    tags.try_fold(0_usize, |depth, tag| {
        if tag.starts_with('/') {
            Some(depth.saturating_sub(1))
        } else {
            (depth < 200).then_some(depth + 1)
        }
    })?;
    let document = roxmltree::Document::parse(text).ok()?;
    let mut tree = json!({});
    for element in document
        .descendants()
        .filter(|node| node.is_element() && node.first_element_child().is_none())
    {
        let plugin = element.ancestors().find(|node| node.has_tag_name("plugin"));
        let id = plugin.and_then(|plugin| {
            plugin.children().find(|child| child.has_tag_name("artifactId"))?.text()
        });
        let name = element.tag_name().name();
        append(
            &mut tree[id.unwrap_or("properties")][name],
            element.text().unwrap_or_default().trim(),
        );
    }
    Some(tree)
}

/// Each statement's arguments under its first word, by the top-level block that holds it.
fn blocks(text: &str) -> Value {
    let mut tree = json!({});
    let mut block = "";
    for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
        if !line.starts_with([' ', '\t']) {
            block = line.split('{').next().unwrap_or_default();
        }
        for statement in line.split(['{', '}', ';']) {
            if let Some((name, value)) = statement.trim().split_once([' ', '=', '(']) {
                let name = name.trim_end_matches(".set").rsplit('.').next().unwrap_or(name);
                append(&mut tree[block][name], value.trim_matches([' ', '=', ')', '"', '\'']));
            }
        }
    }
    tree
}

/// Each scalar with the keys that lead to it.
pub fn leaves<'a>(
    tree: &'a Value,
    keys: &mut Vec<&'a str>,
    visit: &mut impl FnMut(&[&'a str], String),
) {
    match tree {
        Value::Object(fields) => {
            for (key, value) in fields {
                keys.push(key);
                leaves(value, keys, visit);
                keys.pop();
            }
        }
        Value::Array(items) => items.iter().for_each(|item| leaves(item, keys, visit)),
        Value::String(text) => visit(keys, text.clone()),
        other => visit(keys, other.to_string()),
    }
}
