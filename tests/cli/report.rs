//! `report --html`, as Chromium shows it.

use serde_json::json;

use crate::world::World;
use crate::world::script::{self, edits, fixes_and, report};

#[test]
#[ignore = "needs Chromium"]
fn the_page_shows_the_run_and_keeps_text_as_text() {
    let world = World::python();
    let markup =
        "<img src=x onerror=document.title='taken'><script>document.title='taken'</script>";
    world.agent("plan", report(script::with(script::plan_report(), json!({"title": markup}))));
    world.agent("implement", edits(&[script::ADD_TEST]));
    world.agent("validation-fix", fixes_and(&["echo '# </span></pre><b>bold</b>' >> slug.py"]));
    world.agent("scrutinize", report(json!({"status": "pass", "findings": [{"message": markup}]})));
    world.implement().ends("ready");
    world.devgate(&["report", "--html", "../page.html"]).exits(0);
    let unconfined = if rustix::process::geteuid().is_root() { "--no-sandbox" } else { "" };
    let page = world.sh(&format!(
        "chromium --headless {unconfined} --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=\"$TMPDIR/chromium\" --dump-dom \"file://$PWD/../page.html\""
    ));
    assert!(page.contains("<h1>ready <span>· &lt;img src=x"), "{page}");
    assert!(
        ["<img", "<script", "<b>", "<link", "<title>taken"].iter().all(|tag| !page.contains(tag)),
        "{page}"
    );
    let table = |id: &str| {
        page.split(&format!("<table id=\"{id}\">"))
            .nth(1)
            .unwrap()
            .split("</table>")
            .next()
            .unwrap()
    };
    let commits: Vec<&str> = table("gates").lines().filter(|row| row.contains("<code>")).collect();
    assert!(
        commits[0].contains(">fail<")
            && commits[1].contains("validation-fix")
            && !commits[1].contains(">fail<"),
        "{commits:?}"
    );
    assert!(
        table("proof").contains("test_punctuation</code></td><td class=\"word proven\">proven")
    );
    assert!(
        table("timeline").contains("1 failed, 1 passed") && table("costs").contains("not reported")
    );
    assert!(page.contains("<span class=\"added\">+import re</span>"));
}

#[test]
fn the_page_holds_no_credential_that_html_spells_otherwise() {
    let (world, password) = (World::python(), "Zq7/vLw2&kR9xT4mB8");
    world.write(".gitignore", ".env\n").write(".env", format!("DB_PASSWORD={password}\n"));
    world.write("devgate.toml", "copy = [\".env\"]\n").publish("settings");
    let remark = json!({"message": format!("it connects with {password}")});
    world.agent("scrutinize", report(json!({"status": "pass", "findings": [remark]})));
    world.implement().ends("ready");
    world.devgate(&["report", "--html", "page.html"]).exits(0);
    let page = world.read("page.html");
    assert!(page.contains("it connects with (redacted)") && !page.contains("kR9xT4mB8"), "{page}");
}
