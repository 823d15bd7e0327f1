//! Bundler, Rake and Rails.

use serde_json::Value;

use crate::project::Effect::{self, *};
use crate::project::call::Wrapper;
use crate::project::ecosystem::{Adapting, Tools, has_tests, look_up};
use crate::project::toolchain::Toolchain;
use crate::project::{Call, Ecosystem, Folder, Plan, Reading};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "ruby",
    toolchain: Toolchain {
        program: "ruby",
        names: "ruby",
        pin_files: &[".ruby-version"],
        significant: 2,
        version_files: &[("version", "")],
        managers: &[(".rbenv/versions", "rbenv install "), (".rubies", "ruby-install ")],
    },
    from_machine: "ruby|bundle|gem",
    machine_variables: "BUNDLE_PATH|BUNDLE_JOBS|BUNDLE_RETRY|GEM_PATH",
    tools: TOOLS,
    wrappers: &[
        Wrapper { words: "bundle exec", valued: "" },
        Wrapper { words: "ruby", valued: "-I|-r" },
    ],
    read,
    action,
    adapt,
    provide: |_, _| None,
    plan,
    holds_tests: |_| false,
    switch: |_, _, _| None,
};

/// Gems that the user lacks go into the tree, since the machine's are not to be changed.
const INSTALL: &str =
    "(bundle check || (bundle config set --local path .bundle/gems && bundle install))";

const TOOLS: Tools = &[
    (Publishes, "gem push|yank"),
    (Machine, "gem install|update|uninstall"),
    (Network, "bundle-audit|bundler-audit, bundle|importmap ^audit|outdated"),
    (Aside, "rdoc|yard|jekyll|appraisal, gem build"),
    (Rewrites, "rubocop|erb_lint|erblint -a|-A|-x, bundle ^update|add|lock"),
    (Nothing, "bundle ^config|check|env|list"),
    (Installs, "bundle !exec"),
    (Watches, "guard"),
    (Test, "rspec|cucumber|minitest|parallel_rspec|parallel_test|turbo_tests|sus, ruby -e *test*"),
    (Typecheck, "srb|steep"),
    (Lint, "rubocop|standardrb|brakeman|erb_lint|erblint|haml-lint|slim-lint|reek"),
];
/// For each task of Rake or Rails.
const TASKS: Tools = &[
    (Publishes, "release*|deploy*|publish*"),
    (Machine, "install*"),
    (Migrates, "db:*|parallel:setup|parallel:create|parallel:load_schema"),
    (Watches, "server|s|console"),
    (Rewrites, "*:auto*correct*|*:fix"),
    (Browser, "test:system|test:all|spec:system|spec:features"),
    (Lint, "rubocop|standard|zeitwerk:check"),
    (Build, "assets:precompile|compile|*:build|test:prepare"),
    (Test, "default|ci|cucumber"),
];

fn read(call: &Call, _: &Folder) -> Option<Reading> {
    if !call.is("rake|rails") {
        return None;
    }
    let mut tasks = call.operands("-n|-e");
    tasks.retain(|task| !task.contains(['=', '/']));
    if tasks.is_empty() {
        tasks.push("default");
    }
    let mut effects = Vec::new();
    for task in tasks {
        let known = Call::new(&[task.to_owned()]).and_then(|task| look_up(TASKS, &task));
        effects.push(known.or_else(|| Effect::named(task)).unwrap_or(Unknown));
    }
    effects.extend(effects.contains(&Browser).then_some(Test));
    Some(Reading { effects, ..Reading::default() })
}

fn action(name: &str, with: &Value) -> Option<String> {
    let installs = name.contains("setup-ruby")
        && (with["bundler-cache"] == true || with["bundler-cache"] == "true");
    installs.then(|| INSTALL.to_owned())
}

fn adapt(at: &Adapting) -> Option<String> {
    if at.statement.commands.len() != 1 {
        return None;
    }
    if at.call.fits(
        "bundle ^install, bundle !exec|config|check|update|add|lock|audit|env|list|-v|--version",
    ) {
        return Some(INSTALL.to_owned());
    }
    // Rails's own workflow prepares the database and runs both suites in one call.
    let tasks = at.call.operands("");
    let splits = at.call.is("rake|rails")
        && tasks.len() == at.call.arguments.len()
        && tasks.len() > 1
        && at.call.has("test|spec")
        && !at.call.has("*=*|*/*");
    splits.then(|| {
        tasks
            .iter()
            .map(|task| format!("{} {}\n", at.call.written, crate::project::quote(task)))
            .collect()
    })
}

fn plan(folder: &Folder) -> Option<Plan> {
    let mut plan = Plan::of(folder.first_of(&["Gemfile", "Rakefile", ".rspec"])?);
    if !has_tests(folder, &super::LANGUAGE) {
        return None;
    }
    let is_bundled = folder.has("Gemfile");
    let prefix = if is_bundled { "bundle exec " } else { "" };
    let gems = folder.text("Gemfile") + &folder.text("Gemfile.lock");
    let rakefile = folder.text("Rakefile");
    plan.setup = is_bundled.then(|| INSTALL.to_owned());
    let has_rubocop = folder.has(".rubocop.yml") && gems.contains("rubocop");
    plan.add(Lint, has_rubocop.then(|| format!("{prefix}rubocop")));
    let test = if folder.walk().any(|path| path.starts_with("spec/") && path.ends_with("_spec.rb"))
        && !rakefile.contains("TestTask")
    {
        format!("{prefix}rspec")
    } else if folder.has("bin/rails") {
        "bin/rails test".to_owned()
    } else if rakefile.contains("TestTask") || rakefile.contains(":test") {
        format!("{prefix}rake test")
    } else {
        format!(
            r#"{prefix}ruby -Ilib -Itest -e 'Dir["test/**/{{test_*,*_test}}.rb"].each {{ |file| require "./#{{file}}" }}'"#
        )
    };
    plan.add(Test, test);
    plan.covers_below = true;
    Some(plan)
}
