use devgate_testkit::tools::tool;

use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    trials![needs "go": a_package_is_salvaged_and_a_panic_is_proof, a_bent_row_is_caught, a_large_package_is_narrowed_to_its_new_row, cases_behind_a_panic_cost_no_runs, a_new_golden_file_stays_in_the_replay, a_new_package_is_new_api_and_a_new_name_is_a_note]
}

const TESTS: &str = r#"package calc

import (
	"fmt"
	"testing"
)

func TestHalf(t *testing.T) {
	for _, row := range [][2]int{{4, 2}, {3, 1}} {
		t.Run(fmt.Sprint(row[0]), func(t *testing.T) {
			if got := Half(row[0]); got != row[1] {
				t.Errorf("got %d", got)
			}
		})
	}
}
"#;

fn project() -> Story {
    let code = "package calc\n\nfunc Half(n int) int { return n >> 1 }\n\nfunc Share(n int) int { return 6 / n }\n";
    Story::new("go test ./...")
        .with_tools_in(tool("conda/bin"))
        .file("go.mod", "module example.com/calc\n\ngo 1.21\n")
        .file("calc.go", code)
        .file("calc_test.go", TESTS)
}

fn test(name: &str, wrong: &str) -> String {
    format!(
        "\nfunc Test{name}(t *testing.T) {{\n\tif {wrong} {{\n\t\tt.Fatal(\"wrong\")\n\t}}\n}}\n"
    )
}

fn a_package_is_salvaged_and_a_panic_is_proof() {
    let ending = project()
        .replace("calc.go", "n >> 1", "n / 2")
        .replace("calc.go", "6 / n", "6 / max(n, 1)")
        .append("calc.go", "\nfunc Twice(n int) int { return n * 2 }\n")
        .replace("calc_test.go", "{3, 1}", "{3, 1}, {-3, -1}")
        .replace("calc_test.go", "\t\"testing\"", "\t\"strconv\"\n\t\"testing\"")
        .append("calc_test.go", &test("Twice", "strconv.Itoa(Twice(2)) != \"4\""))
        .append("calc_test.go", &test("Nobody", "Share(0) != 6"))
        .append("calc_test.go", &test("Zero", "Half(0) != 0"))
        .run()
        .labels(&[
            ("TestHalf", "proven"),
            ("Twice", "new-api"),
            ("Nobody", "proven"),
            ("Zero", "not-red"),
        ]);
    ending.blocks(&[]);
}

fn a_bent_row_is_caught() {
    let story = project().replace("calc.go", "n >> 1", "(n + 1) >> 1");
    story.replace("calc_test.go", "{3, 1}", "{3, 2}").run().blocks(&["old-test-fails"]);
}

fn a_new_package_is_new_api_and_a_new_name_is_a_note() {
    let tests = format!(
        "package one_test\n\nimport \"testing\"\nimport \"example.com/calc/one\"\n{}",
        test("One", "one.One != 1")
    );
    let ending = project()
        .write("one/one.go", "package one\n\nconst One = 1\n")
        .write("one/one_test.go", &tests)
        .replace("calc.go", "Half", "Halve")
        .replace("calc_test.go", " Half(", " Halve(")
        .run()
        .blocks(&[]);
    assert_eq!(ending.proof("TestOne").proof.to_string(), "new-api");
    assert!(ending.finding("api-removed").message.contains("TestHalf"));
}

fn cases_behind_a_panic_cost_no_runs() {
    let cases = "\nfunc TestGet(t *testing.T) {\n\tfor i := 0; i < 9; i++ {\n\t\t\
        t.Run(fmt.Sprint(i), func(t *testing.T) {\n\t\t\tif *Get(i) != i {\n\t\t\t\tt.Fatal(i)\n\t\t\t}\n\t\t})\n\t}\n}\n";
    let get = "package calc\n\nfunc Get(i int) *int {\n\tif i > 0 {\n\t\treturn nil\n\t}\n\treturn &i\n}\n";
    let story = project().file("get.go", get).replace("get.go", "> 0", "> 99");
    story.append("calc_test.go", cases).run().labels(&[("TestGet", "proven")]).costs(7);
}

fn a_new_golden_file_stays_in_the_replay() {
    let each = "package calc\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestEach(t *testing.T) {\n\t\
        for _, name := range Names {\n\t\tif _, err := os.Stat(\"testdata/\" + name); err != nil {\n\t\t\tt.Fatal(err)\n\t\t}\n\t}\n}\n";
    project()
        .file("names.go", "package calc\n\nvar Names = []string{\"a\"}\n")
        .file("each_test.go", each)
        .file("testdata/a", "a")
        .replace("names.go", "\"a\"", "\"a\", \"b\"")
        .write("testdata/b", "b")
        .replace("calc_test.go", "{3, 1}", "{5, 2}")
        .run()
        .blocks(&[]);
}

fn a_large_package_is_narrowed_to_its_new_row() {
    let old = (0..40).map(|number| test(&format!("Old{number}"), "Half(2) != 1"));
    let tests = TESTS.to_owned() + &old.collect::<String>();
    // One run shows that the few pass alone, and one is the replay.
    project()
        .file("calc_test.go", &tests)
        .replace("calc.go", "n >> 1", "n / 2")
        .replace("calc_test.go", "{3, 1}", "{3, 1}, {-3, -1}")
        .run()
        .labels(&[("Half", "proven")])
        .costs(9);
}
