// AVA, by the messages that the worker of each test file sends.
"use strict";

const childProcess = require("child_process");
const { syncBuiltinESMExports } = require("module");
const threads = require("worker_threads");
const { Records, hasFlag, narrowArguments, switchOff } = require("../node/records.cjs");

/**
 * @typedef {InstanceType<typeof Records>} Recorder
 * @typedef {{label?: string, formatted?: string}} Detail
 * @typedef {{name?: string, message?: string, stack?: string, assertion?: string,
 *   formattedError?: string, formattedDetails?: Detail[], values?: Detail[]}} Failure
 * @typedef {{type: string, title: string, skip?: boolean, todo?: boolean, knownFailing?: boolean,
 *   err?: Failure, options?: {file: string}}} Event
 */

const FAULTS = ["hook-failed", "uncaught-exception", "unhandled-rejection", "internal-error"];

/** @param {Failure} error */
function describe({ name, message, stack, assertion, formattedError, formattedDetails, values }) {
  const details = (formattedDetails ?? values ?? []).map((it) => `${it.label}\n${it.formatted}`);
  const text = [formattedError ?? `${name}: ${message}`, ...details, stack].join("\n");
  // An exception in a test is an `AssertionError` too, but names no assertion.
  return { message: text, asserted: Boolean(assertion) };
}

class TestFile {
  /**
   * @param {Recorder} records
   * @param {import("events").EventEmitter} worker
   */
  constructor(records, worker, path = "") {
    this.records = records;
    this.path = path;
    /** @type {Set<string>} */
    this.waiting = new Set();
    /** @type {{message: string, asserted: boolean}[]} */
    this.faults = [];
    this.hasTests = false;
    this.hasExited = false;
    worker.on("message", (/** @type {{ava?: Event}} */ { ava }) => ava && this.read(ava));
  }

  /** @param {Event} event */
  read({ type, title, skip, todo, knownFailing, err }) {
    if (type === "selected-test") {
      this.hasTests = true;
      if (skip || todo) this.records.result(this.path, [title], "skipped");
      else this.waiting.add(title);
    } else if (type === "test-passed") {
      this.waiting.delete(title);
      this.records.result(this.path, [title], knownFailing ? "skipped" : "passed");
    } else if (type === "test-failed") {
      this.waiting.delete(title);
      this.records.result(this.path, [title], "failed", [describe(err ?? {})]);
    } else if (FAULTS.includes(type)) {
      this.faults.push({ ...describe(err ?? {}), asserted: false });
    } else if (type === "process-exit") {
      this.hasExited = true;
    }
  }

  /** An error in a hook, or outside any test, stands for the tests that it kept from running. */
  end() {
    const { records, path, faults, waiting } = this;
    if (faults.length === 0) return;
    if (waiting.size === 0) records.result(path, [], this.hasTests ? "failed" : "not-loaded", faults);
    for (const title of waiting) records.result(path, [title], "failed", faults);
    waiting.clear();
  }

  isComplete() {
    return !this.hasExited && this.waiting.size === 0;
  }
}

/**
 * AVA gives a file a thread, or else a process.
 * @param {(worker: import("events").EventEmitter, file?: string) => TestFile} watch
 */
function watchWorkers(watch) {
  class Worker extends threads.Worker {
    /**
     * @param {string | URL} script
     * @param {import("worker_threads").WorkerOptions} [options]
     */
    constructor(script, options) {
      super(script, options);
      const file = options?.workerData?.options?.file;
      if (file) watch(this, file);
    }
  }
  const { fork } = childProcess;
  /** @param {Parameters<typeof fork>} args */
  function forkAndWatch(...args) {
    const child = fork(...args);
    if (!`${args[0]}`.includes("/ava/lib/worker/")) return child;
    const file = watch(child);
    const send = /** @type {(...args: unknown[]) => boolean} */ (child.send.bind(child));
    /** @type {(message: {ava?: Event}, ...rest: unknown[]) => boolean} */
    const sendAndWatch = (message, ...rest) => {
      file.path = message.ava?.options?.file ?? file.path;
      return send(message, ...rest);
    };
    return Object.assign(child, { send: sendAndWatch });
  }
  Object.assign(threads, { Worker });
  Object.assign(childProcess, { fork: forkAndWatch });
  syncBuiltinESMExports();
}

/** @param {string} script */
function adapt(script) {
  if (!/\/cli\.m?js$/.test(script) || hasFlag("--version", "--help", "reset-cache")) return;
  switchOff();
  narrowArguments(2);
  if (!hasFlag("--fail-fast")) process.argv.push("--no-fail-fast");
  const records = new Records();
  /** @type {TestFile[]} */
  const files = [];
  watchWorkers((worker, path) => files[files.push(new TestFile(records, worker, path)) - 1]);
  process.on("exit", () => {
    for (const file of files) file.end();
    const stopped = hasFlag("--fail-fast") && records.hasFailure;
    records.close(!stopped && files.every((file) => file.isComplete()));
  });
}

module.exports = { adapt };
