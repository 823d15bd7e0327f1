//! The tutorial's commands work, and print what it shows.

use crate::world::World;

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");
const PULL_REQUEST_PAGE: &str = include_str!("../../docs/pull-request.md");

fn blocks<'a>(page: &'a str, kind: &str) -> Vec<&'a str> {
    let starts = page.split(&format!("```{kind}\n")).skip(1).collect::<Vec<_>>();
    starts.iter().map(|rest| rest.split("\n```").next().unwrap()).collect()
}

/// Times and commit ids differ from run to run.
fn steady(line: &str) -> String {
    let is_id = |word: &str| {
        let word = word.trim_end_matches(['.', ',', '*']);
        word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit())
    };
    let words = line.split(" · ").next().unwrap().split(' ');
    Vec::from_iter(words.filter(|word| !is_id(word))).join(" ")
}

#[track_caller]
fn assert_shown(shown: &str, real: &str) {
    let real = Vec::from_iter(real.lines().map(steady));
    for line in shown.lines().filter(|line| !line.is_empty()) {
        assert!(real.contains(&steady(line)), "no `{line}` in:\n{}", real.join("\n"));
    }
}

#[test]
fn every_command_prints_what_the_page_shows() {
    let (world, devgate) = (World::empty(), env!("CARGO_BIN_EXE_devgate"));
    world.write("slug.py", include_str!("../../src/demo/slug.py"));
    world.write("test_slug.py", include_str!("../../src/demo/test_slug.py")).commit("Start");
    let settings = format!("[agent]\ndefault = \"command:'{devgate}' demo-agent\"\n");
    world.put("home/.config/devgate/config.toml", settings);
    let console = blocks(TUTORIAL, "console").join("\n");
    let steps = Vec::from_iter(console.split("$ devgate ").skip(1));
    assert_eq!(steps.len(), TUTORIAL.matches("\n$ ").count());
    for step in steps {
        let (arguments, shown) = step.split_once('\n').unwrap();
        assert_shown(shown, &world.sh(&format!("'{devgate}' {arguments} 2>&1")));
    }
    let pull_request = world.json(&["status"]).pr();
    for page in [TUTORIAL, PULL_REQUEST_PAGE] {
        assert_shown(blocks(page, "markdown").last().unwrap(), &pull_request);
    }
}
