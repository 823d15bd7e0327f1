//! Mix.

use crate::project::Effect::*;
use crate::project::ecosystem::{Tools, has_tests};
use crate::project::toolchain::Toolchain;
use crate::project::{Call, Ecosystem, Folder, Plan, Reading, Script, shell};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "elixir",
    toolchain: Toolchain {
        significant: 2,
        version_files: &[("VERSION", "")],
        ..Toolchain::unversioned("elixir", "elixir")
    },
    from_machine: "*",
    machine_variables: "MIX_ARCHIVES|ImageOS",
    tools: TOOLS,
    wrappers: &[],
    read,
    action: |_, _| None,
    adapt: |_| None,
    provide: |_, _| None,
    plan,
    holds_tests: |_| false,
    switch: |_, _, _| None,
};

const TOOLS: Tools = &[
    (
        Publishes,
        "mix ^hex.publish|coveralls.github|coveralls.post|coveralls.circle|coveralls.travis",
    ),
    (Machine, "mix ^local.*|archive.install|escript.install"),
    (Network, "mix ^hex.audit|deps.audit|hex.outdated"),
    (Aside, "mix ^docs|release|dialyzer|hex.build"),
    (Watches, "mix ^phx.server|test.watch"),
    (Partial, "mix ^test --stale|--failed"),
    (Migrates, "mix ^ecto.*"),
    (Format, "mix ^format --check-formatted"),
    (Lint, "mix ^credo|sobelow|xref, mix ^deps.unlock --check-unused"),
    (Rewrites, "mix ^format|deps.unlock|deps.update"),
    (Adds, "mix ^deps.get|deps.compile"),
    (Test, "mix ^test*|coveralls*, rebar3 eunit|ct"),
    (Build, "mix ^compile|assets.build, rebar3 compile"),
    (Unknown, "mix"),
];

/// `mix do a + b` runs several tasks.
fn read(call: &Call, folder: &Folder) -> Option<Reading> {
    let tasks = call.arguments.strip_prefix(&["do".to_owned()]).filter(|_| call.is("mix"))?;
    let text =
        format!("mix {}", shell::join(tasks)).replace(" + ", "\nmix ").replace(", ", "\nmix ");
    Some(vec![Script::new("", text, folder)].into())
}

fn plan(folder: &Folder) -> Option<Plan> {
    let mut plan = Plan::of(folder.first_of(&["mix.exs"])?);
    let manifest = folder.text("mix.exs");
    let has_packages = folder.has("mix.lock") || manifest.contains("\"~>");
    plan.setup = has_packages.then(|| "mix deps.get".to_owned());
    plan.add(Test, has_tests(folder, &super::LANGUAGE).then(|| "mix test".to_owned()));
    plan.covers_below = manifest.contains("apps_path");
    Some(plan)
}
