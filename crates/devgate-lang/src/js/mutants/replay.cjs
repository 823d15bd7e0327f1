// Tells devgate what one test reached, and takes its orders to run that test again.
"use strict";

// Taken now, since tests replace these.
const { readFileSync, writeFileSync } = require("fs");
const { connect } = require("net");
const path = require("path");
const { now } = Date;

const HITS = path.join(__dirname, `hits-${process.pid}-${require("worker_threads").threadId}`);

/**
 * @typedef {{mutant: number, seconds: number}} Trial
 * @typedef {(mutant: number, hitsFile?: string, seconds?: number) => void} Turn
 */

class Replay {
  /**
   * @param {string} file
   * @param {string[]} names
   * @param {Turn} turn
   * @param {boolean} isApart whether the file has the project's modules to itself
   */
  constructor(file, names, turn, isApart) {
    this.test = { id: [file, ...names].join(" > "), file, path: names, is_apart: isApart };
    this.turn = turn;
    this.started = 0;
    this.isOver = false;
    /** @type {Trial | undefined} */
    this.trial = undefined;
    /** @type {import("net").Socket | undefined} */
    this.socket = undefined;
  }

  /** Called before each run of the test. */
  begin() {
    if (this.isOver) return;
    this.started = now();
    if (this.trial) this.socket?.write('"started"\n');
    else writeFileSync(HITS, "");
    this.turn(this.trial?.mutant ?? 0, HITS, this.trial?.seconds);
  }

  /**
   * Called after each run. Resolves to whether the test is to run again.
   * @param {boolean} passed
   */
  async end(passed) {
    this.turn(0);
    if (this.isOver) return false;
    const tried = passed ? "passed" : { failed: 1 };
    const order = await this.ask(this.trial ? { tried } : { ran: [this.report(passed)] });
    this.trial = order.try;
    this.isOver = !this.trial;
    if (this.isOver) this.socket?.destroy();
    return !this.isOver;
  }

  /** @param {boolean} passed */
  report(passed) {
    const hits = readFileSync(HITS, "utf8").split("\n").filter(Boolean).map(Number);
    return { ...this.test, passed, hits, seconds: (now() - this.started) / 1000 };
  }

  /**
   * @param {unknown} message
   * @returns {Promise<{try?: Trial}>}
   */
  async ask(message) {
    const socket = (this.socket ??= connect(path.join(__dirname, "socket")).setEncoding("utf8"));
    /** @type {(key: string, value: unknown) => unknown} */
    const wellFormed = (_, value) => (typeof value === "string" ? `${Buffer.from(value)}` : value);
    socket.write(`${JSON.stringify(message, wellFormed)}\n`);
    // An order is far shorter than one read.
    const line = await new Promise((resolve) => socket.ref().once("data", resolve));
    // A runner that does not come back to the test must still be able to end.
    socket.unref();
    return JSON.parse(line);
  }
}

module.exports = { Replay };
