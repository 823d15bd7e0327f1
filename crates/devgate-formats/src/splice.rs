//! Marked blocks in a pull request's body. Every byte outside a block is left as it is.

use std::ops::Range;

use devgate_model::inert::Fence;

/// The most characters that devgate lets a body have.
pub const BODY_LIMIT: usize = 60_000;

pub const TEST_PLAN: Block = Block("devflow:test-plan");
/// The commit, checks and proof.
pub const EVIDENCE: Block = Block("devgate:evidence");
/// Why the pull request is a draft.
pub const DRAFT: Block = Block("devgate:draft");

/// The text between `<!-- NAME -->` and `<!-- /NAME -->`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block(pub &'static str);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error(
        "malformed body: the `{0}` markers must be one pair, each alone on a line outside code"
    )]
    Markers(&'static str),
    #[error("malformed body: it ends inside an open code fence")]
    OpenFence,
}

enum Place {
    /// From the start marker through the end marker.
    Found(Range<usize>),
    Absent,
    AbsentInOpenFence,
}

impl Block {
    fn markers(self) -> [String; 2] {
        [format!("<!-- {} -->", self.0), format!("<!-- /{} -->", self.0)]
    }

    /// The content between its markers, with no final newline.
    pub fn wrap(self, content: &str) -> String {
        let [start, end] = self.markers();
        format!("{start}\n{}\n{end}", content.trim_end_matches(['\r', '\n']))
    }

    /// The body with `content`, which has no markers, in this block. A missing block is appended.
    pub fn put(self, body: &str, content: &str) -> Result<String, Malformed> {
        let is_crlf = body.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        let newline = if is_crlf { "\r\n" } else { "\n" };
        let block = self.wrap(content).replace("\r\n", "\n").replace('\n', newline);
        // Content that holds a marker or an open fence would make the block unreadable.
        self.locate(&block)?;
        match self.locate(body)? {
            Place::Found(old) => Ok([&body[..old.start], &block, &body[old.end..]].concat()),
            Place::Absent => Ok(crate::append_paragraph(body, &block, newline)),
            Place::AbsentInOpenFence => Err(Malformed::OpenFence),
        }
    }

    /// The content, without the markers.
    pub fn read(self, body: &str) -> Result<Option<&str>, Malformed> {
        let Place::Found(range) = self.locate(body)? else { return Ok(None) };
        let [start, end] = self.markers();
        Ok(Some(body[range.start + start.len()..range.end - end.len()].trim_matches(['\r', '\n'])))
    }

    /// The body without this block and the line breaks that set it apart.
    pub fn remove(self, body: &str) -> Result<String, Malformed> {
        fn without_gap<'a>(text: &'a str, strip: fn(&'a str, &str) -> Option<&'a str>) -> &'a str {
            (0..2).fold(text, |text, _| strip(text, "\r\n").or(strip(text, "\n")).unwrap_or(text))
        }
        let Place::Found(range) = self.locate(body)? else { return Ok(body.to_owned()) };
        let (before, after) = (&body[..range.start], &body[range.end..]);
        let is_set_apart =
            before.is_empty() || before.ends_with("\n\n") || before.ends_with("\n\r\n");
        Ok(match after {
            "" => without_gap(before, |text, end| text.strip_suffix(end)).to_owned(),
            _ if is_set_apart => {
                [before, without_gap(after, |t, end| t.strip_prefix(end))].concat()
            }
            _ => [before, after].concat(),
        })
    }

    fn locate(self, body: &str) -> Result<Place, Malformed> {
        let markers = self.markers();
        let mut found = Vec::new();
        let mut fence: Option<Fence> = None;
        let mut offset = 0;
        for raw in body.split_inclusive('\n') {
            let line = raw.trim_end_matches(['\r', '\n']);
            if markers.iter().any(|marker| line.contains(marker)) {
                let which = markers.iter().position(|marker| marker == line && fence.is_none());
                found.push((which, offset));
            }
            fence = match fence {
                Some(open) => (!open.is_closed_by(line)).then_some(open),
                None => Fence::opened_by(line),
            };
            offset += raw.len();
        }
        match found[..] {
            [] if fence.is_some() => Ok(Place::AbsentInOpenFence),
            [] => Ok(Place::Absent),
            [(Some(0), start), (Some(1), end)] => Ok(Place::Found(start..end + markers[1].len())),
            _ => Err(Malformed::Markers(self.0)),
        }
    }
}
