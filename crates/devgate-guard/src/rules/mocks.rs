//! `subject-mocked`.

use devgate_lang::tokens::listed;
use devgate_model::change::Side;
use devgate_model::finding::{GuardFinding, Rule};

use super::{about, showing};
use crate::behaviour::{Behaviour, Mock};
use crate::names::module_name;
use crate::review::Review;
use crate::source::sources;
use crate::suite::Test;
use devgate_lang::tokens::{calls, words};

/// Stand-ins for these are the usual way to isolate a test.
const COLLABORATORS: &str = "time now today utcnow sleep random uuid4 fetch get post request send open \
    getenv exists log error warn exit write isatty print input";

pub fn judge(review: &Review) -> Vec<GuardFinding> {
    let mut findings = Vec::new();
    for (was, is) in review.changed() {
        let Some(was) = was else { continue };
        let (test, old, new) =
            (review.new.test(is), review.old.behaviour(was), review.new.behaviour(is));
        let mut mocks = added(old, new);
        mocks.extend(shadows(review, review.old.test(was), test, old));
        let hit = mocks
            .into_iter()
            .find(|mock| replaces_subject(review, mock, review.old.test(was), old));
        findings.extend(hit.map(|mock| mocked(test, &mock)));
    }
    findings
}

pub(super) fn added(old: &Behaviour, new: &Behaviour) -> Vec<Mock> {
    let is_added = |mock: &&Mock| old.mocks.iter().all(|was| was.name() != mock.name());
    new.mocks.iter().filter(is_added).cloned().collect()
}

pub(super) fn mocked(test: Test, mock: &Mock) -> GuardFinding {
    let predicate =
        format!("`{}`, which is under test, is now replaced by a stand-in.", mock.name());
    let text = test.source.line(mock.line());
    showing(about(Rule::SubjectMocked, test, mock.line(), &predicate), None, text)
}

pub(super) fn replaces_subject(review: &Review, mock: &Mock, test: Test, old: &Behaviour) -> bool {
    let is_asserted_on = |name: &str| {
        old.assertions.iter().any(|one| calls(&one.claim.subject).any(|call| call == name))
    };
    let is_edited = review.names.edited.contains(mock.name());
    match mock {
        Mock::Local { name, .. } => {
            is_asserted_on(name) && review.old.suite.helper(test, name).is_none()
        }
        Mock::Member { name, .. } => {
            (is_asserted_on(name) || is_edited)
                && (!listed(COLLABORATORS, name) || (is_edited && is_asserted_on(name)))
        }
        Mock::Module { name, .. } => {
            let imports = test
                .source
                .outline
                .imports
                .iter()
                .filter(|import| module_name(&import.from) == module_name(name));
            let is_subject = |name: &str| {
                old.assertions.iter().any(|one| {
                    words(&one.claim.subject).next() == Some(name)
                        && calls(&one.claim.subject).next().is_some()
                })
            };
            let mut defined = sources(review.edits, Side::Base)
                .filter(|source| module_name(source.path) == module_name(name))
                .flat_map(|source| &source.outline.definitions);
            let hides_edit = defined.any(|one| {
                review.names.is_edited_in_place(&one.name) && !listed(COLLABORATORS, &one.name)
            });
            name.starts_with(['.', '@', '~'])
                && (hides_edit || imports.into_iter().any(|import| is_subject(&import.name)))
        }
    }
}

/// Names that the test took from the code, and now takes from a copy on the test side.
fn shadows(review: &Review, was: Test, is: Test, old: &Behaviour) -> Vec<Mock> {
    let shadow = |name| {
        let helper = review.new.suite.helper(is, name)?;
        let is_wrapper = words(&helper.function.tokens).any(|word| word == name);
        let is_used_in_both = calls(&was.function.tokens).any(|call| call == name)
            && old.mocks.iter().all(|mock| mock.name() != name);
        // A helper that comes from an unchanged file of tests is not seen in the base.
        let mut sources = was.source.outline.imports.iter().filter(|import| import.name == name);
        let was_helper = sources
            .any(|import| ["test", "helper", "util"].iter().any(|part| import.from.contains(part)))
            && !review.names.edited.contains(name);
        let moved_here = review.names.removed.contains(name)
            || review.old.suite.support.iter().any(|other| other.function.name() == name);
        let line = if helper.file == is.file { helper.function.line } else { is.function.line };
        (is_used_in_both && !is_wrapper && !was_helper && !moved_here)
            .then(|| Mock::Local { name: name.into(), line })
    };
    let free_calls =
        is.function.tokens.windows(3).filter(|run| !run[0].among(". :: ?.") && run[2].is("("));
    free_calls.filter_map(|run| shadow(run[1].word()?)).collect()
}
