//! Django's test runner, around unittest's adapter.

use super::{Embedded, Runner};

pub struct Django;

impl Runner for Django {
    fn calls(&self) -> &'static [&'static str] {
        &["manage.py test"]
    }

    fn files(&self) -> &'static [Embedded] {
        &[(
            "devgate-python/devgate_after_django_test_runner.py",
            include_str!("devgate_after_django_test_runner.py"),
        )]
    }
}
