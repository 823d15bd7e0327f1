// Makes each runner repeat a test through its own retries, so that hooks, mocks and snapshots
// behave as they do in a first run. What a runner cannot repeat is left to plain edits.
"use strict";

const { spawnSync } = require("child_process");
const { Replay } = require("./replay.cjs");

/**
 * @typedef {import("./replay.cjs").Turn} Turn
 * @typedef {InstanceType<typeof Replay>} Session
 */

const RETRIES = 10_000;
/** @type {WeakSet<object>} */
const warmed = new WeakSet();
/** @type {WeakMap<object, Session>} */
const sessions = new WeakMap();

/**
 * @param {any} realm
 * @param {(realm: any, ...rest: Parameters<Turn>) => void} turnIn
 */
function warm(realm, turnIn) {
  /** @type {Turn} */
  const turn = (...rest) => turnIn(realm, ...rest);
  if (warmed.has(realm)) return;
  const jestState = Object.getOwnPropertySymbols(realm).find(
    (symbol) => symbol.description === "JEST_STATE_SYMBOL",
  );
  if (realm.__vitest_index__) warmVitest(realm, turn);
  else if (jestState) warmJest(realm, realm[jestState], turn);
  else if (realm.before && realm.describe?.only && realm.xit) warmMocha(realm, turn);
  else if (process.env.NODE_TEST_CONTEXT) warmNodeTest(turn);
  else return;
  warmed.add(realm);
}

/**
 * @param {object} test
 * @param {() => Session} create
 */
function begin(test, create) {
  const session = sessions.get(test) ?? create();
  sessions.set(test, session);
  session.begin();
  return session;
}

/**
 * The names of a test and of the suites around it, without the file's own.
 * @param {any} test
 * @param {(node: any) => any} outer
 * @returns {string[]}
 */
function names(test, outer) {
  return outer(test) ? [...names(outer(test), outer), test.name].filter(Boolean) : [];
}

/** @type {(realm: any, turn: Turn) => void} */
function warmVitest(realm, turn) {
  const { __vitest_index__: vitest, __vitest_worker__: worker } = realm;
  if (worker.current?.result) return;
  /** @param {any} task */
  const allowRetries = (task) => {
    task.concurrent = false;
    if (task.tasks) task.tasks.forEach(allowRetries);
    else if (!task.fails && !task.repeats) task.retry = RETRIES;
  };
  /** @param {any} task */
  const outer = (task) => (task.filepath ? undefined : (task.suite ?? task.file));
  vitest.beforeAll(() => allowRetries(worker.current));
  vitest.beforeEach((/** @type {any} */ { task, onTestFinished }) => {
    if (task.retry !== RETRIES) return;
    const { isolate, poolOptions, pool } = worker.config;
    const isApart = isolate !== false && poolOptions?.[pool]?.isolate !== false;
    const create = () => new Replay(task.file.filepath, names(task, outer), turn, isApart);
    const session = begin(task, create);
    onTestFinished(async () => {
      const again = await session.end(task.result.state !== "fail" || task.result.pending);
      const errors = again ? [{ name: "Error", message: "again" }] : undefined;
      Object.assign(task.result, { state: again ? "fail" : "pass", errors });
    });
  });
}

/** @type {(realm: any, state: any, turn: Turn) => void} */
function warmJest(realm, state, turn) {
  if (state.hasStarted || !realm.beforeEach || state.currentDescribeBlock.parent) return;
  realm[Symbol.for("RETRY_TIMES")] = RETRIES;
  realm[Symbol.for("RETRY_IMMEDIATELY")] = true;
  const { hooks } = state.rootDescribeBlock;
  /** @param {any} node */
  const inTurn = (node) => (node.children ? node.children.forEach(inTurn) : (node.concurrent = false));
  realm.beforeEach(() => {
    const test = state.currentlyRunningTest;
    const file = realm.expect.getState().testPath;
    begin(test, () => new Replay(file, names(test, (node) => node.parent), turn, true));
  });
  realm.afterEach(async () => {
    const test = state.currentlyRunningTest;
    const again = await sessions.get(test)?.end(!test.errors.length && !hasMissedAssertion(realm));
    test.errors = again ? [new Error("again")] : [];
  });
  const [first, last] = hooks.splice(-2);
  realm.beforeAll(() => {
    inTurn(state.rootDescribeBlock);
    hooks.unshift(first);
    hooks.push(last);
  });
}

/**
 * Jest adds a snapshot that differs, and a wrong count of assertions, only after the hooks.
 * @param {any} realm
 */
function hasMissedAssertion(realm) {
  const { suppressedErrors } = realm.expect.getState();
  realm.expect.setState({ suppressedErrors: [] });
  return realm.expect.extractExpectedAssertionsErrors().length + suppressedErrors.length > 0;
}

/** @type {(realm: any, turn: Turn) => void} */
function warmMocha(realm, turn) {
  /** @this {any} */
  function beforeEach() {
    const test = this.currentTest;
    const first = test.retriedTest() ?? test;
    const session = begin(first, () => new Replay(test.file, test.titlePath(), turn, false));
    const run = test.run.bind(test);
    test.retries(RETRIES);
    /** @param {(error?: Error) => void} done */
    test.run = (done) =>
      run(async (/** @type {unknown} */ error) => {
        const again = await session.end(!error || test.pending);
        done(again ? new Error("again") : undefined);
      });
  }
  realm.beforeEach(beforeEach);
}

/**
 * Node's runner has no retries, so the file stands for its tests and runs again as a process.
 * @param {Turn} turn
 */
function warmNodeTest(turn) {
  const session = new Replay(process.argv[1], [], turn, true);
  const args = [...process.execArgv, ...process.argv.slice(1)];
  session.begin();
  process.once("beforeExit", async () => {
    // The runner sets its exit code in a listener of its own.
    await new Promise(require("timers").setImmediate);
    let passed = !process.exitCode;
    while (await session.end(passed)) {
      session.begin();
      const timeout = Math.ceil(1000 * (session.trial?.seconds ?? 0));
      const options = /** @type {const} */ ({ timeout, killSignal: "SIGKILL", stdio: "ignore" });
      passed = spawnSync(process.execPath, args, options).status === 0;
    }
  });
}

module.exports = { warm };
