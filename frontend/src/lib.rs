//! Reads LLVM IR into Wavelift's machine IR.
