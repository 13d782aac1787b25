//! A function of any code object, disassembled, with the register pressure that its code shows.

use std::collections::{BTreeMap, BTreeSet};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::{self, Encoding, Flags, MachineInst, Op, Operand};
use wavelift_amdgpu::object::CodeObject;
use wavelift_amdgpu::timing::Clock;
use wavelift_mir::{PhysReg, PhysSet};

/// The kinds of instruction, as JSON and as tables name them.
pub(crate) const KINDS: [(&str, &str); 8] = [
    ("valu", "vector ALU"),
    ("matrix", "matrix"),
    ("salu", "scalar ALU"),
    ("vmem", "vector memory"),
    ("smem", "scalar memory"),
    ("lds", "LDS"),
    ("branch", "branches"),
    ("control", "waits and hints"),
];

pub(crate) struct Line {
    pub offset: usize,
    pub text: String,
    /// The number of its label, if something branches here.
    pub label: Option<u32>,
    /// It is a nop that nothing reaches.
    pub is_padding: bool,
    /// `None` for a word that is no instruction.
    inst: Option<MachineInst>,
    /// The index of the line that it may branch to.
    target: Option<usize>,
}

pub(crate) struct Listing(pub Vec<Line>);

impl Listing {
    pub fn of(object: &CodeObject, target: &Target, address: u64, size: u64) -> Self {
        let (code, mut lines, mut offset) =
            (object.bytes(address, size).unwrap_or_default(), Vec::new(), 0);
        while let Some(&word) = code.get(offset..).and_then(|rest| rest.first_chunk()) {
            let decoded = isa::decode(&code[offset..], target).ok();
            let (text, bytes) = (
                format!(".long {:#010x}", u32::from_le_bytes(word)),
                decoded.as_ref().map_or(4, |it| it.1),
            );
            lines.push(Line {
                offset,
                text,
                label: None,
                is_padding: false,
                inst: decoded.map(|it| it.0),
                target: None,
            });
            offset += bytes;
        }
        for index in 0..lines.len() {
            let branch = lines[index].inst.as_ref().filter(|inst| inst.op.has(Flags::BRANCH));
            let Some(dwords) = branch.and_then(|inst| inst.sources.first()?.imm()) else {
                continue;
            };
            let offset =
                lines[index].offset.wrapping_add_signed(4 + 4 * isize::from(dwords as i16));
            lines[index].target = lines.binary_search_by_key(&offset, |line| line.offset).ok();
        }
        let mut targets: Vec<usize> = lines.iter().filter_map(|line| line.target).collect();
        targets.sort_unstable();
        targets.dedup();
        let label = |index: usize| targets.binary_search(&index).ok().map(|number| number as u32);
        let mut is_reached = true;
        for (index, line) in lines.iter_mut().enumerate() {
            line.label = label(index);
            if let Some(inst) = &mut line.inst {
                line.is_padding = inst.op == Op::S_NOP && !is_reached && line.label.is_none();
                is_reached = !line.is_padding && !inst.op.has(Flags::NO_FALLTHROUGH);
                line.target
                    .and_then(label)
                    .inspect(|&number| inst.sources[0] = Operand::Label(number));
                line.text = inst.text(target).to_string();
            }
        }
        Self(lines)
    }

    /// The number of instructions of each of the [`KINDS`].
    pub fn mix(&self) -> BTreeMap<&'static str, u32> {
        let mut counts = BTreeMap::from(KINDS.map(|(kind, _)| (kind, 0)));
        for inst in self.0.iter().filter_map(|line| line.inst.as_ref()) {
            *counts.entry(kind_of(inst.op)).or_default() += 1;
        }
        counts
    }

    /// Each line's share of a lone wave's time, if it ran through all the code and each loop took 8 trips.
    /// A stall counts for the instruction that needs the result.
    pub fn time_shares(&self, target: &Target) -> Vec<f64> {
        const TRIPS: f64 = 8.0;
        // A loop reaches from a label to the last branch back to it.
        let backward = self.0.iter().enumerate().filter_map(|(at, line)| Some((line.target?, at)));
        let loops: BTreeMap<usize, usize> = backward.filter(|(head, at)| head <= at).collect();
        let (mut clock, mut ready) = (Clock::default(), vec![0; PhysReg::UNITS]);
        let mut open = Vec::new();
        let mut times = Vec::with_capacity(self.0.len());
        for (index, line) in self.0.iter().enumerate() {
            open.retain(|&end| index <= end);
            open.extend(loops.get(&index));
            let before = clock.now;
            if let Some(inst) = line.inst.as_ref().filter(|_| !line.is_padding) {
                let sources = inst.reads().flat_map(|reg| &ready[reg.units()]).copied().max();
                let finish = clock.issue(&inst.cost(target), sources.unwrap_or(0));
                inst.writes().for_each(|reg| ready[reg.units()].fill(finish));
            }
            times.push((clock.now - before) as f64 * TRIPS.powi(open.len().min(4) as i32));
        }
        let total = times.iter().sum::<f64>().max(1.0);
        times.into_iter().map(|time| time / total).collect()
    }

    /// For each line, the vector and the numbered scalar registers that are live after it or written by it.
    ///
    /// A write ends a register's life, although lanes that wait at a branch may keep a value in it.
    /// So the figure can be low in divergent code. What calls read is not known either.
    pub fn pressure(&self) -> Vec<[u32; 2]> {
        let starts_block = |&index: &usize| {
            index == 0 || self.0[index].label.is_some() || self.0[index - 1].ends_block()
        };
        let mut starts: Vec<usize> = (0..self.0.len()).filter(starts_block).collect();
        starts.push(self.0.len());
        let live_out = self.live_out(&starts);
        // A register that nothing writes on the way, such as an undefined part of a tuple, holds no value.
        let mut first_writes = Vec::new();
        let mut filled = inputs();
        for (index, line) in self.0.iter().enumerate() {
            for unit in line.inst.iter().flat_map(MachineInst::writes).flat_map(PhysReg::units) {
                let reg = PhysReg::from_unit(unit as u16, 1);
                if !filled.overlaps(reg) {
                    filled.insert(reg);
                    first_writes.push((index, reg));
                }
            }
        }
        let mut counts = vec![[0; 2]; self.0.len()];
        for (ends, mut live) in starts.windows(2).zip(live_out).rev() {
            for index in (ends[0]..ends[1]).rev() {
                while let Some((_, reg)) = first_writes.pop_if(|write| write.0 > index) {
                    filled.remove(reg);
                }
                let mut held = live;
                self.0[index]
                    .inst
                    .iter()
                    .flat_map(MachineInst::writes)
                    .for_each(|reg| held.insert(reg));
                held.intersect_with(&filled);
                counts[index] = [held.vector_count(), held.sgpr_count()];
                self.0[index].step_back(&mut live);
            }
        }
        counts
    }

    /// For the blocks between `starts`.
    fn live_out(&self, starts: &[usize]) -> Vec<PhysSet> {
        let count = starts.len() - 1;
        let mut predecessors = vec![Vec::new(); count + 1];
        // What each block reads before it writes it, and what it lets through.
        let mut effects = Vec::with_capacity(count);
        for (block, ends) in starts.windows(2).enumerate() {
            let (mut read, mut kept) = (PhysSet::default(), PhysSet::all());
            for line in self.0[ends[0]..ends[1]].iter().rev() {
                line.step_back(&mut read);
                line.step_back(&mut kept);
            }
            effects.push((read, kept));
            let last = &self.0[ends[1] - 1];
            let next = last.falls_through().then_some(block + 1);
            let targets = last.target.and_then(|line| starts.binary_search(&line).ok());
            next.into_iter().chain(targets).for_each(|to| predecessors[to].push(block));
        }
        let (mut live_out, mut work) =
            (vec![PhysSet::default(); count], BTreeSet::from_iter(0..count));
        while let Some(block) = work.pop_last() {
            let (read, mut live) = effects[block];
            live.intersect_with(&live_out[block]);
            live.union_with(&read);
            for &from in &predecessors[block] {
                let before = live_out[from];
                live_out[from].union_with(&live);
                work.extend((live_out[from] != before).then_some(from));
            }
        }
        live_out
    }
}

impl Line {
    fn falls_through(&self) -> bool {
        self.inst.as_ref().is_none_or(|inst| !inst.op.has(Flags::NO_FALLTHROUGH))
    }

    fn ends_block(&self) -> bool {
        self.target.is_some() || !self.falls_through()
    }

    /// From the registers that are live after it to those that are live before.
    fn step_back(&self, live: &mut PhysSet) {
        if let Some(inst) = &self.inst {
            inst.for_each_write(|reg| live.remove(reg));
            inst.for_each_read(|reg| live.insert(reg));
        }
    }
}

/// Its key in [`KINDS`].
fn kind_of(op: Op) -> &'static str {
    match op.encoding() {
        _ if op.has(Flags::MFMA) || op.has(Flags::WMMA) => "matrix",
        _ if op.has(Flags::BRANCH) || op.has(Flags::CALL) || op == Op::S_SETPC_B64 => "branch",
        _ if op == Op::S_WAITCNT_VSCNT => "control",
        Encoding::Sopp => "control",
        Encoding::Smem => "smem",
        Encoding::Ds => "lds",
        encoding if encoding.is_valu() => "valu",
        encoding if encoding.is_salu() => "salu",
        _ => "vmem",
    }
}

/// The registers that a kernel can start with a value in.
fn inputs() -> PhysSet {
    const WORKITEM_IDS: u8 = 3;
    // The user SGPRs, then the workgroup's three ids, its information and its scratch offset.
    const INITIAL_SGPRS: u8 = 16 + 5;
    [PhysReg::vgpr(0, WORKITEM_IDS), PhysReg::sgpr(0, INITIAL_SGPRS)].into_iter().collect()
}
