//! devflow's three settings files, folded into one set of values and an evidence policy.

mod json;
mod layer;
mod policy;

use std::fmt;

use layer::Layer;
pub use policy::{Policy, PolicyLevel, PolicySource, PolicyWarning};
use serde::{Deserialize, Serialize};

use crate::Fault;
use crate::compliance::Compliance;

pub const PROJECT_PATH: &str = ".devflow/project.json";
pub const PERSONAL_PATH: &str = ".devflow/config.json";
pub const RETIRED_POLICY_PATH: &str = ".devflow/policy.json";
/// Relative to the home directory.
pub const MACHINE_PATH: &str = ".devflow/manifest.json";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum File {
    #[default]
    Missing,
    Bytes(Vec<u8>),
    /// A symbolic link, a folder or a failed read, with the cause.
    Unreadable(String),
}

impl From<Option<Vec<u8>>> for File {
    fn from(bytes: Option<Vec<u8>>) -> Self {
        bytes.map_or(Self::Missing, Self::Bytes)
    }
}

/// `project.json` in one tree.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProjectCopy {
    pub project: File,
    /// [`RETIRED_POLICY_PATH`] is beside it.
    pub has_retired_policy: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub working: ProjectCopy,
    pub head: ProjectCopy,
    /// From the remote-tracking ref of the default branch; `None` without that ref.
    pub default_branch: Option<ProjectCopy>,
    pub default_branch_name: Option<String>,
    /// The default branch has just been fetched.
    pub online: bool,
    pub personal: File,
    pub personal_is_tracked: bool,
    pub machine: File,
}

word_enum! {
    /// `Github` stands for the forge's own issues.
    pub enum Provider: "lowercase" { Github, Jira, Linear }
}

word_enum! {
    pub enum Source: "lowercase" { Project, Personal, Machine, Default }
}

word_enum! {
    pub enum TrackerWarning: "lowercase" { None, Mismatch, Invalid }
}

word_enum! {
    pub enum ReviewPublication: "lowercase" { Off, Auto, Full }
}

word_enum! {
    /// Which evidence comment a pull request gets.
    pub enum Publication: "lowercase" { Off, Stub, Full }
}

impl Publication {
    pub fn gate(setting: ReviewPublication, policy: PolicyLevel) -> Self {
        match (setting, policy) {
            (ReviewPublication::Off, PolicyLevel::Standard) => Self::Off,
            (ReviewPublication::Off | ReviewPublication::Auto, _) => Self::Stub,
            (ReviewPublication::Full, _) => Self::Full,
        }
    }
}

/// Displays as the `TRACKER=…` line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub tracker: Provider,
    pub tracker_source: Source,
    pub tracker_warning: TrackerWarning,
    pub site: Option<String>,
    pub key: Option<String>,
    pub review_publication: ReviewPublication,
    pub compliance: Compliance,
    pub memory: bool,
    pub learning: bool,
    pub knowledge: bool,
}

fn switch(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            tracker, tracker_source, tracker_warning, review_publication, compliance, ..
        } = self;
        let [site, key] = [&self.site, &self.key].map(|value| value.as_deref().unwrap_or("none"));
        let [memory, learning, knowledge] =
            [self.memory, self.learning, self.knowledge].map(switch);
        write!(
            f,
            "TRACKER={tracker} TRACKER_SOURCE={tracker_source} TRACKER_WARN={tracker_warning} "
        )?;
        write!(f, "SITE={site} KEY={key} REVIEW_PUBLICATION={review_publication} ")?;
        write!(
            f,
            "COMPLIANCE={compliance} MEMORY={memory} LEARNING={learning} KNOWLEDGE={knowledge}"
        )
    }
}

/// Displays as `FILE:LINE: cause`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileFault {
    pub file: String,
    pub fault: Fault,
}

impl fmt::Display for FileFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.fault.in_file(&self.file))
    }
}

/// One setting, for `devgate config`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Explained {
    pub name: String,
    pub value: String,
    /// The files that decided it, or `default`.
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolved {
    pub settings: Settings,
    pub policy: Policy,
    pub explained: Vec<Explained>,
    /// Any of these stops devgate. The values are then those that devflow falls back to.
    pub faults: Vec<FileFault>,
    pub warnings: Vec<FileFault>,
}

impl Resolved {
    pub fn publication(&self) -> Publication {
        Publication::gate(self.settings.review_publication, self.policy.level)
    }

    /// The policy line and the settings line, with no final newline.
    pub fn lines(&self) -> String {
        format!("{}\n{}", self.policy, self.settings)
    }
}

struct Layers {
    project: Layer,
    personal: Layer,
    machine: Layer,
    /// Empty when the default branch is unknown.
    base: Layer,
    base_name: String,
}

pub fn resolve(sources: &Sources) -> Resolved {
    let branch = sources.default_branch_name.as_deref().unwrap_or("the default branch");
    let base = sources.default_branch.as_ref();
    let mut layers = Layers {
        project: Layer::project(&sources.working.project),
        personal: Layer::personal(if sources.personal_is_tracked {
            &File::Missing
        } else {
            &sources.personal
        }),
        machine: Layer::machine(&sources.machine),
        base: Layer::project(base.map_or(&File::Missing, |copy| &copy.project)),
        base_name: format!("{PROJECT_PATH} on {branch}"),
    };
    if sources.personal_is_tracked {
        let cause = "is ignored because git tracks it; untrack it with `git rm --cached`";
        layers.personal.warnings.push(Fault::whole(cause));
    }
    if sources.working.has_retired_policy && layers.project.evidence.is_none() {
        let cause =
            format!("sets no `evidence`, so the retired {RETIRED_POLICY_PATH} makes it `required`");
        layers.project.warnings.push(Fault::whole(cause));
    }
    layers.base.faults.retain(|fault| !layers.project.faults.contains(fault));
    layers.base.warnings.clear();
    let settings = layers.fold();
    let has_floor = settings.compliance != Compliance::Off;
    let policy = Policy::fold(sources, &layers.project, &layers.base, has_floor);
    Resolved {
        explained: layers.explain(&settings, &policy),
        faults: layers.collect(|layer| &layer.faults),
        warnings: layers.collect(|layer| &layer.warnings),
        settings,
        policy,
    }
}

impl Layers {
    fn files(&self) -> [(&str, &Layer); 4] {
        let machine = ("~/.devflow/manifest.json", &self.machine);
        [
            (PROJECT_PATH, &self.project),
            (PERSONAL_PATH, &self.personal),
            machine,
            (&self.base_name, &self.base),
        ]
    }

    fn collect(&self, pick: impl Fn(&Layer) -> &Vec<Fault>) -> Vec<FileFault> {
        let each = self.files().into_iter().flat_map(|(file, layer)| {
            pick(layer)
                .iter()
                .map(|fault| FileFault { file: file.to_owned(), fault: fault.clone() })
        });
        each.collect()
    }

    fn fold(&self) -> Settings {
        let Self { project, personal, machine, base, .. } = self;
        let declared =
            [project, machine, base].into_iter().filter_map(|layer| layer.compliance.clone());
        let compliance = declared.reduce(|a, b| &a | &b).map_or(Compliance::Off, Compliance::On);
        let fallback = Settings {
            tracker: Provider::Github,
            tracker_source: Source::Default,
            tracker_warning: TrackerWarning::Invalid,
            site: None,
            key: None,
            review_publication: ReviewPublication::Off,
            compliance,
            memory: true,
            learning: true,
            knowledge: false,
        };
        if project.is_unreadable || personal.is_unreadable {
            return fallback;
        }
        let shared = project.provider.map(|provider| (provider, Source::Project));
        let shared = shared.or(machine.provider.map(|provider| (provider, Source::Machine)));
        let shared = shared.unwrap_or((Provider::Github, Source::Default));
        let own = personal.provider.filter(|own| [Provider::Github, shared.0].contains(own));
        let (tracker, tracker_source) = own.map_or(shared, |own| (own, Source::Personal));
        let is_on =
            |name| ![project, personal, machine].iter().any(|l| l.switched_off.contains(&name));
        let ceiling = project.publication.unwrap_or(ReviewPublication::Full);
        Settings {
            tracker,
            tracker_source,
            tracker_warning: if project.has_invalid_tracker || personal.has_invalid_tracker {
                TrackerWarning::Invalid
            } else if own != personal.provider {
                TrackerWarning::Mismatch
            } else {
                TrackerWarning::None
            },
            site: project.site.clone().filter(|_| tracker != Provider::Github),
            key: project.key.clone().filter(|_| tracker != Provider::Github),
            review_publication: ceiling
                .min(personal.publication.unwrap_or(ReviewPublication::Auto)),
            memory: is_on("memory"),
            learning: is_on("learning"),
            knowledge: is_on("knowledge"),
            ..fallback
        }
    }

    fn explain(&self, settings: &Settings, policy: &Policy) -> Vec<Explained> {
        let files = self.files();
        // The default branch has a say only in the policy and in compliance.
        let local = &files[..3];
        let row = |name: &str,
                   value: &dyn fmt::Display,
                   among: &[(&str, &Layer)],
                   decides: &dyn Fn(&Layer) -> bool| {
            let names: Vec<_> =
                among.iter().filter(|(_, layer)| decides(layer)).map(|(name, _)| *name).collect();
            let source = if names.is_empty() { "default".to_owned() } else { names.join(", ") };
            Explained { name: name.to_owned(), value: value.to_string(), source }
        };
        let optional = |name, value: &Option<String>| {
            row(name, &value.as_deref().unwrap_or("none"), &files[..1], &|_| value.is_some())
        };
        let feature = |name, on| {
            row(&format!("features.{name}"), &switch(on), local, &|l| {
                l.switched_off.contains(&name)
            })
        };
        let publication = settings.review_publication;
        vec![
            row("evidence", &policy.level, &files, &|l| {
                l.evidence == Some(policy.level) || l.compliance.is_some()
            }),
            row("compliance", &settings.compliance, &files, &|l| l.compliance.is_some()),
            row("tracker", &settings.tracker, local, &|l| l.provider == Some(settings.tracker)),
            optional("tracker.site", &settings.site),
            optional("tracker.key", &settings.key),
            row("reviewPublication", &publication, local, &|l| l.publication == Some(publication)),
            feature("memory", settings.memory),
            feature("learning", settings.learning),
            feature("knowledge", settings.knowledge),
        ]
    }
}
