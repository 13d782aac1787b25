//! The hostcall buffer, as ROCm's device library uses it.
//!
//! A wave takes a packet from the free stack, fills in eight words for each lane, puts it on the
//! ready stack, adds to the doorbell signal, and waits for the packet's ready flag to be cleared.
//! A link in either stack is a packet's index under a tag, and zero is the end.

use std::collections::HashMap;

use super::{Printed, printf};
use crate::error::{Checked, FaultKind};
use crate::execute::unsupported;
use crate::memory::{Memory, Storage};
use crate::wave::{LANES, lanes_of};

/// More than the waves of a workgroup, and a power of two.
const PACKETS: u64 = 64;
const READY_STACK: u64 = 32;
const SIGNAL_VALUE: u64 = 8;
/// A header has the link, the mask of lanes, and then the service and the flags in one word.
const HEADER_WORDS: u64 = 3;
const READY: u64 = 1 << 32;
const LANE_WORDS: u64 = 8;
const PRINTF_SERVICE: u32 = 2;

/// The first word of a lane describes its part of a message.
mod descriptor {
    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const LENGTH_SHIFT: u32 = 5;
    pub const ID_SHIFT: u32 = 8;
}

pub(super) struct Buffer {
    pub(super) address: u64,
    headers: u64,
    payloads: u64,
    doorbell: u64,
    rings: u64,
    /// The messages that have begun and not ended.
    messages: HashMap<u64, Vec<u8>>,
    messages_begun: u64,
}

fn word(memory: &Memory, address: u64) -> Checked<u64> {
    let mut bytes = [0; 8];
    memory.read(address, &mut bytes).map(|()| u64::from_le_bytes(bytes))
}

impl Buffer {
    pub(super) fn new(memory: &mut Memory) -> Self {
        let mut map = |name: &str, words: &[u64]| {
            let bytes = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            memory.map(Storage::new(name, bytes))
        };
        let next_free = |index| if index == 0 { 0 } else { PACKETS + index - 1 };
        let headers: Vec<u64> = (0..PACKETS).flat_map(|index| [next_free(index), 0, 0]).collect();
        let headers = map("the hostcall headers", &headers);
        let payloads =
            map("the hostcall payloads", &vec![0; (PACKETS * LANE_WORDS) as usize * LANES]);
        let mailbox = map("the doorbell's mailbox", &[0]);
        // The kind, the value, the mailbox and the event.
        let doorbell = map("the hostcall doorbell", &[1, 0, mailbox, 1]);
        let address = map(
            "hidden_hostcall_buffer",
            &[headers, payloads, doorbell, next_free(PACKETS), 0, PACKETS - 1],
        );
        Self {
            address,
            headers,
            payloads,
            doorbell,
            rings: 0,
            messages: HashMap::new(),
            messages_begun: 0,
        }
    }

    pub(super) fn serve(&mut self, memory: &mut Memory, printed: &mut Printed) -> Checked {
        let rings = word(memory, self.doorbell + SIGNAL_VALUE)?;
        if std::mem::replace(&mut self.rings, rings) == rings {
            return Ok(());
        }
        let mut link = word(memory, self.address + READY_STACK)?;
        memory.write(self.address + READY_STACK, &[0; 8])?;
        while link != 0 {
            let index = link % PACKETS;
            let header = self.headers + 8 * HEADER_WORDS * index;
            let (lanes, request) = (word(memory, header + 8)?, word(memory, header + 16)?);
            if request & READY == 0 {
                return Err(FaultKind::Memory
                    .because("a packet on the hostcall's ready stack is not ready"));
            } else if request as u32 != PRINTF_SERVICE {
                return Err(unsupported(format_args!("hostcall service {}", request as u32)));
            }
            for lane in lanes_of(lanes) {
                let payload = self.payloads + 8 * LANE_WORDS * (index * LANES as u64 + lane as u64);
                self.continue_message(memory, payload, printed).map_err(|it| it.in_lane(lane))?;
            }
            link = word(memory, header)?;
            memory.write(header + 16, &(request & !READY).to_le_bytes())?;
        }
        Ok(())
    }

    fn continue_message(
        &mut self,
        memory: &mut Memory,
        payload: u64,
        printed: &mut Printed,
    ) -> Checked {
        use descriptor::*;
        let mut answer = word(memory, payload)?;
        if answer & BEGIN != 0 {
            self.messages_begun += 1;
            answer = answer & ((1 << ID_SHIFT) - 1) & !BEGIN | self.messages_begun << ID_SHIFT;
            self.messages.insert(self.messages_begun, Vec::new());
        }
        let id = answer >> ID_SHIFT;
        let unknown = || {
            FaultKind::Memory.because(format!("printf continues message {id}, which is not open"))
        };
        let message = self.messages.get_mut(&id).ok_or_else(unknown)?;
        for index in 1..=answer >> LENGTH_SHIFT & 7 {
            message.extend(word(memory, payload + 8 * index)?.to_le_bytes());
        }
        if answer & END != 0 {
            answer = print(&self.messages.remove(&id).unwrap_or_default(), printed) as u64;
        }
        memory.write(payload, &answer.to_le_bytes())
    }
}

/// A message is a word whose low bit chooses standard error, the format, and the arguments. Each
/// takes whole words, and a string is there in full. Returns the number of bytes printed.
fn print(message: &[u8], printed: &mut Printed) -> usize {
    let Some((control, mut rest)) = message.split_first_chunk::<8>() else { return 0 };
    let mut next = |is_string: bool| {
        let length = if is_string { rest.iter().position(|&byte| byte == 0)? + 1 } else { 8 };
        rest.split_off(..length.next_multiple_of(8))
    };
    let format = printf::string(next(true).unwrap_or_default());
    let text = printf::format(&format, next);
    *if control[0] & 1 == 0 { &mut printed.stdout } else { &mut printed.stderr } += &text;
    text.len()
}
