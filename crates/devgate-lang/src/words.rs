//! The words of plain text.

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').filter(|w| !w.is_empty())
}

pub fn mentions(text: &str, name: &str) -> bool {
    words(text).any(|word| word == name)
}
