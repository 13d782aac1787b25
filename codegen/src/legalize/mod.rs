//! Legalisation: from any generic MIR to the forms that the selector takes.

pub(crate) mod legal;
