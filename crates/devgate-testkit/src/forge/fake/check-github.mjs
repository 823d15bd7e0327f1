// Check recorded GitHub traffic against GitHub's own API descriptions.
// Each line of input is an Exchange, whose path includes the query string.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

/**
 * @typedef {{$ref?: string, enum?: unknown[], properties?: Record<string, unknown>}} Schema
 * @typedef {{$ref?: string, required?: boolean, content?: Record<string, {schema?: Schema}>}} Body
 * @typedef {{$ref?: string, name: string, in: string, schema?: Schema}} Parameter
 * @typedef {{parameters?: Parameter[], requestBody?: Body, responses: Record<number, Body>}} Operation
 * @typedef {{components: object, paths: Record<string, Record<string, Operation>>}} Description
 * @typedef {{message: string}} Complaint
 * @typedef {((value: unknown) => boolean) & {errors: (Complaint & {instancePath: string})[]}} Validator
 * @typedef {Record<string, unknown>} Fields
 * @typedef {{method: string, path: string, request?: Fields | null, status: number, response?: unknown}} Exchange
 */

if (!process.env.FORGE_TOOLS) {
  console.error("check-github.mjs: set FORGE_TOOLS to the folder that holds node_modules");
  process.exit(2);
}
const modules = resolve(process.env.FORGE_TOOLS, "node_modules");
const load = createRequire(`${modules}/`);
/** @param {string} file */
const read = (file) => readFileSync(`${modules}/@octokit/${file}`, "utf8");

// OpenAPI 3.0 allows `nullable` without `type`, and beside `enum`; JSON Schema does not.
/** @type {Description} */
const spec = JSON.parse(read("openapi/generated/api.github.com.json"), (_, v) => {
  if (typeof v?.nullable !== "boolean") return v;
  const { nullable, ...rest } = v;
  return nullable ? { anyOf: [{ type: "null" }, rest] } : rest;
});
const Ajv = load("ajv");
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, allErrors: true });
ajv.addSchema({ components: spec.components }, "spec");

/**
 * @template {{$ref?: string} | undefined} T
 * @param {T} part
 * @returns {T}
 */
function deref(part) {
  const keys = part?.$ref?.split("/").slice(1);
  return keys ? deref(/** @type {T} */ (keys.reduce((outer, key) => Reflect.get(outer, key), /** @type {object} */ (spec)))) : part;
}

/** @type {Map<Schema, Validator>} */
const compiled = new Map();
/** @type {(label: string, holder: Body | undefined, value: unknown) => string[]} */
function mismatches(label, holder, value) {
  const schema = deref(holder)?.content?.["application/json"]?.schema;
  if (!schema) return [];
  /** @type {Validator} */
  const valid = compiled.get(schema) ?? ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"spec#/')));
  compiled.set(schema, valid);
  return valid(value) ? [] : valid.errors.map((e) => `${label}${e.instancePath} ${e.message}`);
}

// The template with the most literal text wins. Branch names may contain slashes.
const routes = Object.entries(spec.paths)
  .map(([template, item]) => ({
    item,
    weight: template.replace(/\{.*?\}/g, "").length,
    pattern: new RegExp(`^${template.replace(/\{(ref|branch|path|basehead)\}/g, ".+").replace(/\{.*?\}/g, "[^/]+")}$`),
  }))
  .sort((a, b) => b.weight - a.weight);

/** @type {unknown} */
let graphSchema;
/** @type {(request: Fields) => string[]} */
function checkGraphql({ query, variables }) {
  const gql = load("graphql");
  const json = graphSchema ? null : JSON.parse(read("graphql-schema/schema.json"));
  graphSchema ??= gql.buildClientSchema(json.data ?? json, { assumeValid: true });
  const document = gql.parse(query);
  /** @type {Complaint[]} */
  let errors = gql.validate(graphSchema, document);
  const definitions = gql.getOperationAST(document)?.variableDefinitions ?? [];
  const { getVariableValues } = load("graphql/execution/values");
  if (!errors.length) errors = getVariableValues(graphSchema, definitions, variables ?? {}).errors ?? [];
  return errors.map((e) => e.message);
}

/** @type {(exchange: Exchange) => string[]} */
function check({ method, path, request, status, response }) {
  const url = new URL(path, "http://fake.invalid");
  const pathname = url.pathname.replace(/^\/api(\/v3)?(?=\/)/, "");
  if (pathname === "/graphql") return checkGraphql(request ?? {});
  const verb = method.toLowerCase();
  const op = routes.find((r) => r.item[verb] && r.pattern.test(pathname))?.item[verb];
  if (!op) return ["no such operation"];

  /** @type {string[]} */
  const problems = [];
  const parameters = (op.parameters ?? []).map(deref).filter((p) => p.in === "query");
  for (const [name, value] of url.searchParams) {
    const known = parameters.find((p) => p.name === name);
    if (!known) problems.push(`unknown query parameter ${name}`);
    else if (known.schema?.enum?.map(String).includes(value) === false) problems.push(`bad value for ${name}`);
  }
  const body = deref(op.requestBody);
  if (request != null || body?.required) problems.push(...mismatches("request", body, request));
  const fields = deref(body?.content?.["application/json"]?.schema)?.properties;
  for (const name of Object.keys(request ?? {}))
    if (fields && !(name in fields)) problems.push(`unknown request field ${name}`);
  // Most operations leave out 304, 401, 403, 429 and 5xx, so only a 2xx has to be listed.
  if (op.responses[status]) problems.push(...mismatches("response", op.responses[status], response));
  else if (!(status >= 300)) problems.push(`status ${status} is not listed`);
  return problems;
}

let passed = 0;
let failed = 0;
for (const [index, line] of readFileSync(0, "utf8").split("\n").entries()) {
  if (!line.trim()) continue;
  let problems;
  try {
    problems = check(JSON.parse(line));
  } catch (error) {
    problems = [String(error)];
  }
  if (problems.length) failed++;
  else passed++;
  for (const problem of problems.slice(0, 10)) console.log(`line ${index + 1}: ${problem}`);
}
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed || !passed ? 1 : 0;
