//! What the failure of one test means, from the facts about it.

/// How the test fared on the base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnBase {
    /// It did not run there.
    #[default]
    Absent,
    Passed,
    Flaky,
    /// As on head, and nothing speaks against excusing that.
    FailedAlike,
    /// As on head, but perhaps only by devgate's doing or for want of something.
    FailedAlikeDoubtfully,
    FailedOtherwise,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    pub on_base: OnBase,
    pub is_named: bool,
    pub is_touched: bool,
    pub is_known: bool,
    /// It ended in an error that is the sandbox's.
    pub is_denied: bool,
    /// It failed while nothing else of the run was active.
    pub failed_alone: bool,
    pub has_passed: bool,
    /// The check has been run again, or there is no point in that.
    pub is_confirmed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    Old,
    Known,
    /// The failure says nothing about the change, and no edit is likely to mend it.
    Unjudged,
    Fails,
    LookAgain,
    Repeat,
}

impl Facts {
    /// The change answers for this test, whatever it did before.
    pub fn is_fresh(self) -> bool {
        self.is_named || self.is_touched || self.on_base == OnBase::Absent
    }

    pub fn ruling(self) -> Ruling {
        use OnBase::*;
        let failed_before = !matches!(self.on_base, Absent | Passed | Flaky);
        match self.on_base {
            _ if failed_before && self.is_known && !self.is_fresh() => Ruling::Known,
            FailedAlike if !self.is_fresh() => Ruling::Old,
            FailedAlikeDoubtfully if !self.is_named && !self.has_passed => Ruling::Unjudged,
            _ if self.is_denied && !self.has_passed => Ruling::Unjudged,
            _ if self.is_fresh() && self.failed_alone => Ruling::Fails,
            _ if self.has_passed => Ruling::Repeat,
            _ if !self.is_confirmed => Ruling::LookAgain,
            Flaky => Ruling::Repeat,
            _ => Ruling::Fails,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::OnBase::*;
    use super::Ruling::*;
    use super::*;

    #[test]
    fn facts_and_rulings() {
        let table = [
            (FailedAlike, "", Old),
            (FailedAlike, "named alone", Fails),
            (FailedAlike, "touched alone", Fails),
            (FailedOtherwise, "alone", LookAgain),
            (FailedOtherwise, "alone confirmed", Fails),
            (FailedOtherwise, "known", Known),
            (FailedAlikeDoubtfully, "alone", Unjudged),
            (FailedAlikeDoubtfully, "touched alone", Unjudged),
            (FailedAlikeDoubtfully, "named alone", Fails),
            (FailedAlikeDoubtfully, "known", Known),
            (FailedAlikeDoubtfully, "known touched", Unjudged),
            (FailedAlike, "known touched alone", Fails),
            (Passed, "known alone confirmed", Fails),
            (Passed, "alone", LookAgain),
            (Passed, "alone passed confirmed", Repeat),
            (Passed, "denied alone", Unjudged),
            (Flaky, "alone confirmed", Repeat),
            (Absent, "alone", Fails),
            (Absent, "alone passed confirmed", Fails),
            (Absent, "", LookAgain),
            (Absent, "passed confirmed", Repeat),
            (Passed, "touched alone passed", Fails),
        ];
        for (on_base, holds, expected) in table {
            let facts = Facts {
                on_base,
                is_named: holds.contains("named"),
                is_touched: holds.contains("touched"),
                is_known: holds.contains("known"),
                is_denied: holds.contains("denied"),
                failed_alone: holds.contains("alone"),
                has_passed: holds.contains("passed"),
                is_confirmed: holds.contains("confirmed"),
            };
            assert_eq!(facts.ruling(), expected, "{on_base:?} {holds}");
        }
    }
}
