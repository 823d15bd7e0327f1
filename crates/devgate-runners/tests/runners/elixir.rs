use crate::project::{Project, file};

crate::trials!(; exunit);

const MIX: &str = "defmodule Shop.MixProject do
  use Mix.Project
  def project, do: [app: :shop, version: \"0.1.0\"]
end";
const TESTS: &str = r#"
defmodule CartTest do
  use ExUnit.Case
  describe "a cart" do
    test "adds \"é\"" do
      assert Enum.sum([1]) == 2
    end
  end
  test "breaks", do: raise("boom")
  @tag :skip
  test "later", do: :ok
end
"#;

fn exunit() {
    let project = Project::new(&[
        ("mix.exs", MIX),
        ("test/test_helper.exs", "ExUnit.start(formatters: [ExUnit.CLIFormatter])"),
        ("test/a_test.exs", TESTS),
        ("test/b_test.exs", "defmodule TaxTest do\n use ExUnit.Case\n test \"low\", do: :ok\nend"),
    ])
    .with_tool("runners/env/bin/mix")
    .with_variable("LC_ALL", "C.UTF-8");
    let all = [
        "Failed test/a_test.exs > a cart > adds \"é\"",
        "Failed test/a_test.exs > breaks",
        "Skipped test/a_test.exs > later",
        "Passed test/b_test.exs > low",
    ];
    project
        .run("mix test")
        .completes(&all)
        .places("test/a_test.exs > breaks", "test/a_test.exs", &["breaks"], "boom")
        .blames(&all[0]["Failed ".len()..], &["assert Enum.sum([1]) == 2"])
        .blames("test/a_test.exs > breaks", &["error"]);
    assert!(project.run("elixir -S mix test test/b_test.exs").0.exit.success());
    project.lists("mix test", &all);
    project.narrowed("mix test", file("test/b_test.exs")).completes(&all[3..]);
    let broken = "defmodule TaxTest do\n def f, do: nothing()\nend";
    project.cannot_load("mix test", "test/b_test.exs", broken, "undefined function nothing/0");
}
