// Loaded by every Node that a check starts; picks the adapter for the runner that it is, if any.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");

const FOLDER = path.dirname(__dirname);
const LINTERS =
  /\/node_modules\/(eslint|prettier|xo|(semi|ts-)?standard|oxlint|@biomejs\/biome|stylelint|jshint|tsd|tstyche|type-coverage)\//;

function isWanted() {
  return process.env.DEVGATE_TEST_REQUEST === path.join(FOLDER, "request.json");
}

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

/**
 * An adapter is named after the package that holds `file`, or after that package's scope.
 * @param {string} file
 */
function adapterName(file) {
  return `${/.*\/node_modules\/@?([^/]+)\//.exec(file)?.[1]}.cjs`;
}

function watchLibraries() {
  const folder = path.join(FOLDER, "node-libraries");
  const adapters = new Set(fs.readdirSync(folder));
  const loader = /** @type {{load(this: NodeJS.Module, file: string): void}} */ (
    /** @type {unknown} */ (Module.prototype)
  );
  const { load } = loader;
  loader.load = function (file) {
    load.call(this, file);
    const name = adapterName(file);
    if (adapters.has(name) && isWanted()) require(path.join(folder, name)).loaded(this);
  };
}

// Deno obeys `NODE_OPTIONS` too, and would need a permission for each step below.
if (!("Deno" in globalThis) && isWanted() && require("worker_threads").isMainThread) {
  const script = mainScript();
  const adapter = path.join(FOLDER, "node-programs", adapterName(script));
  if (fs.existsSync(adapter)) {
    require(adapter).adapt(script);
  } else if (isLintStep(script)) {
    if (require("./records.cjs").request.skips_linters) process.exit(0);
  } else {
    require("../node_test/adapter.cjs").adapt(script);
  }
  watchLibraries();
}
