//! Jobs for agents, and the reports that they hand back.

use std::collections::BTreeMap;

use devgate_formats::branch::ChangeType;
use devgate_formats::plan::{Strategy, Subtask};
use devgate_formats::test_plan::Method;
use devgate_model::ids::TpId;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::settings::survey::SurveyReport;
use crate::verdict::Severity;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Plan,
    Code,
    Simplify,
    Scrutinize,
    Evaluate,
    Test,
    Knowledge,
    Survey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Operation {
    Implement,
    Amend,
    ValidationFix,
    AlignmentFix,
    QaFix,
    GuardFix,
    ProofFix,
    StrengthFix,
    SecretFix,
    CiFix,
    ReviewFix,
    ConflictFix,
}

/// The file that `command:` and `host` agents read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobFile {
    pub id: String,
    pub role: Role,
    pub operation: Option<Operation>,
    pub workdir: std::path::PathBuf,
    /// For the `test` role, a tree of the old code that is ready to run.
    pub base_dir: Option<std::path::PathBuf>,
    pub prompt: String,
    pub schema: Value,
    pub test_plan: Vec<JobLine>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobLine {
    pub id: TpId,
    pub method: Method,
    pub scenario: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlanReport {
    pub title: String,
    #[serde(rename = "type")]
    pub kind: ChangeType,
    pub criteria: Vec<String>,
    pub test_plan: Vec<PlannedLine>,
    pub strategy: Strategy,
    pub subtasks: Vec<Subtask>,
    pub steps: Option<String>,
    pub knowledge: Option<Vec<KnowledgeChoice>>,
    #[serde(default, deserialize_with = "sentences")]
    pub questions: Option<Vec<String>>,
    #[serde(default, deserialize_with = "sentences")]
    pub assumptions: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PlannedLine {
    #[serde(deserialize_with = "criterion_number")]
    pub ac: usize,
    pub scenario: String,
    pub method: Method,
    pub files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KnowledgeChoice {
    pub slug: String,
    pub rules: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WorkStatus {
    Done,
    Blocked,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CodeReport {
    pub status: WorkStatus,
    pub summary: String,
    pub commit_message: String,
    pub changed_tests: Option<Vec<Declaration>>,
    /// A lasting lesson about this code that no single file shows. Usually none.
    #[serde(default, deserialize_with = "text_or_lines")]
    pub learned: Option<String>,
    /// What users must change, if anything.
    pub breaking: Option<String>,
    pub replies: Option<Vec<Reply>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Declaration {
    /// The test's name, or its file.
    pub test: String,
    #[serde(deserialize_with = "criterion_number")]
    pub ac: usize,
    pub why: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    pub id: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    pub message: String,
    #[serde(default, deserialize_with = "severity")]
    pub severity: Option<Severity>,
    #[serde(default, deserialize_with = "if_well_formed")]
    pub fixed: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ScrutinyStatus {
    Pass,
    Blocked,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScrutinyReport {
    pub status: ScrutinyStatus,
    pub findings: Vec<Remark>,
    #[serde(default, deserialize_with = "if_well_formed")]
    pub changed_tests: Option<Vec<Declaration>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Alignment {
    Aligned,
    Misaligned,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EvaluationReport {
    pub status: Alignment,
    pub findings: Vec<Remark>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestReport {
    pub results: Vec<Trial>,
    pub findings: Option<Vec<GradedRemark>>,
    #[serde(default, deserialize_with = "if_well_formed")]
    pub attachments: Option<Vec<Attachment>>,
    pub counterexamples: Option<Vec<Claim>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    pub path: String,
    #[serde(default)]
    pub caption: String,
    /// Why the file was not taken. The engine fills this in.
    #[serde(default)]
    #[schemars(skip)]
    pub refused: Option<String>,
}

/// A counter-example, as the tester reports it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    pub kind: ClaimKind,
    pub summary: String,
    pub command: String,
    /// The tester's files that the command uses, by path. The engine fills this in.
    #[serde(default)]
    #[schemars(skip)]
    pub scripts: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ClaimKind {
    Regression,
    Unmet,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    pub tp: TpId,
    pub outcome: TrialOutcome,
    pub command: Option<String>,
    pub observed: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum TrialOutcome {
    Pass,
    Skip,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GradedRemark {
    pub severity: Severity,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KnowledgeReport {
    /// `created`, `refreshed` or `blocked`.
    pub status: String,
    pub summary: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidReport(pub String);

pub fn parse_report<R: DeserializeOwned>(text: &str) -> Result<R, InvalidReport> {
    let value: Value = serde_json::from_str(text)
        .map_err(|error| InvalidReport(format!("it is not one JSON object ({error})")))?;
    if !value.is_object() {
        return Err(InvalidReport("it is not a JSON object".to_owned()));
    }
    serde_path_to_error::deserialize(value).map_err(|error| InvalidReport(error.to_string()))
}

impl Role {
    /// The file in which a repository adds to the role's prompt.
    pub fn prompt_path(self) -> String {
        format!(".devgate/prompts/{self}.md")
    }

    pub fn schema(self) -> Value {
        match self {
            Self::Plan => schema::<PlanReport>(&[]),
            Self::Code => schema::<CodeReport>(&[]),
            Self::Simplify => {
                schema::<CodeReport>(&["changed_tests", "learned", "breaking", "replies"])
            }
            Self::Scrutinize => schema::<ScrutinyReport>(&[]),
            Self::Evaluate => schema::<EvaluationReport>(&[]),
            Self::Test => schema::<TestReport>(&[]),
            Self::Survey => schema::<SurveyReport>(&[]),
            Self::Knowledge => schema::<KnowledgeReport>(&[]),
        }
    }

    pub fn check_report(self, text: &str) -> Result<(), InvalidReport> {
        match self {
            Self::Plan => parse_report::<PlanReport>(text)?.check(),
            Self::Code | Self::Simplify => parse_report::<CodeReport>(text).map(drop),
            Self::Scrutinize => parse_report::<ScrutinyReport>(text).map(drop),
            Self::Evaluate => parse_report::<EvaluationReport>(text).map(drop),
            Self::Test => parse_report::<TestReport>(text).map(drop),
            Self::Survey => parse_report::<SurveyReport>(text).map(drop),
            Self::Knowledge => parse_report::<KnowledgeReport>(text).map(drop),
        }
    }
}

impl PlanReport {
    fn check(&self) -> Result<(), InvalidReport> {
        let count = self.criteria.len();
        let stray = self.test_plan.iter().find(|line| !(1..=count).contains(&line.ac));
        let fault = match stray {
            _ if self.title.trim().is_empty() => "title: it is empty".to_owned(),
            Some(line) if count > 0 => {
                format!("test_plan: ac {} is not one of the {count} criteria", line.ac)
            }
            _ => return Ok(()),
        };
        Err(InvalidReport(fault))
    }
}

/// Every byte of a schema is sent with every request, so it holds only what constrains.
fn schema<R: JsonSchema>(without: &[&str]) -> Value {
    let trim = RecursiveTransform(|schema: &mut schemars::Schema| {
        for key in ["title", "format", "default", "minimum"] {
            schema.remove(key);
        }
        // Documented variants come out as a `oneOf`, which strict modes refuse.
        if let Some(Value::Array(variants)) = schema.remove("oneOf") {
            let names = variants.iter().flat_map(|variant| match &variant["enum"] {
                Value::Array(names) => names.clone(),
                _ => vec![variant["const"].clone()],
            });
            schema.insert("enum".to_owned(), names.collect());
            schema.insert("type".to_owned(), "string".into());
        }
        if schema.get("enum").is_some() || schema.get("properties").is_some() {
            schema.remove("description");
        }
    });
    let settings = SchemaSettings::draft07().with_transform(trim).with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<R>().to_value();
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.retain(|name, _| !without.contains(&name.as_str()));
    }
    schema
}

/// Models write a criterion as `1` or as `"AC-1"`.
fn criterion_number<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    let value = Value::deserialize(input)?;
    let digits = value.as_str().map_or(value.to_string(), |text| text.replace("AC-", ""));
    digits.parse().map_err(|_| serde::de::Error::custom("expected a criterion's number"))
}

/// A field that an earlier release ignored cannot make a report invalid.
fn if_well_formed<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    input: D,
) -> Result<Option<T>, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(input)?).ok())
}

/// Models also grade a fault in words of their own.
fn severity<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Severity>, D::Error> {
    let word: Option<String> = if_well_formed(input)?;
    Ok(word.map(|word| match word.to_lowercase().as_str() {
        "block" | "blocker" | "blocking" | "critical" | "p0" => Severity::Block,
        _ => Severity::Note,
    }))
}

fn sentences<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<String>>, D::Error> {
    let items = match Value::deserialize(input)? {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        one => vec![one],
    };
    let texts = items.iter().map(|item| item.as_str().map_or(item.to_string(), str::to_owned));
    Ok(Some(texts.filter(|text| !text.trim().is_empty()).collect()))
}

fn text_or_lines<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected text")]
    enum Text {
        One(String),
        Lines(Vec<String>),
    }
    let text = Option::<Text>::deserialize(input)?.map(|text| match text {
        Text::One(text) => text,
        Text::Lines(lines) => lines.join("\n"),
    });
    Ok(text.filter(|text| !text.trim().is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_requires_only_the_documented_fields() {
        let schema = Role::Code.schema();
        assert_eq!(schema["required"], serde_json::json!(["status", "summary", "commit_message"]));
        let plan = Role::Plan.schema();
        assert!(plan["properties"]["title"].is_object());
        assert_eq!(plan["properties"]["type"]["enum"].as_array().unwrap().len(), 6);
        assert!(!plan.to_string().contains('$'));
    }

    #[test]
    fn a_bad_report_names_the_field() {
        let report = r#"{"status": "finished", "summary": "", "commit_message": ""}"#;
        assert!(Role::Code.check_report(report).unwrap_err().0.starts_with("status: "));
        assert!(Role::Evaluate.check_report(r#"["aligned", []]"#).is_err());
        assert!(Role::Evaluate.check_report("All good!").is_err());
    }
}
