//! What a command does, as far as that decides whether devgate may run it.

use devgate_model::service::ServiceKind;

use super::call::matches_word;

/// Checks are in the order in which they run, and refusals from the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Prints, waits, cleans up or reports.
    Nothing,
    /// Compares or searches, which is a check only in a script that is named as one.
    Inspects,
    Unknown,
    /// Makes files in the tree that git does not track.
    Files,
    /// Installs more of the project's dependencies.
    Adds,
    /// Installs all that a manifest lists, so that once in a folder is enough.
    Installs,
    /// Configures or builds into a folder that the tests run from, so they run as one command.
    Stages,
    Build,
    Typecheck,
    Lint,
    Format,
    Test,
    /// Needs a web browser.
    Browser,
    Starts(ServiceKind),
    /// Creates, migrates or fills a database.
    Migrates,
    Aside,
    Network,
    Container,
    Watches,
    Partial,
    Rewrites,
    Machine,
    Publishes,
}

/// The words in the name of a script or step that say what it does. The first row that fits counts.
const NAMES: &[(Effect, &str)] = &[
    (Effect::Publishes, "publish*|deploy*|upload|release|push|ship|notify|announce"),
    (Effect::Migrates, "migrate|migration|migrations|seed|seeds"),
    (Effect::Watches, "watch|serve|start"),
    (Effect::Rewrites, "fix|autofix|update|bump|write"),
    (Effect::Aside, "bench|benchmark*|fuzz*|docs|documentation|perf|changelog|commitlint|commit"),
    (Effect::Installs, "install|deps|dependencies|bootstrap"),
    (Effect::Typecheck, "typecheck*|types|type|typing"),
    (Effect::Lint, "lint*|*lint|style|vet|analyse|analyze"),
    (Effect::Format, "format|formatting|fmt"),
    (Effect::Test, "test|tests|testing|runtests|unittest*|unit|spec|specs|e2e|coverage|cover|cov"),
    (Effect::Lint, "check|checks|validate|verify"),
    (Effect::Build, "build|compile|generate|codegen|bundle"),
];

impl Effect {
    /// What a script or step of this name most likely does.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
        let has = |pattern| words.iter().any(|word| matches_word(pattern, word));
        match NAMES.iter().find(|(_, pattern)| has(pattern))?.0 {
            Self::Watches if !has("watch") && has("test|tests") => Some(Self::Test),
            Self::Watches if has("pre|before") => None,
            Self::Format if !has("check|checks|test|verify|ci") => Some(Self::Rewrites),
            effect => Some(effect),
        }
    }

    /// The name of a check with this effect.
    pub fn check_name(self) -> Option<&'static str> {
        Some(match self {
            Self::Build => "build",
            Self::Typecheck => "typecheck",
            Self::Lint => "lint",
            Self::Format => "format",
            Self::Test => "test",
            _ => return None,
        })
    }

    /// Why a command with this effect is never run.
    pub fn refusal(self) -> Option<&'static str> {
        Some(match self {
            Self::Aside => "it is no build, lint or test of the code on this machine",
            Self::Network => "it talks to a service on the network",
            Self::Container => "it needs a container",
            Self::Watches => "it watches or serves, and does not end",
            Self::Partial => "it looks only at what has changed",
            Self::Rewrites => "it rewrites files",
            Self::Machine => "it changes the machine",
            Self::Publishes => "it publishes or deploys",
            _ => return None,
        })
    }
}
