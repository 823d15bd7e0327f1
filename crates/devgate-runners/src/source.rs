//! The blocks around a line of source, told by indentation, so that it needs no grammar.

use std::path::Path;

use devgate_model::text::decode_lossy;
use regex::regex;

pub struct Source(Vec<String>);

impl Source {
    pub fn read(file: &Path) -> Option<Self> {
        let bytes = file.is_file().then(|| fs_err::read(file).ok())??;
        Some(Self::new(&decode_lossy(&bytes)))
    }

    pub fn new(text: &str) -> Self {
        Self(text.lines().map(String::from).collect())
    }

    /// The text of a line, counted from 1, without the space around it.
    pub fn line(&self, number: u32) -> &str {
        self.raw(number).trim()
    }

    fn raw(&self, number: u32) -> &str {
        (number as usize).checked_sub(1).and_then(|at| self.0.get(at)).map_or("", String::as_str)
    }

    fn indent(&self, number: u32) -> usize {
        self.raw(number).len() - self.raw(number).trim_start().len()
    }

    /// The line itself, then the first line of each block around it, from the inside out.
    pub fn headers(&self, number: u32) -> Vec<u32> {
        let number = number.min(self.0.len() as u32);
        let (mut headers, mut indent) = (vec![number], self.indent(number));
        for above in (1..number).rev() {
            // A brace on a line of its own, or the end of a long signature, belongs further up.
            let is_header = regex!(r"^[^\s{)\]#/*]").is_match(self.line(above));
            if is_header && self.indent(above) < indent {
                indent = self.indent(above);
                headers.push(above);
            }
            if indent == 0 {
                break;
            }
        }
        headers
    }

    /// A header and the annotations, attributes or decorators right above it.
    pub fn with_annotations(&self, header: u32) -> impl Iterator<Item = &str> {
        let above = (1..header).rev().map(|number| self.line(number));
        let annotations = above.take_while(|line| regex!(r"^(@|#?\[)").is_match(line));
        [self.line(header)].into_iter().chain(annotations)
    }

    /// Whether an attribute of a block around the line marks it as a test, or as for tests only.
    pub fn is_marked_as_test(&self, number: u32) -> bool {
        let headers = self.headers(number);
        let mut lines = headers.iter().flat_map(|header| self.with_annotations(*header));
        lines.any(|line| regex!(r"^#\[[\w:(]*test\b").is_match(line))
    }

    /// How many lines after `start` and before `number` read like it.
    pub fn repeats(&self, start: u32, number: u32) -> u32 {
        let earlier = start..number.min(self.0.len() as u32);
        earlier.filter(|other| self.line(*other) == self.line(number)).count() as u32
    }
}
