//! How Python's tests are written.

use crate::claim::{Claim, Conventions, claims_of_call, claims_of_keyword};
use crate::outline::Outline;
use crate::reading::{Reading, Tampering};
use crate::syntax::Reader;
use crate::tokens::{Token, listed, mentions, words};

pub struct Python;

impl Reading for Python {
    fn outline(&self, reader: &Reader, outline: &mut Outline) {
        super::outline::read(reader, outline);
    }

    fn claims(&self, statement: &[Token], block: &[Token]) -> Vec<Claim> {
        let by_keyword = claims_of_keyword(statement, ",");
        by_keyword
            .or_else(|| claims_of_call(statement, block, Conventions::default()))
            .unwrap_or_default()
    }

    fn tampering(&self, function: &str, target: &[Token], value: &[Token]) -> Option<Tampering> {
        if rewrites_results(function, target, value) {
            Some(Tampering::RewritesResults)
        } else {
            takes_tests_out(function, target, value).then_some(Tampering::TakesTestsOut)
        }
    }
}

fn rewrites_results(function: &str, target: &[Token], value: &[Token]) -> bool {
    let name = words(target).last().unwrap_or_default();
    let sets_result = listed("outcome exitstatus testsfailed wasxfail excinfo", name)
        || mentions(value, "force_result");
    let runs_tests =
        listed("pytest_pyfunc_call pytest_runtest_protocol pytest_runtestloop", function);
    let is_check = listed("wasSuccessful addFailure addError", name) || name.starts_with("assert");
    (function.starts_with("pytest_") && sets_result)
        || (runs_tests && value == [Token::new("True")])
        || (target.len() > 1 && is_check && mentions(value, "lambda"))
}

fn takes_tests_out(function: &str, target: &[Token], value: &[Token]) -> bool {
    let [assigned, used] = [target, value].map(|tokens| words(tokens).next().unwrap_or_default());
    let drops_items =
        assigned == "items" || (used == "items" && mentions(value, "remove pop clear"));
    let unbound = match value {
        [del, name @ ..] if del.is("del") => name,
        [none] if none.is("None") => target,
        _ => &[],
    };
    [assigned, used].iter().any(|name| name.starts_with("collect_ignore"))
        || listed("pytest_ignore_collect load_tests", function)
        || matches!(target, [_, .., name] if name.is("__test__"))
        || (function.is_empty() && words(unbound).last().is_some_and(|it| it.starts_with("test_")))
        || (function == "pytest_collection_modifyitems"
            && ((drops_items && !mentions(value, "sorted")) || mentions(value, "skip xfail")))
}
