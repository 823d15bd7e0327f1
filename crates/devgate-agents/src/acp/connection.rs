//! JSON-RPC with a child, one message on each line.

use devgate_process::Child;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::Sender;

const METHOD_NOT_FOUND: i32 = -32601;

pub struct Connection<'a> {
    child: &'a mut Child,
    stdin: Sender,
    last_id: u64,
    /// Gives the result of `session/request_permission` for its parameters.
    decide: &'a dyn Fn(&Value) -> Value,
}

pub enum Incoming {
    /// The `update` of a `session/update`.
    Update(Value),
    /// The result of the last request.
    Answer(Value),
}

pub enum Broken {
    /// The error object with which the agent answered.
    Refused(Value),
    /// The program has ended, and its exit says why.
    Closed,
}

impl<'a> Connection<'a> {
    pub fn new(child: &'a mut Child, decide: &'a dyn Fn(&Value) -> Value) -> Self {
        let stdin = child.take_stdin().expect("no input was set");
        Self { child, stdin, last_id: 0, decide }
    }

    /// Drops the updates that come before the answer.
    pub async fn ask(&mut self, method: &str, params: Value) -> Result<Value, Broken> {
        self.request(method, params).await;
        loop {
            if let Incoming::Answer(result) = self.next().await? {
                return Ok(result);
            }
        }
    }

    pub async fn request(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params})).await;
    }

    /// Answers the agent's own requests meanwhile.
    pub async fn next(&mut self) -> Result<Incoming, Broken> {
        while let Ok(Some(line)) = self.child.line().await {
            // Programs print banners, too.
            let Ok(mut message @ Value::Object(_)) = serde_json::from_str(&line) else { continue };
            let id = message["id"].take();
            // The agent's ids overlap ours, so only `method` tells a request from an answer.
            match message["method"].as_str() {
                Some("session/update") if message["params"].is_object() => {
                    return Ok(Incoming::Update(message["params"]["update"].take()));
                }
                Some("session/request_permission") => {
                    self.send(json!({"id": id, "result": (self.decide)(&message["params"])})).await;
                }
                Some(_) if !id.is_null() => {
                    let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
                    self.send(json!({"id": id, "error": error})).await;
                }
                None if id == self.last_id => {
                    return match message["error"].take() {
                        Value::Null => Ok(Incoming::Answer(message["result"].take())),
                        error => Err(Broken::Refused(error)),
                    };
                }
                _ => {}
            }
        }
        Err(Broken::Closed)
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        let line = format!("{message}\n");
        let mut written = std::pin::pin!(self.stdin.write_all(line.as_bytes()));
        // An agent may print before it reads a long prompt. If it is gone, `next` says so.
        tokio::select! {
            biased;
            _ = &mut written => {}
            _ = self.child.read_ahead() => {}
        }
    }
}
