// node-tap, by a copy of the TAP that it prints.
"use strict";

const { writeFileSync } = require("fs");
const path = require("path");
const { Records, hasFlag, narrowArguments, request, switchOff } = require("../node/records.cjs");

const OTHER_COMMANDS = ["report", "replay", "repl", "build", "plugin", "list", "config", "help"];

/** @param {string} script */
function adapt(script) {
  const isProgram = /\/tap\/(bin|dist\/esm)\/run\.m?js$/.test(script);
  if (!isProgram || OTHER_COMMANDS.includes(process.argv[2]) || hasFlag("--version", "--help")) return;
  switchOff();
  narrowArguments(process.argv[2] === "run" ? 3 : 2);
  process.argv.push("--reporter=tap");
  const records = new Records();
  let tap = "";
  const write = /** @type {(...args: unknown[]) => boolean} */ (process.stdout.write.bind(process.stdout));
  /** @param {unknown[]} args */
  process.stdout.write = (...args) => {
    tap += args[0];
    return write(...args);
  };
  process.on("exit", () => {
    const file = path.join(request.folder, `${process.pid}.tap`);
    writeFileSync(file, tap);
    records.write({ report: { format: "tap", file, dir: process.cwd() } });
    records.hasResult = true;
    records.hasFailure = /^not ok/m.test(tap);
    records.close(!/^Bail out!/m.test(tap));
  });
}

module.exports = { adapt };
