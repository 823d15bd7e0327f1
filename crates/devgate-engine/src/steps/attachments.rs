//! The tester's screenshots and transcripts: taken from its folders, and kept with the run.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use devgate_core::describe::{Attached, Shown};
use devgate_core::gates::qa;
use devgate_core::job::Attachment;
use devgate_core::run::Run;
use devgate_forges::Forge;
use devgate_model::forge::Visibility;
use devgate_model::text::{decode, digest, without_escapes};

use crate::engine::Engine;
use crate::store::RunDir;
use crate::{Result, files};

const MOST: usize = 10;
const LARGEST_IMAGE: usize = 5 << 20;
const LARGEST_TEXT: usize = 256 << 10;
const IMAGES: [(&str, &[u8]); 2] = [("png", b"\x89PNG\r\n\x1a\n"), ("jpeg", b"\xff\xd8\xff")];

/// An attachment as it was kept.
pub struct Kept {
    pub caption: String,
    pub content: Content,
}

pub enum Content {
    Image { format: &'static str, bytes: Vec<u8> },
    Text(String),
}

impl Content {
    /// By what the bytes are, whatever the file is called.
    fn of(bytes: Vec<u8>) -> std::result::Result<Self, &'static str> {
        if let Some((format, _)) = IMAGES.iter().find(|(_, start)| bytes.starts_with(start)) {
            let fits = bytes.len() <= LARGEST_IMAGE;
            return fits.then_some(Self::Image { format, bytes }).ok_or("an image may have 5 MiB");
        }
        if bytes.len() > LARGEST_TEXT {
            return Err("it is no PNG or JPEG, and a text may have 256 KiB");
        }
        let text = decode(&bytes).filter(|text| !text.contains('\0'));
        text.map(|text| Self::Text(text.into_owned())).ok_or("it is no PNG, JPEG or text")
    }
}

/// Copies each into the run's folder and renames it so, or says why it was not taken.
/// `own` are the job's folders, of which the first is its tree.
pub async fn take(
    engine: &Engine,
    run: &Run,
    own: &[PathBuf],
    all: &mut [Attachment],
) -> Result<()> {
    for (index, attachment) in all.iter_mut().enumerate() {
        let read =
            if index < MOST { read(run, own, &attachment.path) } else { Err("ten are enough") };
        attachment.refused = read.as_ref().err().map(ToString::to_string);
        let bytes = match read {
            Err(_) => continue,
            Ok(Content::Image { bytes, .. }) => bytes,
            Ok(Content::Text(text)) => engine.masked(run, &without_escapes(&text)).await.into(),
        };
        attachment.path = digest(&bytes);
        files::write_whole(&folder(&engine.dir).join(&attachment.path), bytes)?;
    }
    Ok(())
}

fn folder(dir: &RunDir) -> PathBuf {
    dir.path().join("attachments")
}

/// devgate can read what the job could not, so a link must not lead it out of the job's folders.
fn read(run: &Run, own: &[PathBuf], path: &str) -> std::result::Result<Content, &'static str> {
    let named = own.iter().map(|folder| folder.join(path)).find(|it| it.symlink_metadata().is_ok());
    let named = named.ok_or("there is no such file")?;
    let is_regular = named.symlink_metadata().is_ok_and(|it| it.is_file() && it.nlink() == 1);
    let real = named.canonicalize().ok().filter(|_| is_regular).ok_or("it is no regular file")?;
    let is_inside = |folder: &Path| folder.canonicalize().is_ok_and(|it| real.starts_with(it));
    if !own.iter().any(|folder| is_inside(folder)) {
        return Err("it is outside the job's own folders");
    }
    if run.settings.copy.iter().any(|copied| is_inside(&own[0].join(copied))) {
        return Err("it is a private file that `copy` brought in");
    }
    let mut bytes = Vec::new();
    let file = std::fs::File::open(&real).map(|file| file.take(LARGEST_IMAGE as u64 + 1));
    file.and_then(|mut file| file.read_to_end(&mut bytes)).map_err(|_| "it cannot be read")?;
    Content::of(bytes)
}

/// Those of the latest `test` job.
pub fn kept(dir: &RunDir, run: &Run) -> Vec<Kept> {
    let (attachments, is_current) = run.attachments();
    let age = if is_current { "" } else { " (from before the last edits)" };
    let taken = attachments.iter().filter(|attachment| attachment.refused.is_none());
    let read = taken.filter_map(|Attachment { path, caption, .. }| {
        let content = Content::of(std::fs::read(folder(dir).join(path)).ok()?).ok()?;
        Some(Kept { caption: format!("{caption}{age}"), content })
    });
    read.collect()
}

/// The tester's own scripts that the test plan's commands call, which no clone has.
fn scripts(dir: &RunDir, run: &Run) -> Vec<Kept> {
    let lines = qa::lines(run, qa::OnOldCode::IfKnown).unwrap_or_default();
    let called = files::entries(&dir.scripts()).into_iter().filter_map(|file| {
        let path = file.to_str()?;
        lines.iter().filter_map(|line| line.command).find(|command| command.contains(path))?;
        let caption = format!("Its own script, `{path}`, which is not part of the change");
        Some(Kept { caption, content: read(run, &[dir.scripts()], path).ok()? })
    });
    called.filter(|script| matches!(script.content, Content::Text(_))).collect()
}

/// Uploads the images where that is allowed. `pr` is `None` until a forge has the pull request.
pub async fn for_pr(engine: &Engine, run: &Run, pr: Option<(&dyn Forge, u64)>) -> Vec<Attached> {
    let mut attached = Vec::new();
    for Kept { caption, content } in
        kept(&engine.dir, run).into_iter().chain(scripts(&engine.dir, run))
    {
        let shown = match (content, pr) {
            (Content::Text(text), _) => {
                Shown::Text(engine.publishable(run, &text).await.as_str().into())
            }
            (Content::Image { .. }, None) => Shown::Withheld("no forge holds it"),
            (Content::Image { format, bytes }, Some((forge, number))) => {
                upload(run, forge, number, &format!("screenshot.{format}"), &bytes).await
            }
        };
        attached.push(Attached { caption, shown });
    }
    attached
}

/// No scrubber can read a screenshot, so the public sees one only if the team says so.
async fn upload(run: &Run, forge: &dyn Forge, pr: u64, name: &str, bytes: &[u8]) -> Shown {
    let repository = forge.repository();
    let is_public =
        [repository, repository.upstream()].iter().any(|it| it.visibility == Visibility::Public);
    if is_public && !run.settings.public_images {
        return Shown::Withheld("the repository is public, and `[pr] images` is off");
    }
    match forge.attach(pr, name, bytes).await {
        Ok(Some(url)) => Shown::Image(url),
        Ok(None) => Shown::Withheld("this forge holds no files"),
        Err(_) => Shown::Withheld("the forge did not take it"),
    }
}
