// Jest and Vitest, which write the same JSON report.
"use strict";

const { existsSync, readFileSync } = require("fs");
const path = require("path");
const { Records, causeOf, escapeRegExp, hasFlag, request, selectedFiles, switchOff, tick } = require("../node/records.cjs");

/**
 * @typedef {{ancestorTitles: string[], title: string, status: string,
 *   failureMessages: string[] | null}} Assertion
 * @typedef {{name: string, status: string, message: string, assertionResults: Assertion[]}} File
 * @typedef {{testResults: File[], numTotalTestSuites: number, wasInterrupted?: boolean}} Report
 */

const OUR_REPORT = path.join(__dirname, `report-${process.pid}.json`);
/** Keeps a name filter well below the system's limit on an argument. */
const MOST_NAMES = 200;

/** With nothing of the selection to run, the rest of the command must still go on. */
function allowEmpty() {
  return request.files && !hasFlag("--passWithNoTests") ? ["--passWithNoTests"] : [];
}

/** Tests that it does not match are reported as skipped, so one that matches none lists them. */
function namePattern() {
  const { tests } = request;
  if (request.lists_only) return "(?!)";
  if (!tests?.length || tests.length > MOST_NAMES) return undefined;
  const names = tests.map((test) => test.path.map(escapeRegExp).join(" (> )?"));
  return `(^| )(${names.join("|")})$`;
}

function nameFilter() {
  const pattern = namePattern();
  return pattern && !hasFlag("-t", "--testNamePattern") ? [`--testNamePattern=${pattern}`] : [];
}

/** @param {Report} report */
function jestRanToEnd(report) {
  return !report.wasInterrupted && report.testResults.length === report.numTotalTestSuites;
}

/** Jest's summary hears of each file as it ends, and is loaded whatever the project prints with. */
function countJestTests() {
  const file = Object.keys(require.cache).find((name) => name.endsWith("/@jest/reporters/build/index.js"));
  const summary = file && require(file).SummaryReporter.prototype;
  if (!summary) return;
  /** @type {(test: unknown, file: {testResults: unknown[]}) => void} */
  summary.onTestResult = (_, { testResults }) => tick(testResults.length);
}

function adaptJest() {
  if (hasFlag("--version", "-v", "--help", "-h", "--listTests", "--showConfig", "--clearCache")) {
    return;
  }
  const args = process.argv.join("\0");
  const theirs = /\0--outputFile[=\0]([^\0]+)/.exec(args)?.[1];
  // The command reads the report from standard output.
  if (!theirs && hasFlag("--json")) return;
  // First, since a flag that takes a list would swallow the files.
  process.argv.splice(
    2,
    0,
    ...selectedFiles().map(escapeRegExp),
    ...nameFilter(),
    ...allowEmpty(),
    ...(hasFlag("--json") ? [] : ["--json"]),
    ...(theirs ? [] : [`--outputFile=${OUR_REPORT}`]),
    ...(hasFlag("--bail", "-b") ? [] : ["--bail=0"]),
  );
  recordAtExit(path.resolve(theirs ?? OUR_REPORT), jestRanToEnd);
  setImmediate(countJestTests);
}

function adaptVitest() {
  const command = process.argv[2];
  if (hasFlag("--version", "-v", "--help", "-h") || ["list", "bench", "init"].includes(command)) {
    return;
  }
  // A single output file would be that of every reporter.
  if (hasFlag("--outputFile", "--outputFile.json") || /--reporter[= ]json/.test(process.argv.join(" "))) {
    return;
  }
  const bails = hasFlag("--bail");
  process.argv.splice(
    ["run", "related", "watch", "dev"].includes(command) ? 3 : 2,
    0,
    ...(command === "related" ? [] : selectedFiles()),
    ...nameFilter(),
    ...allowEmpty(),
    ...(hasFlag("--reporter") ? [] : ["--reporter=default"]),
    ...(bails ? [] : ["--bail=0"]),
    "--reporter=json",
    `--reporter=${path.join(__dirname, "progress.cjs")}`,
    `--outputFile.json=${OUR_REPORT}`,
  );
  recordAtExit(OUR_REPORT, ({ testResults: files }) => {
    const tests = files.flatMap((file) => file.assertionResults);
    // Here, unlike in Jest, a pending test is one that never ended.
    const stopped = bails && files.some((file) => file.status === "failed");
    return !stopped && tests.every((test) => test.status !== "pending");
  });
}

/**
 * @param {string} reportFile
 * @param {(report: Report) => boolean} isComplete
 */
function recordAtExit(reportFile, isComplete) {
  switchOff();
  const records = new Records({ countsResults: false });
  process.on("exit", () => {
    if (!existsSync(reportFile)) return;
    /** @type {Report} */
    const report = JSON.parse(readFileSync(reportFile, "utf8"));
    recordReport(records, report, isComplete(report));
  });
}

/**
 * @param {InstanceType<typeof Records>} records
 * @param {Report} report
 * @param {boolean} isComplete
 */
function recordReport(records, report, isComplete) {
  const files = report.testResults.sort((a, b) => a.name.localeCompare(b.name));
  for (const { name, status, message, assertionResults: tests } of files) {
    for (const test of tests) {
      const outcome = test.status === "passed" || test.status === "failed" ? test.status : "skipped";
      const names = [...test.ancestorTitles.filter(Boolean), test.title];
      records.result(name, names, outcome, outcome === "failed" ? test.failureMessages?.map(causeOf) : []);
    }
    // It did not load, or a hook failed.
    if (status === "failed" && tests.every((test) => test.status !== "failed")) {
      records.result(name, [], tests.length ? "failed" : "not-loaded", [{ message, asserted: false }]);
    }
  }
  records.close(isComplete);
}

module.exports = { adaptJest, adaptVitest, jestRanToEnd, namePattern, recordReport };
