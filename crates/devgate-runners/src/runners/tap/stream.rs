//! The Test Anything Protocol, with indented subtests and YAML diagnostics.

use std::collections::BTreeMap;

use regex::regex;

/// The most text that is kept about one point.
const DIAGNOSTICS_LIMIT: usize = 1 << 14;

/// An `ok` or `not ok` line.
pub struct Point {
    pub ok: bool,
    pub name: String,
    /// It has a `SKIP` or `TODO` directive.
    pub is_skipped: bool,
    /// The YAML block or comments after it, kept only when it failed.
    pub diagnostics: String,
    /// What it sums up, if it ends a subtest.
    pub subtest: Option<Block>,
}

/// The points at one depth.
#[derive(Default)]
pub struct Block {
    pub points: Vec<Point>,
    /// The sum of its plans, since a command may print several streams.
    planned: Option<usize>,
}

impl Block {
    pub fn follows_its_plan(&self) -> bool {
        self.planned == Some(self.points.len())
    }

    pub fn has_plan(&self) -> bool {
        self.planned.is_some()
    }
}

#[derive(Default)]
pub struct Stream {
    /// The blocks that are open, by their indentation.
    open: BTreeMap<usize, Block>,
    /// The indentation of the line before, if that was a point or belongs to one.
    last_point: Option<usize>,
    is_in_yaml: bool,
    pub has_bailed_out: bool,
}

impl Stream {
    pub fn read(&mut self, line: &str) {
        let text = line.trim();
        let indent = line.len() - line.trim_start().len();
        if let Some(at) =
            self.last_point.filter(|at| self.is_in_yaml && (indent > *at || text.is_empty()))
        {
            self.is_in_yaml = text != "..." || indent > at + 4;
            return self.note(at, line.get(at + 2..).unwrap_or_default());
        }
        self.is_in_yaml = false;
        if let Some(at) = self.last_point {
            if text == "---" {
                self.is_in_yaml = true;
                return;
            } else if indent == at && text.starts_with('#') && !text.starts_with("# Subtest") {
                return self.note(at, text.trim_start_matches(['#', ' ']));
            }
        }
        self.last_point = None;
        if let Some(point) = regex!(r"^(not )?ok(?: \d+\b(?: -)?| -|$)(.*)").captures(text) {
            self.add_point(indent, point.get(1).is_none(), &point[2]);
        } else if let Some(plan) = regex!(r"^1\.\.(\d{1,9})(\s+#.*)?$").captures(text) {
            let planned = self.open.entry(indent).or_default().planned.get_or_insert(0);
            *planned += plan[1].parse().unwrap_or(0);
        } else {
            self.has_bailed_out |= text.starts_with("Bail out!");
        }
    }

    fn add_point(&mut self, indent: usize, ok: bool, rest: &str) {
        let directive = regex!(r"(?i)(^|\s)#\s*(skip|todo|time=)").find(rest);
        let name = &rest[..directive.map_or(rest.len(), |found| found.start())];
        let point = Point {
            ok,
            name: name.trim().replace(r"\#", "#").replace(r"\\", r"\"),
            is_skipped: directive.is_some_and(|found| !found.as_str().ends_with('=')),
            diagnostics: String::new(),
            subtest: self.open.split_off(&(indent + 1)).into_values().next(),
        };
        self.open.entry(indent).or_default().points.push(point);
        self.last_point = Some(indent);
    }

    fn note(&mut self, indent: usize, line: &str) {
        let point = self.open.get_mut(&indent).and_then(|block| block.points.last_mut());
        if let Some(point) = point.filter(|it| !it.ok && it.diagnostics.len() < DIAGNOSTICS_LIMIT) {
            point.diagnostics.extend([line, "\n"]);
        }
    }

    pub fn into_outermost(mut self) -> Block {
        self.open.remove(&0).unwrap_or_default()
    }
}
