//! Facts about AMD GPUs and their ABI, for Wavelift.
