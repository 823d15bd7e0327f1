//! One run's progress on stderr: live steps on a terminal, plain lines otherwise.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use console::style;
use devgate_core::describe::words::without_codes;
use devgate_core::gates;
use devgate_core::run::Run;
use devgate_core::step::{EditJob, Step};
use devgate_engine::event::{Event, Observer};
use devgate_model::text::{around_difference, one_line};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::step_result::result_of;
use super::{duration, mark, plain, tell, wrapped_to};

const TICK: Duration = Duration::from_millis(100);
/// How often a log that is no terminal hears what a long step is doing.
const HEARTBEAT: Duration = Duration::from_secs(30);
const MOST_FAILURES_SHOWN: usize = 3;

/// Spinners that stay below the lines that are printed meanwhile.
#[derive(Clone, Default)]
pub struct Display(MultiProgress);

impl Display {
    pub fn is_live(&self) -> bool {
        !self.0.is_hidden()
    }

    pub fn line(&self, text: impl std::fmt::Display) {
        self.0.suspend(|| tell(text));
    }

    pub fn spinner(&self, label: String) -> ProgressBar {
        let bar = self.0.add(ProgressBar::new_spinner().with_prefix(label));
        if let (true, Ok(look)) = (
            self.is_live(),
            ProgressStyle::with_template("{spinner:.cyan} {prefix} {elapsed:.dim} {wide_msg:.dim}"),
        ) {
            bar.set_style(look);
            bar.enable_steady_tick(TICK);
        }
        bar
    }

    pub fn remove(&self, bar: &ProgressBar) {
        bar.finish_and_clear();
        self.0.remove(bar);
    }
}

pub struct Progress {
    display: Display,
    running: RefCell<Vec<(Step, Instant, ProgressBar)>>,
    last_heartbeat: Cell<Instant>,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            display: Display::default(),
            running: RefCell::default(),
            last_heartbeat: Instant::now().into(),
        }
    }

    fn end(&self, step: &Step) -> Option<Duration> {
        let mut running = self.running.borrow_mut();
        let index = running.iter().position(|(other, ..)| other == step)?;
        let (_, started, bar) = running.remove(index);
        self.display.remove(&bar);
        Some(started.elapsed())
    }

    fn show_action(&self, run: &Run, step: &Step, action: &str) {
        let running = self.running.borrow();
        let Some((_, started, bar)) = running.iter().find(|(other, ..)| other == step) else {
            return;
        };
        let cost = run.usage().cost_usd.map(|cost| format!("${cost:.2} so far · "));
        let doing = format!("{}{}", cost.unwrap_or_default(), plain(&one_line(action, 200)));
        if self.display.is_live() {
            bar.set_message(doing);
        } else if self.last_heartbeat.get().max(*started).elapsed() >= HEARTBEAT {
            self.last_heartbeat.set(Instant::now());
            self.display.line(format!("· {}: {doing}", plain(&step.to_string())));
        }
    }

    fn start(&self, run: &Run, step: &Step) {
        if let Step::Edit(edit) = step
            && let EditJob::Fix { gate, .. } = edit.job
            && let Ok(verdict) = gates::verdict(run, gate)
        {
            for finding in verdict.blocking().take(MOST_FAILURES_SHOWN) {
                let text =
                    format!("{gate}: {}", plain(&without_codes(&one_line(&finding.message, 300))));
                let text = wrapped_to(&console::Term::stderr(), &text, 2, 2);
                self.display.line(format!(
                    "{} {}",
                    style("✗").for_stderr().red(),
                    text.trim_start()
                ));
                let pair = around_difference(finding.old.as_deref(), finding.new.as_deref(), 200);
                for (sign, text) in ["-", "+"].into_iter().zip(pair) {
                    let Some(text) = text else { continue };
                    self.display
                        .line(style(format!("    {sign} {}", plain(&text))).for_stderr().dim());
                }
            }
        }
        let is_slow = step.role().is_some()
            || matches!(step, Step::AwaitCi(_) | Step::Baseline(_) | Step::TryWorld(_));
        if !self.display.is_live()
            && is_slow
            && !step.role().is_some_and(|role| run.is_hosted(role))
        {
            self.display.line(format!("· {step} started"));
        }
        self.running.borrow_mut().push((
            step.clone(),
            Instant::now(),
            self.display.spinner(plain(&step.to_string())),
        ));
    }
}

impl Observer for Progress {
    fn see(&self, run: &Run, event: Event) {
        match event {
            _ if run.is_static() => {}
            Event::Opened if !run.keeps_journal() || !run.timeline.is_empty() => {}
            Event::Opened => {
                let base = run
                    .opening
                    .base
                    .branch
                    .as_ref()
                    .map(|branch| format!("{branch} at "))
                    .unwrap_or_default();
                self.display.line(
                    style(format!("run {}, from {base}{}", run.opening.id, run.base().short()))
                        .for_stderr()
                        .dim(),
                );
            }
            Event::Started(step) => self.start(run, step),
            Event::Doing(step, action) => self.show_action(run, step, action),
            Event::Finished(step) => {
                let took =
                    self.end(step).filter(|_| !step.role().is_some_and(|role| run.is_hosted(role)));
                if let Some((is_well, result)) = result_of(run, step) {
                    let mark = mark::of(run, step, is_well);
                    let details: Vec<String> =
                        [Some(result), took.map(duration), cost_of(run, step)]
                            .into_iter()
                            .flatten()
                            .filter(|part| !part.is_empty())
                            .collect();
                    self.display.line(format!(
                        "{} {} {}",
                        mark.for_stderr(),
                        plain(&step.to_string()),
                        style(plain(&details.join(" · "))).for_stderr().dim()
                    ));
                }
            }
            Event::Dropped(step) => drop(self.end(step)),
            Event::Notice(text) => {
                self.display.line(format!("{} {}", style("!").for_stderr().yellow(), plain(text)))
            }
            Event::Closed => {
                self.running.take().iter().for_each(|(.., bar)| self.display.remove(bar))
            }
        }
    }
}

fn cost_of(run: &Run, step: &Step) -> Option<String> {
    let number = run.timeline.iter().rposition(|span| span.step == *step)?;
    let costs = run
        .spendings
        .iter()
        .filter(|call| call.job == number)
        .filter_map(|call| call.usage.cost_usd);
    costs.reduce(|a, b| a + b).map(|cost| format!("${cost:.2}"))
}
