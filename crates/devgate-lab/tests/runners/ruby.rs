//! RSpec and Minitest.

use crate::story::Story;
use crate::trials;

pub fn all() -> Vec<libtest_mimic::Trial> {
    trials![needs "ruby":
        rspec_gives_each_label,
        a_new_class_hides_no_other_example,
        a_bent_example_is_caught,
        minitest_proves_a_fix_and_catches_a_bent_test,
    ]
}

const CODE: &str = "lib/calc.rb";
const SPEC: &str = "spec/calc_spec.rb";
const TEST: &str = "test/calc_test.rb";

fn project(run: &str) -> Story {
    Story::new(run).file(CODE, "module Calc\n  def self.half(n)\n    n / 2\n  end\nend\n")
}

fn rspec() -> Story {
    let spec = "require 'calc'\nRSpec.describe Calc, '.half' do
  it('rounds down') { expect(Calc.half(3)).to eq 1 }\n  # More.\nend\n";
    project("rspec").file(SPEC, spec)
}

fn fixed(story: Story) -> Story {
    story.replace(CODE, "n / 2", "(n / 2.0).truncate")
}

fn rspec_gives_each_label() {
    let added = "it('rounds up below zero') { expect(Calc.half(-3)).to eq(-1) }
  it('keeps zero') { expect(Calc.half(0)).to be 0 }
  it('takes a flag') { expect(Calc.half(4, true)).to eq 2 }
  it('doubles') { expect(Calc.twice(2)).to eq 4 }";
    fixed(rspec())
        .replace(
            CODE,
            "def self.half(n)",
            "def self.twice(n) = n * 2\n  def self.half(n, exact = false)",
        )
        .replace(SPEC, "# More.", added)
        .run()
        .labels(&[
            ("below zero", "proven"),
            ("keeps zero", "not-red"),
            ("a flag", "new-api"),
            ("doubles", "new-api"),
        ])
        .blocks(&[]);
}

fn a_new_class_hides_no_other_example() {
    fixed(rspec())
        .write("lib/money.rb", "class Money\n  def cents = 0\nend\n")
        .replace(SPEC, "require 'calc'", "require 'calc'\nrequire 'money'")
        .replace(SPEC, "# More.", "it('truncates') { expect(Calc.half(-3)).to eq(-1) }")
        .append(
            SPEC,
            "RSpec.describe Money do\n  it('is empty') { expect(subject.cents).to eq 0 }\nend\n",
        )
        .run()
        .labels(&[("truncates", "proven"), ("is empty", "new-api")]);
}

fn a_bent_example_is_caught() {
    let story = rspec().replace(CODE, "n / 2", "(n + 1) / 2").replace(SPEC, "eq 1", "eq 2");
    let ending = story.run().labels(&[("rounds down", "proven")]).blocks(&["old-test-fails"]);
    assert_eq!(ending.finding("old-test-fails").line, Some(3));
}

fn minitest_proves_a_fix_and_catches_a_bent_test() {
    let test = "require 'minitest/autorun'\nrequire 'calc'\nclass CalcTest < Minitest::Test
  def test_odd\n    assert_equal 1, Calc.half(3)\n  end\n  # More.\nend\n";
    let base = project("ruby -Ilib test/calc_test.rb").file(TEST, test);
    let added = "def test_negative\n    assert_equal(-1, Calc.half(-3))\n  end";
    let ending = fixed(base.clone()).replace(TEST, "# More.", added).run();
    ending.labels(&[("test_negative", "proven")]).blocks(&[]);
    let bent = base.replace(CODE, "n / 2", "(n + 1) / 2").replace(TEST, "equal 1", "equal 2");
    bent.run().labels(&[("test_odd", "proven")]).blocks(&["old-test-fails"]);
}
