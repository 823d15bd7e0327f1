//! The pull request's title and body.

use devgate_core::describe;
use devgate_core::opening::Mode;
use devgate_core::output::PrRef;
use devgate_core::run::Run;
use devgate_core::verdict::End;
use devgate_forges::Forge;
use devgate_formats::ladder::State;
use devgate_formats::{splice, test_plan};
use devgate_model::ids::TpId;
use devgate_model::scrub::Scrubbed;
use devgate_model::text::decode_lossy;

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
    Ok(describe::body(run, template.as_deref().map(decode_lossy).as_deref()))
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
    let block =
        match describe::evidence(run).filter(|_| run.pushes().next_back() == Some(run.head())) {
            Some(block) => Some(engine.publishable(run, &block).await),
            None => None,
        };
    let scrubber = engine.scrubber(run).await;
    let rewrite = |body: &str| {
        let mut body = describe::with_draft_notice(body, &end)?;
        if let Some(block) = &block {
            body = splice::EVIDENCE.put(&body, block.as_str())?;
        }
        if let Some(answers) = describe::missing_answers(run, &body) {
            body += &format!("\n\n{answers}");
        }
        // `revalidate` may meet a pull request that a person opened. Later on, what is missing
        // is what a person took out.
        if run.opening.mode == Mode::Revalidate {
            for section in describe::missing_sections(run, &body) {
                body += &format!("\n\n{section}");
            }
        }
        Ok(body)
    };
    Ok(evidence::edit_body(forge, scrubber, pr.number, rewrite).await?)
}
