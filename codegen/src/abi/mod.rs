//! Settles what each function asks of the launch, and lowers what the ABI lays out.

pub(crate) mod attributor;
pub(crate) mod divergent_operands;
pub(crate) mod inputs;
pub(crate) mod kernel_arguments;
pub(crate) mod lds;
pub(crate) mod preload;
pub(crate) mod stack_values;
pub(crate) mod tail_calls;
pub(crate) mod written_lanes;

use wavelift_amdgpu::abi::CodeObjectVersion;
use wavelift_mir::{Error, SourceLoc};

use crate::Options;

pub(crate) fn code_object_version(options: &Options) -> Result<CodeObjectVersion, Error> {
    let number = options.code_object_version;
    CodeObjectVersion::from_number(number.into()).ok_or_else(|| {
        Error::unsupported(SourceLoc::UNKNOWN, format!("code object version {number}"))
    })
}
