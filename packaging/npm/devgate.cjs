#!/usr/bin/env node
// Starts the binary from the package for this platform, and ends as it does.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const platform = `devgate-${process.platform}-${process.arch}`;

/** @returns {string} */
function binary() {
  try {
    return require.resolve(`${platform}/devgate`);
  } catch {
    console.error(`error: the package ${platform} is not installed`);
    console.error("hint: install devgate again without --omit=optional; on Windows, use WSL");
    process.exit(2);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });

// devgate stops its run in good order on these, so this process waits for it.
/** @type {NodeJS.Signals[]} */
const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
for (const signal of signals) {
  process.on(signal, () => child.kill(signal));
}

child.on("error", (error) => {
  console.error(`error: cannot start devgate: ${error.message}`);
  process.exit(2);
});
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
