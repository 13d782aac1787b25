//! File tests and execution tests of Wavelift.
