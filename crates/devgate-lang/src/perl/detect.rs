//! Projects that `prove` tests.

use std::collections::BTreeSet;

use regex::regex;

use crate::paths;
use crate::project::Effect::*;
use crate::project::call::{Wrapper, matches_word};
use crate::project::ecosystem::Tools;
use crate::project::toolchain::Toolchain;
use crate::project::{Ecosystem, Folder, Plan, shell};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "perl",
    toolchain: Toolchain::unversioned("perl", "perl"),
    from_machine: "*",
    machine_variables: "PERL_CPANM_OPT|PERL_LOCAL_LIB_ROOT|PERL_MB_OPT|PERL_MM_OPT",
    tools: TOOLS,
    wrappers: &[Wrapper { words: "carton exec", valued: "" }],
    read: |_, _| None,
    action: |_, _| None,
    adapt: |_| None,
    provide: |_, _| None,
    plan,
    holds_tests: |_| false,
    switch: |_, _, _| None,
};

/// `perl` itself has no row, since that would hide the shared rule for `perl -i`.
const TOOLS: Tools = &[
    (Publishes, "cpan-upload, dzil|minil ^release"),
    (Machine, "cpan|cpanm|perlbrew|plenv, cpm -g|--global, dzil|minil ^install"),
    (Rewrites, "perltidy -b, carton ^update"),
    (Installs, "carton|cpm ^install"),
    (Stages, "perl ^Makefile.PL|Build.PL"),
    (Lint, "perlcritic"),
    // With these flags, `prove` runs the tests of other languages.
    (Test, "prove !-e|--exec|--ext, yath, dzil|minil ^test"),
];

/// The `.t` files in these are samples that tests read.
const SAMPLES: &str = "corpus|data|fixtures|lib|sample*|share|testdata";

fn plan(folder: &Folder) -> Option<Plan> {
    // A distribution among the tests is a sample too.
    if folder.dir.split('/').any(|part| matches_word("t|xt|corpus", part)) {
        return None;
    }
    let is_own = |path: &String| !path.split('/').any(|part| matches_word(SAMPLES, part));
    let files = folder.child("t").walk().filter(|path| path.ends_with(".t")).filter(is_own);
    let tests: Vec<_> = files.map(|path| format!("t/{path}")).collect();
    // Cram and Sharness name their tests `.t` too.
    let is_perl = |path: &String| regex!(r"(?m)^\s*use [A-Za-z]").is_match(&folder.text(path));
    let manifest = folder.first_of(&["Makefile.PL", "Build.PL", "cpanfile", "dist.ini"]);
    let mut plan = Plan::of(manifest.or_else(|| tests.iter().any(is_perl).then_some(""))?);
    // `prove -l` builds nothing, so it could load an installed copy of compiled code.
    if !tests.is_empty() && !folder.walk().any(|path| path.ends_with(".xs")) {
        plan.add(Test, prove(&tests));
    }
    Some(plan)
}

/// Folders are named one by one, since `-r` would run the samples too.
fn prove(tests: &[String]) -> String {
    let folders: BTreeSet<_> = tests.iter().map(|path| paths::folder(path).to_owned()).collect();
    match &Vec::from_iter(folders)[..] {
        [only] if only == "t" => "prove -l".to_owned(),
        folders => format!("prove -l {}", shell::join(folders)),
    }
}
