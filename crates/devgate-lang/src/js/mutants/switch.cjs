// The switch that instrumented code calls. Its first call warms the runner that is collecting.
"use strict";

// Taken now, since tests replace these.
const { appendFileSync, existsSync } = require("fs");
const path = require("path");
const { now } = Date;

const SOCKET = path.join(__dirname, "socket");
const STRAY_HITS = path.join(__dirname, "stray");
const isInsideTest = "DEVGATE_MUTANT" in process.env;

const state = {
  mutant: Number(process.env.DEVGATE_MUTANT ?? 0),
  hitsFile: process.env.DEVGATE_HITS ?? STRAY_HITS,
  /** @type {Set<number>} */
  seen: new Set(),
  deadline: Infinity,
  calls: 0,
};

/** @param {number} number */
function on(number) {
  if (state.mutant) {
    // Nothing else can end a loop that never yields.
    if (++state.calls % 1024 === 0 && now() > state.deadline) throw new Error("out of time");
    return number === state.mutant;
  }
  if (!state.seen.has(number)) {
    state.seen.add(number);
    appendFileSync(state.hitsFile, `${number}\n`);
  }
  return false;
}

/**
 * Sets the mutant and the file of hits, for this process and those that tests start.
 * @param {typeof globalThis} realm
 * @param {number} mutant
 */
function turn(realm, mutant, hitsFile = STRAY_HITS, seconds = Infinity) {
  Object.assign(state, { mutant, hitsFile, seen: new Set(), deadline: now() + 1000 * seconds });
  // Under Jest, tests have a copy of the environment.
  for (const env of [process.env, realm.process.env]) {
    Object.assign(env, { DEVGATE_MUTANT: `${mutant}`, DEVGATE_HITS: hitsFile });
  }
}

/** @param {typeof globalThis} realm the globals of the code that is loading */
function attach(realm) {
  if (!isInsideTest && existsSync(SOCKET)) require("./runners.cjs").warm(realm, turn);
  return on;
}

Object.assign(process, { __devgate: { attach } });
module.exports = { attach };
