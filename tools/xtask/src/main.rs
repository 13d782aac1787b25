//! Conformance checks and benchmarks of Wavelift.

fn main() {}
