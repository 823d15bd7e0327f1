//! Before any job: the user's own servers are settled, and the project's services are seen to work.

use super::ask;
use crate::flow::Flow;
use crate::run::Run;
use crate::step::TryWorld;

pub fn settle(run: &Run) -> Flow<()> {
    if let Some(question) = run.opening.local_servers.question(&run.settings) {
        ask(run, question)?;
    }
    let world = &run.settings.world;
    if world.has_work() && run.edits().next().is_none() {
        run.need(TryWorld { world: world.clone() })?;
    }
    Ok(())
}
