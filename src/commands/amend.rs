//! `amend`: changes the request of a live, stopped or finished run.

use devgate_engine::store::find_run;
use devgate_engine::{Engine, Result, Resumption, files};

use super::attend::{finish, unless_interrupted};
use super::single_session;
use crate::cli::Amend;
use crate::ui;

pub async fn run(amend: Amend, json: bool) -> Result<u8> {
    let text = match amend.text.join(" ") {
        dash if dash == "-" => files::read_input(std::io::stdin(), "the text on stdin")?,
        text => text,
    };
    let (session, dir) = (single_session()?, find_run(amend.run.as_deref()).await?);
    let was_live = dir.is_live();
    if was_live && dir.post_amendment(&text)?.is_taken_by_engine(&dir).await {
        let mut summary = dir.summary()?;
        summary.message = format!("The run has taken the amendment. {}", summary.message);
        return Ok(ui::conclude(&summary, json));
    }
    let engine = unless_interrupted(&session, Engine::open_in_turn(&dir, &session)).await?;
    if let Some(engine) = &engine {
        engine.check_can_amend().await?;
        if !was_live {
            dir.post_amendment(&text)?;
        }
        engine
            .resume(Resumption { budget: amend.budget.budget(), ..Resumption::default() })
            .await?;
    }
    finish(engine, &session, amend.detach, json).await
}
