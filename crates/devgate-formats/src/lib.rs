//! The files, PR blocks and comments that devgate reads and writes.

pub mod ci;
