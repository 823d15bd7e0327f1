//! npm, pnpm, Yarn, Bun and Deno.

mod plan;
mod scripts;

use serde_json::Value;

use crate::project::Ecosystem;
use crate::project::Effect::*;
use crate::project::call::Wrapper;
use crate::project::ecosystem::{Adapting, Tools};
use crate::project::toolchain::Toolchain;

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "js",
    toolchain: Toolchain {
        program: "node",
        names: "node|nodejs",
        pin_files: &[".nvmrc", ".node-version"],
        significant: 1,
        version_files: &[("include/node/node_version.h", "define NODE_MAJOR_VERSION ")],
        managers: &[
            (".nvm/versions/node", "nvm install "),
            (".local/share/fnm/node-versions", "fnm install "),
            (".volta/tools/image/node", "volta install node@"),
            (".nodenv/versions", "nodenv install "),
        ],
    },
    from_machine: "node|npm|npx|deno|corepack",
    machine_variables: "npm_config_*|NPM_CONFIG_*|YARN_*|PNPM_*|TURBO_*|NX_CLOUD_*|DENO_DIR|PLAYWRIGHT_BROWSERS_PATH",
    tools: TOOLS,
    wrappers: &[
        Wrapper { words: "npx|bunx|pnpx", valued: "-p|--package" },
        Wrapper {
            words: "npm|pnpm|yarn|bun exec|dlx|x",
            valued: "--filter|-F|-C|--dir|-p|--package",
        },
        Wrapper {
            words: "cross-env|cross-env-shell|dotenv|env-cmd|corepack",
            valued: "-e|-f|-c|-v",
        },
        Wrapper {
            words: "c8|nyc",
            valued: "-r|--reporter|-x|--exclude|-n|--include|--lines|--branches|--functions|--statements|--require|-o",
        },
        Wrapper {
            words: "node|tsx|ts-node|babel-node|jiti",
            valued: "-r|--require|--import|--loader",
        },
        Wrapper { words: "deno run", valued: "-c|--config" },
    ],
    read: scripts::read,
    action,
    adapt,
    provide: |_, _| None,
    plan: plan::plan,
    holds_tests: |_| false,
    switch: |_, _, _| None,
};

const TOOLS: Tools = &[
    (
        Publishes,
        "npm|pnpm|yarn|bun|deno|jsr|lerna|changeset|vsce|ovsx|pkg-pr-new publish|unpublish|deprecate|dist-tag, \
                 semantic-release|release-it|np|gh-pages|chromatic|deployctl|eas|percy, nx|docusaurus ^release|deploy",
    ),
    (Machine, "playwright|cypress|puppeteer install|install-deps, npm|pnpm|yarn|bun ^link"),
    (Network, "npm|pnpm|yarn|bun audit|outdated|whoami|view, audit-ci"),
    (Partial, "lint-staged|pretty-quick, nx ^affected*, jest -o"),
    (
        Migrates,
        "prisma migrate|push|seed, knex|typeorm*|sequelize*|mikro-orm migrat*|seed*|db:*|schema:*, drizzle-kit push|migrate, node-pg-migrate|db-migrate",
    ),
    (
        Watches,
        "tsc|jest|vitest|mocha|ava|rollup|babel|webpack -w, vitest|vite|next|nuxt|astro|webpack|ng ^watch|dev|serve|start|preview, vitest --ui, cypress open, vite !build",
    ),
    (
        Rewrites,
        "jest|vitest|ava -u, prettier -w, deno ^fmt !--check, oxfmt !--check, npm|pnpm|yarn|bun ^add|remove|uninstall|update|upgrade|version, changeset|standard-version",
    ),
    (
        Aside,
        "typedoc|jsdoc|stryker|vitepress|storybook|lhci, vitest|deno ^bench, npm|pnpm ^pack, deno ^doc",
    ),
    (
        Nothing,
        "c8|nyc|deno ^report|check-coverage|merge|coverage, rimraf|del|del-cli|shx|husky|mkdirp, node -v, corepack ^enable|prepare|install, \
               npm|pnpm|yarn|bun ^config|set|get|cache|store|ls|list|why|bin|root|info",
    ),
    (
        Browser,
        "playwright test, cypress run, karma|wdio|testcafe|nightwatch|wtr|web-test-runner, ng ^test|e2e",
    ),
    (
        Test,
        "jest|jest.js|vitest|mocha|_mocha|ava|tap|tape|uvu|jasmine|qunit|borp|lab|cucumber-js|node-tap, node|tsx --test, \
            bun|deno|react-scripts|craco|vp|ember|ace ^test, vue-cli-service test:unit",
    ),
    (Build, "tsc|tsgo -b|--build|--outDir|--emitDeclarationOnly !--noEmit"),
    (
        Typecheck,
        "tsc|tsgo|vue-tsc|svelte-check|tsd|tstyche|flow, deno|astro|nuxi|nuxt ^check|typecheck",
    ),
    (Format, "prettier|oxfmt, deno ^fmt, biome ^format"),
    (
        Lint,
        "eslint|xo|standard|ts-standard|oxlint|stylelint|jshint|biome|knip|publint|attw|madge|depcheck|ls-lint|size-limit, node --check, next|deno|ng|vp|vue-cli-service ^lint|check",
    ),
    (
        Build,
        "vite|next|nuxt|astro|ng|nest|react-scripts|vue-cli-service|bun|parcel|remix ^build, webpack|rollup|esbuild|tsup|tsdown|tshy|babel|swc|unbuild|microbundle, prisma generate",
    ),
    (Installs, "deno ^install|cache !-g|--global"),
    (Unknown, "node -e|-p|--eval"),
];

fn action(name: &str, with: &Value) -> Option<String> {
    match name {
        "cypress-io/github-action" => Some("npx cypress run".to_owned()),
        "borales/actions-yarn" => {
            Some(format!("yarn {}", crate::project::ci::arguments(with, "cmd", "")))
        }
        _ => None,
    }
}

fn adapt(at: &Adapting) -> Option<String> {
    let call = at.call;
    if call.is("pnpm|yarn|bun") && !at.folder.installed(&call.program) {
        return at.with_program(&plan::start_of(&call.program, at.folder));
    }
    // CI's copy of the manifest is thrown away, and the tree's is not.
    let adds_packages = call.fits("npm ^install|i|add !--no-save|-g|--global")
        && at.statement.commands.len() == 1
        && crate::project::judge::judge(&at.statement.text, at.folder).refused() == Some(Rewrites);
    adds_packages.then(|| format!("{} --no-save", at.statement.text))
}
