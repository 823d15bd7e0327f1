// Jasmine loads this before the specs.
"use strict";

const { jasmine, devgateReporter } =
  /** @type {{jasmine: {getEnv(): {addReporter(it: unknown): void}}, devgateReporter: unknown}} */ (
    /** @type {unknown} */ (globalThis)
  );
jasmine.getEnv().addReporter(devgateReporter);
