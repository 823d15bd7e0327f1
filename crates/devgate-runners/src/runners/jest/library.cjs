// Jest as a library, as Nx and the Angular CLI run it.
"use strict";

const { Records, escapeRegExp, request, selectedFiles, switchOff } = require("../node/records.cjs");
const { namePattern, recordReport, jestRanToEnd } = require("../jest/adapter.cjs");

/**
 * @typedef {import("./adapter.cjs").Assertion} Assertion
 * @typedef {{testFilePath: string, numFailingTests: number, failureMessage?: string,
 *   testResults: Assertion[]}} File
 * @typedef {{testResults: File[], numTotalTestSuites: number, success: boolean}} Results
 * @typedef {(options: object, projects: string[]) => Promise<{results: Results}>} RunCli
 */

/** @param {Results} results */
function asReport(results) {
  const testResults = results.testResults.map((file) => ({
    name: file.testFilePath,
    status: file.failureMessage ? "failed" : "passed",
    message: file.failureMessage ?? "",
    assertionResults: file.testResults,
  }));
  return { ...results, testResults };
}

/**
 * @param {RunCli} runCLI
 * @returns {RunCli}
 */
function recording(runCLI) {
  return async (options, projects) => {
    const switchOn = switchOff();
    const records = new Records();
    const narrowed = request.files && { _: selectedFiles().map(escapeRegExp), passWithNoTests: true };
    const named = namePattern() && { testNamePattern: namePattern() };
    const outcome = await runCLI({ ...options, ...narrowed, ...named, bail: 0 }, projects);
    const report = asReport(outcome.results);
    recordReport(records, report, jestRanToEnd(report));
    if (request.keep_going && records.isComplete && records.hasFailure) outcome.results.success = true;
    switchOn();
    return outcome;
  };
}

/** @param {NodeJS.Module} library */
function loaded(library) {
  if (library.filename.endsWith("/node_modules/jest/build/index.js")) {
    library.exports = { __esModule: true, ...library.exports, runCLI: recording(library.exports.runCLI) };
  }
}

module.exports = { loaded };
