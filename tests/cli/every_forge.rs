//! One story, told on each forge.

/// Runs each story, a `fn(&dyn TestForge)`, on a real Gitea and on the fake GitHub and GitLab.
macro_rules! on_every_forge {
    ($($story:ident),* $(,)?) => {$(
        mod $story {
            use devgate_testkit::forge::{Fake, Gitea};

            #[test]
            #[ignore = "needs gitea"]
            fn gitea() {
                super::$story(&Gitea::start());
            }

            #[test]
            #[ignore = "needs GitHub's API descriptions"]
            fn github() {
                let github = Fake::github();
                super::$story(&github);
                github.assert_valid_github_traffic();
            }

            #[test]
            fn gitlab() {
                super::$story(&Fake::gitlab());
            }
        }
    )*};
}
pub(crate) use on_every_forge;
