//! Reads a settings file, and says exactly what is wrong with one.

use devgate_model::agent::AgentSpec;
use devgate_model::text::{INPUT_LIMIT, decode};

use super::file::{CheckEntry, SettingsFile};

#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {cause}", .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct SettingsError {
    pub file: String,
    pub line: Option<usize>,
    pub cause: String,
    pub hint: String,
}

/// Who wrote a file decides what it may set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    User,
    Repository,
}

/// `agents` are the names of the agent programs that devgate can drive.
pub fn parse(
    file: &str,
    bytes: &[u8],
    author: Author,
    agents: &[&str],
) -> Result<SettingsFile, SettingsError> {
    let fault = |line, cause: &str, hint: &str| SettingsError {
        file: file.to_owned(),
        line,
        cause: cause.to_owned(),
        hint: hint.to_owned(),
    };
    if bytes.len() > INPUT_LIMIT {
        return Err(fault(None, "the file is over 1 MiB", "check that it is the right file"));
    }
    let text = decode(bytes).ok_or_else(|| fault(None, "it is not UTF-8", "save it as UTF-8"))?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let settings: SettingsFile = toml::from_str(&text).map_err(|error| {
        let start = error.span().map(|span| text.floor_char_boundary(span.start));
        let line = start.map(|start| text[..start].matches('\n').count() + 1);
        let source = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
        let (cause, hint) = explain(error.message(), source.trim());
        fault(line, &cause, &hint)
    })?;
    let line_of = |word| text.lines().position(|line| line.contains(word)).map(|index| index + 1);
    let personal = [
        settings.notify.as_ref().map(|_| ("notify", "notify")),
        settings.sandbox.as_ref().map(|_| ("sandbox", "sandbox")),
        settings.forge.url.as_ref().map(|_| ("forge.url", "url")),
    ];
    if let Some((key, word)) = personal.into_iter().flatten().next()
        && author == Author::Repository
    {
        let cause = format!("a repository cannot set `{key}`");
        return Err(fault(line_of(word), &cause, "move it to your own devgate/config.toml"));
    }
    super::services::check(&settings)
        .map_err(|wrong| fault(wrong.line_in(&text), &wrong.cause, &wrong.hint))?;
    let names = settings.checks.iter().flat_map(|checks| checks.keys());
    if let Some(name) = names.into_iter().find(|name| is_misspelt_test(name)) {
        let cause = format!("the check `{name}` would not count as the tests");
        return Err(fault(line_of(name), &cause, "did you mean `test`?"));
    }
    if let Some(name) = settings.checks.iter().flat_map(|c| c.keys()).find(|name| *name == "setup")
    {
        let cause = "`setup` stands below `[checks]`, where it would be a check";
        return Err(fault(line_of(name), cause, "move it above the first table"));
    }
    // A shell does not split at one, and its error would not show why.
    let checks =
        settings.checks.iter().flat_map(|checks| checks.values()).filter_map(CheckEntry::command);
    for command in checks.chain(settings.setup.as_deref()).filter(|text| text.contains('\u{a0}')) {
        if let Some(line) = line_of(command) {
            let hint = "retype it, or write \\u00A0 if it is meant";
            return Err(fault(Some(line), "the command has a no-break space", hint));
        }
    }
    let own = settings.agent.roles.values().flat_map(|role| &role.agent);
    for agent in settings.agent.default.iter().chain(&settings.agent.fallback).chain(own) {
        if let AgentSpec::Named(name) = agent
            && !agents.contains(&name.as_str())
        {
            let hint = format!("use one of: {}, acp:CMD, command:CMD, host", agents.join(", "));
            return Err(fault(line_of(name), &format!("unknown agent `{name}`"), &hint));
        }
    }
    Ok(settings)
}

fn is_misspelt_test(name: &str) -> bool {
    let is_word = matches!(name, "test" | "tests" | "jest" | "text" | "rest" | "pest" | "nest");
    !is_word && strsim::damerau_levenshtein(name, "test") == 1
}

fn explain(message: &str, source: &str) -> (String, String) {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let unknown = ["unknown field", "unknown variant"].iter().position(|s| message.starts_with(s));
    if let (Some(kind), [written, known @ ..]) = (unknown, quoted.as_slice()) {
        let distance = |name: &str| strsim::damerau_levenshtein(name, &written.to_lowercase());
        let hint = match known.iter().min_by_key(|name| distance(name)) {
            Some(nearest) if distance(nearest) <= 2 => format!("did you mean `{nearest}`?"),
            _ => format!("use one of: {}", known.join(", ")),
        };
        return (format!("unknown {} `{written}`", ["key", "value"][kind]), hint);
    }
    let hint = match source.contains(['“', '”', '‘', '’']) {
        true => "use straight quotes".to_owned(),
        false if source.contains('\u{a0}') => "retype the line: it has a no-break space".to_owned(),
        false if source.starts_with("```") => "remove the Markdown fence".to_owned(),
        false => format!("correct this line: {}", devgate_model::text::one_line(source, 80)),
    };
    (message.trim().replace('\n', "; "), hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(text: &str) -> String {
        let error =
            parse("devgate.toml", text.as_bytes(), Author::Repository, &["claude"]).unwrap_err();
        format!("{error} / {}", error.hint)
    }

    #[test]
    fn a_fault_names_its_line_and_the_fix() {
        assert_eq!(
            fault("[checks]\r\ntest = { run = 'x', timout = '1m' }\r\n"),
            "devgate.toml:2: unknown key `timout` / did you mean `timeout`?"
        );
        assert!(fault("[checks]\ntest = 5").starts_with("devgate.toml:2: invalid type"));
        assert!(fault("[checks]\ntset = 'x'").ends_with("did you mean `test`?"));
        assert!(fault("[checks]\ntest = ' '").contains("would always pass"));
        assert!(fault("setup = “npm ci”").ends_with("use straight quotes"));
        assert!(fault("setup\u{a0}= 'npm ci'").ends_with("no-break space"));
        assert!(fault("[agent]\rdefault = 'Claude'").starts_with("devgate.toml:2: unknown agent"));
        assert!(
            fault("[checks]\ntest = 'npm\u{a0}test'").contains(":2: the command has a no-break")
        );
        assert!(fault("[ci]\ntimeout = '-1m'").contains("not a length of time"));
    }

    #[test]
    fn a_repository_cannot_reach_beyond_itself() {
        assert!(fault("[sandbox]\nenabled = false").contains("cannot set `sandbox`"));
        assert!(fault("[forge]\nurl = 'https://x.example'").contains("cannot set `forge.url`"));
        assert!(fault("copy = ['../../.netrc']").contains("inside the repository"));
    }

    #[test]
    fn garbled_input_never_panics() {
        let samples = [
            "setup = 'npm ci'\ncopy = ['a/.env']\n[checks]\ntest = { run = 'x', timeout = '1h 30m' }\n",
            "[agent]\nroles.code = { agent = 'acp:x' }\n[sandbox]\nenabled = true\n",
        ];
        devgate_testkit::garble::never_panics(&samples, |text| {
            let _ = parse("devgate.toml", text.as_bytes(), Author::Repository, &["claude"]);
        });
    }
}
