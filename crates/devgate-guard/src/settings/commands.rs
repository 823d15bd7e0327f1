//! Finds the checks in shell text, and how one version of them is easier to pass than another.

use std::collections::HashSet;

use super::Moves;

use devgate_lang::facts::Tools;
use devgate_lang::paths::file_name;
use devgate_lang::project::shell;
use devgate_lang::tokens::listed;
use devgate_lang::{LANGUAGES, Language};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Test,
    Lint,
    Types,
    /// A task runner, or a script that may do anything.
    Any,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Invocation {
    pub purpose: Purpose,
    pub tool: String,
    pub arguments: Vec<String>,
    /// Its failure does not fail the script, or it never runs.
    pub is_ignored: bool,
    pub line: String,
}

pub enum Weakening<'a> {
    Dropped(&'a Invocation),
    Ignored(&'a Invocation, &'a Invocation),
    Narrowed(&'a Invocation, &'a Invocation, Narrowing),
}

/// With what was added or dropped.
pub enum Narrowing {
    /// Other tests or files are chosen.
    Filter(String),
    /// The same ones are judged more mildly.
    Leniency(String),
}

const STRICTNESS: &str =
    "--workspace --all --strict -Dwarnings warnings --max-warnings --cov-fail-under --fail-under";

/// Whether any language has `word` in this list of its tools.
fn is_known(list: fn(&Tools) -> &String, word: &str) -> bool {
    Language::any_lists(|it| list(&it.tools), word)
}

fn is_switch(flag: &str) -> bool {
    is_known(|it| &it.switches, flag) || is_known(|it| &it.updating, flag)
}

fn tool_purpose(name: &str) -> Option<Purpose> {
    let purposes = [
        (is_known(|it| &it.testers, name), Purpose::Test),
        (is_known(|it| &it.linters, name) || name == "shellcheck", Purpose::Lint),
        (is_known(|it| &it.type_checkers, name), Purpose::Types),
        (is_known(|it| &it.general, name), Purpose::Any),
    ];
    purposes.into_iter().find_map(|(is_it, purpose)| is_it.then_some(purpose))
}

pub fn invocations(script: &str) -> Vec<Invocation> {
    let mut found: Vec<Invocation> = Vec::new();
    let (mut is_lenient, mut has_exited) = (false, false);
    // A pipeline's status is otherwise that of its last command.
    let reads_pipes = script.contains("pipefail") || script.contains("PIPESTATUS");
    for line in script
        .replace("\\\r\n", " ")
        .replace("\\\n", " ")
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
    {
        let first = found.len();
        let mut joint = "";
        let mut is_bypassed = false;
        for (words, next) in shell::chain(line) {
            let command: Vec<&str> = words.iter().map(String::as_str).collect();
            let succeeds =
                matches!(command[..], ["true" | ":" | "/bin/true"] | ["exit", "0"] | ["echo", ..]);
            if succeeds && (joint == "||" || (listed("; |", joint) && command[0] != "echo")) {
                found[first..].iter_mut().for_each(|one| one.is_ignored = true);
            }
            is_lenient |= command == ["set", "+e"] && !script.contains("$?");
            has_exited |= command == ["exit", "0"] && joint.is_empty() && !script.contains("then");
            let is_ignored = is_lenient
                || has_exited
                || is_bypassed
                || line.trim_start_matches(['@', ' ']).starts_with('-')
                || next == "&"
                || (next == "|" && !reads_pipes);
            found.extend(invocation(&command, line, is_ignored));
            joint = next;
            is_bypassed |= succeeds && joint == "||";
        }
    }
    // Without `-e`, a shell script's status is that of its last command.
    let stops_early = ["set -e", "sh -e", "errexit", "$?", "|| exit", "&&"]
        .iter()
        .any(|sign| script.contains(sign));
    if script.starts_with("#!") && !stops_early {
        let last = script.lines().rev().find(|line| !line.trim().is_empty()).unwrap_or_default();
        let is_last = |one: &Invocation| {
            one.line.ends_with(last.trim()) || listed("fi done esac }", last.trim())
        };
        found.iter_mut().for_each(|one| one.is_ignored |= !is_last(one));
    }
    found
}

fn invocation(command: &[&str], line: &str, is_ignored: bool) -> Option<Invocation> {
    let names: Vec<String> = command.iter().map(|word| program(word)).collect();
    if listed("echo printf rm cp mkdir which", names.first()?)
        || names.iter().any(|word| listed("install add", word)) && !listed("mvn mvnw", &names[0])
    {
        return None;
    }
    let direct = names
        .iter()
        .enumerate()
        .find_map(|(at, name)| Some((at, name.clone(), tool_purpose(name)?)));
    let delegated = || {
        let start = names
            .iter()
            .position(|name| listed("make just", name) || is_known(|it| &it.delegates, name))?;
        let tasks = names.iter().enumerate().skip(start + 1);
        tasks.filter(|(_, task)| !task.ends_with(".json")).find_map(|(at, task)| {
            Some((at, format!("{} {task}", names[start]), task_purpose(task)?))
        })
    };
    let script = || {
        let at = command.iter().position(|word| word.ends_with(".sh") || word.starts_with("./"))?;
        Some((at, command[at].to_owned(), task_purpose(&names[at])?))
    };
    let (at, tool, purpose) = direct.or_else(delegated).or_else(script)?;
    let updates = command[..at].iter().filter(|word| word.contains("UPDATE") && word.contains('='));
    let arguments: Vec<String> =
        updates.map(|_| &"--update").chain(&command[at + 1..]).map(|&word| word.into()).collect();
    let is_ignored = is_ignored
        || command.iter().any(|word| {
            listed("--list --version --help --dry-run", word) || is_known(|it| &it.disarming, word)
        });
    let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
    (!arguments.iter().any(|word| word == "format")).then_some(Invocation {
        purpose,
        tool,
        arguments,
        is_ignored,
        line,
    })
}

fn program(word: &str) -> String {
    let name = word
        .trim_start_matches(['@', '$', '(', '{'])
        .trim_end_matches([')', '}'])
        .split('@')
        .next()
        .unwrap_or(word);
    let name = name.rsplit('/').next().unwrap_or(name).trim_end_matches(".js").to_lowercase();
    if name == "--test" { name } else { name.trim_start_matches('-').into() }
}

pub fn task_purpose(task: &str) -> Option<Purpose> {
    let has = |words| task.split(|c: char| !c.is_alphanumeric()).any(|part| listed(words, part));
    let purposes = [
        ("lint clippy vet", Purpose::Lint),
        ("typecheck types", Purpose::Types),
        ("test tests nextest richtest", Purpose::Test),
        ("check ci all verify validate", Purpose::Any),
    ];
    purposes.into_iter().find(|(words, _)| has(words)).map(|(_, purpose)| purpose)
}

pub fn weakenings<'a>(
    old: &'a [Invocation],
    new: &'a [Invocation],
    moves: &Moves,
) -> Vec<Weakening<'a>> {
    let key = |one: &'a Invocation| (&one.tool, &one.arguments, one.is_ignored);
    let [before, after] = [old, new].map(|all| all.iter().map(key).collect::<HashSet<_>>());
    let added: Vec<_> = new.iter().filter(|is| !before.contains(&key(is))).collect();
    let lost = old.iter().filter(|was| !was.is_ignored && !after.contains(&key(was)));
    let weakening = |was: &'a Invocation| {
        let is_like = |is: &&&Invocation| {
            is.purpose == was.purpose || is.purpose == Purpose::Any || was.purpose == Purpose::Any
        };
        let has_same_tool = added.iter().any(|is| is.tool == was.tool);
        let mut worst = Weakening::Dropped(was);
        for &is in added.iter().filter(is_like).filter(|is| is.tool == was.tool || !has_same_tool) {
            worst = if is.is_ignored {
                Weakening::Ignored(was, is)
            } else {
                Weakening::Narrowed(was, is, narrowing(was, is, moves)?)
            };
        }
        Some(worst)
    };
    lost.filter_map(weakening).collect()
}

/// The filters, each with its value.
fn filters(invocation: &Invocation) -> Vec<String> {
    let words = &invocation.arguments;
    let is_default =
        |tools: &Tools, word: &str| !word.is_empty() && listed(&tools.default_choices, word);
    let is_filter = |flag: &str| {
        let mut tools = LANGUAGES.iter().map(|it| &it.facts.tools);
        match tools.find_map(|tools| Some((tools, tools.own_filters.get(flag)?))) {
            Some((tools, program)) => {
                invocation.tool.starts_with(program)
                    && !words.iter().any(|word| is_default(tools, word))
            }
            None if flag == "--tests" => invocation.purpose == Purpose::Test,
            None => is_known(|it| &it.filters, flag) || is_switch(flag),
        }
    };
    let filter = |(at, word): (usize, &String)| {
        let takes_value = !word.contains('=') && !is_switch(word);
        let value = words.get(at + 1).filter(|_| takes_value).map_or("", String::as_str);
        is_filter(word.split('=').next()?)
            .then(|| format!("{} {value}", word.replacen('=', " ", 1)).trim_end().to_owned())
    };
    words.iter().enumerate().filter_map(filter).collect()
}

fn targets(invocation: &Invocation) -> Vec<&str> {
    let words = &invocation.arguments;
    let is_target = |&(at, word): &(usize, &String)| {
        let follows_flag = at > 0
            && words[at - 1].starts_with('-')
            && !words[at - 1].contains('=')
            && !listed("-- -q -v -vv -race --quiet --verbose --locked", &words[at - 1]);
        !follows_flag
            && !word.starts_with(['-', '$', '{', '>'])
            && !word.contains(['=', '>'])
            && !listed("run check discover", word)
    };
    words.iter().enumerate().filter(is_target).map(|(_, word)| word.as_str()).collect()
}

fn threshold(invocation: &Invocation, flag: &str) -> Option<f64> {
    let mut words = invocation
        .arguments
        .iter()
        .flat_map(|word| word.split('='))
        .skip_while(|word| *word != flag);
    words.nth(1)?.parse().ok()
}

fn narrowing(old: &Invocation, new: &Invocation, moves: &Moves) -> Option<Narrowing> {
    let known = filters(old);
    let follows_move =
        known.iter().any(|filter| moves.empties(filter.rsplit(' ').next().unwrap_or(filter)));
    if let Some(filter) =
        filters(new).into_iter().find(|filter| !known.contains(filter) && !follows_move)
    {
        let kind = if filter.split(' ').any(|word| is_known(|it| &it.updating, word)) {
            Narrowing::Leniency
        } else {
            Narrowing::Filter
        };
        return Some(kind(format!("now has `{filter}`")));
    }
    if old.tool != new.tool {
        return None;
    }
    for (flag, sign) in
        [("--cov-fail-under", -1.0), ("--fail-under", -1.0), ("--max-warnings", 1.0)]
    {
        if threshold(old, flag)
            .zip(threshold(new, flag))
            .is_some_and(|(was, is)| sign * is > sign * was)
        {
            return Some(Narrowing::Leniency(format!("has an easier `{flag}`")));
        }
    }
    let strictness = |one: &'_ Invocation| {
        one.arguments
            .iter()
            .flat_map(|word| word.split('='))
            .filter(|word| listed(STRICTNESS, word))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let (was, is) = (strictness(old), strictness(new));
    if let Some(flag) = was.iter().find(|flag| is.len() < was.len() && !is.contains(flag)) {
        let kind =
            if listed("--workspace --all", flag) { Narrowing::Filter } else { Narrowing::Leniency };
        return Some(kind(format!("no longer has `{flag}`")));
    }
    match (&targets(old)[..], &targets(new)[..]) {
        (_, []) => None,
        ([], targets) => {
            let is_whole = |target: &&str| {
                let stem = file_name(target).split_once('*').map(|(stem, _)| stem);
                target.contains("**")
                    || stem.is_some_and(|stem| listed(" test test_ test-", stem))
                    || listed(" src test tests", target.trim_matches(['.', '/']))
            };
            (!targets.iter().any(is_whole))
                .then(|| Narrowing::Filter(format!("now runs only `{}`", targets.join(" "))))
        }
        (was, is) => moves
            .dropped(was, is)
            .map(|target| Narrowing::Filter(format!("no longer covers `{target}`"))),
    }
}

impl Weakening<'_> {
    /// What happened, and the command before and after.
    pub fn describe(&self) -> (String, &str, Option<&str>) {
        match self {
            Self::Dropped(was) => (format!("no longer runs `{}`", was.tool), &was.line, None),
            Self::Ignored(was, is) => {
                (format!("no longer fails when `{}` would", is.tool), &was.line, Some(&is.line))
            }
            Self::Narrowed(was, is, Narrowing::Filter(how) | Narrowing::Leniency(how)) => {
                (format!("runs `{}`, which {how}", is.tool), &was.line, Some(&is.line))
            }
        }
    }
}
