// Node's own runner. Its reporters are fixed before this file loads, so Node is started again.
"use strict";

const fs = require("fs");
const path = require("path");

const REPORTER = path.join(__dirname, "reporter.cjs");
const IMPORT = /\b(import|const|let|var)\b[^;"']{0,500}["']node:test["']/g;

/** @param {string} script */
function importsRunner(script) {
  try {
    if (script.includes("/node_modules/")) return false;
    const imports = fs.readFileSync(script, "utf8").match(IMPORT) ?? [];
    // A script that calls `run` reports in its own way.
    return imports.length > 0 && !imports.some((statement) => /\brun\b/.test(statement));
  } catch {
    return false;
  }
}

/** @param {string} script */
function adapt(script) {
  const isRunner = process.execArgv.includes("--test");
  if (process.env.NODE_TEST_CONTEXT) {
    watchTestFile(script);
  } else if (process.execArgv.includes(`--test-reporter=${REPORTER}`)) {
    if (!isRunner) watchTestFile(script);
  } else if (
    process.allowedNodeEnvironmentFlags.has("--test-reporter") &&
    (isRunner || importsRunner(script))
  ) {
    startAgain();
  }
}

function startAgain() {
  const options = `${process.env.NODE_OPTIONS} ${process.execArgv.join(" ")}`;
  // Node wants as many destinations as reporters, and pairs them in order.
  const added = [
    ...(/--test-reporter[= ]/.test(options) ? [] : ["--test-reporter=spec"]),
    ...(options.includes("--test-reporter-destination") ? [] : ["--test-reporter-destination=stdout"]),
    `--test-reporter=${REPORTER}`,
    "--test-reporter-destination=stderr",
  ];
  const { Records } = require("../node/records.cjs");
  const records = new Records();
  // The results are the child's, and so is the exit code.
  records.hasResult = true;
  const args = [...process.execArgv, ...added, ...process.argv.slice(1)];
  const child = require("child_process").spawnSync(process.execPath, args, { stdio: "inherit" });
  // The reporter's own file says whether the tests ended.
  records.close(child.status === 0 || child.status === 1);
  process.exit(child.status ?? 1);
}

/**
 * Node counts a file that exits with 0 as passed, whatever it had left to run.
 * @param {string} script
 */
function watchTestFile(script) {
  const { Records, isSelected, switchOff } = require("../node/records.cjs");
  if (process.env.NODE_TEST_CONTEXT && !isSelected(script)) process.exit(0);
  switchOff();
  const exit = process.exit;
  process.exit = (code) => {
    // The runner ends the process itself under `--test-force-exit`.
    const caller = new Error().stack?.split("\n")[2] ?? "";
    if (!caller.includes("node:internal")) new Records().close(false);
    return exit.call(process, code);
  };
}

module.exports = { adapt };
