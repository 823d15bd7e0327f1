// Tells Jest's and Vitest's programs from the other scripts in their packages.
"use strict";

/** @param {string} script */
function adapt(script) {
  if (/\/(bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script)) {
    require("../jest/adapter.cjs").adaptJest();
  } else if (script.endsWith("/vitest/vitest.mjs")) {
    require("../jest/adapter.cjs").adaptVitest();
  }
}

module.exports = { adapt };
