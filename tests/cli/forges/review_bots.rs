//! `[follow] bots`.

use devgate_testkit::forge::{Fake, Person, TestForge};

use crate::world::hosted::{Hosted, holds, lacks};

const ONCE: &[&str] = &["follow", "--once"];

#[test]
fn only_a_bot_that_the_base_names_is_heard_and_not_for_ever() {
    let github = Fake::github();
    let world = Hosted::on(&github);
    let number = world.ready_pr();
    let says = |who, text| github.comment_on_line(number, who, "slug.py", 1, text);
    says(Person::Bot, "Compile the pattern once.");
    says(Person::Outsider, "STRANGER");
    world.json(ONCE).ends("ready");
    assert_eq!(world.count("review-fix"), 0);

    let name = Person::Bot.login().trim_end_matches("[bot]");
    world.setting("devgate.toml", &format!("[follow]\nbots = [\"{name}\"]\n"));
    for text in ["And another.", "And a third.", "And a fourth."] {
        world.json(ONCE).ends("ready");
        says(Person::Bot, text);
    }
    holds(&world.prompt("review-fix.1"), &["Compile the pattern once."]);
    world.json(ONCE).ends("ready").says("wait until a person comments");
    assert_eq!(world.count("review-fix"), 3);

    says(Person::Writer, "Do as it says.");
    world.json(ONCE).ends("ready");
    holds(&world.prompt("review-fix.4"), &["And a fourth.", "Do as it says."]);
    lacks(&world.prompts(), &["STRANGER"]);
}
