// tape, by listening to its tests. Its TAP names no files, and does not say where a test ends.
"use strict";

const { fileURLToPath } = require("url");
const { inspect } = require("util");
const { Records, causeOf, isSelected, request, switchOff } = require("../node/records.cjs");

/**
 * @typedef {{ok: boolean, name: string, operator?: string, todo?: unknown, error?: unknown,
 *   actual?: unknown, expected?: unknown}} Assertion
 * @typedef {import("events").EventEmitter & {name: string, _skip?: unknown, _todo?: unknown}} Test
 * @typedef {import("events").EventEmitter & {push(test: Test): void}} Results
 * @typedef {{file: string, names: string[], causes: {message: string, asserted?: boolean}[]}} Running
 */

/** @type {InstanceType<typeof Records> | undefined} */
let started;
/** @type {Running[]} */
const running = [];

function records() {
  switchOff();
  return (started ??= new Records());
}

/**
 * The project's files in a stack, from the inside out.
 * @param {string} stack
 */
function projectFiles(stack) {
  const places = [...stack.matchAll(/(?:^|\(|at )((?:file:\/\/)?\/.*?):\d+(?::\d+\)?)?$/gm)];
  const files = places.map(([, at]) => (at.startsWith("file:") ? fileURLToPath(at) : at));
  return files.filter((file) => file.startsWith(request.tree) && !file.includes("/node_modules/"));
}

function stackHere() {
  return `${new Error().stack}`.replace(/^.*\n/, "");
}

/** @param {Assertion} assertion */
function describe({ name, operator, error, actual, expected }) {
  // This is how tape reports an exception in a test that returns a promise.
  if (operator === "error") return { ...causeOf(error), asserted: false };
  const values = `expected: ${inspect(expected)}\nactual: ${inspect(actual)}`;
  return { message: `${name}\n${values}\n${stackHere()}`, asserted: !name.includes("timed out") };
}

/**
 * @param {Test} test
 * @param {string} file
 * @param {string[]} outer
 */
function watch(test, file, outer) {
  /** @type {Running} */
  const own = { file, names: [...outer, test.name], causes: [] };
  test.once("prerun", () => running.push(own));
  test.on("test", (/** @type {Test} */ inner) => watch(inner, file, own.names));
  test.on("result", (/** @type {Assertion | string} */ result) => {
    if (typeof result === "string" || result.ok || result.todo) return;
    own.causes.push(describe(result));
    if (!running.includes(own)) records().result(file, own.names, "failed", own.causes.slice(-1));
  });
  test.once("end", () => {
    if (running.includes(own)) running.splice(running.indexOf(own), 1);
    const passing = test._skip || test._todo ? "skipped" : "passed";
    records().result(file, own.names, own.causes.length ? "failed" : passing, own.causes);
  });
}

/**
 * An exception ends the process, and with it every later test.
 * @param {unknown} error
 */
function recordCrash(error) {
  const cause = { ...causeOf(error), asserted: false };
  const test = running.pop();
  const file = projectFiles(cause.message).pop();
  if (test) records().result(test.file, test.names, "failed", [cause]);
  else if (file) records().result(file, [], "not-loaded", [cause]);
}

/** @param {NodeJS.Module} library */
function loaded(library) {
  if (!library.filename.endsWith("/tape/lib/results.js")) return;
  /** @type {Results} */
  const prototype = library.exports.prototype;
  const { push } = prototype;
  /** @type {Results | undefined} */
  let harness;
  process.on("uncaughtExceptionMonitor", recordCrash);
  prototype.push = function (test) {
    // Any later harness is one that a test made.
    if (!harness) {
      harness = this;
      const ours = records();
      this.prependOnceListener("done", () => ours.close(true));
    }
    const file = projectFiles(stackHere())[0] ?? process.argv[1];
    if (this === harness && isSelected(file)) watch(test, file, []);
    if (this === harness && (request.lists_only || !isSelected(file))) test._skip = true;
    push.call(this, test);
  };
}

module.exports = { loaded };
