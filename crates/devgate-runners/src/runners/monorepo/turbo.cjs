// Turborepo stops the other packages' tasks when one fails, which would hide their tests.
"use strict";

const { hasFlag } = require("../node/records.cjs");

function adapt() {
  const runsTasks = process.argv[2] === "run" || /^test\b/.test(process.argv[2] ?? "");
  if (runsTasks && !hasFlag("--continue")) {
    const end = process.argv.indexOf("--");
    process.argv.splice(end < 0 ? process.argv.length : end, 0, "--continue");
  }
}

module.exports = { adapt };
