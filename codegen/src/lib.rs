//! The passes and the pipeline of the Wavelift compiler.
