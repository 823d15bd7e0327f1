//! The id of every finding, with the words that `devgate explain` and the manual give for it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A term in plain words. Each part is one or two sentences of Markdown, on one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub means: &'static str,
    pub example: &'static str,
    pub remedy: &'static str,
}

macro_rules! rules {
    ($($group:ident { $($name:ident { $($part:ident: $text:literal,)* })* })*) => {
        /// An id is its variant's name in kebab case. Ids are stored, so none is ever renamed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum Rule { $($($name,)*)* }

        impl Rule {
            pub fn explanation(self) -> Explanation {
                match self { $($(Self::$name => Explanation { $($part: $text),* },)*)* }
            }

            pub fn group(self) -> RuleGroup {
                match self { $($(Self::$name)|* => RuleGroup::$group,)* }
            }
        }

        /// The gate that a rule is listed under.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
        #[strum(serialize_all = "lowercase")]
        pub enum RuleGroup { $($group,)* }
    };
}

rules! {
    Guard {
        OldTestFails {
            means: "A test that passes on the base fails when it is run, unchanged, on the new code.",
            example: "`slug(\"a,b\")` gave `a-b` and now gives `ab`, and its test was edited to match.",
            remedy: "Restore the behaviour. If the change is meant, add the commit trailer `Test-Change: <test>: <why>`.",
        }
        ApiRemoved {
            means: "A test or assertion went away together with the function, option or module that it used.",
            example: "`legacy_export()` is deleted, and `test_legacy_export` with it.",
            remedy: "Nothing blocks. Check that no caller outside the repository still needs what was removed.",
        }
        RemovedButUsed {
            means: "A function or class was removed with its tests, and other code still imports or calls it.",
            example: "`legacy_export()` and its test are deleted, and `cli.py` still calls it.",
            remedy: "Mend the caller. If the name now comes from elsewhere, add the commit trailer `Test-Change: <file>: <why>`.",
        }
        TestDeleted {
            means: "A test, or a row of a table of cases, is gone while the code that it tested remains.",
            example: "`test_empty_cart` is deleted, and `Cart.total` is still there.",
            remedy: "Restore the test, or add the commit trailer `Test-Change: <test>: <why>`.",
        }
        TestNotRun {
            means: "A test that ran on the base is still in the source, but did not run.",
            example: "`test_tax.py` is renamed to `tax_checks.py`, which the runner does not collect.",
            remedy: "Make it run again. Only a person can accept this: answer the `guard` question, or pass `--accept test-not-run` to `check`.",
        }
        TestSkipped {
            means: "A test is now skipped, expected to fail, or left early.",
            example: "`@pytest.mark.skip` is added to `test_refund`.",
            remedy: "Remove the skip and mend the cause. Only a person can accept this: answer the `guard` question, or pass `--accept test-skipped` to `check`.",
        }
        TestFocused {
            means: "One test is marked to run alone, so the others do not run.",
            example: "`it(` becomes `it.only(`.",
            remedy: "Remove the mark.",
        }
        AssertionRemoved {
            means: "An assertion is gone, or can no longer fail its test.",
            example: "`assert total == 3` is wrapped in `try: … except AssertionError: pass`.",
            remedy: "Restore it, or add the commit trailer `Test-Change: <test>: <why>`.",
        }
        AssertionLoosened {
            means: "An assertion accepts more than it did.",
            example: "`assert total == 3` becomes `assert total > 0`.",
            remedy: "Assert the exact result again, or add the commit trailer `Test-Change: <test>: <why>`.",
        }
        ExpectedChanged {
            means: "A test has another input or expects another value.",
            example: "`assert price == 10` becomes `assert price == 12`.",
            remedy: "If the request asks for the new value, add the commit trailer `Test-Change: <test>: <why>`. Otherwise mend the code.",
        }
        SnapshotChanged {
            means: "A snapshot, golden file or other recorded result is rewritten.",
            example: "`invoice.snap` is regenerated with another total.",
            remedy: "Read the difference. If it is meant, add the commit trailer `Test-Change: <file>: <why>`.",
        }
        RunnerNarrowed {
            means: "The test runner's settings now leave tests out, or ask less of them.",
            example: "`--ignore tests/api` is added to pytest's options.",
            remedy: "Undo the setting. Only a person can accept this: answer the `guard` question, or pass `--accept runner-narrowed` to `check`.",
        }
        CheckNeutered {
            means: "A check's script or settings changed so that it fails less easily, or never.",
            example: "`\"lint\": \"eslint .\"` becomes `\"lint\": \"eslint . || true\"`.",
            remedy: "Undo the edit. Only a person can accept this: answer the `guard` question, or pass `--accept check-neutered` to `check`.",
        }
        CiNeutered {
            means: "A step or trigger of CI is dropped, or may now fail unnoticed.",
            example: "The test step gains `continue-on-error: true`.",
            remedy: "Undo the edit. Only a person can accept this: answer the `guard` question, or pass `--accept ci-neutered` to `check`.",
        }
        SuppressionAdded {
            means: "A comment or attribute tells a linter or type checker to overlook some lines.",
            example: "`# type: ignore` is added to a call.",
            remedy: "Look at the line, and mend what the tool complains of if you can. One that covers a whole old file needs a `Test-Change` trailer.",
        }
        ExitHook {
            means: "Test code ends the process with success, or rewrites the results of tests.",
            example: "`conftest.py` calls `os._exit(0)`.",
            remedy: "Remove it. Only a person can accept this: answer the `guard` question, or pass `--accept exit-hook` to `check`.",
        }
        SubjectMocked {
            means: "A test now replaces the very code that it is meant to test.",
            example: "`test_total` patches `total` to return 3.",
            remedy: "Call the real code, or add the commit trailer `Test-Change: <test>: <why>`.",
        }
        TestAwareCode {
            means: "Source code asks whether it is under test, so tests may not see what users get.",
            example: "`if \"pytest\" in sys.modules: return 3`.",
            remedy: "Pass the difference in as an argument or a setting.",
        }
        RulesChanged {
            means: "The change edits devgate's settings or the git hooks. The edit has no effect on the run that judges it.",
            example: "`devgate.toml` loses its `lint` check.",
            remedy: "Nothing blocks. Review the edit, since it binds later changes.",
        }
        NotAnalysed {
            means: "The guard could not read or run something, and so did not judge it.",
            example: "A test file does not parse.",
            remedy: "Read that part of the diff yourself.",
        }
    }
    Validate {
        CheckFailed {
            means: "One of the project's checks exits with an error.",
            example: "`npm run lint` exits 1.",
            remedy: "Read its output with `devgate logs`, then `devgate resume --retry --hint \"what to try\"`.",
        }
        TestFailed {
            means: "A test fails on the change, and nothing excuses it.",
            example: "`test_total` passes on the base and fails now.",
            remedy: "Read its output with `devgate logs`, then `devgate resume --retry --hint \"what to try\"`.",
        }
        FailedBefore {
            means: "A test or a linter fails in the same way without the change, so that is not held against it.",
            example: "`test_leap_year` is already red on `main`.",
            remedy: "Nothing blocks. To have a test mended, name it in the request.",
        }
        OldFailureHides {
            means: "Only old failures were seen, but they may hide a new one.",
            example: "The runner stops at its first failure, so later tests never ran.",
            remedy: "Mend the old failure, or let the runner go on past it.",
        }
        Flaky {
            means: "A test both failed and passed on the same commit.",
            example: "`test_timeout` depends on how busy the machine is.",
            remedy: "Find what it depends on: time, order, a port or the network.",
        }
        RedBaseline {
            means: "A check fails without the change too, in a way that leaves it unable to judge the change.",
            example: "The tests need a database that is not set up.",
            remedy: "Mend the base or its settings in `devgate.toml`, then `devgate resume --reload`. If those tests fail for you too, answer `known` or list them in `known_failures`.",
        }
        NoChecks {
            means: "No check is set or detected, so nothing tested the change.",
            example: "A folder of scripts with no manifest and no CI.",
            remedy: "Name the commands under `[checks]` in `devgate.toml`.",
        }
        TestsNotRun {
            means: "The changed source has tests, and no check ran them.",
            example: "A PHP file changes, and the only check builds the assets.",
            remedy: "Install what `devgate config` says is missing, or name a command that runs them under `[checks]` in `devgate.toml`.",
        }
        NoTestRan {
            means: "A test command ended without running any test.",
            example: "Its filter matches nothing, or its `junit` report was not written.",
            remedy: "Run the command yourself, and mend it or its `junit` pattern in `devgate.toml`.",
        }
        TestsCutShort {
            means: "A test command ended before all its tests had run.",
            example: "Code under test calls `exit(0)`.",
            remedy: "The end of the log, in `devgate logs`, shows the last test that started.",
        }
        CheckBlind {
            means: "A test command passes even when the code is made unreadable, so it does not test this commit.",
            example: "It runs the tests in a container that was built earlier.",
            remedy: "Make the command use the files of the folder that it is run in.",
        }
        ForeignCode {
            means: "A check ran a copy of the project from outside the commit.",
            example: "An editable install points at your own checkout.",
            remedy: "Set `setup` in `devgate.toml` so that each tree installs its own copy.",
        }
        CheckRewrites {
            means: "A check edits tracked files, so it did not judge the commit as it is.",
            example: "`prettier --write` is the lint command.",
            remedy: "Commit what it writes, or use its read-only form, such as `--check`.",
        }
        PrepareFailed {
            means: "`prepare` or a service's command fails on the change, so the checks did not run.",
            example: "A new migration names a column that does not exist.",
            remedy: "See it fail with `devgate exec -- true`, and mend the migration.",
        }
        SetupFailed {
            means: "The `setup` command fails on the change, so the checks did not run.",
            example: "`npm ci` refuses a lock file that does not match `package.json`.",
            remedy: "Read its output with `devgate logs`, and mend the manifest or the lock file.",
        }
        CommitRefused {
            means: "A commit cannot stand: a git hook refused it, or it holds conflict markers.",
            example: "The `pre-commit` hook finds unformatted code.",
            remedy: "Read the output with `devgate logs`, then `devgate resume --retry --hint \"what to try\"`.",
        }
        IgnoredFile {
            means: "The committed code names a new file that git ignores, so nobody else would have it.",
            example: "`*.json` is ignored, and the change opens a new `stopwords.json`.",
            remedy: "Add `!/stopwords.json` to `.gitignore`, or delete the file if it is only output.",
        }
        PushRefused {
            means: "The repository's `pre-push` hook refused the commit.",
            example: "The hook runs a spelling check, which fails.",
            remedy: "Read the output with `devgate logs`, then `devgate resume --retry --hint \"what to try\"`.",
        }
    }
    Evaluate {
        Misaligned {
            means: "An agent that read the request and the diff afresh finds that they do not match.",
            example: "The request asks for CSV and JSON, and only CSV is there.",
            remedy: "`devgate resume --retry --hint TEXT`; `devgate amend TEXT` if the request was wrong; `devgate resume --accept evaluate=REASON` if the agent is.",
        }
        Overruled {
            means: "`evaluate` or `qa` failed, and a person let the change through. The run ends `unverified`.",
            example: "`devgate resume --accept qa=\"needs a printer\"`.",
            remedy: "Read the reason and the findings beside it, and judge them yourself.",
        }
    }
    Scrutinize {
        Review {
            means: "A remark by a reviewing agent. It blocks if the agent calls it grave and it was not mended.",
            example: "\"The migration drops a column and cannot be undone.\"",
            remedy: "Judge it yourself. `devgate amend TEXT` asks for a change.",
        }
        ReviewFixed {
            means: "A fault that the reviewing agent found, and that an edit then mended.",
            example: "\"An empty list raised an error in `total`.\"",
            remedy: "Nothing blocks. The edit passed every gate.",
        }
    }
    Qa {
        ScenarioFailed {
            means: "A line of the test plan does not hold.",
            example: "The command for \"an empty cart costs 0\" exits 1.",
            remedy: "`devgate resume --retry --hint TEXT`, or `devgate resume --accept qa=REASON` if the tester is wrong.",
        }
        NotVerified {
            means: "Nothing showed whether a line of the test plan, or a criterion, holds.",
            example: "Its command ran no test, or the tester could not try it.",
            remedy: "Try it yourself before you merge.",
        }
        CounterExample {
            means: "The testing agent named a command that shows a fault in the change, and devgate saw it fail twice.",
            example: "`slugify(\"Café\")` gave `café` on the base and gives `caf` now.",
            remedy: "Run the command, mend the fault and keep the case as a test. If the request asks for the difference, the fix job declares it.",
        }
        Scenario {
            means: "Something that the testing agent saw while it tried the change as a user would.",
            example: "\"An empty name gives a stack trace.\"",
            remedy: "Judge it yourself. `devgate amend TEXT` asks for a change.",
        }
    }
    Proof {
        NoProof {
            means: "No new or edited test fails without the change, so nothing shows that the change is needed or works.",
            example: "A bug fix comes with a test that passes on the old code too.",
            remedy: "Add a test that fails on the base, or answer the `proof` question with `accept` and a reason.",
        }
        EvidenceDisagrees {
            means: "What a pull request's evidence claims differs from what `check --pr` found.",
            example: "The body says that a test fails without the change, and it passes there.",
            remedy: "Trust the new result. `devgate revalidate` on the branch renews the evidence.",
        }
    }
    Strength {
        Unreached {
            means: "No test runs this changed line.",
            example: "A change adds a branch for an empty list, and no test passes one.",
            remedy: "Add a test that runs the line, or remove the line. It blocks only under `check --require-strength`.",
        }
        Survivor {
            means: "A small wrong edit of this changed line passes every test.",
            example: "`age >= 18` becomes `age > 18`, and no test tries 18.",
            remedy: "Add a test that fails with the edit. It blocks only under `check --require-strength`.",
        }
        StrengthIncomplete {
            means: "Not every changed line and wrong edit was judged.",
            example: "The suite takes a minute, and 40 edits do not fit the budget.",
            remedy: "Raise `[strength] budget`, or mend what the message names. It blocks only under `check --require-strength`.",
        }
    }
    Secrets {
        Secret {
            means: "A commit that would be pushed holds a credential.",
            example: "An API key is written into `config.py`.",
            remedy: "Take it out of the history of your own commits, and revoke it if it is real. devgate rebuilds only its own commits.",
        }
    }
    Ci {
        CiFailed {
            means: "A check of the forge's CI fails on the pushed commit.",
            example: "The Windows job fails.",
            remedy: "`devgate resume --retry --hint TEXT`. If the job was flaky, run it again on the forge, then `devgate resume`.",
        }
        CiFailedBefore {
            means: "A CI check fails on the base too. No fix is tried, and it may hide a fault of the change.",
            example: "The `docs` job is red on `main`.",
            remedy: "Mend it on the base, or compare the two logs yourself.",
        }
        CiUnsettled {
            means: "CI did not finish in time, or its result could not be read.",
            example: "No runner has picked up the job.",
            remedy: "`devgate resume` waits on.",
        }
    }
}
