//! Make: the checks of a project with no other known toolchain, and the project's own way to call
//! the test runner of one that has.

use std::collections::{BTreeMap, BTreeSet};

use super::{Folder, Installed, Kind, Part, Plan, only_checks};

pub const TOOLCHAIN: &str = "make";

const TARGETS: &[(Kind, &[&str])] = &[
    (Kind::Build, &["build", "all"]),
    (Kind::Typecheck, &["typecheck"]),
    (Kind::Lint, &["lint"]),
    (Kind::Test, &["test", "tests", "check"]),
];
/// Commands that need nothing beyond the toolchain and the detected setup.
const RUNNERS: &[&str] = &["cargo test", "go test", "python3 -m unittest", "node --test"];

#[derive(Default)]
struct Rule {
    prerequisites: Vec<String>,
    recipe: Vec<String>,
}

#[derive(Default)]
struct Makefile {
    rules: Vec<Rule>,
    /// The places in `rules` of each target's rules.
    targets: BTreeMap<String, Vec<usize>>,
}

pub fn apply(root: &Folder, parts: &mut Vec<Part>, installed: Installed) {
    let name = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| root.has(name));
    let Some(name) = name.filter(|_| installed("make")) else { return };
    let makefile = Makefile::parse(&root.text(name));
    let mut tested = parts.iter_mut().filter(|part| part.plan.checks.contains_key(&Kind::Test));
    match (tested.next(), tested.next()) {
        (Some(only), None) if only.dir.is_empty() && makefile.only_calls_a_runner("test") => {
            only.plan.checks.insert(Kind::Test, "make test".into());
        }
        (None, _) => {
            let checks = TARGETS.iter().filter_map(|(kind, targets)| {
                let target =
                    targets.iter().find(|target| makefile.is_usable(*kind, target, installed))?;
                Some((*kind, format!("make {target}")))
            });
            let plan = Plan { checks: checks.collect(), ..Plan::default() };
            parts.insert(0, Part { toolchain: TOOLCHAIN, dir: String::new(), plan });
        }
        _ => {}
    }
}

impl Makefile {
    fn parse(text: &str) -> Self {
        let mut makefile = Self::default();
        let joined = text.replace("\r\n", "\n").replace("\\\n", " ");
        for line in joined.lines() {
            let mut recipe = line.strip_prefix('\t');
            let header = line.split('#').next().and_then(|line| line.split_once(':'));
            if let Some((targets, rest)) = header.filter(|_| recipe.is_none()) {
                let (needs, inline) =
                    rest.split_once(';').map_or((rest, None), |(a, b)| (a, Some(b)));
                if targets.contains('=') || needs.contains('=') {
                    continue;
                }
                recipe = inline;
                for target in targets.split_whitespace() {
                    makefile.targets.entry(target.into()).or_default().push(makefile.rules.len());
                }
                let prerequisites = needs.split_whitespace().map(String::from).collect();
                makefile.rules.push(Rule { prerequisites, recipe: Vec::new() });
            }
            if let (Some(rule), Some(command)) = (makefile.rules.last_mut(), recipe) {
                rule.recipe.push(command.trim().trim_start_matches(['@', '-', '+']).into());
            }
        }
        makefile
    }

    /// The commands of a target and of all that it needs.
    fn commands(&self, target: &str) -> Vec<&str> {
        let mut pending = vec![target];
        let (mut seen_targets, mut seen_rules) = (BTreeSet::new(), BTreeSet::new());
        let mut commands = Vec::new();
        while let Some(target) = pending.pop() {
            let places = self.targets.get(target).filter(|_| seen_targets.insert(target));
            for &at in places.into_iter().flatten().filter(|at| seen_rules.insert(**at)) {
                commands.extend(self.rules[at].recipe.iter().map(String::as_str));
                pending.extend(self.rules[at].prerequisites.iter().map(String::as_str));
            }
        }
        commands.retain(|command| !command.is_empty() && !command.starts_with('#'));
        commands
    }

    fn is_usable(&self, kind: Kind, target: &str, installed: Installed) -> bool {
        let commands = self.commands(target);
        let can_start = |command: &&str| {
            let program = command.split_whitespace().find(|word| !word.contains('='));
            program.is_some_and(|name| name.starts_with("./") || name == "cd" || installed(name))
        };
        self.targets.contains_key(target)
            && commands.iter().all(|command| only_checks(command))
            && (matches!(kind, Kind::Build | Kind::Test) || commands.iter().all(can_start))
    }

    fn only_calls_a_runner(&self, target: &str) -> bool {
        let commands = self.commands(target);
        let calls_runner = |command: &&str| {
            let words = command.split_whitespace().skip_while(|word| word.contains('='));
            let call = words.collect::<Vec<_>>().join(" ");
            RUNNERS.iter().any(|runner| call.starts_with(runner))
                && !command.contains(['$', '|', '>', '&', ';'])
                && !command.contains("-coverprofile")
        };
        !commands.is_empty() && commands.iter().all(calls_runner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_targets_share_one_long_rule() {
        let n = 20_000;
        let names: String = (0..n).map(|at| format!("t{at} ")).collect();
        let text = format!("test: {names}\n{names}: {names}\n{}", "\tgo test\n".repeat(n));
        assert_eq!(Makefile::parse(&text).commands("test").len(), n);
    }
}
