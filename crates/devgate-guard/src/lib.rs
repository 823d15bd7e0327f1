//! Finds tests in source code, and the ways a change weakens them.
