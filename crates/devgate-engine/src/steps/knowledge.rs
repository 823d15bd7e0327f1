//! Reads the repository's feature knowledge, and keeps its index.

use std::path::Path;

use devgate_core::brief::Brief;
use devgate_core::output::Knowledge;
use devgate_core::run::Run;
use devgate_formats::knowledge::{self, Entry, KnowledgeBase, Variant};
use devgate_model::text::{clip, decode_lossy, one_line};

use crate::engine::Engine;
use crate::workspace::Workspace;
use crate::{Error, Result, files};

/// A prompt only names the others.
const MOST_BASES: usize = 5;
const LONGEST_OFFER: usize = 12_000;

struct Shelf {
    entries: Vec<Entry>,
    bases: Vec<KnowledgeBase>,
    has_devflow_folder: bool,
}

/// From the commit, since that is where agents will look for the files.
async fn shelf(engine: &Engine, run: &Run) -> Result<Shelf> {
    let at = run.opening.head.as_ref().unwrap_or(run.base());
    let tracked = engine.repo.files(at, &[".devflow"]).await?;
    let slug = |path: &String| {
        Some(path.strip_prefix(knowledge::FOLDER)?.split('/').nth(1)?.to_owned())
            .filter(|slug| knowledge::path(slug) == *path)
    };
    let slugs: Vec<String> = tracked.iter().filter_map(slug).collect();
    let mut paths: Vec<String> = slugs.iter().map(|slug| knowledge::path(slug)).collect();
    paths.extend((!paths.is_empty()).then(|| knowledge::INDEX_PATH.to_owned()));
    let texts = engine.repo.read_files(at, &paths).await?.into_iter();
    let mut texts: Vec<String> =
        texts.map(|bytes| decode_lossy(&bytes.unwrap_or_default()).into_owned()).collect();
    let mut entries = knowledge::parse_index(&texts.pop().unwrap_or_default());
    entries.retain(|entry| slugs.contains(&entry.slug));
    // The index is only a cache, so a base that it lacks counts too.
    for (slug, text) in slugs.iter().zip(&texts) {
        if entries.iter().all(|entry| entry.slug != *slug) {
            entries.extend(Entry::from_frontmatter(slug, text));
        }
    }
    // devgate's own evidence files make a `.devflow/docs` in any checkout.
    let folder = run.opening.checkout.join(".devflow");
    let in_checkout = folder.is_dir() && files::entries(&folder) != [folder.join("docs")];
    let bases =
        slugs.iter().zip(&texts).map(|(slug, text)| KnowledgeBase::parse(slug, text)).collect();
    Ok(Shelf { entries, bases, has_devflow_folder: in_checkout || !tracked.is_empty() })
}

/// The index with each base's rules in brief, for the `plan` job to choose from.
pub async fn offer(engine: &Engine, run: &Run) -> Result<String> {
    let Shelf { entries, bases, .. } = shelf(engine, run).await?;
    let with_rules = |entry: &Entry| {
        let rules =
            bases.iter().filter(|base| base.slug == entry.slug).flat_map(|base| &base.rules);
        let rules: String = rules
            .filter(|rule| rule.id.is_some())
            .map(|rule| format!("\n  {}", one_line(&rule.text, 100)))
            .collect();
        format!("{entry}{rules}\n")
    };
    let whole: String = entries.iter().map(with_rules).collect();
    let index = || entries.iter().map(|entry| format!("{entry}\n")).collect::<String>();
    Ok(if whole.len() <= LONGEST_OFFER {
        whole
    } else {
        clip(&index(), LONGEST_OFFER).into_owned()
    })
}

pub async fn load(engine: &Engine, run: &Run, brief: &Brief) -> Result<Knowledge> {
    let Shelf { entries, bases, has_devflow_folder } = shelf(engine, run).await?;
    let task = run.opening.request.full_text();
    let chosen: Vec<(&str, &[String])> = match &brief.knowledge {
        Some(choices) => {
            choices.iter().map(|choice| (choice.slug.as_str(), &choice.rules[..])).collect()
        }
        None => {
            let globs = brief.test_plan.iter().flat_map(|line| &line.files).map(String::as_str);
            let paths: Vec<&str> = globs.chain(knowledge::mentioned_paths(&task)).collect();
            knowledge::overlapping(&entries, &paths)
                .into_iter()
                .map(|entry| (entry.slug.as_str(), &[][..]))
                .collect()
        }
    };
    let narrowed = |(slug, rules): &(&str, &[String])| {
        Some(bases.iter().find(|base| base.slug == *slug)?.clone().narrowed(rules, &task))
    };
    let chosen: Vec<KnowledgeBase> = chosen.iter().filter_map(narrowed).collect();
    let (quoted, named) = chosen.split_at(chosen.len().min(MOST_BASES));
    let blocks = |variant| {
        let named = named.iter().map(|base| format!("Also read {}.", knowledge::path(&base.slug)));
        Vec::from_iter(quoted.iter().map(|base| base.block(variant)).chain(named)).join("\n")
    };
    Ok(Knowledge {
        blocks: blocks(Variant::WithHeadings),
        rules: blocks(Variant::RulesOnly),
        entries,
        has_devflow_folder,
    })
}

/// Writes the head's index with the base's line, or else returns why that line does not fit.
pub async fn write_index_line(
    engine: &Engine,
    run: &Run,
    tree: &Path,
    slug: &str,
) -> Result<Option<&'static str>> {
    let relative = knowledge::path(slug);
    let path = files::inside(tree, &relative)?;
    let written = if path.is_symlink() { None } else { files::read_if_present(&path)? };
    let entry = Entry::from_frontmatter(slug, &decode_lossy(&written.unwrap_or_default()))
        .ok_or_else(|| Error::plain(format!("{relative} is missing or has no frontmatter")))?;
    if entry.length_fault().is_none() {
        let index = engine.repo.read_file(run.head(), knowledge::INDEX_PATH).await?;
        let index = knowledge::update_index(&decode_lossy(&index.unwrap_or_default()), &entry);
        files::write_whole(&files::inside(tree, knowledge::INDEX_PATH)?, index)?;
    }
    Ok(entry.length_fault())
}

/// The base that the job wrote: the one asked for, or a new one that it named better.
pub async fn written_slug(workspace: &Workspace, asked: &str) -> Result<String> {
    let has_base = |slug: &str| workspace.path().join(knowledge::path(slug)).is_file();
    if has_base(asked) {
        return Ok(asked.to_owned());
    }
    let new = workspace.tree.extras().await?;
    let is_new = |slug: &str| new.iter().any(|path| knowledge::path(slug).starts_with(path));
    let folders = files::entries(&workspace.path().join(knowledge::FOLDER));
    let mut slugs = folders.iter().filter_map(|folder| folder.file_name()?.to_str());
    Ok(slugs.find(|slug| has_base(slug) && is_new(slug)).unwrap_or(asked).to_owned())
}
