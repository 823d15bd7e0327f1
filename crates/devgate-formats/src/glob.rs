//! The globs of a test-plan line. Unlike git's, `**` crosses `/` wherever it stands.

const LONGEST: usize = 120;

fn is_glob_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._/*?-".contains(c)
}

pub fn is_valid(glob: &str) -> bool {
    (1..=LONGEST).contains(&glob.len()) && glob.chars().all(is_glob_char)
}

/// Whether `glob` covers the whole of `path`. An invalid glob covers everything, so that it can
/// only make evidence stale.
pub fn covers(glob: &str, path: &str) -> bool {
    if !is_valid(glob) {
        return true;
    }
    let path: Vec<char> = path.chars().collect();
    // `reached[n]`: the glob so far can match the first `n` characters.
    let mut reached = vec![false; path.len() + 1];
    reached[0] = true;
    let mut rest = glob;
    while !rest.is_empty() {
        let part = ["**/", "**"].into_iter().find(|p| rest.starts_with(p)).unwrap_or(&rest[..1]);
        rest = &rest[part.len()..];
        let mut next = vec![reached[0] && part.starts_with('*')];
        let mut started = false;
        for (n, &c) in path.iter().enumerate() {
            started |= reached[n];
            next.push(match part {
                "**/" => reached[n + 1] || started && c == '/',
                "**" => reached[n + 1] || started,
                "*" => reached[n + 1] || next[n] && c != '/',
                "?" => reached[n] && c != '/',
                literal => reached[n] && literal.starts_with(c),
            });
        }
        reached = next;
    }
    reached[path.len()]
}

/// A valid glob that covers at least what `written` was meant to.
pub(crate) fn repair(written: &str) -> Option<String> {
    let path = written.trim().trim_matches(['`', '"', '\'']).replace('\\', "/");
    let path = path.trim_start_matches("./").trim_start_matches('/');
    let path = match path.find('{') {
        Some(at) => format!("{}**", &path[..at]),
        None if path.ends_with('/') => format!("{path}**"),
        None if path == "." => "**".to_owned(),
        None => path.to_owned(),
    };
    let literals: Vec<_> = path.split(|c| !is_glob_char(c)).collect();
    let wildcard = if path.contains('[') { "*" } else { "?" };
    let mut glob = literals.join(wildcard);
    if glob.len() > LONGEST {
        glob.replace_range(LONGEST - 2.., "**");
    }
    is_valid(&glob).then_some(glob)
}
