// Mocha, by listening to its runner.
"use strict";

const { Records, causeOf, expect, isSelected, request, switchOff } = require("../node/records.cjs");

/**
 * @typedef {InstanceType<typeof Records>} Recorder
 * @typedef {{file?: string, type?: string, titlePath(): string[], parent?: {file?: string}}} Runnable
 * @typedef {{on(event: string, listener: (test: Runnable, error?: Error) => void): void,
 *   total: number}} Runner
 */

/** @param {string} script */
function adapt(script) {
  if (!/\/mocha\/(bin\/[^/]+|lib\/cli\/cli\.c?js)$/.test(script)) return;
  const folder = script.slice(0, script.lastIndexOf("/mocha/") + "/mocha".length);
  const exported = require(folder);
  const Mocha = exported.default ?? exported;
  const { loadFilesAsync, run } = Mocha.prototype;
  /** @type {Recorder | undefined} */
  let records;
  /** @param {{files: string[]}} mocha */
  const start = (mocha) => {
    switchOff();
    mocha.files = mocha.files.filter(isSelected);
    records = records ?? new Records();
    return records;
  };

  /** @param {unknown[]} args */
  Mocha.prototype.loadFilesAsync = async function (...args) {
    const started = start(this);
    let loading = "";
    this.suite.on("pre-require", (/** @type {unknown} */ _, /** @type {string} */ file) => {
      loading = file;
    });
    try {
      return await loadFilesAsync.apply(this, args);
    } catch (error) {
      started.result(loading, [], "not-loaded", [causeOf(error)]);
      throw error;
    }
  };

  /** @param {unknown[]} args */
  Mocha.prototype.run = function (...args) {
    const started = start(this);
    if (request.lists_only) this.suite.pending = true;
    const runner = run.apply(this, args);
    listen(runner, started, Boolean(this.options.parallel), Boolean(this.options.bail));
    return runner;
  };
}

/**
 * @param {Runner} runner
 * @param {Recorder} records
 * @param {boolean} isParallel the total is not known then
 * @param {boolean} bails
 */
function listen(runner, records, isParallel, bails) {
  let ended = 0;
  expect(runner.total);
  for (const [event, outcome] of /** @type {const} */ ([
    ["pass", "passed"],
    ["pending", "skipped"],
    ["fail", "failed"],
  ])) {
    runner.on(event, (test, error) => {
      const file = test.file ?? test.parent?.file ?? "";
      const cause = { ...causeOf(error), asserted: test.type === "hook" ? false : undefined };
      records.result(file, test.titlePath(), outcome, outcome === "failed" ? [cause] : []);
    });
  }
  runner.on("test end", () => void ended++);
  runner.on("end", () => {
    records.close(isParallel ? !(bails && records.hasFailure) : ended >= runner.total);
  });
}

module.exports = { adapt };
