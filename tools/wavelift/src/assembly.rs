//! Assembly as input. It skips the compiler, and goes straight to an object.

use crate::error::{Error, Result};
use crate::source::Input;
use crate::target::{self, Named};
use crate::{Compiler, Emit};
use wavelift_amdgpu::object::{Wanted, assemble, is_code_object, looks_like_assembly};

/// How much of an input may pass before its first directive, if its name does not say what it is.
const BYTES_LOOKED_AT: usize = 16 << 10;

/// An input that is assembly.
#[derive(Clone, Copy)]
pub(crate) struct Assembly<'a>(pub Input<'a>);

impl<'a> Assembly<'a> {
    /// The input, if it is the only one, and is named `.s` or starts with a directive.
    pub fn among(inputs: &[Input<'a>]) -> Option<Self> {
        let &[input] = inputs else { return None };
        let start = &input.bytes[..input.bytes.len().min(BYTES_LOOKED_AT)];
        let text =
            str::from_utf8(start).or_else(|it| str::from_utf8(&start[..it.valid_up_to()])).ok()?;
        let is_other = || {
            wavelift_frontend::is_bitcode(input.bytes)
                || is_code_object(input.bytes)
                || wavelift_mir::is_mir(text)
        };
        ((input.name.ends_with(".s") || looks_like_assembly(text)) && !is_other())
            .then_some(Self(input))
    }

    /// Refuses assembly where only the compiler will do.
    pub fn refuse(inputs: &[Input]) -> Result {
        match inputs.iter().find(|&&input| Assembly::among(&[input]).is_some()) {
            Some(input) if inputs.len() > 1 => {
                Err(input.error("assembly cannot be linked with other inputs"))
            }
            Some(input) => {
                Err(input.error("this is assembly, and the command needs LLVM IR or MIR"))
            }
            None => Ok(()),
        }
    }

    /// Writes either kind of object, and says whether anything named its GPU.
    pub fn assemble(self, compiler: &Compiler, emit: Emit) -> Result<(Vec<u8>, Named)> {
        let Self(input) = self;
        if !matches!(emit, Emit::Obj | Emit::Hsaco) {
            return Err(Error::options(
                "assembly can only be made into an object; ask for obj or hsaco",
            ));
        }
        target::of_options(compiler).map_err(Error::options)?;
        let wanted = Wanted {
            gpu: compiler.gpu.as_deref(),
            features: &compiler.features,
            version: compiler.checked_version()?,
        };
        let at = |text: &str, offset, message: &str| {
            Error::in_file(input.name, text, Some(offset), message)
        };
        let text = str::from_utf8(input.bytes).map_err(|error| {
            at(&String::from_utf8_lossy(input.bytes), error.valid_up_to(), "the input is not UTF-8")
        })?;
        let assembled =
            assemble(text, &wanted).map_err(|error| at(text, error.at, &error.message))?;
        let named = if assembled.names_gpu { Named::Yes } else { Named::No };
        let written = if emit == Emit::Obj {
            assembled.into_object()
        } else {
            assembled.into_linked_object()
        };
        Ok((written.map_err(|message| input.error(message))?, named))
    }
}
