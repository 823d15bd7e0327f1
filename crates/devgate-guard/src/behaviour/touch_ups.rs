//! What a test does to a result between getting it and comparing it.

use super::Run;
use super::values::wrapped;
use devgate_lang::claim::{Claim, plain};
use devgate_lang::tokens::{Kind, Token, Tokens, calls, contains};

/// A value that the test has written into.
pub(super) struct Patch {
    whole: Tokens,
    part: Tokens,
}

impl<'a> Run<'a> {
    /// Notes a statement such as `x.sort()`, `sort.Strings(x)`, `x.pop("id")` or `del x["id"]`.
    pub(super) fn touch_up(&mut self, statement: &'a [Token]) {
        match statement {
            [name, _, method, ..] if method.among("sort sort_unstable dedup") => self.reorder(name),
            [package, _, method, _, name, ..] if package.is("sort") || method.is("Sort") => {
                self.reorder(name);
            }
            [keyword, target @ ..] if keyword.among("del delete") => self.patch(target),
            [_, _, method, _, key, ..]
                if method.among("pop setdefault") && key.kind == Kind::Text =>
            {
                self.patch(statement);
            }
            _ => {}
        }
    }

    fn reorder(&mut self, name: &Token) {
        if let Some(value) = self.frame.variables.get_mut(&*name.text) {
            *value = wrapped("sorted", value).into();
        }
    }

    /// Notes a write to `target`, if that is a field or an item of what a call returned.
    pub(super) fn patch(&mut self, target: &'a [Token]) {
        let [name, access, ..] = target else { return };
        let value = self.frame.variables.get(&*name.text).filter(|_| access.among(". ["));
        if let Some(whole) = value.filter(|value| calls(value).next().is_some()) {
            let patch = Patch { whole: plain(whole), part: plain(&self.substitute(target)) };
            self.spent += self.patches.len();
            self.patches.push(patch);
        }
    }

    /// Once code is run on a patched value, the patch was an input to that code.
    pub(super) fn hand_over(&mut self, action: &[Token]) {
        self.patches.retain(|patch| !contains(&plain(action), &patch.whole));
    }

    pub(super) fn as_patched(&self, claim: Claim) -> Claim {
        let is_read = |patch: &Patch| claim.subject == patch.whole || claim.subject == patch.part;
        if self.patches.iter().any(is_read) {
            Claim { subject: wrapped("patched", &claim.subject), ..claim }
        } else {
            claim
        }
    }
}
