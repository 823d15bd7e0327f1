//! One statement of a CI step, and the command that runs it here.

use devgate_lang::LANGUAGES;
use devgate_lang::project::call::matches_word;
use devgate_lang::project::ci::{self, ROOT, Step};
use devgate_lang::project::judge::Variables;
use devgate_lang::project::shell::{self, Statement, quote};
use devgate_lang::project::toolchain::Toolchain;
use devgate_lang::project::{Effect, Judgement};
use devgate_model::service::World;
use regex::regex;

/// The variables with which CI sets up its own machine, in any language.
pub const MACHINE_VARIABLES: &str = "CI|PATH|HOME|TERM|TMPDIR|*COLOR|*COLORS|*_CACHE|*_CACHE_DIR|*_cache|\
    *_CACHE_FOLDER|*_HOME|*PROXY|*_proxy|DOCKER_*|GIT_*|DEBIAN_FRONTEND|LD_PRELOAD|BASH_ENV|ENV|FF_*";

#[derive(Clone)]
pub struct Line<'a> {
    pub step: &'a Step,
    /// As CI has it, or as it was adapted to this machine.
    pub statement: Statement,
    /// What its shell did before it: variables that are computed, and files that are sourced.
    pub before: Vec<String>,
    pub dir: String,
    /// All that it sees, with those that could not be evaluated.
    pub variables: Variables,
    pub judged: Judgement,
    /// Why it cannot run here, whatever it does.
    pub flaw: Option<Flaw>,
}

#[derive(Clone, PartialEq)]
pub enum Flaw {
    Secret,
    Unevaluated(String),
    /// Its folder is not part of the repository.
    Folder(String),
}

impl Line<'_> {
    /// The variables that belong to the project, and whose values are known.
    pub fn plain_variables(&self) -> Variables {
        let is_read = |name: &str| {
            self.before
                .iter()
                .chain([&self.statement.text])
                .any(|it| shell::variables_in(it).any(|own| own == name))
        };
        let patterns =
            LANGUAGES.iter().map(|it| it.ecosystem.machine_variables).chain([MACHINE_VARIABLES]);
        let is_machines = |name: &str| {
            name.ends_with("_VERSION") && Toolchain::named(name).is_some()
                || patterns.clone().any(|pattern| matches_word(pattern, name))
        };
        let plain = self.variables.iter().filter(|(name, value)| {
            shell::is_variable_name(name)
                && ci::unevaluated(value).is_none()
                && (!is_machines(name) || is_read(name))
        });
        plain.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// The variables that the repository's settings on the forge give, with their expressions.
    pub fn unknown_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let unknown = self.variables.iter();
        let unknown = unknown.filter_map(|(name, it)| Some((name.as_str(), ci::unevaluated(it)?)));
        unknown.filter(|(_, expression)| regex!(r"\bvars\.").is_match(expression))
    }

    /// A command for `sh -c` in `dir`. `is_global` says which variables it gets from the settings.
    pub fn command(&self, is_global: impl Fn(&str, &str) -> bool) -> String {
        let mut own = self.plain_variables();
        own.retain(|name, value| !is_global(name, value));
        let own = led_nowhere(own).into_iter();
        let assignments: Vec<_> =
            own.map(|(name, value)| format!("{name}={}", value_word(&value))).collect();
        let Statement { text, is_compound, has_pipe, .. } = &self.statement;
        let text = if text.contains("<<") {
            text.clone()
        } else {
            regex!(r"[ \t]*\\\n\s*").replace_all(text, " ").into()
        };
        let mut script =
            with_root(&self.before.iter().cloned().chain([text]).collect::<Vec<_>>().join("\n"));
        // A pipe must not hide that the tests failed, but `grep` and `head` fail in their own way.
        let fails_whole = *has_pipe && !self.judged.calls_any("grep|head|yes");
        let is_one = !is_compound && self.before.is_empty();
        let needs_bash =
            shell::needs_bash(&script) || fails_whole || !is_one && script.contains(['\n', ';']);
        if needs_bash {
            script = format!(
                "bash {} -c {}",
                if fails_whole { "-eo pipefail" } else { "-e" },
                quote(&script)
            );
        }
        if !assignments.is_empty() {
            let takes_prefix = needs_bash || is_one && !has_pipe && !script.contains(['$', '`']);
            let (start, end) = if takes_prefix { ("", "") } else { ("export ", ";") };
            script = format!("{start}{}{end} {script}", assignments.join(" "));
        }
        if script.contains(ROOT) {
            let up = "/..".repeat(self.dir.split('/').filter(|part| !part.is_empty()).count());
            script = format!("export DEVGATE_TREE=\"$PWD{up}\"; {script}");
        }
        script
    }

    /// Its text without the flags that change only what is printed or recorded.
    pub fn without_reporting(&self) -> String {
        let flags = regex!(
            r"^(-v+|-q+|--verbose|--quiet|--(no-)?colou?r(=\w+)?|--durations=\d+|--cov(erage)?(=\S+)?)$"
        );
        let valued = regex!(r" --(cov-report|junit-?xml)[= ]\S+");
        let text = valued.replace_all(&self.statement.text, "");
        Vec::from_iter(text.split(' ').filter(|word| !flags.is_match(word))).join(" ")
    }

    pub fn measures_coverage(&self) -> bool {
        self.statement.text.contains(" --cov")
    }

    pub fn kind(&self) -> Option<Effect> {
        self.judged.kind()
    }
}

/// With one name for the root of the tree.
pub fn with_root(text: &str) -> String {
    regex!(r"\$GITHUB_WORKSPACE\b|\$\{GITHUB_WORKSPACE\}")
        .replace_all(text, regex::NoExpand(ROOT))
        .into()
}

/// A value as one word, in which only the root of the tree is expanded.
pub fn value_word(value: &str) -> String {
    let parts = value
        .split(ROOT)
        .map(|part| if part.is_empty() && !value.is_empty() { String::new() } else { quote(part) });
    parts.collect::<Vec<_>>().join(&format!("\"{ROOT}\""))
}

/// An address that is no service's of the run would be a server of the user's own.
pub fn led_nowhere(mut variables: Variables) -> Variables {
    let mut world = World::default();
    world.adopt(variables.clone());
    let is_server = |name: &str, value: &str| !value.contains("sqlite") && !name.contains("PASS");
    world.env.retain(|name, _| variables.get(name).is_some_and(|value| is_server(name, value)));
    variables.extend(world.env);
    variables
}
