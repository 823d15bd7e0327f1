//! Forges and issue trackers behind two traits.
