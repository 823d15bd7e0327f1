//! A program with its arguments, and the patterns that tables describe them with.

use super::shell::assignment;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// The first word, which may be a path.
    pub written: String,
    /// Its last part, without a version such as `@5`.
    pub program: String,
    pub arguments: Vec<String>,
}

/// A program that runs the rest of its arguments as a command, such as `uv run`.
pub struct Wrapper {
    /// Its words. Flags may stand between them.
    pub words: &'static str,
    /// Its flags that take the next word as their value.
    pub valued: &'static str,
}

/// Whether `word` is one of a pattern's alternatives, which `|` separates. `*` is any text.
pub fn matches_word(pattern: &str, word: &str) -> bool {
    pattern.split('|').any(|alternative| {
        let Some((start, rest)) = alternative.split_once('*') else { return alternative == word };
        let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
        let between = word.strip_prefix(start).and_then(|word| word.strip_suffix(end));
        between.is_some_and(|between| between.contains(middle))
    })
}

impl Call {
    /// Leading assignments are no part of a call.
    pub fn new(words: &[String]) -> Option<Self> {
        let start = words.iter().position(|word| assignment(word).is_none())?;
        let written = words[start].clone();
        let name = written.rsplit('/').next().unwrap_or_default();
        let program = name.split('@').next().unwrap_or_default().trim_end_matches(".phar").into();
        Some(Self { written, program, arguments: words[start + 1..].to_vec() })
    }

    pub fn is(&self, programs: &str) -> bool {
        matches_word(programs, &self.program)
    }

    /// Whether an argument fits the pattern. A flag fits with any value but `false`.
    pub fn has(&self, pattern: &str) -> bool {
        self.arguments.iter().any(|argument| {
            let flag = argument.split_once('=').filter(|(_, value)| *value != "false");
            matches_word(pattern, argument)
                || flag.is_some_and(|(flag, _)| matches_word(pattern, flag))
        })
    }

    /// Whether it fits one of the patterns, which commas separate. A pattern is the program, then
    /// the arguments that it has; `!a` is one that it lacks, and `^a` its first that is no flag.
    pub fn fits(&self, patterns: &str) -> bool {
        patterns.split(',').any(|pattern| {
            let mut words = pattern.split_whitespace();
            words.next().is_some_and(|programs| self.is(programs))
                && words.all(|word| match (word.strip_prefix('!'), word.strip_prefix('^')) {
                    (Some(absent), _) => !self.has(absent),
                    (_, Some(first)) => {
                        matches_word(first, self.operands("").first().unwrap_or(&""))
                    }
                    _ => self.has(word),
                })
        })
    }

    /// The values of the flags that fit a pattern.
    pub fn values(&self, flags: &str) -> Vec<&str> {
        let values = self.arguments.iter().enumerate().filter_map(|(at, argument)| match argument
            .split_once('=')
        {
            Some((flag, value)) => matches_word(flags, flag).then_some(value),
            None if matches_word(flags, argument) => Some(self.arguments.get(at + 1)?.as_str()),
            None => None,
        });
        values.collect()
    }

    pub fn value(&self, flags: &str) -> Option<&str> {
        self.values(flags).pop()
    }

    /// The arguments that are neither flags nor the values of `valued` flags, up to a `--`.
    pub fn operands(&self, valued: &str) -> Vec<&str> {
        let end = self.arguments.iter().position(|argument| argument == "--");
        let mut rest = &self.arguments[..end.unwrap_or(self.arguments.len())];
        let mut operands = Vec::new();
        while let Some((operand, after)) = skip_flags(rest, valued).split_first() {
            operands.push(operand.as_str());
            rest = after;
        }
        operands
    }

    /// The call that a wrapper makes.
    pub fn inside(&self, wrapper: &Wrapper) -> Option<Self> {
        let mut words = wrapper.words.split(' ');
        words.next().filter(|program| self.is(program))?;
        let mut rest = skip_flags(&self.arguments, wrapper.valued);
        for word in words {
            let (first, after) = rest.split_first()?;
            rest = matches_word(word, first).then(|| skip_flags(after, wrapper.valued))?;
        }
        Self::new(rest)
    }
}

/// The words from the first that is no flag.
pub fn skip_flags<'a>(mut words: &'a [String], valued: &str) -> &'a [String] {
    while let Some(flag) = words.first().filter(|word| word.starts_with(['-', '+'])) {
        let length = if matches_word(valued, flag) { 2 } else { 1 };
        words = words.get(length..).unwrap_or_default();
    }
    words
}
