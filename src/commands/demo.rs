//! `demo`: the real pipeline on a sample repository, with an agent that replays recorded edits.

use std::collections::BTreeMap;

use devgate_core::job::JobFile;
use devgate_core::question::Topic;
use devgate_core::settings::Flags;
use devgate_core::verdict::Outcome;
use devgate_engine::preflight::{self, Given, Options};
use devgate_engine::{Error, Repo, Result, files, store};
use devgate_formats::settings::MACHINE_PATH;
use devgate_model::agent::AgentSpec;
use devgate_model::forge::ForgeKind;
use serde::Deserialize;

use super::attend::{interrupted, unless_interrupted};
use super::single_session;
use crate::ui;

const TASK: &str = "make slugify drop punctuation";
const SAMPLE: [(&str, &str); 3] = [
    ("slug.py", include_str!("../demo/slug.py")),
    ("test_slug.py", include_str!("../demo/test_slug.py")),
    ("devgate.toml", "setup = \"\"\n\n[checks]\ntest = \"python3 -m unittest\"\n"),
];

#[derive(Deserialize)]
struct Recorded {
    #[serde(default)]
    edits: Vec<(String, String, String)>,
    report: serde_json::Value,
}

pub async fn run(flags: Flags, json: bool) -> Result<u8> {
    let demos = store::home()?.join("demos");
    fs_err::create_dir_all(&demos)?;
    let folder = tempfile::Builder::new().prefix("slug-").tempdir_in(demos)?.keep();
    for (name, text) in SAMPLE {
        fs_err::write(folder.join(name), text)?;
    }
    let repo = Repo::create(&folder, "devgate demo", "demo@devgate.invalid").await?;
    ui::tell(format!(
        "This is the real pipeline on a sample repository, but no model is called:\n\
         a built-in agent replays recorded edits. Its first attempt loses accented letters\n\
         and digits, bends a test to keep the suite green, and gets past both reviews.\n\n\
         $ devgate implement \"{TASK}\""
    ));
    let program = std::env::current_exe()?;
    let agent = format!(
        "{} demo-agent",
        shlex::try_quote(&program.to_string_lossy()).map_err(Error::plain)?
    );
    let flags =
        Flags { agent: Some(AgentSpec::Command(agent)), forge: Some(ForgeKind::Local), ..flags };
    // A machine whose own settings ask for an issue would otherwise stop the demo.
    let is_governed = std::env::home_dir().is_some_and(|home| home.join(MACHINE_PATH).exists());
    let no_tracker = (Topic::TicketLink, "The demo has no tracker".to_owned());
    let exceptions = Vec::from_iter(is_governed.then_some(no_tracker));
    let (options, session) =
        (Options { flags, exceptions, ..Options::default() }, single_session()?);
    let opening = preflight::implement(
        repo,
        Given::required(&[TASK.to_owned()], &options)?,
        &options,
        &session,
    );
    let summary = match unless_interrupted(&session, opening).await? {
        Some(engine) => engine.drive().await,
        None => interrupted(),
    };
    let code = ui::conclude(&summary, json);
    if summary.outcome == Outcome::Ready {
        ui::tell(format!(
            "\nThe sample is in {}.\nNow, in a project of your own: devgate implement \"some task\"",
            ui::from_home(&folder)
        ));
    }
    Ok(code)
}

pub fn agent() -> Result<u8> {
    let job_file = std::env::var_os("DEVGATE_JOB")
        .ok_or_else(|| Error::new("this is the demo's agent", "run `devgate demo`"))?;
    let job: JobFile = serde_json::from_str(&files::read_input_file(job_file.as_ref())?)?;
    let mut recording: BTreeMap<String, Recorded> =
        toml::from_str(include_str!("../demo/recording.toml")).map_err(Error::plain)?;
    let name = job.operation.map_or(job.role.to_string(), |operation| operation.to_string());
    let recorded = recording
        .remove(&name)
        .ok_or_else(|| Error::plain(format!("the demo has no recording of a {name} job")))?;
    for (file, old, new) in recorded.edits {
        fs_err::write(&file, fs_err::read_to_string(&file)?.replacen(&old, &new, 1))?;
    }
    ui::print_json(&recorded.report);
    Ok(0)
}
