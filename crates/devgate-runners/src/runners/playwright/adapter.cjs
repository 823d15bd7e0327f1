// Playwright Test, by one more reporter. This file is that reporter too.
"use strict";

const { Records, escapeRegExp, expect, hasFlag, narrowArguments, request, switchOff, tick } = require("../node/records.cjs");

/**
 * @typedef {{message?: string, stack?: string, value?: string, location?: {file: string}}} Failure
 * @typedef {{status: string, errors: Failure[]}} Attempt
 * @typedef {{title: string, type: string, parent?: Suite, location?: {file: string},
 *   allTests(): Test[]}} Suite
 * @typedef {{title: string, parent: Suite, location: {file: string}, results: Attempt[],
 *   expectedStatus: string, outcome(): string}} Test
 */

/** @param {Failure} error */
function describe(error) {
  return { message: error.stack ?? error.message ?? error.value ?? "" };
}

/** @param {Test} test */
function outcomeOf(test) {
  const outcome = test.outcome();
  if (outcome === "expected") return test.expectedStatus === "passed" ? "passed" : "skipped";
  return outcome === "unexpected" ? "failed" : outcome === "flaky" ? "flaky" : "skipped";
}

class Reporter {
  /** @type {Test[]} */
  tests = [];
  hasFault = false;
  records = new Records({ countsResults: false });

  printsToStdio() {
    return false;
  }

  /**
   * @param {unknown} _
   * @param {Suite} suite
   */
  onBegin(_, suite) {
    this.tests = suite.allTests();
    expect(this.tests.length);
  }

  /** @param {Test} test */
  onTestEnd(test) {
    if (test.results.length === 1) tick();
  }

  /** @param {Failure} error */
  onError(error) {
    const file = error.location?.file;
    if (file) this.records.result(file, [], "not-loaded", [describe(error)]);
    this.hasFault = true;
  }

  /** @param {{status: string}} run */
  onEnd({ status }) {
    let complete = !this.hasFault && (status === "passed" || status === "failed");
    for (const test of this.tests) {
      const suites = [];
      for (let suite = /** @type {Suite | undefined} */ (test.parent); suite; suite = suite.parent) {
        suites.unshift(suite);
      }
      const file = suites.find((suite) => suite.type === "file")?.location ?? test.location;
      const titles = suites.filter((suite) => suite.type === "describe").map((suite) => suite.title);
      const project = suites.find((suite) => suite.type === "project")?.title;
      const last = test.results[test.results.length - 1];
      const names = [...titles.filter(Boolean), test.title];
      const causes = test.results[0]?.errors.map(describe);
      this.records.result(file.file, names, outcomeOf(test), causes, project ? ` [${project}]` : "");
      complete &&= request.lists_only || (last !== undefined && last.status !== "interrupted");
    }
    this.records.close(complete);
  }

  /** @param {string} script */
  static adapt(script) {
    if (!script.endsWith("/cli.js") || process.argv[2] !== "test") return;
    if (hasFlag("--list", "--help", "-h", "--ui") || process.env.PW_TEST_REPORTER) return;
    switchOff();
    if (narrowArguments(3, escapeRegExp)) process.argv.push("--pass-with-no-tests");
    if (request.lists_only) process.argv.push("--list");
    process.env.PW_TEST_REPORTER = __filename;
  }
}

module.exports = Reporter;
