//! Drafts on forges that mark them in the title.

/// The prefixes that a forge takes, in any case. The first is the one that devgate writes.
pub(super) struct DraftPrefixes(pub &'static [&'static str]);

impl DraftPrefixes {
    pub fn strip<'a>(&self, title: &'a str) -> &'a str {
        let rest = self.0.iter().find_map(|prefix| {
            let (start, rest) = title.split_at_checked(prefix.len())?;
            start.eq_ignore_ascii_case(prefix).then_some(rest)
        });
        rest.map_or(title, |rest| self.strip(rest.trim_start()))
    }

    pub fn title(&self, title: &str, draft: bool) -> String {
        match self.0.first().filter(|_| draft) {
            Some(prefix) => format!("{prefix} {}", self.strip(title)),
            None => self.strip(title).into(),
        }
    }
}
