//! The values of the user's environment and of copied files stay on the machine.

use crate::world::script::{ADD_TEST, FIX_SOURCE, edits, fixes_and};
use crate::world::{BRANCH, World};

const GENERATED: &str = "q8Zr2Lm7Xc4Vb9Nk";

#[test]
fn a_value_in_a_tests_message_is_not_published() {
    let world = World::python().env("SMTP_PASS", "sesame7");
    let test = ADD_TEST.replace(r#""a-b")"#, r#""a-b", __import__("os").environ["SMTP_PASS"])"#);
    world.agent("implement", edits(&[FIX_SOURCE, &test]));
    let run = world.implement().ends("ready");
    assert!(run.pr().contains("test_punctuation") && !run.pr().contains("sesame7"), "{}", run.pr());
}

#[test]
fn a_value_recorded_in_a_file_is_never_pushed_whatever_its_name() {
    let world = World::python().env("SHOP_API_TOKEN", "shop-live-77").env("BLUEBIRD", GENERATED);
    world
        .write(".gitignore", "mail.yml\n")
        .write("devgate.toml", "copy = ['mail.yml']")
        .publish("copy");
    world.write("mail.yml", "smtp:\n  password: open-sesame\n");
    let records =
        "{ echo $SHOP_API_TOKEN; echo $BLUEBIRD; tail -1 mail.yml | cut -d: -f2; } > golden.txt";
    world
        .agent("implement", fixes_and(&[records]))
        .agent("secret-fix", edits(&["echo - > golden.txt"]));
    world.implement().ends("ready");
    let prompt = world.prompt("secret-fix.1");
    assert!(
        ["SHOP_API_TOKEN", "BLUEBIRD", "password"].iter().all(|name| prompt.contains(name)),
        "{prompt}"
    );
    let pushed = world.git(&format!("-C ../remote.git log -p {BRANCH}"));
    assert!(!["shop-live-77", GENERATED, "open-sesame"].iter().any(|value| pushed.contains(value)));
}

#[test]
fn ordinary_values_and_those_of_the_base_are_left_alone() {
    let world = World::python();
    let base = world.write("compose.yml", "pass: local-only-7\n").publish("services");
    let world =
        world.env("SMTP_PASS", "local-only-7").env("APP_KEY", "development").env("CACHE_KEY", base);
    let records = "echo $SMTP_PASS $APP_KEY $CACHE_KEY $HOME > notes.txt";
    world.agent("implement", fixes_and(&[records])).implement().ends("ready");
    assert_eq!(world.count("secret-fix"), 0);
}

#[test]
fn a_token_under_a_second_name_is_withheld_until_the_user_passes_it() {
    let token = format!("forge-{GENERATED}");
    let world = World::python().env("GITHUB_TOKEN", &token).env("NODE_AUTH_TOKEN", &token);
    let install = r#"[ -n "$NODE_AUTH_TOKEN" ] && [ -z "$GITHUB_TOKEN" ]"#;
    world
        .write("install.sh", install)
        .write("devgate.toml", "setup = 'sh install.sh'")
        .publish("setup");
    world.implement().ends("error").says("NODE_AUTH_TOKEN").says("pass_env");
    world.user_settings("[sandbox]\npass_env = ['NODE_AUTH_TOKEN']");
    world.json(&["resume", "--reload"]).ends("ready");
    world.write("devgate.toml", "[sandbox]\npass_env = ['GITHUB_TOKEN']");
    world.implement().ends("error").says("cannot set `sandbox`");
}

#[test]
fn a_value_of_an_ignored_env_file_is_not_pushed_even_if_the_file_is_not_copied() {
    let world = World::python();
    world.write(".gitignore", ".env\n").publish("ignore settings");
    world.write("api/.env", "SMTP_PASSWORD=Summer(2024)\n").write("api/README.md", "The API\n");
    world.publish("an API");
    world
        .agent("implement", fixes_and(&["echo 'Summer(2024)' > golden.txt"]))
        .agent("secret-fix", edits(&["echo - > golden.txt"]));
    world.implement().ends("ready");
    assert!(world.prompt("secret-fix.1").contains("SMTP_PASSWORD"));
}
