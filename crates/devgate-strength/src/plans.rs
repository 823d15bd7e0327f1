//! Turns a change into one plan for each source file.

use std::path::Path;
use std::time::Duration;

use devgate_lang::mutants::{Changed, Plan};
use devgate_lang::{Language, paths};
use devgate_model::change::{FileChange, FileKind};
use devgate_model::text::decode_lossy;
use similar::{DiffTag, TextDiff};

const DIFF_TIME_LIMIT: Duration = Duration::from_secs(2);

pub struct Plans {
    pub files: Vec<Plan>,
    /// Whether a source file could not be read as UTF-8, and so has no plan.
    pub has_unread_file: bool,
}

impl Plans {
    pub fn of(tree: &Path, changes: &[FileChange]) -> Self {
        let mut plans = Self { files: Vec::new(), has_unread_file: false };
        for change in changes {
            let is_file = |kind| matches!(kind, FileKind::Regular | FileKind::Executable);
            let path = change.path();
            if !change.new.as_ref().is_some_and(|new| is_file(new.kind))
                || Language::of(path).is_none()
                || paths::role(path) != paths::Role::Code
            {
                continue;
            }
            // Git's filters can make the file differ from its blob.
            let Ok(source) = fs_err::read_to_string(tree.join(path)) else {
                plans.has_unread_file = true;
                continue;
            };
            let old = decode_lossy(change.old.as_ref().map_or(&[], |old| &old.bytes));
            plans.files.extend(Plan::new(path, &source, &changed(&old, &source)));
        }
        plans
    }
}

/// Line endings and trailing spaces are no change.
fn changed<'a>(old_source: &'a str, new_source: &str) -> Changed<'a> {
    let (old, new) = (lines(old_source), lines(new_source));
    let mut changed = Changed { old_source, ..Changed::default() };
    for step in TextDiff::configure().timeout(DIFF_TIME_LIMIT).diff_slices(&old, &new).ops() {
        let (tag, removed, added) = step.as_tag_tuple();
        if tag != DiffTag::Equal {
            changed.lines.extend(added.start + 1..added.end + 1);
            let lost = old[removed].iter().filter(|line| !line.is_empty()).count();
            changed.gaps.extend((lost > added.len()).then_some(added.start + 1));
        }
    }
    changed
}

fn lines(source: &str) -> Vec<&str> {
    source.trim_start_matches('\u{feff}').lines().map(str::trim_end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_edits_are_changes() {
        let found = changed("a\nb\nc\nd\n", "\u{feff}a \r\nB\r\nc\r\n");
        assert_eq!((Vec::from_iter(found.lines), Vec::from_iter(found.gaps)), (vec![2], vec![4]));
    }
}
