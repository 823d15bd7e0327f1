//! Drives coding agents without a terminal.
