//! A batch's progress on stderr: a live row for each run, and a line when it ends.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use devgate_core::outcome::Summary;
use devgate_core::run::Run;
use devgate_engine::event::{Event, Observer};
use devgate_model::ids::RunId;
use devgate_model::text::one_line;
use indicatif::ProgressBar;

use super::progress::Display;
use super::{painted, plain};

const LABEL_WIDTH: usize = 32;

#[derive(Clone)]
pub struct Board {
    display: Display,
    rows: Rc<RefCell<BTreeMap<RunId, ProgressBar>>>,
    ended: Rc<Cell<usize>>,
    total: usize,
}

impl Board {
    pub fn new(total: usize) -> Self {
        Self { display: Display::default(), rows: Rc::default(), ended: Rc::default(), total }
    }

    pub fn ended(&self, summary: &Summary) {
        self.ended.set(self.ended.get() + 1);
        let (input, outcome) = (
            label(summary.input.as_deref().unwrap_or_default()),
            painted(summary.outcome).for_stderr(),
        );
        self.display.line(format!(
            "[{}/{}] {input} {outcome} {}",
            self.ended.get(),
            self.total,
            plain(&one_line(&summary.message, 200))
        ));
    }
}

fn label(input: &str) -> String {
    console::pad_str(&plain(input), LABEL_WIDTH, console::Alignment::Left, Some("…")).into_owned()
}

impl Observer for Board {
    fn see(&self, run: &Run, event: Event) {
        let (mut rows, id, input) =
            (self.rows.borrow_mut(), &run.opening.id, &run.opening.request.input);
        let doing = match event {
            Event::Opened => {
                return drop(rows.insert(id.clone(), self.display.spinner(label(input))));
            }
            Event::Closed => {
                return rows.remove(id).iter().for_each(|row| self.display.remove(row));
            }
            Event::Notice(text) => {
                return self.display.line(format!("{} {}", label(input), plain(text)));
            }
            Event::Started(step) => step.to_string(),
            Event::Doing(step, action) => format!("{step}: {action}"),
            Event::Finished(_) | Event::Dropped(_) => return,
        };
        let cost = run.usage().cost_usd.map(|cost| format!("${cost:.2} · ")).unwrap_or_default();
        rows.get(id)
            .iter()
            .for_each(|row| row.set_message(format!("{cost}{}", plain(&one_line(&doing, 200)))));
    }
}
