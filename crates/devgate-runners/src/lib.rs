//! Detects a project's checks, runs them and reads each test's result.
