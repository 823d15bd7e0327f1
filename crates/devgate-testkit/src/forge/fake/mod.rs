//! Fake services on loopback. They share one state, and differ in how they speak of it.

mod actions;
mod github;
mod github_json;
mod gitlab;
mod jira;
mod linear;
mod server;
mod state;

use std::io::Write;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
pub use server::{Exchange, Fault};
use server::{Request, Response, Trap};
use state::State;

use crate::tools::tool;

/// The Jira project and the Linear team.
pub const PROJECT_KEY: &str = "SHOP";
const TOKEN: &str = "made-up-credential-7c1f09d2b4";
const JIRA_EMAIL: &str = "dev@example.invalid";

#[derive(Clone, Copy, PartialEq)]
enum Service {
    Github,
    Gitlab,
    JiraCloud,
    JiraDataCenter,
    Linear,
}

/// The fake GitHub and GitLab are backed by a real bare repository. Jira and Linear have only issues.
pub struct Fake {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Fake {
    pub fn github() -> Self {
        Self::start(Service::Github, github::route)
    }

    pub fn gitlab() -> Self {
        Self::start(Service::Gitlab, gitlab::route)
    }

    pub fn jira_cloud() -> Self {
        Self::start(Service::JiraCloud, jira::route)
    }

    pub fn jira_data_center() -> Self {
        Self::start(Service::JiraDataCenter, jira::route)
    }

    pub fn linear() -> Self {
        Self::start(Service::Linear, linear::route)
    }

    fn start(service: Service, route: fn(&mut State, &Request) -> Response) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = listener.local_addr().expect("a bound port");
        let state = Arc::new(Mutex::new(State::new(service, format!("http://{address}"))));
        let shared = Arc::downgrade(&state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let is_live = |state: &Arc<Mutex<State>>| state.lock().is_ok_and(|s| !s.is_stopped);
                let Some(state) = shared.upgrade().filter(is_live) else { return };
                // A client that is killed halfway is part of some tests.
                std::thread::spawn(move || server::serve(&stream, &state, route).ok());
            }
        });
        Self { address, state }
    }

    pub fn url(&self) -> String {
        self.state().url.clone()
    }

    /// The only token that the service accepts.
    pub fn token(&self) -> &'static str {
        TOKEN
    }

    /// Applies `fault` to the next `times` requests with that method whose path ends in `target`,
    /// or whose GraphQL query holds it. An empty `target` matches all.
    pub fn fail(&self, method: &str, target: &str, fault: Fault, times: usize) {
        self.state().traps.push(Trap {
            method: method.into(),
            target: target.into(),
            fault,
            times,
        });
    }

    /// Gives this answer to every GET whose path ends in `target`, for what the fake does not model.
    /// The body of a redirect is its target.
    pub fn answer(&self, target: &str, status: u16, body: Value) {
        self.state().answers.insert(target.into(), (status, body));
    }

    /// Ends the faults set by [`Fake::fail`].
    pub fn heal(&self) {
        self.state().traps.clear();
    }

    pub fn revoke_token(&self) {
        self.state().token_is_good = false;
    }

    /// Only the API says so: git can still push.
    pub fn deny_push(&self) {
        self.state().can_push = false;
    }

    /// As in a private repository on one of GitHub's smaller plans.
    pub fn deny_drafts(&self) {
        self.state().has_drafts = false;
    }

    /// Jira's search shows no issue that is made from here on.
    pub fn stall_search(&self) {
        let mut state = self.state();
        state.indexed = state.issues.len();
    }

    /// GitHub then takes the token for that of an Actions job.
    pub fn use_job_token(&self) {
        self.state().is_job = true;
    }

    pub fn requests(&self) -> Vec<Exchange> {
        self.state().log.clone()
    }

    /// Panics unless the traffic so far fits GitHub's own OpenAPI and GraphQL descriptions.
    pub fn assert_valid_github_traffic(&self) {
        let mut node = Command::new("node")
            .args(["--input-type=module", "--eval", include_str!("check-github.mjs")])
            .env("FORGE_TOOLS", tool("forges"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("node is installed");
        let mut input = node.stdin.take().expect("piped");
        for exchange in self.requests().iter().filter(|exchange| exchange.path.starts_with("/api/"))
        {
            writeln!(input, "{}", json!(exchange)).expect("the checker reads its input");
        }
        drop(input);
        let output = node.wait_with_output().expect("the checker ends");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        self.state().is_stopped = true;
        // Wakes the listener, so that it sees this.
        TcpStream::connect(self.address).ok();
    }
}
