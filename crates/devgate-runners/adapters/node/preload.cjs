// Loaded by every Node that a check starts; picks the adapter for the runner that it is, if any.
"use strict";

const fs = require("fs");
const path = require("path");

const LINTERS =
  /\/node_modules\/(eslint|prettier|xo|(semi|ts-)?standard|oxlint|@biomejs\/biome|stylelint|jshint|tsd|tstyche|type-coverage)\//;

/**
 * A linter that a package's script names, and not one that a test starts.
 * @param {string} script
 */
function isLintStep(script) {
  const words = (process.env.npm_lifecycle_script ?? "").split(/[\s&|;"']/);
  const name = path.basename(script && process.argv[1]);
  return LINTERS.test(script) && words.some((word) => path.basename(word) === name);
}

function mainScript() {
  try {
    return fs.realpathSync(process.argv[1]);
  } catch {
    return "";
  }
}

if (
  process.env.DEVGATE_TEST_REQUEST === path.join(__dirname, "request.json") &&
  require("worker_threads").isMainThread
) {
  const script = mainScript();
  if (/\/node_modules\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script)) {
    require("./jest.cjs").adaptJest();
  } else if (script.endsWith("/node_modules/vitest/vitest.mjs")) {
    require("./jest.cjs").adaptVitest();
  } else if (/\/node_modules\/mocha\/(bin\/[^/]+|lib\/cli\/cli\.c?js)$/.test(script)) {
    require("./mocha.cjs").adapt(script);
  } else if (isLintStep(script)) {
    if (require("./records.cjs").request.skips_linters) process.exit(0);
  } else {
    require("./node-test.cjs").adapt(script);
  }
}
