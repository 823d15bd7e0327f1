//! Files of test data, into which a change may move the cases of a test.

use crate::source::Edit;
use crate::suite::Test;
use devgate_lang::paths::{Role, file_name};
use devgate_lang::tokens::Token;

pub struct TestData<'a>(pub &'a [Edit<'a>]);

impl<'a> TestData<'a> {
    /// A file that gains all of `values`, and that the test's own file names.
    pub fn holding<'v>(
        &self,
        test: Test,
        values: impl Iterator<Item = &'v Token>,
    ) -> Option<&'a str> {
        let values: Vec<_> = values.collect();
        let has_all = |text: &str| values.iter().all(|value| text.contains(&*value.text));
        let reader = &self.0[test.file].new.as_ref()?.text;
        self.0.iter().find_map(|edit| {
            let new = edit.new.as_ref().filter(|new| new.language.is_none())?;
            let is_gained = new.role == Role::Test
                && values.len() > 1
                && reader.contains(file_name(new.path))
                && has_all(&new.text)
                && !edit.old.as_ref().is_some_and(|old| has_all(&old.text));
            is_gained.then_some(new.path)
        })
    }
}
