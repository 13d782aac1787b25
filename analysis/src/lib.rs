//! Analyses of Wavelift's machine IR.
