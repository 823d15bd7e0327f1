use crate::project::{Project, file};

crate::trials!(;
    go_test_gives_each_outcome,
    tests_after_a_panic_still_run,
    go_runs_that_stop_early_are_incomplete
);

fn module(tests: &str) -> Project {
    let source = format!("package shop\nimport (\"os\"; \"testing\")\nvar _ = os.Exit\n{tests}");
    let files = [("go.mod", "module shop\ngo 1.24\n"), ("shop_test.go", &source)];
    Project::new(&files).with_tool("conda/bin/go")
}

fn go_test_gives_each_outcome() {
    let project = module(
        r#"func TestCases(t *testing.T) {
            t.Run("a b", func(t *testing.T) { t.Error("want 2") })
            t.Run("c", func(t *testing.T) {})
        }
        func TestLater(t *testing.T) { t.Skip() }"#,
    );
    project.write(
        "cart/cart_test.go",
        "package cart\nimport \"testing\"\nfunc TestAdd(t *testing.T) {}",
    );
    project.write("plain/plain.go", "package plain");
    project.write("Makefile", "test:\n\tgo test -timeout 1m $$(go list ./...)\n");
    let all = [
        "Failed shop.TestCases",
        "Failed shop.TestCases/a_b",
        "Passed shop.TestCases/c",
        "Skipped shop.TestLater",
        "Passed shop/cart.TestAdd",
    ];
    let run = project.run("make test");
    run.completes(&all).places("shop.TestCases", ".", &["TestCases"], "shop_test.go:5: want 2");
    assert!(
        run.0.output.contains("want 2") && !run.0.output.contains("Action"),
        "{}",
        run.0.output
    );
    let assertion = r#"[a_b] t.Run("a b", func(t *testing.T) { t.Error("want 2") })"#;
    run.blames("shop.TestCases", &[assertion]).blames("shop.TestCases/a_b", &[assertion]);
    project.lists("make test", &[all[0], all[3], all[4]]);
    project.keeps_going_after("make test");
    project.narrowed("make test", run.only("shop.TestCases/c")).completes(&all[..3]);
    project.narrowed("go test ./...", file("cart/cart_test.go")).completes(&all[4..]);
    project.run("go test -run Nothing ./...").completes(&[]);

    project.write("cart/cart_test.go", "package cart\nvar _ = nothing");
    let run = project.run("cd cart && go test");
    let message = "cart/cart_test.go:2:9: undefined: nothing";
    run.is_cut_short(&["NotLoaded shop/cart"]).places("shop/cart", "cart", &[], message);
}

fn tests_after_a_panic_still_run() {
    let project = module(
        r#"func TestWaits(t *testing.T) { t.Parallel() }
        func TestPanics(t *testing.T) { panic("boom") }
        func TestExits(t *testing.T) { os.Exit(0) }
        func TestLast(t *testing.T) {}"#,
    );
    let all = [
        "Passed shop.TestWaits",
        "Failed shop.TestPanics",
        "Failed shop.TestExits",
        "Passed shop.TestLast",
    ];
    project
        .run("go test")
        .completes(&all)
        .places("shop.TestPanics", ".", &["TestPanics"], "boom")
        .blames("shop.TestPanics", &["error"]);
}

fn go_runs_that_stop_early_are_incomplete() {
    let project = module("func TestA(t *testing.T) { t.Fail() }\nfunc TestB(t *testing.T) {}");
    project.run("go test -failfast").is_cut_short(&["Failed shop.TestA"]);
    module("func TestMain(m *testing.M) {}\nfunc TestA(t *testing.T) {}")
        .run("go test")
        .is_cut_short(&[]);
    let in_subtest = r#"func TestA(t *testing.T) {
        t.Run("a", func(t *testing.T) { panic("boom") })
        t.Run("b", func(t *testing.T) {})
    }"#;
    module(in_subtest).run("go test").is_cut_short(&["Failed shop.TestA", "Failed shop.TestA/a"]);
}
