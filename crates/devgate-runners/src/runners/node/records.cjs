// Reads devgate's request and writes the records that it reads back.
"use strict";

// Taken now, since tests replace these.
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require("fs");
const { now } = Date;
const path = require("path");

/**
 * @typedef {"passed" | "failed" | "skipped" | "flaky" | "not-loaded"} Outcome
 * @typedef {{tree: string, folder: string, files: string[] | null, keep_going: boolean,
 *   skips_linters: boolean, lists_only: boolean, tests: {path: string[]}[] | null}} Request
 * @typedef {{message: string, asserted?: boolean, stack?: string}} Cause
 */

/** @type {Request} */
const request = JSON.parse(readFileSync(path.join(__dirname, "../request.json"), "utf8"));

/** Hides the adapters from runners that tests start. Returns a function that undoes this. */
function switchOff() {
  const { DEVGATE_TEST_REQUEST } = process.env;
  delete process.env.DEVGATE_TEST_REQUEST;
  return () => void (DEVGATE_TEST_REQUEST && Object.assign(process.env, { DEVGATE_TEST_REQUEST }));
}

/** @param {string[]} flags */
function hasFlag(...flags) {
  return process.argv.slice(2).some((arg) => flags.includes(arg.split("=")[0]));
}

function selectedFiles() {
  return (request.files ?? []).map((file) => path.join(request.tree, file));
}

/**
 * Adds the files that are asked for at `start`, unless the command may name some of its own.
 * @param {number} start
 * @param {(file: string) => string} spell
 */
function narrowArguments(start, spell = (file) => path.relative(process.cwd(), file)) {
  const files = selectedFiles().filter((file) => /\.[cm]?[jt]sx?$/.test(file) && existsSync(file));
  const here = files.filter((file) => file.startsWith(process.cwd() + path.sep));
  const narrows = here.length > 0 && process.argv.slice(start).every((arg) => arg.startsWith("-"));
  if (narrows) process.argv.splice(start, 0, ...here.map(spell));
  return narrows;
}

const progress = openSync(path.join(request.folder, "progress"), "a");

/** Counts tests as done. */
function tick(count = 1) {
  writeSync(progress, "+\n".repeat(count));
}

/** @param {number} count how many tests the runner has collected */
function expect(count) {
  writeSync(progress, `${count}\n`);
}

/** @type {Map<string, string>} */
const relatives = new Map();

/** @param {string} file */
function relative(file) {
  let known = relatives.get(file);
  if (known === undefined) {
    try {
      known = realpathSync(file);
    } catch {
      known = file;
    }
    if (known.startsWith(request.tree + path.sep)) known = known.slice(request.tree.length + 1);
    relatives.set(file, known);
  }
  return known;
}

/** @param {string} file */
function isSelected(file) {
  return request.files === null || request.files.includes(relative(file));
}

/** @param {string} text */
function escapeRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * The error's text, and those of its frames that are in the project.
 * @param {string} stack
 */
function trimStack(stack) {
  const isForeign = /^\s+at .*(node_modules|node:|<anonymous>\)$)/;
  const lines = stack.split("\n").filter((line) => !isForeign.test(line));
  return lines.join("\n");
}

/** One process's file. */
class Records {
  /** A runner whose results come at its end counts its tests in another way. */
  constructor({ countsResults = true } = {}) {
    this.countsResults = countsResults;
    this.file = openSync(path.join(request.folder, "records", `${now()}-${process.pid}`), "a");
    this.write("start");
    this.hasFailure = false;
    this.isComplete = false;
    this.hasResult = false;
    if (request.keep_going || request.files) this.hideFailuresAtExit();
  }

  /** The rest of the command must go on if it is asked to, or if nothing here was selected. */
  passesAnyway() {
    return this.isComplete && (this.hasResult ? this.hasFailure && request.keep_going : Boolean(request.files));
  }

  /** After every listener, since runners set their exit code in one, or exit from one. */
  hideFailuresAtExit() {
    const { emit, reallyExit } = /** @type {Record<string, (...args: unknown[]) => unknown>} */ (
      /** @type {unknown} */ (process)
    );
    /** @param {unknown[]} args */
    const emitThenHide = (...args) => {
      const answer = emit.apply(process, args);
      if (args[0] === "exit" && this.passesAnyway()) process.exitCode = 0;
      return answer;
    };
    /** @param {number} code */
    const hideThenExit = (code) => reallyExit.call(process, this.passesAnyway() ? 0 : code);
    Object.assign(process, { emit: emitThenHide, reallyExit: hideThenExit });
  }

  /** @param {unknown} record */
  write(record) {
    // Half of a surrogate pair is not valid in JSON that Rust reads.
    /** @type {(key: string, value: unknown) => unknown} */
    const wellFormed = (_, value) => (typeof value === "string" ? `${Buffer.from(value)}` : value);
    writeSync(this.file, `${JSON.stringify(record, wellFormed)}\n`);
  }

  /**
   * @param {string} absolute the test's file
   * @param {string[]} names empty for the file as a whole
   * @param {Outcome} outcome
   * @param {Cause[]} causes
   * @param {string} variant tells the runs of one test apart
   */
  result(absolute, names, outcome, causes = [], variant = "") {
    this.hasResult = true;
    if (this.countsResults) tick();
    const file = relative(absolute);
    if (outcome === "failed" || outcome === "not-loaded") this.hasFailure = true;
    const id = [file, ...names].join(" > ") + variant;
    const trimmed = causes.map((cause) => ({ ...cause, message: trimStack(cause.message) }));
    this.write({ result: { id, file, path: names, outcome, causes: trimmed } });
  }

  /** @param {boolean} complete */
  close(complete) {
    this.isComplete = complete;
    this.write(complete ? "end" : "cut-short");
  }
}

/**
 * @param {unknown} error
 * @returns {Cause}
 */
function causeOf(error) {
  return { message: `${/** @type {{stack?: unknown} | undefined} */ (error)?.stack ?? error}` };
}

module.exports = {
  Records,
  causeOf,
  escapeRegExp,
  expect,
  hasFlag,
  isSelected,
  narrowArguments,
  request,
  selectedFiles,
  switchOff,
  tick,
};
