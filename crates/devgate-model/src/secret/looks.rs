//! What a value looks like: generated, made up for a manual, or ordinary.

use std::collections::BTreeSet;

/// Long and odd enough that finding it in other text is no accident.
pub fn is_distinctive(value: &str) -> bool {
    let is_word = value.len() < 16 && value.bytes().all(|b| b.is_ascii_lowercase());
    value.len() >= 8 && !is_word && !value.bytes().all(|b| b.is_ascii_digit() || b == b'.')
}

pub fn is_mixed(value: &str) -> bool {
    value.len() >= 12
        && value.bytes().any(|b| b.is_ascii_digit())
        && value.bytes().any(|b| b.is_ascii_alphabetic())
}

/// Generated text changes between digits, capitals and small letters far more often than names do.
fn changes_of_class(value: &str) -> usize {
    let changes = value.as_bytes().windows(2).filter(|pair| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    });
    changes.count()
}

/// Sure enough to judge a stranger's source code by.
pub fn looks_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    let counts_up = |run: &[u8]| run.windows(2).all(|pair| pair[0].wrapping_add(1) == pair[1]);
    bytes.len() >= 20
        && is_mixed(value)
        && changes_of_class(value) * 9 >= bytes.len() * 2
        && bytes.iter().collect::<BTreeSet<_>>().len() >= 11
        && !bytes.windows(6).any(counts_up)
        && !value.starts_with("0x")
        && !is_digest(value)
}

/// Less strict, for a value of the user's own: it matters only if it turns up somewhere else.
pub fn looks_generated(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let (length, changes) = (value.len(), changes_of_class(value));
    let has_both_cases = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
    let is_odd = if has(u8::is_ascii_digit) {
        length >= 16 && changes * 5 >= length
            || length >= 12 && has_both_cases && changes * 4 >= length
            || length >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit())
    } else {
        length >= 20 && changes * 5 >= length
    };
    is_odd && value.bytes().all(|byte| byte.is_ascii_graphic()) && !is_digest(value)
}

fn is_digest(value: &str) -> bool {
    ["sha1-", "sha256", "sha384", "sha512"].iter().any(|prefix| value.starts_with(prefix))
}

/// A token of the right shape that documentation made up.
pub fn is_example(value: &str) -> bool {
    // The claims of jwt.io's sample, and the key of Azure's storage emulator.
    const PUBLISHED: [&str; 2] = ["eyJzdWIiOiIxMjM0NTY3ODkw", "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1"];
    const WORDS: [&str; 6] = ["example", "xxxxx", "your", "placeholder", "redacted", "0000000000"];
    let has = |word: &&str| value.contains(word) || value.contains(&word.to_ascii_uppercase());
    // A long key holds a short word by chance.
    PUBLISHED.iter().any(has) || value.len() <= 200 && WORDS.iter().any(has)
}

pub fn is_placeholder(value: &str) -> bool {
    const WORDS: [&str; 6] = ["changeme", "change-me", "change_me", "dummy", "***", "..."];
    let lower = value.to_ascii_lowercase();
    is_example(value)
        || value.starts_with(['$', '%', '['])
        || value.contains(['{', '<', '('])
        || WORDS.iter().any(|word| lower.contains(word))
        || ["password", "passwd", "secret", "token"].contains(&lower.as_str())
}

/// Stricter, for a value of the user's own: a real password may hold a `$`, a bracket or a word.
pub fn is_only_a_placeholder(value: &str) -> bool {
    let has_its_form = regex::regex!(
        r"(?x) ^\$[A-Z_][A-Z0-9_]*$ | ^\$[a-z]+(_[a-z]+)+$ | \$\{.*\} | ^\$\(.*\)$ | ^[<\[{%].*[>\]}%]s?$
        | (?i:^(your|my)[-_\ ]?(api|access|app|client|key|pass|secret|token)|^your[-_\ ])"
    );
    let without_signs = value.replace(['$', '%', '[', '{', '<', '('], "").replace("your", "");
    has_its_form.is_match(value) || is_placeholder(&without_signs.replace("YOUR", ""))
}
