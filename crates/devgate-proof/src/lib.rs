//! Runs new tests on old code, and old tests on new code.
