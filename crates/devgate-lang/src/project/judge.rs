//! Finds out what shell text does, also through the scripts and tasks that it calls.

use std::collections::{BTreeMap, BTreeSet};

use regex::regex;

use super::call::{Call, Wrapper, matches_word, skip_flags};
use super::ecosystem::{Reading, Script, look_up};
use super::effect::Effect;
use super::folder::Folder;
use super::shell::{self, Command};
use super::{pre_commit, programs, tasks};
use crate::{LANGUAGES, Language, paths};

pub type Variables = BTreeMap<String, String>;

#[derive(Clone, Debug, Default)]
pub struct Judgement {
    pub effects: BTreeSet<Effect>,
    /// Each effect of a language's tool, with the language's name and the folder.
    pub work: BTreeSet<(Effect, &'static str, String)>,
    /// Every call, with those inside wrappers and scripts.
    pub calls: Vec<Call>,
    /// The program that does the checking, if it is known.
    pub tool: Option<String>,
    /// How many of the calls may fail the command by what they find.
    pub judges: usize,
    /// It runs tests whose language is not known.
    pub has_unknown_tests: bool,
    /// The programs that the machine must have.
    pub needs: BTreeSet<String>,
    /// The programs that installing the project's dependencies may bring.
    pub packaged: BTreeSet<String>,
}

impl Judgement {
    pub fn has(&self, effect: Effect) -> bool {
        self.effects.contains(&effect)
    }

    /// The gravest reason never to run it.
    pub fn refused(&self) -> Option<Effect> {
        self.effects.last().copied().filter(|effect| effect.refusal().is_some())
    }

    /// The kind of check that it is. What also runs tests is a test check.
    pub fn kind(&self) -> Option<Effect> {
        let order = [Effect::Test, Effect::Lint, Effect::Typecheck, Effect::Format, Effect::Build];
        order.into_iter().find(|kind| self.has(*kind))
    }

    /// Whether it checks and ends, and changes nothing that lasts.
    pub fn only_checks(&self) -> bool {
        self.refused().is_none() && !self.has(Effect::Migrates)
    }

    /// The names of the languages whose tools have an effect.
    pub fn languages(&self, effect: Effect) -> BTreeSet<&'static str> {
        self.work.iter().filter(|work| work.0 == effect).map(|work| work.1).collect()
    }

    pub fn calls_any(&self, patterns: &str) -> bool {
        self.calls.iter().any(|call| call.fits(patterns))
    }

    /// A program that it cannot start without. `installs` says whether dependencies are installed.
    pub fn missing(&self, folder: &Folder, installs: bool) -> Option<String> {
        let is_at_hand = |program: &&String| {
            folder.installed(program) || folder.checkout_has(&format!(".venv/bin/{program}"))
        };
        let packaged = self.packaged.iter().filter(|_| !installs);
        self.needs.iter().chain(packaged).find(|program| !is_at_hand(program)).cloned()
    }

    pub fn include(&mut self, other: &Self) {
        self.effects.extend(&other.effects);
        self.work.extend(other.work.iter().cloned());
        self.calls.extend(other.calls.iter().cloned());
        self.needs.extend(other.needs.iter().cloned());
        self.packaged.extend(other.packaged.iter().cloned());
    }
}

/// Where a command stands.
#[derive(Clone, Default)]
struct Context {
    /// What the nearest telling name says that it does.
    hint: Option<Effect>,
    /// The language whose tool or script it is part of.
    language: Option<&'static Language>,
    is_in_script: bool,
    /// It may not run at all.
    is_optional: bool,
}

struct Judge<'a> {
    root: Folder<'a>,
    variables: Variables,
    functions: BTreeSet<String>,
    pending: Vec<(Script, Context)>,
    /// What the name of the first shell script says that it does.
    script_hint: Option<Effect>,
    found: Judgement,
}

pub fn judge(text: &str, folder: &Folder) -> Judgement {
    judge_step("", text, folder, &Variables::new())
}

/// `name` says what commands do that devgate does not know.
pub fn judge_step(name: &str, text: &str, folder: &Folder, variables: &Variables) -> Judgement {
    let context = Context { hint: Effect::named(name), ..Context::default() };
    let mut judge = Judge {
        root: folder.at(""),
        variables: variables.clone(),
        functions: BTreeSet::new(),
        pending: vec![(Script::new("", text, folder), context)],
        script_hint: None,
        found: Judgement::default(),
    };
    let mut seen = BTreeSet::new();
    while let Some((script, context)) = judge.pending.pop() {
        // A script that calls itself with more arguments is the same script.
        let start = &script.text[..script.text.floor_char_boundary(400)];
        if seen.insert((script.name.clone(), script.dir.clone(), start.to_owned())) {
            judge.script(&script, context);
        }
    }
    let mut found = judge.found;
    found.effects.remove(&Effect::Nothing);
    // Where the commands only handle files, the names say what for.
    if found.effects.iter().all(|effect| *effect <= Effect::Files) {
        let refusal =
            Effect::named(name).filter(|it| *it == Effect::Publishes && found.has(Effect::Files));
        let effect = refusal.or(judge.script_hint.filter(|it| *it > Effect::Build));
        found.has_unknown_tests |= effect == Some(Effect::Test);
        found.effects.extend(effect);
    }
    found
}

impl Judge<'_> {
    fn script(&mut self, script: &Script, mut context: Context) {
        let named = Effect::named(&script.name);
        let also_checks = regex!(r"(?i)test|check|lint|build").is_match(&script.name);
        if named == Some(Effect::Publishes) && !also_checks {
            self.found.effects.insert(Effect::Publishes);
        }
        context.hint = named.or(context.hint);
        let mut folder = self.root.at(&script.dir);
        let statements = shell::statements(&script.text);
        self.functions.extend(statements.iter().flat_map(|it| it.functions.iter().cloned()));
        for statement in statements {
            let asks_first = regex!(r"command -v|\bwhich |\btype ").is_match(&statement.text);
            let is_optional = context.is_optional
                || statement.is_compound && (context.is_in_script || asks_first);
            let context = Context { is_optional, ..context.clone() };
            let mut here = folder.clone();
            for command in &statement.commands {
                let words = self.words(command);
                match &words[..] {
                    [cd, dir] if cd == "cd" || cd == "pushd" => {
                        here = here.enter(dir).unwrap_or(here);
                    }
                    _ => self.command(&words, &here, context.clone()),
                }
                let writes = command.outputs.iter().map(|it| programs::of_writing(it, &here));
                self.found.effects.extend(writes);
            }
            if !statement.text.starts_with('(') {
                folder = here;
            }
        }
    }

    /// With variables expanded. An assignment is remembered.
    fn words(&mut self, command: &Command) -> Vec<String> {
        let mut words = Vec::new();
        for word in &command.words {
            let expanded = shell::expand(word, &self.variables);
            match shell::assignment(&expanded) {
                // Longer values are no commands, and could double with every line.
                Some((name, value)) if value.len() < 1000 => {
                    self.variables.insert(name.to_owned(), value.to_owned());
                    words.push(expanded);
                }
                None if expanded != *word && word.starts_with('$') => {
                    words.extend(expanded.split_whitespace().map(String::from));
                }
                _ => words.push(expanded),
            }
        }
        words
    }

    fn command(&mut self, words: &[String], folder: &Folder, mut context: Context) {
        let Some(mut call) = Call::new(words) else { return };
        if self.functions.contains(&call.written) {
            return;
        }
        let mut is_outermost = true;
        loop {
            self.found.calls.push(call.clone());
            if programs::only_prints_its_version(&call) {
                return;
            }
            let meaning = meaning(&call, folder);
            let language = meaning.as_ref().and_then(|(language, _)| *language);
            let is_builtin = matches!(&meaning, Some((None, Meaning::Does(reading)))
                if reading.effects.iter().any(|it| *it <= Effect::Inspects));
            if is_outermost && !is_builtin && !context.is_optional {
                self.require(&call, language, meaning.is_some());
            }
            context.language = language.or(context.language);
            if !is_builtin && !matches!(meaning, Some((_, Meaning::Wraps(_)))) {
                self.found.effects.extend(programs::of_flags(&call));
            }
            match meaning {
                Some((_, Meaning::Wraps(inner))) => call = inner,
                Some((_, Meaning::Does(reading))) => {
                    return self.record(&call, reading, folder, context);
                }
                None => return self.unknown(&call, folder, context),
            }
            is_outermost &= language.is_none();
        }
    }

    fn require(&mut self, call: &Call, language: Option<&Language>, is_known: bool) {
        let ecosystem = language.map(|language| language.ecosystem);
        let is_from_machine = ecosystem.map_or(is_known, |it| call.is(it.from_machine));
        if call.written.contains(['/', '$', '`']) {
            self.found.needs.extend(ecosystem.map(|it| it.toolchain.program.to_owned()));
        } else if is_from_machine && (ecosystem.is_some() || call.is(tasks::PROGRAMS)) {
            self.found.needs.insert(call.written.clone());
        } else if !call.is("source|.|exec|command|time") {
            self.found.packaged.insert(call.written.clone());
        }
    }

    fn record(&mut self, call: &Call, reading: Reading, folder: &Folder, context: Context) {
        let may_judge =
            |effect: &Effect| *effect == Effect::Unknown || effect.check_name().is_some();
        self.found.judges +=
            usize::from(reading.scripts.is_empty() && reading.effects.iter().any(may_judge));
        for effect in reading.effects {
            let effect = match effect {
                Effect::Inspects if context.is_in_script && !context.is_optional => {
                    context.hint.filter(|hint| hint.check_name().is_some()).unwrap_or(effect)
                }
                Effect::Unknown => context.hint.unwrap_or(effect),
                known => known,
            };
            if effect.check_name().is_some() && Some(effect) >= self.found.kind() {
                self.found.tool = Some(call.program.clone()).filter(|it| !it.contains('$'));
            }
            self.found.has_unknown_tests |= effect == Effect::Test && context.language.is_none();
            self.found.effects.insert(effect);
            self.found
                .work
                .extend(context.language.map(|it| (effect, it.name, folder.dir.clone())));
        }
        if !context.is_optional {
            self.found.needs.extend(reading.needs);
        }
        let inner = Context { is_in_script: true, ..context };
        self.pending.extend(reading.scripts.into_iter().map(|script| (script, inner.clone())));
    }

    /// A program that no table knows is judged by its file, if the project has it, and its name.
    fn unknown(&mut self, call: &Call, folder: &Folder, mut context: Context) {
        let is_shell = call.is("sh|bash|dash|zsh|source|.");
        let file = skip_flags(&call.arguments, "-o|-eo|-euo").first().filter(|_| is_shell);
        let file = file.unwrap_or(&call.written);
        if file.ends_with("/activate") {
            return;
        }
        let Some((file, text)) = own_file(file, folder) else {
            let words = [&call.program].into_iter().chain(call.arguments.first());
            let named = words.filter_map(|word| Effect::named(word)).max();
            // An unknown program of CI's machine installs nothing of the project, whatever it is called.
            let hint = stronger(named, context.hint);
            context.hint = hint.filter(|it| *it != Effect::Installs || context.is_in_script);
            return self.record(call, Effect::Unknown.into(), folder, context);
        };
        let first_line = text.lines().next().unwrap_or_default();
        let is_script = regex!(r"^#!.*\b(ba|da|z|k)?sh\b").is_match(first_line)
            || !first_line.starts_with("#!") && (is_shell || file.ends_with(".sh"));
        let name = paths::file_name(&file);
        if is_script {
            let script = Script::new(paths::stem(name), text, folder);
            self.script_hint = self.script_hint.or(Effect::named(&script.name)).or(context.hint);
            context.language = None;
            return self.record(call, vec![script].into(), folder, context);
        }
        let is_test = paths::is_named_as_test(&file);
        if !is_test && text_publishes(&text) {
            self.found.effects.insert(Effect::Publishes);
        }
        // Whatever its name says, such a script only decides what CI does next.
        if file.starts_with(".github/") && regex!("GITHUB_(OUTPUT|EVENT_PATH)").is_match(&text) {
            return self.record(call, Effect::Aside.into(), folder, context);
        }
        let named = if is_test { Some(Effect::Test) } else { Effect::named(paths::stem(name)) };
        context.hint = stronger(named, context.hint);
        context.language = Language::of(&file).or(context.language);
        self.record(call, Effect::Unknown.into(), folder, context);
    }
}

/// A command's own name counts before that of its script or step, unless that is a refusal.
fn stronger(own: Option<Effect>, outer: Option<Effect>) -> Option<Effect> {
    match outer {
        Some(Effect::Publishes | Effect::Aside) => own.max(outer),
        // `check.js` in a script called `test` runs the tests.
        Some(Effect::Test) if own == Some(Effect::Lint) => outer,
        _ => own.or(outer),
    }
}

/// The file that a word names. A script often finds its neighbours through a variable.
fn own_file(word: &str, folder: &Folder) -> Option<(String, String)> {
    let after_variable = regex!(r"^.*[$)`][^/]*/").replace(word, "");
    let places = ["", "scripts/", "script/", "bin/", "ci/", "tools/"];
    let guesses = places.iter().filter(|place| place.is_empty() || after_variable != word);
    let mut names = guesses.map(|place| format!("{place}{after_variable}"));
    let name = names.find(|name| folder.has_file(name))?;
    let text = folder.text(&name);
    Some((folder.path(&name)?, text))
}

/// Whether code in any language spells out a command that publishes.
pub fn text_publishes(text: &str) -> bool {
    let is_separator = |c: char| !c.is_alphanumeric() && !"-_:".contains(c);
    let words: Vec<_> = text.split(is_separator).filter(|word| !word.is_empty()).collect();
    let verbs = "publish|push|upload|deploy|apply";
    words.windows(2).filter(|pair| matches_word(verbs, pair[1])).any(|pair| {
        let Some(call) = Call::new(&[pair[0].to_owned(), pair[1].to_owned()]) else { return false };
        let tables = LANGUAGES.iter().map(|it| it.ecosystem.tools).chain([programs::TOOLS]);
        tables.filter_map(|tools| look_up(tools, &call)).any(|it| it == Effect::Publishes)
    })
}

enum Meaning {
    Does(Reading),
    Wraps(Call),
}

fn meaning(call: &Call, folder: &Folder) -> Option<(Option<&'static Language>, Meaning)> {
    let is_path = call.written.contains('/') && !call.written.starts_with('/');
    // `scripts/coverage` is the project's own, where `bin/rails` and `./gradlew` are their tools'.
    let is_tools_place = regex!(r"(^\.|bin|\.\.)/[^/]+$").is_match(&call.written);
    if is_path && !is_tools_place && !call.program.contains('.') && folder.has_file(&call.written) {
        return None;
    }
    for &language in LANGUAGES {
        let ecosystem = language.ecosystem;
        let inner = |wrapper: &Wrapper| call.inside(wrapper).map(Meaning::Wraps);
        // After `uv run`, a word such as `check` is the inner command's, and no row's business.
        let mut explicit = ecosystem.wrappers.iter().filter(|wrapper| wrapper.words.contains(' '));
        let meaning = (ecosystem.read)(call, folder)
            .map(Meaning::Does)
            .or_else(|| explicit.find_map(inner))
            .or_else(|| look_up(ecosystem.tools, call).map(|effect| Meaning::Does(effect.into())))
            .or_else(|| ecosystem.wrappers.iter().find_map(inner));
        if let Some(meaning) = meaning {
            return Some((Some(language), meaning));
        }
    }
    if is_path {
        return None;
    }
    let shell = Wrapper { words: "sh|bash", valued: "" };
    let launched = call.inside(&shell).filter(|it| it.written.contains('/') && !it.is("sh|bash"));
    if let Some(inner) = launched.filter(|inner| meaning(inner, folder).is_some()) {
        return Some((None, Meaning::Wraps(inner)));
    }
    let inner = programs::WRAPPERS.iter().find_map(|wrapper| call.inside(wrapper));
    if let Some(inner) = inner.filter(|_| !call.fits("command -v")) {
        return Some((None, Meaning::Wraps(inner)));
    }
    let reading = tasks::read(call, folder)
        .or_else(|| pre_commit::read(call, folder))
        .or_else(|| programs::read(call, folder))
        .or_else(|| look_up(programs::TOOLS, call).map(Reading::from))?;
    Some((None, Meaning::Does(reading)))
}
