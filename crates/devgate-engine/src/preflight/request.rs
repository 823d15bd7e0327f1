//! From INPUT to a request.

use std::io::IsTerminal;
use std::path::Path;

use devgate_core::brief::Brief;
use devgate_core::opening::{Opening, Request};
use devgate_formats::input::{self, Input};
use devgate_formats::plan::Plan;
use devgate_model::text::{INPUT_LIMIT, digest, one_line};

use super::Options;
use super::site::Site;
use crate::{Error, Result, files, services};

/// INPUT, read but not yet looked up anywhere.
#[derive(Clone, Default)]
pub struct Given {
    request: Request,
    reference: Option<String>,
}

impl Given {
    /// `None` when there is no argument and nothing on stdin.
    pub fn read(arguments: &[String], may_use_stdin: bool) -> Result<Option<Self>> {
        let mut given = Self::default();
        let request = &mut given.request;
        match input::classify(arguments, |path| Path::new(path).exists()) {
            Input::Nothing if !may_use_stdin || std::io::stdin().is_terminal() => return Ok(None),
            Input::Nothing | Input::Stdin => {
                request.text = files::read_input(std::io::stdin(), "the task on stdin")?
            }
            Input::Task(text) if text.len() > INPUT_LIMIT => {
                return Err(Error::new("the task is over 1 MiB", "shorten it"));
            }
            Input::Task(text) => request.text = text.replace("\r\n", "\n"),
            Input::Issue(reference) => given.reference = Some(reference),
            Input::Plan(path) if !Path::new(&path).is_file() => {
                return Err(Error::new(
                    format!("there is no plan document at {path}"),
                    "check the path, or write a plan with `devgate plan`",
                ));
            }
            Input::Plan(path) => {
                let text = files::read_input_file(Path::new(&path))?;
                let plan = Plan::parse(&text).map_err(|fault| {
                    Error::new(fault.in_file(&path), "correct the plan, and run devgate again")
                })?;
                (request.text, request.plan) = (plan.body.clone(), Some(plan));
            }
        }
        let text = given.request.text.trim().to_owned();
        let short = one_line(&text, 200);
        given.request.input = match &given.reference {
            Some(reference) => reference.trim_start_matches('#').to_owned(),
            None if short == text => short,
            None => format!("{short} ({})", digest(&text)),
        };
        given.request.text = text;
        Ok(Some(given).filter(|given| !given.request.input.is_empty()))
    }

    pub fn required(arguments: &[String], options: &Options) -> Result<Self> {
        let from_flag = || Self::read(options.issue.as_slice(), false).ok().flatten();
        let hint = "give a task in words, an issue or a plan; the shell takes an unquoted #42 for a comment, so write 42 or '#42'";
        Self::read(arguments, true)?
            .or_else(from_flag)
            .ok_or_else(|| Error::new("there is nothing to work on", hint))
    }

    /// By which `batch` knows an input again.
    pub fn key(&self) -> &str {
        &self.request.input
    }

    pub(super) fn reference(&self) -> Option<&str> {
        self.reference.as_deref()
    }

    /// Fetches the issue, and puts the request into `opening`.
    pub async fn complete(
        self,
        site: &Site,
        options: &Options,
        opening: &mut Opening,
    ) -> Result<()> {
        let Self { mut request, reference } = self;
        let Some(devflow) = &opening.devflow else { return Ok(()) };
        let tracker = services::tracker(devflow, site.forge.as_deref());
        let asked_for = reference.as_ref().or(options.issue.as_ref());
        let planned = request.plan.as_ref().and_then(|plan| plan.issue.as_ref());
        match (&tracker, asked_for.or(planned)) {
            (Err(why), Some(_)) if asked_for.is_none() => {
                opening.degraded.push(why.message.clone())
            }
            (_, Some(wanted)) => {
                let fetch = async {
                    Ok::<_, Error>(
                        tracker.as_ref().map_err(Error::clone)?.get().fetch(wanted).await?,
                    )
                };
                let hint = match &reference {
                    Some(word) => format!(
                        "one word is an issue reference; for a one-word task, add a word or run `echo {} | devgate implement -`",
                        shlex::try_quote(word).unwrap_or_default()
                    ),
                    None => "correct the reference".to_owned(),
                };
                request.issue = Some(fetch.await.map_err(|error| {
                    Error::new(format!("cannot fetch the issue `{wanted}`: {error}"), hint)
                })?);
            }
            (Err(why), None) if opening.requires_evidence() => {
                opening.degraded.push(why.message.clone())
            }
            (_, None) => {}
        }
        if let Some(issue) = request.issue.as_ref().filter(|issue| !issue.is_open) {
            opening.notes.push(format!("Issue {} is closed.", issue.id));
        }
        opening.has_tracker = tracker.is_ok();
        request.strategy = options.strategy;
        request.brief = request.plan.as_ref().and_then(|plan| Brief::from_document(&request, plan));
        opening.request = request;
        Ok(())
    }
}

/// The ids of the open issues with a label.
pub async fn labelled_issues(label: &str, options: &Options) -> Result<Vec<String>> {
    let mut site = Site::local(super::repository().await?).await?;
    site.connect(&super::checkout_rules(site.repo.checkout(), &options.flags)?).await?;
    super::target::require_stated(&site)?;
    let (devflow, _) = super::devflow::devflow(&site).await?;
    let issues =
        services::tracker(&devflow, site.forge.as_deref())?.get().open_issues(label).await?;
    Ok(issues.into_iter().map(|issue| issue.id).collect())
}
