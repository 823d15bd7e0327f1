//! How Go's tests are written.

use crate::claim::{Claim, Conventions, claims_of_call};
use crate::outline::{Function, Outline};
use crate::paths::is_named_as_test;
use crate::reading::{Reading, Tampering};
use crate::syntax::Reader;
use crate::tokens::{Token, listed};

pub struct Go;

impl Reading for Go {
    fn outline(&self, reader: &Reader, outline: &mut Outline) {
        super::outline::read(reader, outline);
    }

    fn claims(&self, statement: &[Token], block: &[Token]) -> Vec<Claim> {
        let order = Conventions { context_first: true, message_first: false, expected_first: true };
        claims_of_call(statement, block, order).unwrap_or_default()
    }

    /// Looks for `flag.Bool("update", true, …)`.
    fn tampering(&self, _function: &str, _target: &[Token], value: &[Token]) -> Option<Tampering> {
        let [package, _, _, _, name, _, default, ..] = value else { return None };
        (package.is("flag") && name.text.contains("update") && default.is("true"))
            .then_some(Tampering::UpdatesRecordings)
    }

    fn bypasses_runner(&self, function: &Function) -> bool {
        let runner = function.parameters.first().and_then(|parameter| parameter.pattern.first());
        function.name() == "TestMain" && runner.is_none_or(|it| !function.tokens.contains(it))
    }

    fn is_collected(&self, path: &str) -> bool {
        is_named_as_test(path)
            && !path.rsplit('_').nth(1).is_some_and(|suffix| listed(OTHER_SYSTEMS, suffix))
            && !path.split('/').any(|part| part.starts_with(['_', '.']) || part == "testdata")
    }

    /// `./...` does not enter a folder that is a module of its own.
    fn splits_off(&self, path: &str) -> bool {
        path.ends_with("/go.mod")
    }
}

/// As the suffix of a Go file's name, these keep it from being built on Linux.
const OTHER_SYSTEMS: &str = "aix android darwin dragonfly freebsd illumos ios js netbsd openbsd plan9 solaris wasip1 wasm windows";
