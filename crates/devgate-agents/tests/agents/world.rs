//! A home, a checkout and a work tree, confined as in a run.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use devgate_agents::{Access, Agent, Attempt, Call};
use devgate_process::{Launcher, Sandbox};
use serde_json::{Value, json};
use tempfile::TempDir;

pub fn report() -> Value {
    json!({"status": "done", "summary": "You've hit your usage limit, resets 3pm: rate limit"})
}

pub struct World {
    root: TempDir,
    pub agent: String,
    pub environment: BTreeMap<String, String>,
    pub confined: bool,
    pub access: Access,
    pub prompt: String,
    pub model: Option<&'static str>,
    pub resume: Option<String>,
    pub max_cost: Option<f64>,
    pub timeout: Duration,
    pub actions: RefCell<Vec<String>>,
}

impl World {
    pub fn new(agent: &str) -> Self {
        let root = tempfile::Builder::new().prefix("a world ").tempdir().unwrap();
        let home = root.path().join("home").display().to_string();
        let environment = [("HOME".into(), home), ("PATH".into(), std::env::var("PATH").unwrap())];
        let world = Self {
            root,
            agent: agent.into(),
            environment: environment.into(),
            confined: true,
            access: Access::Edit,
            prompt: "Do the job.".into(),
            model: None,
            resume: None,
            max_cost: None,
            timeout: Duration::from_secs(120),
            actions: RefCell::default(),
        };
        for file in ["home/.keep", "checkout/file", "tree/file", "scratch/job.json"] {
            world.write(file, "hello\n");
        }
        let mut git = std::process::Command::new("sh");
        git.args(["-c", "git init -q && git add ."]).env_clear().envs(&world.environment);
        assert!(git.current_dir(world.path("tree")).status().unwrap().success());
        world
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl ToString) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content.to_string()).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub fn launcher(&self) -> Launcher {
        let launcher =
            Launcher::inheriting(std::env::current_exe().unwrap(), self.environment.clone());
        let sandbox = Sandbox { protected: vec![self.path("checkout")], writable: Vec::new() };
        let launcher = if self.confined { launcher.confined(sandbox) } else { launcher };
        launcher.allow(self.path("tree")).allow(self.path("scratch"))
    }

    pub fn open(&self) -> Box<dyn Agent> {
        devgate_agents::open_in(&self.agent.parse().unwrap(), self.environment["PATH"].as_ref())
            .unwrap()
    }

    pub async fn run(&self) -> Attempt {
        let text = json!({"type": "string"});
        let schema = json!({"type": "object", "required": ["status", "summary"],
            "properties": {"status": text, "summary": text, "learned": text}});
        let call = Call {
            launcher: self.launcher(),
            job_file: &self.path("scratch/job.json"),
            workdir: &self.path("tree"),
            scratch: &self.path("scratch"),
            system: "STANDING ORDERS",
            prompt: &self.prompt,
            schema: &schema,
            access: self.access,
            model: self.model,
            resume: self.resume.as_deref(),
            max_cost: self.max_cost,
            timeout: self.timeout,
            log: self.path("log"),
            on_action: &|action| self.actions.borrow_mut().push(action.into()),
        };
        self.open().run(call).await
    }

    /// Runs the agent, which must give [`report`].
    pub async fn succeeds(&self) -> Attempt {
        let attempt = self.run().await;
        let given =
            attempt.result.as_ref().map(|text| serde_json::from_str::<Value>(text).unwrap());
        assert_eq!(given, Ok(report()), "{}", devgate_model::text::clip(&self.read("log"), 2000));
        attempt
    }
}
