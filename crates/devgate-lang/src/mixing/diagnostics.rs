//! Reads compilers' errors, which all name their place in one of a few ways.

use regex::regex;

use crate::Language;

/// A compiler's error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// As the compiler spells it.
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// The errors in a build's output.
pub fn diagnostics(output: &str) -> Vec<Diagnostic> {
    let one_liner = regex!(
        r"(?x)^(?:\[ERROR\]\ |vet:\ |e:\ (?:file://)?)?\s?(?<file>(?:/[^:(]+|[^\s:(]+)\.[a-z]+)
        (?: :(?<line>[0-9]+):(?<column>[0-9]+)(?::\ |\ -\ error\ |\ ) | :\[(?<l2>[0-9]+),(?<c2>[0-9]+)\]\ 
          | \((?<l3>[0-9]+),(?<c3>[0-9]+)\):\ error\  | :(?<l4>[0-9]+):\ error:\ )(?<message>.*)"
    );
    let mut found: Vec<Diagnostic> = Vec::new();
    for line in output.lines().filter(|line| !regex!(": (warning|note)").is_match(line)) {
        // javac names the symbol some lines later.
        if let Some(error) = found.last_mut().filter(|error| error.message == "cannot find symbol")
            && let Some(parts) = regex!(r"^(?:\[ERROR\])?\s+symbol:\s+(.*)").captures(line)
        {
            error.message = format!("cannot find {}", &parts[1]);
        }
        // Jest indents what ts-jest reports. Go indents what tests print.
        let line = if line.contains(" - error TS") { line.trim_start() } else { line };
        let Some(parts) = one_liner.captures(line) else { continue };
        let is_compiled = |it: &Language| it.facts.style.is_compiled || line.contains("error TS");
        // Failed assertions name their place in the same way.
        let is_failure =
            regex!(r"(?i)\bassert|^Failure").is_match(&parts["message"]) && !line.contains("error");
        if is_failure || !Language::of(&parts["file"]).is_some_and(is_compiled) {
            continue;
        }
        let number =
            |names: &[&str]| names.iter().find_map(|n| parts.name(n)?.as_str().parse().ok());
        found.push(Diagnostic {
            file: parts["file"].to_owned(),
            line: number(&["line", "l2", "l3", "l4"]).unwrap_or(1),
            column: number(&["column", "c2", "c3"]).unwrap_or(1),
            message: regex!(r"^error(\[\w+\])?: ").replace(&parts["message"], "").into_owned(),
        });
    }
    found
}
