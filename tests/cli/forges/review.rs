//! `review` on a pull request: what the tester is told, whose code may run, and `--post`.

use devgate_testkit::forge::{Fake, TestForge};
use serde_json::json;

use crate::every_forge::on_every_forge;
use crate::world::hosted::{Hosted, holds, lacks};
use crate::world::script::report;

on_every_forge!(the_tester_knows_the_intent_and_posting_twice_edits_one_comment);

/// A person's pull request for the reference task, and its number.
fn opened(world: &Hosted, body: &str) -> String {
    world.fix_by_hand();
    world.git("push -q origin work");
    world.agent("test", report(json!({"results": []})));
    world.forge.add_pull("work", "main", "Tidy slugs", body).to_string()
}

fn the_tester_knows_the_intent_and_posting_twice_edits_one_comment(forge: &dyn TestForge) {
    let world = Hosted::on(forge);
    let number =
        opened(&world, &format!("Commas go on purpose.\r\n\r\nFixes #{}", world.add_issue()));
    world.json(&["review", "--pr", &number]).ends("pass");
    let intent =
        ["Tidy slugs", "Commas go on purpose.", "Slugs keep commas.", "Keep only the words"];
    holds(&world.prompt("test.1"), &intent);
    assert_eq!(forge.comments(world.pull().number), []);

    world.json(&["review", "--post"]).ends("pass");
    let command = r#"python3 -c 'from slug import slugify; assert slugify("c++") == "c++"'"#;
    let example =
        json!({"kind": "regression", "summary": "@writer loses pluses", "command": command});
    world.agent("test", report(json!({"results": [], "counterexamples": [example]})));
    world.json(&["review", "--pr", &number, "--post"]).ends("failed");
    let [comment] = &forge.comments(world.pull().number)[..] else { panic!("not one comment") };
    holds(&comment.body, &["loses pluses", command]);
    lacks(&comment.body, &["No counter-example", world.path("").to_str().unwrap()]);
}

#[test]
fn a_forks_code_needs_trust_and_a_comment_needs_a_pull_request() {
    let github = Fake::github();
    let parent = Hosted::on(&github);
    parent.json(&["review", "--post"]).ends("error").says("needs a pull request");
    github.fork();
    let number = opened(&parent.elsewhere(), "From a stranger.");
    parent.agent("test", report(json!({"results": []})));
    parent.json(&["review", "--pr", &number]).ends("error").says("--trust");
    assert_eq!(parent.calls(), [""; 0]);
    parent.json(&["review", "--pr", &number, "--trust"]).ends("pass");
}
