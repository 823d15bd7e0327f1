// Loaded by every Node that a check starts; picks the adapter for the runner that it is, if any.
"use strict";

const fs = require("fs");
const path = require("path");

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
  } else {
    require("./node-test.cjs").adapt(script);
  }
}
