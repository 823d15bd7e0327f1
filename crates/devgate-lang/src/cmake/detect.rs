//! CMake and Meson.

use crate::project::Effect::*;
use crate::project::ecosystem::Tools;
use crate::project::toolchain::Toolchain;
use crate::project::{Ecosystem, Folder, Plan};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "c",
    toolchain: Toolchain::unversioned("cc", "gcc|clang"),
    from_machine: "*",
    machine_variables: "CCACHE_*|VCPKG_*",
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
    (Publishes, "conan upload, ctest Submit|*Submit|Experimental|Continuous|Nightly"),
    (Machine, "cmake --install|install, meson|ninja install, vcpkg|conan"),
    (Aside, "cpack|gcovr|cmake-format"),
    (Test, "ctest, meson|ninja test, cmake --build test|check"),
    (Stages, "cmake|meson|ninja|configure|autoreconf|autogen.sh"),
    (Lint, "clang-tidy|cppcheck|cpplint"),
    (Build, "cc|c++|gcc|g++|clang|clang++"),
];

fn plan(folder: &Folder) -> Option<Plan> {
    let mut plan = Plan {
        covers_below: true,
        ..Plan::of(folder.first_of(&["CMakeLists.txt", "meson.build"])?)
    };
    let text = folder.text(&plan.source).to_lowercase();
    if !regex::regex!(r"\bproject\s*\(").is_match(&text) && !folder.dir.is_empty() {
        return None;
    }
    let has_tests =
        regex::regex!(r"enable_testing|\bctest\b|\b(add_)?test\s*\(|sub\w*\s*\(\W*test")
            .is_match(&text);
    let (build, test) = if plan.source == "meson.build" {
        ("meson setup --reconfigure build", "meson test -C build --print-errorlogs")
    } else {
        (
            "cmake -S . -B build && cmake --build build --parallel 4",
            "ctest --test-dir build --output-on-failure",
        )
    };
    if has_tests {
        plan.add(Test, format!("{build} && {test}"));
    } else if folder.dir.is_empty()
        && !folder.has_any(&["pyproject.toml", "setup.py", "package.json"])
    {
        // Beside another language's manifest it builds an extension, which that language's tools do.
        plan.add(Build, build.to_owned());
    }
    Some(plan)
}
