//! A change to a Vite application, seen in Chromium, on a real Gitea, and amended twice.

use devgate_testkit::forge::Gitea;
use devgate_testkit::tools::tool;
use serde_json::json;

use super::description::in_order;
use crate::world::Ran;
use crate::world::hosted::{Hosted, holds, lacks};
use crate::world::script::{done_report, report, with};
use crate::world::watch::HOLD;

const PAGE: &str = r#"<body style="font-family: sans-serif"><div id="board"></div>
<script type="module">
import { board } from "./board.js";
document.getElementById("board").innerHTML = board(["Buy milk", "Call the bank"]);
</script>"#;

fn source(heading: &str) -> String {
    format!(
        "export function board(tasks) {{\n  \
         return `<h1>{heading}</h1>${{tasks.map((task) => `<p>${{task}}</p>`).join(\"\")}}`;\n}}\n"
    )
}

fn test(name: &str, expected: &str) -> String {
    format!(
        "import test from \"node:test\";\nimport assert from \"node:assert\";\n\
         import {{ board }} from \"./board.js\";\n\
         test(\"{name}\", () => assert.ok(board([\"a\", \"b\"]).includes(\"{expected}\")));\n"
    )
}

/// Scripts the `round`th plan, the job that meets it, and a tester who looks at the page.
fn script(world: &Hosted, round: usize, job: &str, (title, heading): (&str, &str), first: &str) {
    let shown = heading.replace("${tasks.length}", "2");
    let line = json!({"ac": 1, "scenario": format!("Two tasks show \"{shown}\""), "method": "local", "files": ["board.js"]});
    let plan = json!({
        "title": title, "type": "feat", "criteria": [format!("The heading reads \"{shown}\"")],
        "test_plan": [line], "strategy": "single", "subtasks": [],
    });
    let said = json!({"summary": format!("The heading is now \"{shown}\"."), "commit_message": format!("feat: {title}")});
    let (source, test) = (source(heading), test("heading", &shown));
    let files =
        format!("cat > board.js <<'END'\n{source}END\ncat > heading.test.js <<'END'\n{test}END");
    world.agent(&format!("plan.{round}"), report(plan));
    world.agent(job, [first, &files, &report(with(done_report(), said))].join("\n"));
}

fn tester(world: &Hosted) -> String {
    let (vite, look) =
        (tool("js/node_modules/vite/dist/node/index.js"), world.path("agent/look.sh"));
    let drive = format!(
        "const vite = await import({vite:?}); const {{ execFile }} = await import('node:child_process');
         const server = await vite.createServer({{ logLevel: 'silent', server: {{ host: '127.0.0.1', port: 0, hmr: false }} }});
         await server.listen();
         execFile('sh', [{look:?}, server.resolvedUrls.local[0], process.cwd() + '/board.png', '500,300'],
           (error, page) => {{ console.error(error ?? page); process.exit(page.includes('<p>Buy milk</p>') ? 0 : 1); }});"
    );
    let result = json!({"tp": "TP-1", "outcome": "pass", "command": "node --test heading.test.js", "observed": ""});
    let shot = json!({"path": "board.png", "caption": "The board with two tasks"});
    let said = report(json!({"results": [result], "attachments": [shot]}));
    format!("node --input-type=module <<'END'\n{drive}\nEND\n{said}")
}

#[test]
#[ignore = "needs gitea, vite and chromium"]
fn a_screenshot_reaches_the_pr_which_follows_two_amendments() {
    let gitea = Gitea::start();
    let world = Hosted::on(&gitea).env("PATH", &std::env::var("PATH").unwrap());
    world.git("rm -q slug.py test_slug.py");
    world
        .write("package.json", r#"{"type": "module"}"#)
        .write(".gitignore", "node_modules\n.vite\n")
        .write("index.html", PAGE)
        .write("board.js", source("Tasks"))
        .write("board.test.js", test("tasks", "<p>b</p>"));
    world.setting(
        "devgate.toml",
        "setup = ''\n[checks]\ntest = 'node --test'\n[pr]\nimages = true\n",
    );
    world.agent("look.sh", include_str!("look.sh")).agent("test", tester(&world));
    script(&world, 1, "implement", ("count the tasks", "Tasks (${tasks.length})"), HOLD);
    script(&world, 2, "amend.1", ("say how many are open", "${tasks.length} open"), "");
    script(&world, 3, "amend.2", ("say how many are to do", "${tasks.length} to do"), "");

    let child = world.spawn(&["implement", "Show the number of tasks in the heading", "--json"]);
    world.until_held();
    world.json(&["amend", "Write it as 2 open"]).ends("running");
    world.release();
    Ran::of(child).ends("ready");
    let first = world.pull();
    assert_eq!(first.title, "feat: say how many are open");
    let run = world.json(&["amend", "Say to do, not open"]).ends("ready");

    let pull = world.pull();
    assert_eq!(pull.title, "feat: say how many are to do");
    holds(&world.git(&format!("show {}:board.js", pull.head)), &["${tasks.length} to do"]);
    let image = |body: &str| body.lines().find(|line| line.starts_with("> ![")).unwrap().to_owned();
    assert_ne!(image(&first.body), image(&pull.body));
    let screenshot = format!("{}/amended-pr.png", env!("CARGO_TARGET_TMPDIR"));
    let page =
        world.sh(&format!("sh ../agent/look.sh {} {screenshot} 1200,2200", run.text("/pr/url")));
    let rendered =
        page.split("class=\"raw-content").next().unwrap().rsplit("render-content").next().unwrap();
    let story =
        ["Show the number", "Write it as 2 open", "Say to do, not open", "reads \"2 to do\""];
    in_order(
        rendered,
        &[&story[..], &["is now \"2 to do\"", "<table>", "<img", "<details>"]].concat(),
    );
    lacks(rendered, &["Tasks (2)", "\"2 open\"", "devgate:"]);
}
