//! Takes a job's steps apart into lines that can each be judged, and run without the others.

use std::collections::VecDeque;

use devgate_lang::LANGUAGES;
use devgate_lang::project::call::matches_word;
use devgate_lang::project::ci::{self, Job, Obstacle, ROOT, Step};
use devgate_lang::project::ecosystem::Adapting;
use devgate_lang::project::judge::{Variables, judge_step};
use devgate_lang::project::shell::{self, Statement, quote};

use devgate_lang::project::{Call, Folder, without_rewriting_hooks};
use regex::{Captures, regex};

use super::line::{Flaw, Line, MACHINE_VARIABLES, value_word, with_root};

/// No statement is adapted in more steps than this.
const MOST_ADAPTATIONS: usize = 8;

/// The state of one step's shell.
struct Shell<'a> {
    folder: Result<Folder<'a>, String>,
    /// Where `before` starts.
    start: String,
    before: Vec<String>,
    exported: Variables,
    local: Variables,
    /// The tracked files that the job makes executable, which would be undone here.
    executables: Vec<String>,
}

pub fn lines<'a>(job: &'a Job, root: &Folder<'_>) -> Vec<Line<'a>> {
    let (mut lines, mut of_job) = (Vec::new(), job.variables.clone());
    let mut executables = Vec::new();
    for step in &job.steps {
        let mut exported = of_job.clone();
        let own = step.variables.iter().map(|(name, it)| (name.clone(), filled(it, &of_job)));
        exported.extend(own);
        let (script, folder) =
            (filled(&step.script, &exported), enter(root, &filled(&step.dir, &exported)));
        let start = folder.as_ref().map(|it| it.dir.clone()).unwrap_or_default();
        let mut shell = Shell {
            folder,
            start,
            before: Vec::new(),
            exported,
            local: Variables::new(),
            executables,
        };
        if matches!(step.obstacle, Some(Obstacle::Action | Obstacle::OtherShell)) {
            let statement = Statement { text: step.script.clone(), ..Statement::default() };
            lines.push(shell.line(step, statement, root));
            executables = shell.executables;
            continue;
        }
        let mut pending: VecDeque<_> =
            shell::statements(&script).into_iter().map(|it| (it, 0)).collect();
        while let Some((mut statement, adaptations)) = pending.pop_front() {
            if let Some((name, value)) = variable_for_later_steps(&statement, &shell.known()) {
                of_job.extend((!step.is_for_another_entry).then_some((name, value)));
            } else if !shell.absorb(&statement, root) {
                let outer = shell.exported.clone();
                shell.lift_assignments(&mut statement);
                match shell.adapt(&statement, root).filter(|_| adaptations < MOST_ADAPTATIONS) {
                    Some(script) => {
                        let own = shell.exported.iter().filter(|it| outer.get(it.0) != Some(it.1));
                        let prefix: String =
                            own.map(|(name, it)| format!("{name}={} ", value_word(it))).collect();
                        let adapted = shell::statements(&script).into_iter().rev();
                        let adapted = adapted.flat_map(|it| {
                            shell::statements(&format!(
                                "{}{}",
                                if it.is_compound { "" } else { &prefix },
                                it.text
                            ))
                        });
                        adapted.for_each(|it| pending.push_front((it, adaptations + 1)));
                    }
                    None => lines.push(shell.line(step, statement, root)),
                }
                shell.exported = outer;
            }
        }
        executables = shell.executables;
    }
    lines
}

/// With the values that earlier steps gave to `${{ env.NAME }}`.
fn filled(text: &str, known: &Variables) -> String {
    let value = |found: &Captures| known.get(&found[1]).map_or(&found[0], |it| it).to_owned();
    regex!(r"\$\{\{\s*env\.(\w+)\s*\}\}").replace_all(text, value).into_owned()
}

fn enter<'a>(from: &Folder<'a>, dir: &str) -> Result<Folder<'a>, String> {
    let entered = match with_root(dir).strip_prefix(ROOT) {
        Some(rest) => from.at("").enter(&format!(".{rest}")),
        None => from.enter(dir),
    };
    entered.ok_or_else(|| dir.to_owned())
}

/// `echo "A=b" >> $GITHUB_ENV`. A value that is computed is not known.
fn variable_for_later_steps(statement: &Statement, known: &Variables) -> Option<(String, String)> {
    let command = statement.commands.last().filter(|_| !statement.is_compound)?;
    command.outputs.iter().find(|file| file.contains("GITHUB_ENV"))?;
    let (name, value) = shell::assignment(command.words.last()?)?;
    let value = without_chance(&with_root(&shell::expand(value, known)));
    let value = if is_computed(&value) { format!("${{{{ {name} }}}}") } else { value };
    Some((name.to_owned(), value))
}

/// A throw-away key that CI makes at random serves as well if it is fixed.
fn without_chance(value: &str) -> String {
    let random = regex!(r"\$\((?:openssl rand -(hex|base64) ([0-9]{1,3})|uuidgen)\)");
    let fixed = random.replace_all(value, |found: &Captures| {
        let Some(bytes) = found.get(2).and_then(|it| it.as_str().parse::<usize>().ok()) else {
            return "00000000-0000-4000-8000-000000000000".to_owned();
        };
        if &found[1] == "hex" {
            return "00".repeat(bytes);
        }
        "A".repeat((bytes * 4).div_ceil(3)) + &"=".repeat((3 - bytes % 3) % 3)
    });
    fixed.into_owned()
}

fn is_computed(value: &str) -> bool {
    value.replace(ROOT, "").contains(['$', '`']) || value.starts_with(['~', '('])
}

impl<'a> Shell<'a> {
    fn known(&self) -> Variables {
        let all =
            self.exported.iter().chain(&self.local).filter(|(_, it)| ci::unevaluated(it).is_none());
        let mut known: Variables = all.map(|(name, value)| (name.clone(), value.clone())).collect();
        let up = self.folder.as_ref().map_or(0, |folder| folder.above().count());
        for name in ["GITHUB_WORKSPACE", "DEVGATE_TREE"] {
            known.insert(name.to_owned(), format!(".{}", "/..".repeat(up)));
        }
        known
    }

    /// Whether the statement only changes the shell itself.
    fn absorb(&mut self, statement: &Statement, root: &Folder<'a>) -> bool {
        let Some(command) = statement.commands.last() else { return true };
        let words: Vec<_> = command.words.iter().map(String::as_str).collect();
        let is_exported = words.first() == Some(&"export");
        let assigned: Option<Vec<_>> =
            words[usize::from(is_exported)..].iter().map(|it| shell::assignment(it)).collect();
        match (&words[..], assigned) {
            _ if !statement.functions.is_empty() => self.keep(statement, root),
            _ if statement.is_compound || statement.has_pipe => return false,
            (["set" | "shopt", ..], _) => {}
            (["chmod", .., file], _) if let Some(path) = self.tracked(file) => {
                self.executables.push(path);
            }
            (["cd" | "pushd", dir], _) if *dir != "-" => {
                let dir = if dir.contains("_WORKSPACE") || dir.contains(ROOT) {
                    dir.to_string()
                } else {
                    shell::expand(dir, &self.known())
                };
                self.folder = self.folder.clone().and_then(|folder| enter(&folder, &dir));
                match &self.folder {
                    Ok(folder) if self.before.is_empty() => self.start.clone_from(&folder.dir),
                    _ => self.before.push(statement.text.clone()),
                }
            }
            (["cd", "-"] | ["popd"], _) => {
                (self.folder, self.start) = (Ok(root.clone()), String::new());
                self.before.clear();
            }
            (["source" | ".", file], _) if !file.ends_with("/activate") => {
                self.keep(statement, root)
            }
            (["unset", names @ ..], _) => {
                self.exported.retain(|name, _| !names.contains(&name.as_str()))
            }
            ([_, ..], Some(assigned)) => {
                for (name, value) in assigned {
                    self.assign(name, value, is_exported, statement, root);
                }
            }
            _ => return false,
        }
        true
    }

    fn assign(
        &mut self,
        name: &str,
        value: &str,
        is_exported: bool,
        statement: &Statement,
        root: &Folder,
    ) {
        if !is_computed(value) && (is_exported || self.exported.contains_key(name)) {
            self.exported.insert(name.to_owned(), value.to_owned());
        } else if ci::unevaluated(value).is_some() || self.is_refused(statement, root) {
            self.exported.insert(name.to_owned(), format!("${{{{ {name} }}}}{value}"));
        } else if !matches_word(MACHINE_VARIABLES, name)
            || name == "PATH" && !value.contains("HOME")
        {
            self.exported.remove(name);
            self.local.insert(name.to_owned(), value.to_owned());
            self.before.push(statement.text.clone());
        }
    }

    fn tracked(&self, name: &str) -> Option<String> {
        self.folder.as_ref().ok().filter(|folder| folder.has(name))?.path(name)
    }

    fn is_refused(&self, statement: &Statement, root: &Folder) -> bool {
        let folder = self.folder.clone().unwrap_or_else(|_| root.clone());
        !judge_step("", &statement.text, &folder, &self.known()).only_checks()
    }

    fn keep(&mut self, statement: &Statement, root: &Folder) {
        let is_of_ci = statement.text.contains("$HOME") || statement.text.contains("~/");
        if !is_of_ci
            && ci::unevaluated(&statement.text).is_none()
            && !self.is_refused(statement, root)
        {
            self.before.push(statement.text.clone());
        }
    }

    /// Moves `A=b` from the start of a command to its variables, where an address can be replaced.
    fn lift_assignments(&mut self, statement: &mut Statement) {
        let leading = regex!(r#"^([A-Za-z_]\w*)=('[^']*'|"[^"$`\\]*"|[^\s$`'"\\~]*)[ \t]+"#);
        while statement.commands.len() == 1
            && let Some(found) = leading.captures(&statement.text)
            && !statement.text.contains(&format!("${}", &found[1]))
        {
            self.exported
                .insert(found[1].to_owned(), found[2].trim_matches(['"', '\'']).to_owned());
            statement.text =
                statement.text[found[0].len()..].trim_start_matches([' ', '\\', '\n']).to_owned();
        }
    }

    fn adapt(&self, statement: &Statement, root: &Folder) -> Option<String> {
        let (folder, variables) = (self.folder.as_ref().ok()?, &self.known());
        let words = statement.commands.first()?.words.iter().map(|it| shell::expand(it, variables));
        let call = &Call::new(&words.collect::<Vec<_>>())?;
        let text = &statement.text;
        if let Some(found) = regex!(r"^\(\s*(cd [^()]*&&[^()|]*)\)$").captures(text) {
            return Some(format!(
                "{}\ncd \"{ROOT}\"/{}",
                &found[1],
                quote(&format!("./{}", folder.dir))
            ));
        }
        if let Some(path) = self.tracked(&call.written).filter(|_| text.starts_with(&call.written))
        {
            let script = folder.text(&call.written);
            let first_line = script.lines().next().unwrap_or_default();
            let interpreter = regex!(r"^#!.*?(\w+)\s*(-\w+)?$").captures(first_line);
            // CI's own shell reads a script that names no other.
            let is_for_bash = !first_line.starts_with("#!") && path.ends_with(".sh");
            if is_for_bash || self.executables.contains(&path) {
                return Some(format!(
                    "{} {text}",
                    interpreter.as_ref().map_or("bash", |it| &it[1])
                ));
            }
        }
        // What CI installed on its own machine is on `PATH` here, or missing.
        let installed = regex!(
            r#"^"?(\$\([^()]*\)|~|\$\{?(HOME|[A-Z]+PATH)\}?)"?/(\S*/)?bin/(?<name>[\w.-]+)"?"#
        );
        if installed.is_match(text) {
            return Some(installed.replace(text, "$name").into_owned());
        }
        // A sample that is moved into place must stay, since git tracks it.
        if text.starts_with("mv ") && call.arguments.first().is_some_and(|it| folder.has_file(it)) {
            return Some(text.replacen("mv ", "cp ", 1));
        }
        // Setup may run again in a tree that it has set up before.
        if call.fits("mkdir !-p|--parents") && text.starts_with("mkdir ") {
            return Some(text.replacen("mkdir ", "mkdir -p ", 1));
        } else if text.starts_with("ln -s ") {
            return Some(text.replacen("ln -s ", "ln -sfn ", 1));
        }
        // A client finds the run's own server by its variables.
        let port = regex!(r" (-p ?|-P ?|--port[ =])(5432|3306)\b");
        if call.is("psql|createdb|dropdb|createuser|mysql|mariadb") && port.is_match(text) {
            return Some(port.replace_all(text, "").into_owned());
        }
        if regex!(r"\b(pre-commit|pre_commit|prek) run\b").is_match(text) {
            let (mut skipped, _) = without_rewriting_hooks(root);
            let already = variables
                .get("SKIP")
                .map_or(Vec::new(), |it| it.split(',').map(String::from).collect());
            skipped.retain(|id| !already.contains(id));
            if !skipped.is_empty() {
                return Some(format!(
                    "SKIP={} {text}",
                    quote(&[already, skipped].concat().join(","))
                ));
            }
        }
        let adapting = Adapting { statement, call, folder, variables };
        let mut adapted = LANGUAGES.iter().filter_map(|it| (it.ecosystem.adapt)(&adapting));
        adapted.find(|script| script != text)
    }

    fn line<'s>(&self, step: &'s Step, statement: Statement, root: &Folder) -> Line<'s> {
        let folder = self.folder.clone().unwrap_or_else(|_| root.clone());
        let functions = self
            .before
            .iter()
            .filter(|it| !shell::statements(it).iter().all(|it| it.functions.is_empty()));
        let is_needed = |earlier: &&String| {
            let name = shell::assignment(earlier).map(|(name, _)| name);
            let mut readers = self.before.iter().chain([&statement.text]);
            name.is_none_or(|name| readers.any(|it| shell::variables_in(it).any(|own| own == name)))
        };
        let before: Vec<_> = self.before.iter().filter(is_needed).cloned().collect();
        // In `out=$(gofmt -l .); test -z "$out"`, the assignment does the checking.
        let fails_by_them = regex!(r"\bexit [1-9]|^(test|\[\[?) ").is_match(&statement.text);
        let computed = before.iter().filter(|it| fails_by_them && shell::assignment(it).is_some());
        let whole = Vec::from_iter(functions.chain(computed).chain([&statement.text]).cloned());
        let text = if statement.commands.is_empty() { String::new() } else { whole.join("\n") };
        let judged = judge_step(&step.name, &text, &folder, &self.known());
        let flaw = self.flaw(&format!("{}\n{}", before.join("\n"), statement.text));
        Line {
            step,
            statement,
            before,
            dir: self.start.clone(),
            variables: self.exported.clone(),
            judged,
            flaw,
        }
    }

    fn flaw(&self, text: &str) -> Option<Flaw> {
        let text = with_root(text);
        let read: Vec<_> = shell::variables_in(&text).collect();
        let values = || {
            read.iter()
                .filter_map(|name| self.exported.get(*name))
                .map(String::as_str)
                .chain([text.as_str()])
        };
        let is_set = |name: &str| {
            self.exported.contains_key(name)
                || text.contains(&format!("{name}="))
                || text.contains(&format!("{name}:-"))
        };
        let unset = |pattern| read.iter().find(|name| matches_word(pattern, name) && !is_set(name));
        if values().any(ci::holds_secret)
            || unset("*TOKEN*|*SECRET*|*PASSWORD*|*_KEY|*CREDENTIAL*").is_some()
        {
            return Some(Flaw::Secret);
        }
        let folder = self.folder.as_ref().err().map(String::as_str);
        let expression = values().chain(folder).find_map(ci::unevaluated).map(String::from);
        let of_ci = unset("GITHUB_*|RUNNER_*|CI_*|GITEA_*").map(|name| format!("${name}"));
        expression.or(of_ci).map(Flaw::Unevaluated).or(self.folder.clone().err().map(Flaw::Folder))
    }
}
