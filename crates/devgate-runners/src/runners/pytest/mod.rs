//! pytest, by a plugin.

use super::{Embedded, Runner};

pub struct Pytest;

impl Runner for Pytest {
    fn calls(&self) -> &'static [&'static str] {
        &["pytest", "-m pytest"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[
            (
                "devgate-python/devgate_after__pytest_config.py",
                include_str!("devgate_after__pytest_config.py"),
            ),
            ("devgate-python/devgate_pytest.py", include_str!("devgate_pytest.py")),
        ]
    }

    fn programs(&self) -> &'static [&'static str] {
        &["pytest"]
    }
}
