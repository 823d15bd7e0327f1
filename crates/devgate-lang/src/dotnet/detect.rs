//! The dotnet command.

use crate::project::Effect::*;
use crate::project::ecosystem::Tools;
use crate::project::toolchain::Toolchain;
use crate::project::{Ecosystem, Folder, Plan, quote};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "dotnet",
    // The dotnet command chooses the version in `global.json` by itself.
    toolchain: Toolchain::unversioned("dotnet", "dotnet"),
    from_machine: "*",
    machine_variables: "NUGET_PACKAGES|DOTNET_ROOT|DOTNET_INSTALL_DIR",
    tools: TOOLS,
    wrappers: &[],
    read: |_, _| None,
    action: |_, _| None,
    adapt: |_| None,
    provide: |_, _| None,
    plan,
    holds_tests: |_| false,
    switch: |_, _, _| None,
};

const TOOLS: Tools = &[
    (Publishes, "dotnet|nuget push, dotnet ^publish|sonarscanner"),
    (Machine, "dotnet ^tool install|update, dotnet ^workload|nuget|new|dev-certs"),
    (Migrates, "dotnet ^ef"),
    (Watches, "dotnet ^watch"),
    (Aside, "dotnet ^pack|stryker"),
    (Format, "dotnet ^format --verify-no-changes, dotnet ^csharpier check|--check"),
    (Rewrites, "dotnet ^format|csharpier|add"),
    (Adds, "dotnet|nuget ^restore, dotnet ^tool restore"),
    (Nothing, "dotnet ^clean|list, reportgenerator"),
    (Test, "dotnet ^test"),
    (Build, "dotnet ^build|msbuild"),
    (Unknown, "dotnet"),
];

fn plan(folder: &Folder) -> Option<Plan> {
    let is_project =
        |name: &str| [".csproj", ".fsproj", ".vbproj"].iter().any(|it| name.ends_with(it));
    let files = folder.files();
    let solution = files
        .iter()
        .filter(|it| it.ends_with(".sln") || it.ends_with(".slnx"))
        .min_by_key(|it| it.len());
    let file = solution.or_else(|| files.iter().find(|name| is_project(name)))?;
    let mut plan = Plan { covers_below: solution.is_some(), ..Plan::of(file) };
    let is_tests = |name: &str| is_project(name) && name.to_lowercase().contains("test");
    let text = folder.text(file);
    let has_tests =
        text.split('"').any(is_tests) || is_tests(file) || text.contains("Microsoft.NET.Test.Sdk");
    plan.add(Build, format!("dotnet build {}", quote(file)));
    plan.add(Test, has_tests.then(|| format!("dotnet test {}", quote(file))));
    if solution.is_none() && !has_tests {
        // With no solution, only their place says that test projects belong to this one.
        let projects = ["test", "tests"].into_iter().flat_map(|top| {
            let paths = folder.at("").child(top).walk().filter(|path| is_tests(path));
            paths.map(move |path| format!("{top}/{path}"))
        });
        let up = "../".repeat(folder.above().count());
        let refers = |path: &String| folder.at("").text(path).contains(file.as_str());
        projects.filter(refers).for_each(|path| {
            plan.add(Test, format!("dotnet test {}", quote(&format!("{up}{path}"))))
        });
    }
    Some(plan)
}
