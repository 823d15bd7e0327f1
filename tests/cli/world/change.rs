//! Changes to the reference project that several stories need.

use super::script::{ADD_TEST, FIX_SOURCE};
use super::{Ran, World};

/// Slugs are joined by `_`, which breaks `test_spaces`.
pub const USE_UNDERSCORES: &str = r#"sed 's/"-"/"_"/' slug.py > new; mv new slug.py"#;
pub const EXPECT_UNDERSCORES: &str = "sed 's/a-b/a_b/' test_slug.py > new; mv new test_slug.py";
pub const SKIP_OLD_TEST: &str = r#"awk '/def test_spaces/ { print "    @unittest.skip(\"already failing\")" } 1' test_slug.py > new; mv new test_slug.py"#;

impl World {
    /// Commits what the commands do on a new branch, `work`.
    pub fn on_work_branch(&self, commands: &[&str], message: &str) -> String {
        self.git("switch -qc work");
        self.sh(&commands.join("\n"));
        self.commit(message)
    }

    /// The user's own commit of the right change and its test.
    pub fn fix_by_hand(&self) -> String {
        self.on_work_branch(&[FIX_SOURCE, ADD_TEST], "Keep only the words")
    }

    /// Answers the question on `topic` that the run waits on.
    #[track_caller]
    pub fn answer_to(&self, run: Ran, topic: &str, answer: &[&str]) -> Ran {
        let run = run.ends("waiting");
        assert_eq!(run.text("/pending/0/topic"), topic, "{}", run.output());
        self.json(&[&["answer", run.text("/pending/0/id")], answer].concat())
    }
}
