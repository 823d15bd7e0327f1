// A reporter for Node's own runner.
"use strict";

const path = require("path");
const { fileURLToPath } = require("url");
const { Records } = require("../node/records.cjs");

/**
 * @typedef {{failureType?: string, signal?: string | null, cause?: unknown, message: string}} Failure
 * @typedef {{name: string, nesting: number, file?: string, message?: string, skip?: unknown,
 *   todo?: unknown, details?: {type?: string, error?: Failure}}} Data
 */

const STDERR_LIMIT = 4000;

/** @param {Failure | undefined} failure */
function describe(failure) {
  const cause = /** @type {{stack?: string} | undefined} */ (failure?.cause);
  // A test whose subtests failed is judged by those, which have results of their own.
  const asserted = { hookFailed: false, subtestsFailed: true }[failure?.failureType ?? ""];
  return { message: cause?.stack ?? failure?.message ?? "", asserted };
}

/** @param {AsyncIterable<{type: string, data: Data}>} events */
module.exports = async function* report(events) {
  const records = new Records();
  /** @type {string[]} */
  const names = [];
  /** @type {Map<string, string>} */
  const stderr = new Map();
  const filesWithTests = new Set();
  let complete = true;
  for await (const { type, data } of events) {
    const place = data?.file ?? process.argv[1] ?? "";
    const file = place.startsWith("file:") ? fileURLToPath(place) : path.resolve(place);
    if (type === "test:start") {
      names.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:stderr") {
      stderr.set(file, `${stderr.get(file) ?? ""}${data.message}`.slice(-STDERR_LIMIT));
    } else if (type === "test:pass" || type === "test:fail") {
      const failure = data.details?.error;
      const isSkipped = [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false);
      const outcome = isSkipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
      if (data.nesting === 0 && path.resolve(data.name) === file) {
        // A result named after a file is not a test. If it failed, its process did.
        const loaded = filesWithTests.has(file);
        const message = stderr.get(file) ?? describe(failure).message;
        if (failure) records.result(file, [], loaded ? "failed" : "not-loaded", [{ message, asserted: false }]);
        complete &&= !(failure && (loaded || failure.signal));
      } else if (data.details?.type !== "suite" || (failure && failure.failureType !== "subtestsFailed")) {
        filesWithTests.add(file);
        const causes = outcome === "failed" ? [describe(failure)] : [];
        records.result(file, [...names.slice(0, data.nesting), data.name], outcome, causes);
      }
    }
  }
  records.close(complete);
};
