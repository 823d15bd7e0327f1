//! A change as a patch that fits a prompt: every file named, the readable ones first.

use std::time::Duration;

use devgate_model::change::{FileChange, Version};
use devgate_model::text::decode;
use similar::TextDiff;

const DIFF_TIME_LIMIT: Duration = Duration::from_millis(500);
const MOST_NAMED: usize = 300;

const GENERATED_ENDINGS: &[&str] = &[
    ".lock",
    ".lockb",
    "-lock.json",
    "-lock.yaml",
    "shrinkwrap.json",
    "go.sum",
    ".min.js",
    ".min.css",
    ".map",
    ".pb.go",
    "_pb2.py",
    ".svg",
];

/// One file's part of a patch.
pub struct FilePatch {
    pub title: String,
    /// The hunks, or why they are not shown.
    pub hunks: Result<String, &'static str>,
}

pub fn file_patch(change: &FileChange) -> FilePatch {
    let title = match (&change.old, &change.new) {
        (None, _) => format!("{} (new)", change.path()),
        (_, None) => format!("{} (deleted)", change.path()),
        (Some(old), Some(new)) if old.path != new.path => {
            format!("{} (was {})", new.path, old.path)
        }
        (Some(old), Some(new)) if old.kind != new.kind => {
            format!("{} (now {:?})", new.path, new.kind)
        }
        _ => change.path().to_owned(),
    };
    let hunks = match (text(&change.old), text(&change.new)) {
        _ if GENERATED_ENDINGS.iter().any(|end| change.path().ends_with(end)) => Err("generated"),
        (Some(old), Some(new)) => {
            let diff = TextDiff::configure().timeout(DIFF_TIME_LIMIT).diff_lines(&*old, &*new);
            Ok(diff.unified_diff().missing_newline_hint(false).to_string())
        }
        _ => Err("binary"),
    };
    FilePatch { title, hunks }
}

fn text(version: &Option<Version>) -> Option<std::borrow::Cow<'_, str>> {
    let text = decode(version.as_ref().map_or(&[], |version| &version.bytes))?;
    (!text.contains('\0')).then_some(text)
}

/// Small files come whole; the large ones share what is left of `budget` bytes.
pub fn render(changes: &[FileChange], budget: usize) -> String {
    let patches: Vec<FilePatch> = changes.iter().take(MOST_NAMED).map(file_patch).collect();
    let mut sizes: Vec<usize> = patches.iter().flat_map(|p| &p.hunks).map(String::len).collect();
    sizes.sort_unstable();
    let (mut left, mut share) = (budget, usize::MAX);
    for (index, size) in sizes.iter().enumerate() {
        let even = left / (sizes.len() - index);
        if *size > even {
            share = even;
            break;
        }
        left -= size;
    }
    let mut out = String::new();
    for FilePatch { title, hunks } in patches {
        out += &match hunks {
            Err(why) => format!("=== {title}: {why}, not shown\n"),
            Ok(hunks) if hunks.len() <= share => format!("=== {title}\n{hunks}"),
            Ok(hunks) => {
                let end =
                    hunks[..hunks.floor_char_boundary(share)].rfind('\n').map_or(0, |at| at + 1);
                let cut = hunks[end..].lines().count();
                format!("=== {title}\n{}[{cut} more lines: read the file]\n", &hunks[..end])
            }
        };
    }
    if changes.len() > MOST_NAMED {
        out += &format!("[{} more files]\n", changes.len() - MOST_NAMED);
    }
    out
}

#[cfg(test)]
mod tests {
    use devgate_model::change::FileKind;

    use super::*;

    fn added(path: &str, text: &str) -> FileChange {
        let new = Version { path: path.into(), kind: FileKind::Regular, bytes: text.into() };
        FileChange { old: None, new: Some(new) }
    }

    #[test]
    fn a_large_file_does_not_crowd_out_a_small_one() {
        let big = "line\n".repeat(5000);
        let changes =
            [added("Cargo.lock", &big), added("big.rs", &big), added("fix.rs", "fixed\n")];
        let patch = render(&changes, 1000);
        assert!(patch.len() < 1200, "{}", patch.len());
        assert!(patch.contains("Cargo.lock (new): generated, not shown"));
        assert!(patch.contains("more lines: read the file") && patch.ends_with("+fixed\n"));
    }
}
