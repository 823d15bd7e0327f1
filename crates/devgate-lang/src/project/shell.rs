//! Splits shell text into statements and the commands in them. It expands and runs nothing.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Range;

use regex::{Captures, regex};

/// What may be run on its own: a command, a pipeline, an `a || b`, or a whole `if` or loop.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statement {
    /// As written.
    pub text: String,
    /// Those in substitutions too.
    pub commands: Vec<Command>,
    /// The functions that it defines.
    pub functions: Vec<String>,
    /// It has a block, a subshell or a condition, so some of its commands may not run.
    pub is_compound: bool,
    pub has_pipe: bool,
    pub in_background: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// Without their quotes, and with variables as written.
    pub words: Vec<String>,
    /// The files that its output is sent to.
    pub outputs: Vec<String>,
}

#[derive(Debug, PartialEq)]
enum Token {
    Word(String),
    Operator(&'static str),
    Output,
    Input,
}

struct Lexeme {
    token: Token,
    span: Range<usize>,
    /// The text of the command substitutions in a word.
    nested: Vec<String>,
}

pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+./:@,=%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\0', "").replace('\'', r"'\''"))
}

pub fn join(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// The name and value of a word such as `A=b`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| is_variable_name(name))
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The names of the variables that `text` reads.
pub fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let found = regex!(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)").captures_iter(text);
    found.filter_map(|found| Some(found.get(1)?.as_str()))
}

/// Puts in the values of known variables, and the defaults of others.
pub fn expand(text: &str, variables: &BTreeMap<String, String>) -> String {
    let pattern = regex!(r"\$(?:([A-Za-z_][A-Za-z0-9_]*)|\{([A-Za-z0-9_]+)(?::?[-=]([^}]*))?\})");
    let expanded = pattern.replace_all(text, |found: &Captures| {
        let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
        let default = found.get(3).map_or(&found[0], |default| default.as_str());
        variables.get(name).map_or(default, String::as_str).to_owned()
    });
    expanded.into_owned()
}

/// Whether only bash would read the text as it is meant.
pub fn needs_bash(text: &str) -> bool {
    let syntax = regex!(r"\[\[|<\(|<<<|&>|\|&|\$'|=\(| == |\{[^{}\s]*,[^{}\s]*\}");
    let expansion = regex!(r"\$\{[A-Za-z0-9_]+(/|:[0-9:]|\^|,|\[)");
    let builtin = regex!(r"(?m)(^|[;&|(])\s*(source|pushd|popd|shopt|function|declare|time)\s");
    syntax.is_match(text) || expansion.is_match(text) || builtin.is_match(text)
}

/// The end of the bracketed text that starts at `start`.
fn closing(bytes: &[u8], start: usize) -> usize {
    let (open, close) = if bytes[start] == b'{' { (b'{', b'}') } else { (b'(', b')') };
    let (mut depth, mut at, mut quote) = (0, start, None);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match quote {
            _ if byte == b'\\' && quote != Some(b'\'') => at += 1,
            Some(mark) if byte == mark => quote = None,
            Some(_) => {}
            None if byte == b'\'' || byte == b'"' => quote = Some(byte),
            None if byte == open => depth += 1,
            None if byte == close && depth == 1 => return at,
            None if byte == close => depth -= 1,
            None => {}
        }
    }
    bytes.len()
}

fn word(text: &str, start: usize) -> Lexeme {
    let bytes = text.as_bytes();
    let (mut at, mut word, mut nested, mut quote) = (start, String::new(), Vec::new(), None);
    while let Some(c) = text[at..].chars().next() {
        let next = text[at + c.len_utf8()..].chars().next();
        let mut end = at + c.len_utf8();
        match (c, next) {
            _ if Some(c) == quote => quote = None,
            _ if quote == Some('\'') => word.push(c),
            ('\\', Some(escaped)) => {
                end += escaped.len_utf8();
                word.extend((escaped != '\n').then_some(escaped));
            }
            ('$', Some('(' | '{')) | ('<' | '>' | '=', Some('('))
                if c == '$' || quote.is_none() =>
            {
                end = closing(bytes, at + 1);
                let inner = &text[at + 2..end];
                if c != '=' && next == Some('(') && !inner.starts_with('(') {
                    nested.push(inner.strip_suffix(')').unwrap_or(inner).to_owned());
                }
                word.push_str(&text[at..end]);
            }
            ('`', _) => {
                let inner = text[end..].split('`').next().unwrap_or_default();
                nested.push(inner.to_owned());
                end = text.len().min(end + inner.len() + 1);
                word.push_str(&text[at..end]);
            }
            ('\'' | '"', _) if quote.is_none() => quote = Some(c),
            _ if quote.is_none() && " \t\n;&|()<>".contains(c) => break,
            _ => word.push(c),
        }
        at = end;
    }
    Lexeme { token: Token::Word(word), span: start..at, nested }
}

fn lex(text: &str) -> Vec<Lexeme> {
    const OPERATORS: [&str; 10] = ["&&", "||", ";;", "|&", "|", ";", "&", "(", ")", "\n"];
    let (mut lexemes, mut at, mut heredocs) = (Vec::<Lexeme>::new(), 0, Vec::<String>::new());
    while at < text.len() {
        let rest = &text[at..];
        let simple = |token, length| Lexeme { token, span: at..at + length, nested: Vec::new() };
        let redirect = regex!(r"^(?:[0-9]?(?:>>|>&|>\||>|<<<|<<-?|<&|<)|&>>?)").find(rest);
        if rest.starts_with([' ', '\t']) {
            at += 1;
            continue;
        } else if rest.starts_with("\\\n") {
            at += 2;
            continue;
        } else if rest.starts_with('#') {
            at += rest.find('\n').unwrap_or(rest.len());
            continue;
        }
        let lexeme = match (redirect, OPERATORS.iter().find(|it| rest.starts_with(**it))) {
            _ if rest.starts_with("<(") || rest.starts_with(">(") => word(text, at),
            (Some(sign), _) if sign.as_str().contains('>') && !sign.as_str().ends_with('&') => {
                simple(Token::Output, sign.len())
            }
            (Some(sign), _) => simple(Token::Input, sign.len()),
            (None, Some(&"\n")) => {
                // A here-document's lines belong to the line that opens it.
                let mut length = 1;
                for mark in take(&mut heredocs) {
                    for line in rest[length..].split_inclusive('\n') {
                        length += line.len();
                        if line.trim() == mark {
                            break;
                        }
                    }
                }
                simple(Token::Operator("\n"), length)
            }
            (None, Some(operator)) => simple(Token::Operator(operator), operator.len()),
            (None, None) => word(text, at),
        };
        if let (Token::Word(mark), Some(last)) = (&lexeme.token, lexemes.last())
            && matches!(&text[last.span.clone()], "<<" | "<<-")
        {
            heredocs.push(mark.clone());
        }
        at = lexeme.span.end;
        lexemes.push(lexeme);
    }
    lexemes
}

/// Gathers one and-or list. It is split at `&&` unless a part of it decides whether another runs.
#[derive(Default)]
struct List {
    parts: Vec<(Range<usize>, Statement)>,
    current: Statement,
    span: Option<Range<usize>>,
    command: Command,
    /// The words and brackets that opened the blocks around this place.
    blocks: Vec<String>,
    in_pattern: bool,
    is_conditional: bool,
    nested: Vec<String>,
}

impl List {
    fn word(&mut self, word: String) {
        let is_first = self.command.words.is_empty();
        match word.as_str() {
            "fi" | "done" | "}" | "esac" if is_first => {
                self.blocks.pop();
                self.in_pattern = false;
            }
            _ if self.in_pattern => {}
            "then" | "else" | "elif" | "do" | "!" if is_first => {}
            "if" | "while" | "until" | "{" | "for" | "case" if is_first => {
                if word == "for" || word == "case" {
                    self.command.words.push(word.clone());
                }
                self.open(word);
            }
            "in" if self.starts_with("case") => {
                self.command = Command::default();
                self.in_pattern = true;
            }
            "{" if self.starts_with("function") => {
                self.current.functions.extend(take(&mut self.command).words.pop());
                self.open(word);
            }
            _ => self.command.words.push(word),
        }
    }

    fn open(&mut self, block: String) {
        self.blocks.push(block);
        self.current.is_compound = true;
    }

    fn starts_with(&self, word: &str) -> bool {
        self.command.words.first().is_some_and(|first| first == word)
    }

    fn end_command(&mut self) {
        let is_loop_head = self.starts_with("for");
        let command = take(&mut self.command);
        if command != Command::default() && !is_loop_head {
            self.current.commands.push(command);
        }
    }

    fn end_part(&mut self) {
        self.end_command();
        // The commands of substitutions run first, and may hold substitutions themselves.
        while let Some(inner) = self.nested.pop() {
            let (lists, deeper) = split(&inner, false);
            self.nested.extend(deeper);
            self.current.commands.splice(..0, lists.into_iter().flat_map(|it| it.commands));
        }
        let part = take(&mut self.current);
        self.parts.extend(self.span.take().map(|span| (span, part)));
    }

    fn finish(&mut self, text: &str, in_background: bool) -> Vec<Statement> {
        self.end_part();
        let (mut parts, is_conditional) = (take(&mut self.parts), take(&mut self.is_conditional));
        if is_conditional || in_background {
            let whole = parts.into_iter().reduce(|(span, mut whole), (next, part)| {
                whole.commands.extend(part.commands);
                whole.has_pipe |= part.has_pipe;
                (span.start..next.end, whole)
            });
            parts = whole.into_iter().collect();
        }
        let statements = parts.into_iter().map(|(span, part)| Statement {
            text: text[span].trim().to_owned(),
            is_compound: part.is_compound || is_conditional,
            in_background: part.in_background || in_background,
            ..part
        });
        statements.collect()
    }
}

/// The words of each command, with the operator after it. That is empty at the end of the text.
pub fn chain(text: &str) -> Vec<(Vec<String>, &'static str)> {
    let (mut all, mut words, mut lexemes) = (Vec::new(), Vec::new(), lex(text).into_iter());
    while let Some(lexeme) = lexemes.next() {
        match lexeme.token {
            Token::Word(word) => words.push(word),
            Token::Output | Token::Input => drop(lexemes.next()),
            Token::Operator("(" | ")") => {}
            Token::Operator(operator) => all.push((take(&mut words), operator)),
        }
    }
    all.push((words, ""));
    all
}

pub fn statements(text: &str) -> Vec<Statement> {
    split(text, true).0
}

/// Unless `follows_nested`, the text of substitutions is handed back, so that depth costs no stack.
fn split(text: &str, follows_nested: bool) -> (Vec<Statement>, Vec<String>) {
    let (mut all, mut list, mut unfollowed) = (Vec::new(), List::default(), Vec::new());
    let mut lexemes = lex(text).into_iter().peekable();
    let mut continues = false;
    while let Some(Lexeme { token, mut span, mut nested }) = lexemes.next() {
        let is_top = list.blocks.is_empty();
        let in_test = list.starts_with("[[") && !list.command.words.contains(&"]]".to_owned());
        let goes_on = matches!(token, Token::Operator("&&" | "||" | "|" | "|&"));
        match token {
            Token::Word(word) => list.word(word),
            _ if in_test => {}
            Token::Output | Token::Input => {
                if let Some(target) = lexemes.next_if(|next| matches!(next.token, Token::Word(_))) {
                    (span.end, nested) = (target.span.end, target.nested);
                    if let (Token::Output, Token::Word(file)) = (token, target.token) {
                        list.command.outputs.push(file);
                    }
                }
            }
            Token::Operator(")") if list.in_pattern => list.in_pattern = false,
            Token::Operator(_) if list.in_pattern => {}
            Token::Operator("\n") if continues => continue,
            Token::Operator(end @ ("\n" | ";" | "&")) if is_top => {
                if let Some(own) = list.span.as_mut().filter(|_| span.len() > 1 || end == "&") {
                    own.end = span.end;
                }
                all.extend(list.finish(text, end == "&"));
                continue;
            }
            Token::Operator("&&") if is_top => {
                let tests = ["[", "[[", "test", "command", "which", "grep"];
                list.is_conditional |= tests.iter().any(|test| list.starts_with(test));
                list.end_part();
                continues = true;
                continue;
            }
            Token::Operator("(") => match lexemes.next_if(|it| it.token == Token::Operator(")")) {
                Some(close) => {
                    list.current.functions.extend(take(&mut list.command).words.pop());
                    span.end = close.span.end;
                }
                None => list.open("(".to_owned()),
            },
            Token::Operator(operator) => {
                list.end_command();
                list.is_conditional |= operator == "||";
                list.current.has_pipe |= operator == "|" || operator == "|&";
                list.current.in_background |= operator == "&";
                list.in_pattern = operator == ";;";
                if operator == ")" {
                    list.blocks.pop();
                }
            }
        }
        continues = goes_on;
        if follows_nested { &mut list.nested } else { &mut unfollowed }.extend(nested);
        list.span = Some(list.span.map_or(span.start, |own| own.start)..span.end);
    }
    all.extend(list.finish(text, false));
    (all, unfollowed)
}
