use devgate_lang::paths::{Role, build_folders, litter, role};

#[test]
fn each_path_has_its_role() {
    let table = [
        (Role::Code, "src/a.py notes.txt src/package.json.rs src/main/java/ATest.java .env"),
        (Role::Code, "spec/schema.py src/fixtures/load.py lib/latest.rb src/App/Contest.cs"),
        (Role::Test, "test_a.py a/conftest.py a_test.go a.spec.tsx __mocks__/a.js a.js.snap"),
        (Role::Test, "spec/a_spec.rb tests/ATest.php App.Tests/A.cs test/a_test.exs a_test.cc"),
        (Role::Test, "src/test/kotlin/A.kt tests/README.md testdata/go.mod fixtures/a.json"),
        (Role::Manifest, "web/package.json requirements-dev.txt api/requirements/test.txt"),
        (Role::Manifest, "pdm.lock Gemfile.lock App.Tests/App.Tests.csproj mix.exs"),
        (Role::Code, "lib/Shop/Cart.pm bin/shop.pl app.psgi src/t/page.tsx"),
        (Role::Test, "t/a.t t/unit/a.t t/lib/Help.pm t/a.json xt/pod.t tests/cram.t .proverc"),
        (Role::Manifest, "Makefile.PL Build.PL cpanfile dist.ini"),
        (Role::Prose, "README docs/requirements.md guide.adoc CHANGES.txt"),
        (Role::Prose, "newsfragments/12.feature doc/whatsnew/fragments/7.bugfix changes/+a.misc.1"),
        (Role::Code, "db/changelog/1.sql news/12.json steps/1.bugfix"),
        (Role::Ci, ".github/workflows/a.yml .gitlab-ci.yml .buildkite/a.yaml Jenkinsfile"),
    ];
    for (expected, paths) in table {
        for path in paths.split(' ') {
            assert_eq!(role(path), expected, "{path}");
        }
    }
}

#[test]
fn a_folder_is_output_only_beside_the_tool_that_fills_it() {
    let target = "/target/".to_owned();
    assert!(litter(|file| file == "Cargo.toml").contains(&target));
    assert!(!litter(|_| false).contains(&target));
    assert!(build_folders(|_| false).contains(&"node_modules/".to_owned()));
}
