//! A scripted model server on loopback, for the real agent programs to talk to.

mod dialect;
mod http;
mod login;

use std::collections::BTreeMap;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use serde_json::{Value, json};

use dialect::Dialect;
pub use login::LoginServer;

/// The answer to one request. Each reports 100 fresh, 40 cached and 20 output tokens.
#[derive(Clone, Debug)]
pub enum Step {
    /// Ends the turn.
    Text(String),
    /// In the Responses dialect, a string as input calls a custom tool.
    Tool {
        name: String,
        input: Value,
    },
    Refuse {
        status: u16,
        error: Value,
        headers: Vec<(String, String)>,
    },
    /// Closes the connection in mid-answer.
    Drop,
}

impl Step {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub fn tool(name: &str, input: Value) -> Self {
        Self::Tool { name: name.into(), input }
    }

    pub fn refuse(status: u16, kind: &str, message: &str) -> Self {
        let error = json!({"type": kind, "message": message, "code": status});
        Self::Refuse { status, error, headers: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The size of the body.
    pub bytes: usize,
    pub body: Value,
}

impl Request {
    /// Whether `text` is in any string of the body.
    pub fn mentions(&self, text: &str) -> bool {
        let quoted = json!(text).to_string();
        self.body.to_string().contains(&quoted[1..quoted.len() - 1])
    }

    /// How many times the model has answered in this conversation.
    pub fn turn(&self) -> usize {
        let history = ["messages", "input", "contents"].map(|key| self.body[key].as_array());
        let is_answer = |item: &&Value| {
            matches!(item["role"].as_str(), Some("assistant" | "model"))
                || matches!(item["type"].as_str(), Some("function_call" | "custom_tool_call"))
        };
        history.into_iter().flatten().flatten().filter(is_answer).count()
    }

    /// Requests for a title or a route offer no tools. Codex lists its tools as input.
    fn is_main(&self) -> bool {
        self.body["tools"].as_array().is_some_and(|tools| !tools.is_empty())
            || self.path.ends_with("/responses")
    }
}

struct State {
    script: Box<dyn FnMut(&Request) -> Step + Send>,
    delay: Duration,
    requests: Vec<Request>,
}

/// Speaks Anthropic Messages, OpenAI Responses and Chat, and Gemini, until it is dropped.
pub struct ModelServer {
    address: SocketAddr,
    state: Option<Arc<Mutex<State>>>,
}

impl ModelServer {
    /// One step for each request; the last step repeats.
    pub fn scripted(steps: impl IntoIterator<Item = Step>) -> Self {
        let server = Self::answering(|_| Step::text("ok"));
        server.load(steps);
        server
    }

    pub fn answering(script: impl FnMut(&Request) -> Step + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let state = State { script: Box::new(script), delay: Duration::ZERO, requests: Vec::new() };
        let state = Arc::new(Mutex::new(state));
        let shared = Arc::downgrade(&state);
        std::thread::spawn(move || accept(&listener, &shared));
        Self { address, state: Some(state) }
    }

    /// Replaces the script.
    pub fn load(&self, steps: impl IntoIterator<Item = Step>) {
        let mut steps = steps.into_iter().collect::<Vec<_>>().into_iter();
        let mut last = Step::text("ok");
        self.state().script = Box::new(move |_| {
            last = steps.next().unwrap_or_else(|| last.clone());
            last.clone()
        });
    }

    /// Waits this long before each scripted answer. Requests wait side by side.
    pub fn delayed(self, delay: Duration) -> Self {
        self.state().delay = delay;
        self
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests that took a step.
    pub fn requests(&self) -> Vec<Request> {
        self.all_requests().into_iter().filter(Request::is_main).collect()
    }

    /// Also those for titles and the like, which get a canned answer.
    pub fn all_requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.as_ref().unwrap().lock().expect("the script panicked")
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.state = None;
        // Wakes the listener, which then finds the state gone.
        let _ = TcpStream::connect(self.address);
    }
}

fn accept(listener: &TcpListener, state: &Weak<Mutex<State>>) {
    for stream in listener.incoming().flatten() {
        let Some(state) = state.upgrade() else { return };
        std::thread::spawn(move || serve(stream, &state));
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let request = http::read_request(&stream)?;
    let Some(dialect) = Dialect::of(&request.path).filter(|_| request.body.is_object()) else {
        return http::send_json(
            &mut stream,
            404,
            &[],
            &json!({"error": {"message": "not scripted"}}),
        );
    };
    let (step, delay, number) = {
        let mut state = state.lock().expect("the script panicked");
        state.requests.push(request.clone());
        let step = request.is_main().then(|| ((state.script)(&request), state.delay));
        let (step, delay) = step.unwrap_or((Step::text("ok"), Duration::ZERO));
        (step, delay, state.requests.len())
    };
    std::thread::sleep(delay);
    let answer = |said| dialect.answer(said, number, &request);
    match &step {
        Step::Text(text) => http::send(&mut stream, &answer(dialect::Said::Text(text))),
        Step::Tool { name, input } => {
            http::send(&mut stream, &answer(dialect::Said::Tool(name, input)))
        }
        Step::Refuse { status, error, headers } => http::send_json(
            &mut stream,
            *status,
            headers,
            &json!({"type": "error", "error": error}),
        ),
        Step::Drop => http::send_half(&mut stream, &answer(dialect::Said::Text("partial"))),
    }
}
