//! The evidence policy, from three copies of `project.json`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Sources;
use super::layer::Layer;

word_enum! {
    pub enum PolicyLevel: "lowercase" { Standard, Required }
}

word_enum! {
    pub enum PolicySource: "lowercase" { File, Worktree, Default, Invalid }
}

word_enum! {
    pub enum PolicyWarning: "kebab-case" {
        RemoteUnavailable, InvalidFile, RaisedByCompliance, PrChangesPolicy
    }
}

/// Displays as the `EVIDENCE_POLICY=…` line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub level: PolicyLevel,
    pub source: PolicySource,
    pub default_branch: Option<String>,
    pub warnings: Vec<PolicyWarning>,
}

#[derive(Clone, Copy, PartialEq)]
enum CopyState {
    Says(PolicyLevel),
    Invalid,
    Absent,
}

impl CopyState {
    fn of(layer: &Layer, has_retired_policy: bool) -> Self {
        match layer.evidence {
            Some(level) => Self::Says(level),
            None if layer.is_unreadable || layer.has_invalid_evidence || has_retired_policy => {
                Self::Invalid
            }
            None => Self::Absent,
        }
    }
}

impl Policy {
    /// An issue and a test plan are required, conventions apply, and a non-author must approve.
    pub fn is_required(&self) -> bool {
        self.level == PolicyLevel::Required
    }

    /// The line of the final report.
    pub fn report_line(&self) -> String {
        let line = format!("Evidence policy: {} (source: {})", self.level, self.source);
        match crate::list_or(&self.warnings, "").as_str() {
            "" => line,
            warnings => format!("{line}, advisory: {warnings}"),
        }
    }

    pub(super) fn fold(sources: &Sources, working: &Layer, base: &Layer, has_floor: bool) -> Self {
        let working = CopyState::of(working, sources.working.has_retired_policy);
        let head =
            CopyState::of(&Layer::project(&sources.head.project), sources.head.has_retired_policy);
        let base = sources
            .default_branch
            .as_ref()
            .map(|copy| CopyState::of(base, copy.has_retired_policy));
        let either_is = |state| working == state || base == Some(state);
        let is_raised =
            either_is(CopyState::Invalid) || either_is(CopyState::Says(PolicyLevel::Required));
        let online = base.filter(|_| sources.online);
        let source = match online.unwrap_or(working) {
            CopyState::Says(_) if online.is_some() => PolicySource::File,
            CopyState::Says(_) => PolicySource::Worktree,
            CopyState::Invalid => PolicySource::Invalid,
            CopyState::Absent => PolicySource::Default,
        };
        let is_stated = matches!(source, PolicySource::File | PolicySource::Worktree);
        let warnings = [
            (PolicyWarning::RemoteUnavailable, online.is_none()),
            (PolicyWarning::InvalidFile, either_is(CopyState::Invalid)),
            (PolicyWarning::RaisedByCompliance, is_stated && has_floor && !is_raised),
            (
                PolicyWarning::PrChangesPolicy,
                base.is_some_and(|base| base != working || base != head),
            ),
        ];
        Self {
            level: if is_raised || has_floor {
                PolicyLevel::Required
            } else {
                PolicyLevel::Standard
            },
            source,
            default_branch: sources.default_branch_name.clone(),
            warnings: warnings
                .into_iter()
                .filter_map(|(warning, holds)| holds.then_some(warning))
                .collect(),
        }
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let branch = self.default_branch.as_deref().unwrap_or("none");
        write!(f, "EVIDENCE_POLICY={} SOURCE={} REF={branch}", self.level, self.source)?;
        if !self.warnings.is_empty() {
            write!(f, " WARN={}", crate::list_or(&self.warnings, ""))?;
        }
        let on = self.is_required();
        write!(f, " ISSUE_REQUIRED={on} APPLY_CONVENTIONS={on} REQUIRE_NON_AUTHOR_APPROVAL={on}")
    }
}
