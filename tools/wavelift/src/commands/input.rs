//! Reading the file that a command works on.

use crate::error::{Error, Result};
use crate::source::Source;
use std::io::Read;
use std::path::Path;
use wavelift_amdgpu::object::is_code_object;

/// Bitcode starts with one of these, without and with its wrapper.
const BITCODE_MAGIC: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

/// The contents of a file, and the name that messages give it.
pub(super) struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let (name, outcome) = if path == Path::new("-") {
            ("<stdin>".to_owned(), std::io::stdin().lock().read_to_end(&mut bytes))
        } else {
            (
                path.display().to_string(),
                std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
            )
        };
        outcome.map_err(|error| Error::input(format_args!("cannot read {name}: {error}")))?;
        Ok(Self { name, bytes })
    }

    pub fn is_code_object(&self) -> bool {
        is_code_object(&self.bytes)
    }

    /// The input as the text of LLVM IR or MIR.
    pub fn into_source(self) -> Result<Source<'static>> {
        if let Some(reason) = self.refusal() {
            return Err(Error::in_file(&self.name, "", None, reason));
        }
        match String::from_utf8(self.bytes) {
            Ok(text) => Ok(Source::new(self.name, text)),
            Err(error) => {
                let (text, offset) =
                    (String::from_utf8_lossy(error.as_bytes()), error.utf8_error().valid_up_to());
                Err(Error::in_file(&self.name, &text, Some(offset), "the input is not UTF-8"))
            }
        }
    }

    fn refusal(&self) -> Option<&'static str> {
        let is_bitcode = BITCODE_MAGIC.iter().any(|magic| self.bytes.starts_with(magic));
        Some(match Path::new(&self.name).extension().and_then(|extension| extension.to_str()) {
            _ if is_bitcode => "LLVM bitcode is not supported; turn it into text with llvm-dis",
            _ if self.is_code_object() => {
                "this is a code object, and the command needs LLVM IR or MIR"
            }
            Some("cl") => {
                "OpenCL source is not supported; turn it into LLVM IR with clang -S -emit-llvm"
            }
            Some("hip") => {
                "HIP source is not supported; turn it into LLVM IR with clang -S -emit-llvm"
            }
            _ => return None,
        })
    }
}
