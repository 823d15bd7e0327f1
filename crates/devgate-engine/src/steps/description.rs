//! The pull request's title and body.

use devgate_core::describe::{self, Description, Material};
use devgate_core::opening::Mode;
use devgate_core::output::PrRef;
use devgate_core::run::Run;
use devgate_core::verdict::End;
use devgate_forges::Forge;
use devgate_formats::ladder::State;
use devgate_formats::{splice, test_plan};
use devgate_model::agent::Usage;
use devgate_model::ids::TpId;
use devgate_model::scrub::Scrubbed;
use devgate_model::text::decode_lossy;

use super::attachments;
use crate::engine::Engine;
use crate::{Error, Result, evidence, files};

pub async fn title(engine: &Engine, run: &Run) -> Scrubbed {
    engine.publishable(run, &describe::title(run)).await
}

/// The template is the base's: the change does not write its own description's frame.
pub async fn body(engine: &Engine, run: &Run) -> Result<String> {
    let folders = describe::TEMPLATE_PATHS
        .iter()
        .map(|path| path.rsplit_once('/').map_or(".", |(folder, _)| folder));
    let found = engine.repo.files_directly_in(run.base(), folders).await?;
    let path = describe::TEMPLATE_PATHS
        .iter()
        .find_map(|wanted| found.iter().find(|path| path.eq_ignore_ascii_case(wanted)));
    let template = match path {
        Some(path) => engine.repo.read_file(run.base(), path).await?,
        None => None,
    };
    let template = template.as_deref().map(decode_lossy).unwrap_or_default();
    Ok(description(engine, run, None).await?.body(run, &template))
}

async fn description(
    engine: &Engine,
    run: &Run,
    pr: Option<(&dyn Forge, u64)>,
) -> Result<Description> {
    let log = engine.repo.log(run.head(), &[run.base()]).await?;
    let material = Material {
        changes: &engine.changes(run, run.head()).await?,
        subjects: log
            .iter()
            .filter_map(|it| it.message.lines().next())
            .map(str::to_owned)
            .collect(),
        attachments: attachments::for_pr(
            engine,
            run,
            pr.filter(|_| describe::publishes_evidence(run)),
        )
        .await,
        earlier_runs: earlier_usage(engine, run),
    };
    let mut description = Description::of(run, &material);
    for text in description.texts_mut() {
        *text = engine.publishable(run, text).await.as_str().to_owned();
    }
    Ok(description)
}

/// What this clone's other runs on the same pull request cost.
fn earlier_usage(engine: &Engine, run: &Run) -> Vec<Usage> {
    let Some(own) = run.pr().filter(|_| run.opening.mode != Mode::Implement) else {
        return Vec::new();
    };
    let others = engine.store.runs().into_iter().filter(|dir| dir.id != run.opening.id);
    let summaries = others.filter_map(|dir| dir.quick_summary().ok());
    let same =
        summaries.filter(|it| it.pr.as_ref().is_some_and(|pr| pr.number == Some(own.number)));
    same.map(|summary| summary.usage.total).collect()
}

pub async fn write_local_pr(
    engine: &Engine,
    run: &Run,
    end: &End,
    states: &[(TpId, State)],
) -> Result<std::path::PathBuf> {
    let mut body = body(engine, run).await?;
    if let Some(brief) = run.brief().filter(|brief| !brief.test_plan.is_empty()) {
        let is_verified =
            |id| states.iter().any(|(line, state)| *line == id && state.is_verified());
        body = splice::TEST_PLAN
            .put(&body, &test_plan::checklist(&brief.test_plan, is_verified))
            .map_err(Error::plain)?;
    }
    let text = format!(
        "# {}\n\n{}",
        devgate_model::inert::inert_line(&describe::title(run)),
        describe::with_draft_notice(&body, end).map_err(Error::plain)?
    );
    let path = engine.dir.path().join("pr.md");
    files::write_whole(&path, engine.publishable(run, &text).await.as_str())?;
    Ok(path)
}

/// Brings devgate's parts of an open pull request's body up to date.
pub async fn update(
    engine: &Engine,
    run: &Run,
    forge: &dyn Forge,
    pr: &PrRef,
    end: &End,
) -> Result<evidence::BodyResult> {
    let end = End {
        message: engine.publishable(run, &end.message).await.as_str().to_owned(),
        ..end.clone()
    };
    let mut current = None;
    // What was not pushed is not what the pull request holds.
    if run.pushes().next_back() == Some(run.head()) {
        current = Some(description(engine, run, Some((forge, pr.number))).await?);
        retitle(engine, run, forge, pr).await?;
    }
    let rewrite = |body: &str| {
        let body = describe::with_draft_notice(body, &end)?;
        current.as_ref().map_or(Ok(body.clone()), |current| current.renew(run, &body))
    };
    Ok(evidence::edit_body(forge, engine.scrubber(run).await, pr.number, rewrite).await?)
}

/// A title that a person chose stays.
async fn retitle(engine: &Engine, run: &Run, forge: &dyn Forge, pr: &PrRef) -> Result<()> {
    for outdated in describe::outdated_titles(run) {
        if forge.pr(pr.number).await?.title == engine.publishable(run, &outdated).await.as_str() {
            return Ok(forge.set_title(pr.number, &title(engine, run).await).await?);
        }
    }
    Ok(())
}
