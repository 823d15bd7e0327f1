//! What tox or Hatch does for one environment, as packages to install and commands to run.

use regex::{Captures, regex};
use serde_json::Value;

use crate::project::folder::{items, strings};
use crate::project::{Folder, quote, shell};

pub struct Environment {
    pub source: &'static str,
    /// The arguments of `pip install`.
    pub requirements: Option<String>,
    pub commands: Vec<String>,
    /// Nothing in it is left for its own tool to fill in.
    pub is_plain: bool,
}

/// What a section of tox's or Hatch's settings says.
#[derive(Default)]
pub struct Section {
    pub packages: Vec<String>,
    pub extras: Vec<String>,
    pub groups: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub commands: Vec<String>,
    pub dir: Option<String>,
    pub skips_project: bool,
}

impl Section {
    pub fn into_environment(
        self,
        source: &'static str,
        arguments: &str,
        folder: &Folder,
    ) -> Environment {
        let fill = |text: &str, arguments: &str| {
            let known = regex!(
                r"\{(posargs|args|env:\w+|toxinidir|tox_root|root|envpython|env_python|envtmpdir|env_tmp_dir|envbindir|env_bin_dir|envname|env_name|/|:)(?::([^{}]*))?\}"
            );
            let once = |text: &str| {
                known
                    .replace_all(text, |found: &Captures| match &found[1] {
                        "posargs" | "args" if !arguments.is_empty() => arguments.to_owned(),
                        "toxinidir" | "tox_root" | "root" => ".".to_owned(),
                        "envpython" | "env_python" => "python3".to_owned(),
                        "envtmpdir" | "env_tmp_dir" => ".venv/tmp".to_owned(),
                        "envbindir" | "env_bin_dir" => ".venv/bin".to_owned(),
                        "envname" | "env_name" => "py".to_owned(),
                        sign @ ("/" | ":") => sign.to_owned(),
                        _ => found.get(2).map_or("", |default| default.as_str()).to_owned(),
                    })
                    .trim()
                    .to_owned()
            };
            once(&once(text))
        };
        let pyproject = folder.toml("pyproject.toml");
        let mut requirements = Vec::new();
        if !self.skips_project
            && (pyproject["project"].is_object()
                || pyproject["build-system"].is_object()
                || folder.has("setup.py"))
        {
            let extras = if self.extras.is_empty() {
                String::new()
            } else {
                format!("[{}]", self.extras.join(","))
            };
            requirements.push(format!("-e {}", quote(&format!(".{extras}"))));
        }
        for package in self
            .packages
            .iter()
            .map(|it| fill(it, ""))
            .chain(group_requirements(&pyproject, self.groups))
        {
            requirements.push(match package.split_at_checked(2) {
                Some((flag @ ("-r" | "-c" | "-e"), file)) => {
                    format!("{flag} {}", quote(file.trim()))
                }
                _ => quote(&package),
            });
        }
        let settings = self
            .variables
            .iter()
            .filter(|(name, _)| shell::is_variable_name(name) && name != "COVERAGE_FILE");
        let prefix: String =
            settings.map(|(name, value)| format!("{name}={} ", quote(&fill(value, "")))).collect();
        let commands = self
            .commands
            .iter()
            .map(|it| format!("{prefix}{}", fill(it.trim_start_matches("- "), arguments)));
        let commands: Vec<_> = commands.collect();
        let is_plain =
            self.dir.is_none() && !commands.iter().chain(&requirements).any(|it| it.contains('{'));
        let requirements = (!requirements.is_empty()).then(|| requirements.join(" "));
        Environment { source, requirements, commands, is_plain }
    }
}

/// What these dependency groups list, with the groups that they include.
pub fn group_requirements(pyproject: &Value, mut pending: Vec<String>) -> Vec<String> {
    let (mut seen, mut requirements) = (Vec::new(), Vec::new());
    while let Some(name) = pending.pop() {
        if !seen.contains(&name) {
            let group = &pyproject["dependency-groups"][&name];
            requirements.extend(strings(group));
            pending.extend(items(group).iter().flat_map(|entry| strings(&entry["include-group"])));
            seen.push(name);
        }
    }
    requirements.sort();
    requirements.dedup();
    requirements
}
