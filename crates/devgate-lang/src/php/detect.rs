//! Composer, PHPUnit, Pest, Laravel and Symfony.

use serde_json::Value;

use crate::project::Effect::*;
use crate::project::call::Wrapper;
use crate::project::ecosystem::{Adapting, Tools, has_tests};
use crate::project::folder::{keys, strings};
use crate::project::toolchain::Toolchain;
use crate::project::{Call, Ecosystem, Folder, Plan, Reading, Script, judge};

pub static ECOSYSTEM: Ecosystem = Ecosystem {
    id: "php",
    toolchain: Toolchain {
        pin_files: &[".php-version"],
        significant: 2,
        ..Toolchain::unversioned("php", "php")
    },
    from_machine: "php|php7*|php8*|composer",
    machine_variables: "COMPOSER_AUTH|COMPOSER_ALLOW_SUPERUSER",
    tools: TOOLS,
    wrappers: &[
        Wrapper { words: "composer exec", valued: "" },
        Wrapper { words: "php|php7*|php8*", valued: "-d|-c" },
    ],
    read,
    action,
    adapt,
    provide: |_, _| None,
    plan,
    holds_tests: |_| false,
    switch: |_, _, _| None,
};

const INSTALL: &str = "composer install --no-interaction --no-progress";

const TOOLS: Tools = &[
    (Publishes, "dep deploy, vapor|envoy|php-coveralls"),
    (Machine, "composer ^global|self-update, pecl|phpenmod|docker-php-ext-*"),
    (Network, "composer ^audit|outdated"),
    (Nothing, "composer ^config|show|diagnose|clear-cache, php -v|-m|-i, cs2pr, artisan *:clear"),
    (
        Rewrites,
        "composer ^require|remove, composer ^normalize !--dry-run, phpcbf, pint !--test, php-cs-fixer ^fix !--dry-run, rector !--dry-run",
    ),
    (Files, "php -r *copy(*"),
    (Installs, "composer ^install|update|i"),
    (
        Adds,
        "composer ^bin|dump-autoload|dumpautoload, artisan key:generate|storage:link|passport:keys",
    ),
    (
        Migrates,
        "artisan ^migrate*|db:*, console doctrine:*:create|doctrine:*:migrate|doctrine:*:update|doctrine:*:load|doctrine:*:drop, phinx",
    ),
    (Watches, "artisan ^serve|queue:*, php -S"),
    (Browser, "artisan ^dusk*"),
    (Aside, "infection|phpbench"),
    (Test, "phpunit|simple-phpunit|pest|paratest|behat|codecept|phpspec|tester, artisan ^test"),
    (Typecheck, "phpstan|psalm|phan"),
    (Format, "pint|php-cs-fixer|ecs"),
    (
        Lint,
        "phpcs|phpmd|parallel-lint|rector|deptrac|mago, php -l, composer ^validate|normalize, console ^lint:*",
    ),
];

fn read(call: &Call, folder: &Folder) -> Option<Reading> {
    if !call.is("composer") {
        return None;
    }
    let folder = folder.enter(call.value("-d|--working-dir").unwrap_or_default())?;
    let operands = call.operands("-d|--working-dir");
    let name = operands.iter().find(|word| !["run", "run-script"].contains(word))?;
    let manifest = folder.json("composer.json");
    let lines = strings(manifest["scripts"].get(name)?).filter(|line| !line.contains("::"));
    let commands = lines.map(|line| match line.strip_prefix('@') {
        Some(rest) if rest.starts_with("php ") || rest.starts_with("composer ") => rest.to_owned(),
        Some(rest) if rest.starts_with("putenv") => String::new(),
        Some(script) => format!("composer {script}"),
        None => line,
    });
    let scripts = commands.map(|command| Script::new(name, command, &folder));
    Some(Reading {
        scripts: scripts.collect(),
        needs: vec!["php".to_owned()],
        ..Reading::default()
    })
}

fn action(name: &str, _: &Value) -> Option<String> {
    matches!(name, "ramsey/composer-install" | "php-actions/composer").then(|| INSTALL.to_owned())
}

fn adapt(at: &Adapting) -> Option<String> {
    if at.call.is("php7*|php8*") && !at.folder.installed(&at.call.program) {
        return at.with_program("php");
    }
    // `update` would rewrite the lock file, or test the lowest versions.
    let updates = at.call.fits("composer ^update") && at.statement.commands.len() == 1;
    updates.then(|| INSTALL.to_owned())
}

fn plan(folder: &Folder) -> Option<Plan> {
    let mut plan =
        Plan::of(folder.first_of(&["composer.json", "phpunit.xml", "phpunit.xml.dist"])?);
    let manifest = folder.json("composer.json");
    let declares = |package: &str| {
        keys(&manifest["require-dev"])
            .chain(keys(&manifest["require"]))
            .any(|it| it.contains(package))
    };
    // A project that needs nothing but PHPUnit can do with the machine's.
    let mut packages = keys(&manifest["require-dev"]).chain(keys(&manifest["require"]));
    let is_bare = packages.all(|name| !name.contains('/') || name == "phpunit/phpunit")
        && manifest["autoload"].is_null()
        && !folder.installed("composer")
        && folder.installed("phpunit");
    let has_packages = declares("/") && !is_bare || !manifest["autoload"].is_null();
    let mut setup = has_packages.then(|| INSTALL.to_owned());
    if folder.has("artisan") && folder.has(".env.example") {
        let settings = "(test -f .env || (cp .env.example .env && php artisan key:generate))";
        setup = setup.map(|install| format!("{install} && {settings}"));
    }
    plan.setup = setup;
    let has_settings = folder.has_any(&["phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon"]);
    plan.add(
        Typecheck,
        (has_settings && declares("stan"))
            .then(|| "vendor/bin/phpstan analyse --no-progress".to_owned()),
    );
    let script = ["test", "tests", "test:unit"]
        .into_iter()
        .map(|name| format!("composer {name}"))
        .find(|command| {
            let judged = judge(command, folder);
            !is_bare
                && judged.has(Test)
                && judged.only_checks()
                && manifest["scripts"].get(&command[9..]).is_some()
        });
    let is_configured = folder.has_any(&["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"]);
    let tests = if is_configured { "" } else { " tests" };
    let runner = if declares("pestphp/pest") {
        "vendor/bin/pest".to_owned()
    } else if declares("phpunit/phpunit") && !is_bare {
        format!("vendor/bin/phpunit{tests}")
    } else if folder.has("bin/phpunit") {
        "bin/phpunit".to_owned()
    } else {
        format!("phpunit{tests}")
    };
    plan.add(
        Test,
        script.or_else(|| (is_configured || has_tests(folder, &super::LANGUAGE)).then_some(runner)),
    );
    plan.covers_below = plan.has(Test);
    Some(plan)
}
