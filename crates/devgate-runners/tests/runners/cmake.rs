use crate::project::Project;

crate::trials!(; ctest);

const TESTS: &str = r#"
cmake_minimum_required(VERSION 3.20)
project(shop NONE)
enable_testing()
add_test(NAME "adds up" COMMAND true)
add_test(NAME wrong COMMAND sh -c "echo cart.c:3: expected 2; false")
add_test(NAME crashes COMMAND sh -c "kill -SEGV $$")
add_test(NAME aborts COMMAND sh -c "echo Assertion failed; kill -ABRT $$")
add_test(NAME unbuilt COMMAND nothing)
add_test(NAME later COMMAND true)
set_tests_properties(later PROPERTIES DISABLED 1)
"#;

fn ctest() {
    let project = Project::new(&[("CMakeLists.txt", TESTS)]);
    let all = [
        "Passed adds up",
        "Failed wrong",
        "Failed crashes",
        "Failed aborts",
        "Failed unbuilt",
        "Skipped later",
    ];
    project
        .run("cmake -B build && make -C build test")
        .completes(&all)
        .blames("wrong", &["[Failed cart…: expected 2]"])
        .blames("aborts", &["[Exception Assertion failed]"])
        .blames("crashes", &["error"])
        .blames("unbuilt", &["error"]);
    project.settled("cd build && ctest -j2 --repeat until-pass:2").completes(&all);
    project.run("ctest --test-dir build --stop-on-failure").is_cut_short(&all[..2]);
    project.run("ctest --test-dir build -R nothing").completes(&[]);
}
