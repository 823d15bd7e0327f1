use crate::project::{Project, file};

crate::trials!(; rspec, minitest, test_unit, rails_tests_in_parallel);

const SPEC: &str = r#"
RSpec.describe "cart" do
  it "adds" do
    expect(1).to eq(2)
  end
  it("breaks") { 1.nothing }
  xit("later") {}
  context "when empty" do
    subject { 0 }
    it { is_expected.to eq(0) }
  end
  context "with no database" do
    before do
      expect(0).to eq(1)
    end
    it("saves") {}
  end
end
"#;

fn rspec() {
    let project = Project::new(&[
        ("spec/a_spec.rb", SPEC),
        ("spec/b_spec.rb", "RSpec.describe('tax') { it('é \"x\"') {} }"),
        (".rspec", "--order random --fail-fast"),
    ]);
    let all = [
        "Failed spec/a_spec.rb > cart > adds",
        "Failed spec/a_spec.rb > cart > breaks",
        "Skipped spec/a_spec.rb > cart > later",
        "Passed spec/a_spec.rb > cart > when empty > it { is_expected.to eq(0) }",
        "Failed spec/a_spec.rb > cart > with no database > saves",
        "Passed spec/b_spec.rb > tax > é \"x\"",
    ];
    let id = |at: usize| &all[at]["Failed ".len()..];
    project
        .run("rspec")
        .completes(&all)
        .places(id(1), "spec/a_spec.rb", &["cart", "breaks"], "undefined method `nothing'")
        .blames(id(0), &["expect(1).to eq(2)"])
        .blames(id(1), &["error"])
        .blames(id(4), &["error"]);
    project.lists("rspec", &all);
    project.keeps_going_after("rspec");
    project.narrowed("rspec spec", file("spec/b_spec.rb")).completes(&all[5..]);
    project.cannot_load("rspec", "spec/b_spec.rb", "Nothing", "uninitialized constant Nothing");
    project.write("spec/b_spec.rb", "RSpec.describe('tax') { it('exits') { exit 0 } }");
    project.run("rspec spec/b_spec.rb").is_cut_short(&[]);
}

const TEST: &str = r#"
require "minitest/autorun"
class CartTest < Minitest::Test
  def test_adds
    assert_equal 1, 2
  end
  def test_breaks = 1.nothing
  def test_later = skip
end
"#;

fn minitest() {
    let project = Project::new(&[
        ("test/a_test.rb", TEST),
        ("test/b_test.rb", "require 'minitest/autorun'\ndescribe('tax') { it('is low') {} }"),
        (
            "Rakefile",
            "require 'rake/testtask'\nRake::TestTask.new { _1.pattern = 'test/*_test.rb' }",
        ),
    ]);
    let all = [
        "Failed CartTest#test_adds",
        "Failed CartTest#test_breaks",
        "Skipped CartTest#test_later",
        "Passed tax#is low",
    ];
    project
        .run("rake test")
        .completes(&all)
        .places("CartTest#test_breaks", "test/a_test.rb", &["CartTest", "test_breaks"], "nothing")
        .blames("CartTest#test_adds", &["assert_equal 1, 2"])
        .blames("CartTest#test_breaks", &["error"]);
    project.lists("ruby -S rake test", &all);
    project.keeps_going_after("rake test");
    project.narrowed("rake test", file("test/b_test.rb")).completes(&all[3..]);
    project.cannot_load(
        "rake test",
        "test/b_test.rb",
        "require 'nothing'",
        "cannot load such file",
    );
    project.write("test/b_test.rb", &TEST.replace("1.nothing", "exit!(0)"));
    assert!(!project.run("ruby test/b_test.rb").0.tests.unwrap().complete);
    assert_eq!(project.run("ruby -e 'raise'").0.tests, None);
}

fn test_unit() {
    let test = TEST.replace("minitest/autorun", "test/unit").replace("skip", "omit");
    let test = test.replace("Minitest::Test", "Test::Unit::TestCase");
    let project = Project::new(&[("test/a_test.rb", &test)]);
    let all =
        ["Failed CartTest#test_adds", "Failed CartTest#test_breaks", "Skipped CartTest#test_later"];
    project
        .run("ruby test/a_test.rb")
        .completes(&all)
        .blames("CartTest#test_adds", &["assert_equal 1, 2"])
        .blames("CartTest#test_breaks", &["error"]);
    project.keeps_going_after("ruby test/a_test.rb");
}

fn rails_tests_in_parallel() {
    let test = r#"
require "active_support/all"
require "active_support/testing/autorun"
class CartTest < ActiveSupport::TestCase
  parallelize(workers: 2)
  test "adds up" do
    assert_equal 1, 2
  end
  test("is empty") { assert true }
end
"#;
    Project::new(&[("test/a_test.rb", test)])
        .run("ruby test/a_test.rb")
        .completes(&["Failed CartTest#test_adds_up", "Passed CartTest#test_is_empty"])
        .blames("CartTest#test_adds_up", &["assert_equal 1, 2"]);
}
