//! Data in a pull request's body: one line of JSON in a comment, which no reader sees.

use devgate_model::text::digest;
use regex::{Captures, regex};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A new optional field keeps this number; any other change raises it.
const VERSION: u64 = 1;

/// A kind of data, by the name that its comment starts with.
#[derive(Clone, Copy)]
pub struct Comment(pub &'static str);

impl Comment {
    /// Whatever could end the comment, or mention or close something in a squashed commit's
    /// message, is written as a JSON escape.
    pub fn write(self, data: &impl Serialize) -> String {
        let json = serde_json::to_string(data).unwrap_or_default();
        let acting = regex!(r"[<>@#!&`]|://|-[-0-9]");
        let json = acting.replace_all(&json, |found: &Captures| {
            found[0].chars().map(|c| format!("\\u{:04x}", u32::from(c))).collect::<String>()
        });
        format!("<!-- {} v{VERSION} {json} -->", self.0)
    }

    pub fn is_on(self, line: &str) -> bool {
        line.strip_prefix("<!-- ").is_some_and(|rest| rest.split(' ').next() == Some(self.0))
    }

    /// `None` if it is absent, damaged or from a newer devgate.
    pub fn read<T: DeserializeOwned>(self, text: &str) -> Option<T> {
        let line = text.lines().find(|line| self.is_on(line))?.trim_end();
        let json = line.strip_prefix(&format!("<!-- {} v{VERSION} ", self.0))?;
        serde_json::from_str(json.strip_suffix(" -->")?).ok()
    }
}

/// The lines that say something, as they are after a forge's editor has had them.
pub fn telling_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty())
}

pub fn line_digest(line: &str) -> String {
    digest(line)[..5].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_and_none_of_it_acts() {
        let text =
            "--> @mira fixes #7, GH-8 and https://a.example/9 \\- ---1 \"é\"\n<!-- x".to_owned();
        let comment = Comment("devgate:x").write(&text);
        assert_eq!(Comment("devgate:x").read(&format!("a\r\n{comment}\r\n")), Some(text));
        let inner = &comment[4..comment.len() - 3];
        assert!(["--", "@", "#", "GH-8", "://", "\n", "<"].iter().all(|it| !inner.contains(it)));
        assert_eq!(Comment("devgate:x").read::<String>(&comment.replace(" v1 ", " v2 ")), None);
    }
}
