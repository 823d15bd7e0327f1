//! The client's side of one connection: open a session, send one prompt, answer permissions.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    InitializeRequest, LoadSessionRequest, NewSessionRequest, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory,
    SessionId, SessionNotification, SessionUpdate, SetSessionConfigOptionRequest, ToolKind,
};
use agent_client_protocol::{
    Agent, Client, ConnectTo, Error, Lines, is_incoming_transport_closed, on_receive_notification,
    on_receive_request,
};
use devgate_process::Child;
use futures_util::{sink, stream};
use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, mpsc};
use tokio::time::timeout;

use super::Start;
use super::turn::Turn;
use crate::events::{linger, without_events};
use crate::{Access, Failure};

/// A loaded session's replay counts as over after this much silence.
const REPLAY_PAUSE: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Session,
    Report,
}

type Updates = mpsc::UnboundedReceiver<SessionUpdate>;

pub async fn hold(start: Start, turn: &mut Turn<'_>, goal: Goal) -> Result<String, Failure> {
    let mut child = start.process.spawn()?;
    let stdin = child.take_stdin().expect("no input was set");
    let child = Arc::new(Mutex::new(Some(child)));
    let (access, confined) = (turn.call.access, turn.call.launcher.is_confined());
    let (sender, mut updates) = mpsc::unbounded_channel();
    let mut answer = None;
    let connection = Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                let _ = sender.send(notification.update);
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                responder
                    .respond(RequestPermissionResponse::new(decide(&request, access, confined)))
            },
            on_receive_request!(),
        )
        .connect_with(transport(stdin, child.clone()), async |agent| {
            answer = Some(talk(&agent, &mut updates, turn, &start.preamble, goal).await);
            Ok(())
        });
    // A broken connection shows as a missing answer, which the program's exit explains.
    let _ = connection.await;
    let mut child = child.lock().await.take().expect("only this takes it");
    linger(&mut child).await;
    let finished = without_events(child.stop().await?);
    match answer {
        Some(Ok(result)) => result,
        Some(Err(error)) if !is_incoming_transport_closed(&error) => Err(turn.failure(&error)),
        _ => Err(Failure::of_exit(&finished)),
    }
}

fn transport(
    stdin: tokio::net::unix::pipe::Sender,
    child: Arc<Mutex<Option<Child>>>,
) -> impl ConnectTo<Client> {
    let outgoing = sink::unfold(stdin, async |mut stdin, line: String| {
        // If the program is gone, the other direction says so.
        let _ = stdin.write_all((line + "\n").as_bytes()).await;
        Ok::<_, io::Error>(stdin)
    });
    let incoming = stream::unfold(child, async |child| {
        loop {
            let line = child.lock().await.as_mut()?.line().await.ok()??;
            // Programs print banners, too.
            if line.starts_with('{') {
                return Some((Ok(line), child));
            }
        }
    });
    Lines::new(outgoing, incoming)
}

async fn talk(
    agent: &ConnectionTo<Agent>,
    updates: &mut Updates,
    turn: &mut Turn<'_>,
    preamble: &str,
    goal: Goal,
) -> Result<Result<String, Failure>, Error> {
    let call = turn.call;
    let hello =
        agent.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
    let (id, options) = match turn.session.id.clone().map(SessionId::new) {
        Some(id) => {
            let loaded = agent
                .send_request(LoadSessionRequest::new(id.clone(), call.workdir))
                .block_task()
                .await?;
            while let Ok(Some(_)) = timeout(REPLAY_PAUSE, updates.recv()).await {}
            (id, loaded.config_options)
        }
        None => {
            let new = agent.send_request(NewSessionRequest::new(call.workdir)).block_task().await?;
            (new.session_id, new.config_options)
        }
    };
    turn.session.id = hello.agent_capabilities.load_session.then(|| id.to_string());
    turn.model = choose_model(agent, &id, &options.unwrap_or_default(), call.model).await?;
    if goal == Goal::Session {
        return Ok(Ok(String::new()));
    }

    // The heading also keeps a leading slash from being read as a command.
    let prompt = format!(
        "{preamble}\n\nJob:\n{}\n\nEnd with your report: one JSON object that fits this schema.\n{}",
        call.prompt, call.schema
    );
    let request = PromptRequest::new(id, vec![prompt.trim_start().into()]);
    let mut response = std::pin::pin!(agent.send_request(request).block_task());
    loop {
        tokio::select! {
            biased;
            Some(update) = updates.recv() => {
                if let Err(failure) = turn.record(update) {
                    return Ok(Err(failure));
                }
            }
            response = &mut response => return Ok(turn.finish(response?)),
        }
    }
}

/// The model in use, if the agent offers a choice.
async fn choose_model(
    agent: &ConnectionTo<Agent>,
    session: &SessionId,
    options: &[SessionConfigOption],
    wanted: Option<&str>,
) -> Result<Option<String>, Error> {
    let is_model =
        |option: &&SessionConfigOption| option.category == Some(SessionConfigOptionCategory::Model);
    let Some(option) = options.iter().find(is_model) else { return Ok(None) };
    if let Some(model) = wanted {
        let request = SetSessionConfigOptionRequest::new(session.clone(), option.id.clone(), model);
        agent.send_request(request).block_task().await?;
        return Ok(Some(model.to_owned()));
    }
    Ok(match &option.kind {
        SessionConfigKind::Select(select) => Some(select.current_value.to_string()),
        _ => None,
    })
}

fn decide(
    request: &RequestPermissionRequest,
    access: Access,
    confined: bool,
) -> RequestPermissionOutcome {
    let allowed = match request.tool_call.fields.kind {
        _ if access != Access::Read => true,
        Some(ToolKind::Read | ToolKind::Search | ToolKind::Think) => true,
        Some(ToolKind::Edit | ToolKind::Delete | ToolKind::Move) => false,
        // The sandbox keeps the tree read-only.
        _ => confined,
    };
    let wanted =
        if allowed { PermissionOptionKind::AllowOnce } else { PermissionOptionKind::RejectOnce };
    match request.options.iter().find(|option| option.kind == wanted) {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
            option.option_id.clone(),
        )),
        None => RequestPermissionOutcome::Cancelled,
    }
}
