//! The git command line, typed, and the trees that devgate works in.
