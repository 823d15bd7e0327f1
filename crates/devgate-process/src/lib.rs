//! Starts, confines and ends devgate's child processes.
