// A reporter for Vitest that only counts, since the JSON report comes at the end.
"use strict";

const { tick } = require("../node/records.cjs");

module.exports = class Progress {
  onTestCaseResult() {
    tick();
  }
};
