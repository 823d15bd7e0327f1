//! Ties C's and C++'s results to their tests, and keeps those tests running on another commit's code.

use devgate_model::check::TestResult;

use crate::Language;
use crate::mixing::Mixing;

pub struct Native;

impl Mixing for Native {
    /// A test is linked into a program, which says nothing of its file.
    fn may_hold(&self, _file: &str, result: &TestResult) -> bool {
        result.file.as_deref().and_then(Language::of).is_none()
    }
}
