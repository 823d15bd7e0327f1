//! One small project for each runner: `fee(n)` is `n` times a rate.

use devgate_testkit::tools::tool;

use crate::world::World;

/// Templates, whose holes are in capitals.
pub struct Sample {
    pub command: &'static str,
    /// Folders of tools to put on `PATH`.
    pub tools: &'static [&'static str],
    pub files: &'static [(&'static str, &'static str)],
    /// With `RATE`.
    pub source: (&'static str, &'static str),
    /// With `TESTS`.
    pub tests: (&'static str, &'static str),
    /// With `NAME` and `BODY`.
    pub test: &'static str,
    /// With `ACTUAL` and `EXPECTED`.
    pub equals: &'static str,
    /// The name by which a test calls `fee`.
    pub fee: &'static str,
    /// 1 if there is a file at `PATH`, or else 0.
    pub exists: &'static str,
}

/// A test's name, and the pairs of expressions that it expects to be equal.
pub type Test = (&'static str, Vec<(String, u32)>);

const IGNORED: &str = ".env\n__pycache__\nnode_modules\ntarget\nCargo.lock\nbuild\n_build\nreports\n\
    .tap\ntest-results\n.phpunit.result.cache\n";

impl Sample {
    pub fn world(&self, command: &str) -> World {
        let tools = self.tools.iter().map(|folder| format!("{}:", tool(folder).display()));
        let home = std::env::var("HOME").unwrap();
        let cargo = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
        let world = World::empty()
            .env(
                "PATH",
                format!("{}{cargo}:/usr/local/bin:/usr/bin:/bin", tools.collect::<String>()),
            )
            .env("RUSTUP_HOME", std::env::var("RUSTUP_HOME").unwrap_or(home + "/.rustup"))
            .env("GOCACHE", tool("").join("go-cache").display().to_string())
            .env("CGO_ENABLED", "0")
            .env("DENO_NO_UPDATE_CHECK", "1")
            .env("NODE_PATH", tool("runners/js/node_modules").display().to_string())
            .env("LC_ALL", "C.UTF-8");
        for (path, text) in self.files {
            world.write(path, text);
        }
        let junit =
            if command.contains("--reports-dir") { ", junit = 'reports/*.xml'" } else { "" };
        let settings = format!("setup = 'true'\n[checks]\ntest = {{ run = {command:?}{junit} }}\n");
        world.write(".gitignore", IGNORED).write("devgate.toml", settings);
        world
    }

    pub fn write(&self, world: &World, rate: &str, tests: &[Test]) {
        let tests: String = tests.iter().map(|test| self.render(test)).collect();
        world.write(self.source.0, self.source.1.replace("RATE", rate));
        world.write(self.tests.0, self.tests.1.replace("TESTS", &tests));
    }

    fn render(&self, (name, pairs): &Test) -> String {
        let lines = pairs.iter().map(|(actual, expected)| {
            self.equals.replace("EXPECTED", &expected.to_string()).replace("ACTUAL", actual)
        });
        self.test.replace("NAME", name).replace("BODY", &lines.collect::<String>())
    }

    pub fn fee_of(&self, n: u32) -> String {
        format!("{}({n})", self.fee)
    }

    pub fn has_file(&self, path: &str) -> String {
        self.exists.replace("PATH", path)
    }
}

pub const UNITTEST: Sample = Sample {
    command: "python3 -m unittest",
    tools: &[],
    files: &[],
    source: ("fee.py", "def fee(n):\n    return n * RATE\n"),
    tests: (
        "test_fee.py",
        "import os, unittest\nfrom fee import fee\nclass Fee(unittest.TestCase):\nTESTS",
    ),
    test: "    def test_NAME(self):\nBODY",
    equals: "        self.assertEqual(ACTUAL, EXPECTED)\n",
    fee: "fee",
    exists: "int(os.path.exists('PATH'))",
};

pub const NODE: Sample = Sample {
    command: "node --test",
    tools: &[],
    files: &[("package.json", "{}")],
    source: ("fee.js", "exports.fee = (n) => n * RATE;\n"),
    tests: (
        "fee.test.js",
        "const test = require('node:test');\nconst assert = require('assert');\nconst { fee } = require('./fee.js');\nTESTS",
    ),
    test: "test('NAME', async (t) => {\nBODY});\n",
    equals: "  assert.equal(ACTUAL, EXPECTED);\n",
    fee: "fee",
    exists: "Number(require('fs').existsSync('PATH'))",
};

pub const AVA: Sample = Sample {
    command: "ava",
    tools: &["runners/js/node_modules/.bin"],
    tests: (
        "fee.test.js",
        "const test = require('ava');\nconst { fee } = require('./fee.js');\nTESTS",
    ),
    equals: "  t.is(ACTUAL, EXPECTED);\n",
    ..NODE
};

pub const TAPE: Sample = Sample {
    command: "tape fee.test.js",
    tests: (
        "fee.test.js",
        "const test = require('tape');\nconst { fee } = require('./fee.js');\nTESTS",
    ),
    ..AVA
};

pub const BUN: Sample = Sample {
    command: "bun test",
    tools: &["runners/env/bin"],
    tests: (
        "fee.test.js",
        "import { test, expect } from 'bun:test';\nimport { fee } from './fee.js';\nTESTS",
    ),
    test: "test('NAME', () => {\nBODY});\n",
    equals: "  expect(ACTUAL).toBe(EXPECTED);\n",
    ..NODE
};

pub const DENO: Sample = Sample {
    command: "deno test -A",
    files: &[],
    source: ("fee.js", "export const fee = (n) => n * RATE;\n"),
    tests: (
        "fee.test.js",
        "import assert from 'node:assert';\nimport fs from 'node:fs';\nimport { fee } from './fee.js';\nTESTS",
    ),
    test: "Deno.test('NAME', () => {\nBODY});\n",
    equals: NODE.equals,
    exists: "Number(fs.existsSync('PATH'))",
    ..BUN
};

pub const CARGO: Sample = Sample {
    command: "cargo test --offline --test fee",
    tools: &[],
    files: &[("Cargo.toml", "[package]\nname = 'fee'\nedition = '2021'\n")],
    source: ("src/lib.rs", "pub fn fee(n: u32) -> u32 {\n    n * RATE\n}\n"),
    tests: ("tests/fee.rs", "use fee::fee;\nTESTS"),
    test: "#[test]\nfn NAME() {\nBODY}\n",
    equals: "    assert_eq!(ACTUAL, EXPECTED);\n",
    fee: "fee",
    exists: "u32::from(std::path::Path::new(\"PATH\").exists())",
};

pub const GO: Sample = Sample {
    command: "go test -count=1 -vet=off ./...",
    tools: &["conda/bin"],
    files: &[("go.mod", "module fee\ngo 1.22\n")],
    source: ("fee.go", "package fee\n\nfunc Fee(n int) int {\n\treturn n * RATE\n}\n"),
    tests: (
        "fee_test.go",
        "package fee\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc exists(path string) int {\n\tif _, err := os.Stat(path); err != nil {\n\t\treturn 0\n\t}\n\treturn 1\n}\nTESTS",
    ),
    test: "func Test_NAME(t *testing.T) {\nBODY}\n",
    equals: "\tif got := ACTUAL; got != EXPECTED {\n\t\tt.Fatal(got)\n\t}\n",
    fee: "Fee",
    exists: "exists(\"PATH\")",
};

pub const JUNIT: Sample = Sample {
    command: "export CLASSPATH=build:$(ls /usr/share/java/junit-jupiter-api.jar /usr/share/java/junit-jupiter-engine.jar \
        /usr/share/java/junit-platform-*[a-z].jar /usr/share/java/opentest4j*[a-z].jar /usr/share/java/picocli.jar \
        /usr/share/java/apiguardian-api.jar | tr '\\n' :) && javac -d build src/*/java/*.java \
        && java org.junit.platform.console.ConsoleLauncher -c FeeTest --reports-dir reports",
    tools: &[],
    files: &[],
    source: (
        "src/main/java/Fee.java",
        "class Fee {\n    static int of(int n) {\n        return n * RATE;\n    }\n}\n",
    ),
    tests: (
        "src/test/java/FeeTest.java",
        "import static org.junit.jupiter.api.Assertions.*;\nimport org.junit.jupiter.api.Test;\nclass FeeTest {\nTESTS}\n",
    ),
    test: "    @Test\n    void NAME() {\nBODY    }\n",
    equals: "        assertEquals(EXPECTED, ACTUAL);\n",
    fee: "Fee.of",
    exists: "new java.io.File(\"PATH\").exists() ? 1 : 0",
};

pub const RSPEC: Sample = Sample {
    command: "rspec",
    tools: &[],
    files: &[],
    source: ("lib/fee.rb", "def fee(n)\n  n * RATE\nend\n"),
    tests: ("spec/fee_spec.rb", "require 'fee'\nRSpec.describe 'fee' do\nTESTSend\n"),
    test: "  it 'NAME' do\nBODY  end\n",
    equals: "    expect(ACTUAL).to eq(EXPECTED)\n",
    fee: "fee",
    exists: "File.exist?('PATH') ? 1 : 0",
};

pub const MINITEST: Sample = Sample {
    command: "ruby -Ilib test/fee_test.rb",
    tests: (
        "test/fee_test.rb",
        "require 'minitest/autorun'\nrequire 'fee'\nclass FeeTest < Minitest::Test\nTESTSend\n",
    ),
    test: "  def test_NAME\nBODY  end\n",
    equals: "    assert_equal EXPECTED, (ACTUAL)\n",
    ..RSPEC
};

pub const PHPUNIT: Sample = Sample {
    command: "phpunit tests",
    tools: &[],
    files: &[],
    source: ("src/fee.php", "<?php\nfunction fee($n)\n{\n    return $n * RATE;\n}\n"),
    tests: (
        "tests/FeeTest.php",
        "<?php\nrequire 'src/fee.php';\nclass FeeTest extends PHPUnit\\Framework\\TestCase\n{\nTESTS}\n",
    ),
    test: "    public function test_NAME()\n    {\nBODY    }\n",
    equals: "        $this->assertSame(EXPECTED, ACTUAL);\n",
    fee: "fee",
    exists: "(int) file_exists('PATH')",
};

pub const EXUNIT: Sample = Sample {
    command: "mix test",
    tools: &["runners/env/bin"],
    files: &[
        (
            "mix.exs",
            "defmodule Fee.MixProject do\n  use Mix.Project\n  def project, do: [app: :fee, version: \"0.1.0\"]\nend\n",
        ),
        ("test/test_helper.exs", "ExUnit.start()\n"),
    ],
    source: ("lib/fee.ex", "defmodule Fee do\n  def of(n), do: n * RATE\nend\n"),
    tests: ("test/fee_test.exs", "defmodule FeeTest do\n  use ExUnit.Case\nTESTSend\n"),
    test: "  test \"NAME\" do\nBODY  end\n",
    equals: "    assert ACTUAL == EXPECTED\n",
    fee: "Fee.of",
    exists: "if(File.exists?(\"PATH\"), do: 1, else: 0)",
};

pub const CTEST: Sample = Sample {
    command: "cmake -B build && ctest --test-dir build",
    tools: &[],
    files: &[
        ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)
project(fee NONE)
enable_testing()
execute_process(COMMAND cc -o build/tests src/fee.c tests/fee_test.c COMMAND_ERROR_IS_FATAL ANY)
file(STRINGS tests/fee_test.c names REGEX \"^  // \")
foreach(name ${names})
  string(SUBSTRING ${name} 5 -1 name)
  add_test(NAME ${name} COMMAND ${CMAKE_BINARY_DIR}/tests ${name} WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
endforeach()
"),
    ],
    source: ("src/fee.c", "int fee(int n) {\n  return n * RATE;\n}\n"),
    tests: ("tests/fee_test.c", "#include <assert.h>\n#include <string.h>\n#include <unistd.h>\nint fee(int);\nint main(int count, char **words) {\nTESTS}\n"),
    test: "  // NAME\n  if (!strcmp(words[1], \"NAME\")) {\nBODY  }\n",
    equals: "    assert(ACTUAL == EXPECTED);\n",
    fee: "fee",
    exists: "!access(\"PATH\", F_OK)",
};
