// Jasmine, by one more reporter, which `helper.cjs` adds.
"use strict";

const fs = require("fs");
const path = require("path");
const { Records, expect, hasFlag, narrowArguments, switchOff } = require("../node/records.cjs");

/**
 * @typedef {{message: string, stack?: string, matcherName?: string}} Failure
 * @typedef {{description: string, status: string, filename: string, failedExpectations: Failure[]}} Result
 */

/** @param {Failure} failure */
function describe({ message, stack, matcherName }) {
  return { message, stack: stack ?? "", asserted: Boolean(matcherName) };
}

/** @param {InstanceType<typeof Records>} records */
function reporter(records) {
  /** @type {string[]} */
  const suites = [];
  let waiting = 0;
  return {
    jasmineStarted: (/** @type {{totalSpecsDefined: number}} */ run) => expect((waiting = run.totalSpecsDefined)),
    suiteStarted: (/** @type {Result} */ suite) => void suites.push(suite.description),
    /** @param {Result} suite */
    suiteDone({ filename, failedExpectations }) {
      const causes = failedExpectations.map((failure) => ({ ...describe(failure), asserted: false }));
      if (causes.length) records.result(filename, [...suites], "failed", causes);
      suites.pop();
    },
    /** @param {Result} spec */
    specDone({ filename, description, status, failedExpectations }) {
      waiting--;
      const outcome = status === "passed" || status === "failed" ? status : "skipped";
      records.result(filename, [...suites, description], outcome, failedExpectations.map(describe));
    },
    /** @param {Result} run */
    jasmineDone: (run) => records.close(waiting <= 0 && run.failedExpectations.length === 0),
  };
}

/** @param {string} script */
function adapt(script) {
  if (!script.endsWith("/jasmine/bin/jasmine.js")) return;
  const { version } = JSON.parse(fs.readFileSync(path.join(script, "../../package.json"), "utf8"));
  // Older versions do not say which file a spec is in, and workers take no reporter from a helper.
  if (parseInt(version) < 5 || hasFlag("--parallel", "init", "examples", "help", "--help", "version", "-v")) return;
  switchOff();
  narrowArguments(2);
  Object.assign(globalThis, { devgateReporter: reporter(new Records()) });
  process.argv.splice(2, 0, `--helper=${path.join(__dirname, "../jasmine/helper.cjs")}`);
}

module.exports = { adapt };
