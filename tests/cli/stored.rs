//! What an earlier version stored opens whole. Each journal format keeps a frozen sample here.

use crate::world::World;

#[test]
fn a_journal_of_format_1_opens_whole() {
    let (world, id) = (World::empty(), "270102-000000-00000");
    world.put(
        &format!("state/repos/any/runs/{id}/journal.jsonl"),
        include_str!("stored/journal-1.jsonl"),
    );
    let run = world.json(&["status", id]).ends("ready");
    assert_eq!(run.text("/branch"), "fix/drop-punctuation-from-slugs");
    assert_eq!(
        [run.text("/tests/0/proof"), run.text("/test_plan/0/state")],
        ["proven", "ATTESTED-LOCAL"]
    );
    assert_eq!([&run.gate("guard")["fixes"], &run.json["usage"]["jobs"]], [1, 8]);
    world.devgate(&["logs", id]).exits(0).says("the change breaks 1 test of the base");
}
