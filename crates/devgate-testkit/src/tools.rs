//! Where `.ci/install` puts the real programs that the ignored tests need.

use std::path::PathBuf;

/// A path below the tools folder. Panics when it is missing, so that no test passes without it.
pub fn tool(relative: &str) -> PathBuf {
    let root = std::env::var_os("DEVGATE_TEST_TOOLS")
        .expect("this test needs installed programs: run it through .ci/run");
    let path = PathBuf::from(root).join(relative);
    assert!(path.exists(), "{} is missing: run .ci/install", path.display());
    path
}
