//! Carries out devgate's pipeline and keeps its journal.

pub mod evidence;
