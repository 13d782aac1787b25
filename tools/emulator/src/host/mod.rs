//! What the host does for a running kernel: it answers hostcalls, and prints.

mod buffered;
mod hostcall;
mod printf;

use crate::error::Checked;
use crate::memory::Memory;

/// What a kernel has printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

#[derive(Default)]
pub(crate) struct Host {
    hostcalls: Option<hostcall::Buffer>,
    printf_buffer: Option<u64>,
    pub(crate) printed: Printed,
}

impl Host {
    /// The value of `hidden_hostcall_buffer`.
    pub(crate) fn open_hostcalls(&mut self, memory: &mut Memory) -> u64 {
        self.hostcalls.insert(hostcall::Buffer::new(memory)).address
    }

    /// The value of `hidden_printf_buffer`.
    pub(crate) fn open_printf_buffer(&mut self, memory: &mut Memory) -> u64 {
        *self.printf_buffer.insert(buffered::open(memory))
    }

    /// Answers the hostcalls that are waiting.
    pub(crate) fn serve(&mut self, memory: &mut Memory) -> Checked {
        self.hostcalls.as_mut().map_or(Ok(()), |buffer| buffer.serve(memory, &mut self.printed))
    }

    /// Prints what OpenCL's `printf` has left in its buffer. `formats` are the metadata's.
    pub(crate) fn finish(mut self, memory: &mut Memory, formats: &[String]) -> Printed {
        if let Some(address) = self.printf_buffer {
            buffered::print(&memory.take(address), formats, &mut self.printed.stdout);
        }
        self.printed
    }
}
