//! Functions: the tables behind blocks, instructions and registers.

mod blocks;
mod denormals;
mod insts;
mod regs;
mod summary;

pub use denormals::{DenormalMode, Denormals};
pub use regs::{Bank, RegDef};

use crate::{
    Attributes, Block, Inst, InstData, MemAccess, Name, Operand, PhysReg, PhysSet, Reg, SourceLoc,
    StackSlot, Symbol, Type,
};
use blocks::BlockData;
use cranelift_entity::{EntityRef, PrimaryMap};
use regs::RegData;
use rustc_hash::FxHashMap;
use std::mem::take;

/// How far down the pipeline a function is. `docs/architecture.md` says what holds at each stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Generic,
    Legalized,
    Selected,
    /// VGPRs are physical, and branches are still those of the thread CFG.
    VgprsAssigned,
    /// Exec masks are explicit, and branches are those of the wave CFG.
    Linearized,
    /// All registers are physical, and the frame, calls and branches are still to be lowered.
    SgprsAssigned,
    /// All registers are physical, and branches are target instructions.
    Allocated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    Kernel,
    /// LLVM's default convention, which `fastcc` and `coldcc` share.
    Callable,
    /// A graphics convention, named by the attribute `calling-convention`. Only analyses accept it.
    Shader,
}

/// A parameter as the source has it.
#[derive(Clone, Debug, Default)]
pub struct Param {
    /// Empty if the source leaves it unnamed.
    pub name: String,
    /// Its registers and their byte offsets within it. An aggregate has one for each leaf.
    pub parts: Vec<(Reg, u32)>,
    /// The bytes that it takes in memory, with padding. For `byref` and `byval`, the pointee's.
    pub size: u32,
    /// Its type's alignment in memory, or that of the `byref` or `byval` pointee.
    pub align: u32,
    /// LLVM's parameter attributes, and OpenCL's `kernel_arg_*` strings under those names.
    pub attributes: Attributes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub size: u32,
    pub align: u32,
    pub kind: SlotKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    Local,
    /// The function's own stack arguments, with which its frame starts.
    Incoming,
    /// The stack arguments of a call, which lie just above the stack pointer.
    Outgoing,
}

/// What allocation found that the function needs, without its callees.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// The bytes of scratch for each lane.
    pub bytes: u32,
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
    /// The VGPRs set aside to hold SGPRs in their lanes, and how many of those lanes are taken.
    pub whole_wave_vgprs: Vec<PhysReg>,
    pub lanes_used: u32,
    /// A kernel is started with the private segment buffer and its wave's scratch offset.
    pub uses_scratch: bool,
    /// A kernel is started with the flat scratch base, and sets up `FLAT_SCRATCH` from it.
    pub uses_flat_scratch: bool,
    /// The function allocates on the stack as it runs.
    pub dynamic_stack: bool,
    /// A callable function keeps the start of its frame apart from the stack pointer.
    pub uses_frame_pointer: bool,
    /// The registers that a call to the function can change, callees included, once known.
    pub clobbers: Option<PhysSet>,
}

/// A function. A declaration has no blocks.
#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: Symbol,
    pub convention: Convention,
    pub stage: Stage,
    pub loc: SourceLoc,
    /// LLVM's function attributes, and OpenCL's kernel metadata under its own names
    /// (`reqd_work_group_size` as `64,1,1`). Those of the result are prefixed `return.`.
    pub attributes: Attributes,
    pub params: Vec<Param>,
    /// The types of the result's leaves.
    pub returns: Vec<Type>,
    pub frame: Frame,
    /// The blocks in order, entry first. A block that is not listed is deleted.
    pub layout: Vec<Block>,
    slots: PrimaryMap<StackSlot, SlotData>,
    blocks: PrimaryMap<Block, BlockData>,
    insts: PrimaryMap<Inst, InstData>,
    operands: Vec<Operand>,
    accesses: Vec<MemAccess>,
    regs: PrimaryMap<Reg, RegData>,
    /// Constants by type and bits, and undefined values by type.
    constants: FxHashMap<(Type, Option<u64>), Reg>,
    has_pending_aliases: bool,
    summary: summary::Summary,
    text: String,
    /// Where each name ends in `text`.
    name_ends: Vec<u32>,
}

impl Function {
    /// The attribute with the offsets of the result's leaves in memory, if it may be returned there.
    /// A call has the same list as a text after its arguments.
    pub const RESULT_OFFSETS: &str = "result-offsets";
    /// The attribute of a kernel that LLVM's optimiser has been over.
    pub const OPTIMIZED: &str = "llvm-optimized";

    pub fn new(symbol: Symbol) -> Self {
        Self {
            symbol,
            convention: Convention::Callable,
            stage: Stage::Generic,
            loc: SourceLoc::UNKNOWN,
            attributes: Attributes::default(),
            params: Vec::new(),
            returns: Vec::new(),
            frame: Frame::default(),
            layout: Vec::new(),
            slots: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            operands: Vec::new(),
            accesses: Vec::new(),
            regs: PrimaryMap::new(),
            constants: FxHashMap::default(),
            has_pending_aliases: false,
            summary: Default::default(),
            text: String::new(),
            name_ends: Vec::new(),
        }
    }

    pub fn is_kernel(&self) -> bool {
        self.convention == Convention::Kernel
    }

    pub fn is_declaration(&self) -> bool {
        self.layout.is_empty()
    }

    /// Refuses to go on with a function that splitting has made too large for memory.
    #[inline]
    pub fn check_size(&self, loc: SourceLoc) -> Result<(), crate::Error> {
        const MOST: usize = 2_000_000;
        match self.insts.len() {
            0..=MOST => Ok(()),
            _ => Err(crate::Error::unsupported(
                loc,
                format_args!(
                    "a function of more than {MOST} instructions, once its values are split into registers,"
                ),
            )),
        }
    }

    /// Makes room for about `insts` more instructions.
    pub fn reserve(&mut self, insts: usize) {
        self.insts.reserve(insts);
        self.regs.reserve(insts);
        self.operands.reserve(insts * 3);
    }

    /// Moves the large tables to where they have little room. Shrinking them in place would leave
    /// gaps that are too small for the next function.
    pub fn trim(&mut self) {
        fn trimmed<T>(table: impl Into<Vec<T>>) -> Vec<T> {
            let mut table = table.into();
            let mut tight = Vec::with_capacity(table.len() + table.len() / 8);
            tight.append(&mut table);
            tight
        }
        self.insts = trimmed(take(&mut self.insts)).into();
        self.regs = trimmed(take(&mut self.regs)).into();
        self.operands = trimmed(take(&mut self.operands));
    }

    pub fn has_room_for(&self, insts: usize) -> bool {
        self.operands.capacity() - self.operands.len() >= insts * 3
    }

    /// Moves the instructions of the layout to new tables, in order and with room for `growth` times
    /// as many. Every [`Inst`] changes, and a register whose instruction was in no block is left
    /// without a definition.
    pub fn compact(&mut self, growth: usize) {
        let (insts, operands) = (take(&mut self.insts), take(&mut self.operands));
        self.refill(&insts, &operands, growth);
        self.regs.reserve(growth * self.size() / 2);
    }

    /// A copy that is as after [`Self::compact`]. The function itself stays as it is.
    #[inline(never)]
    pub fn compacted(&mut self, growth: usize) -> Self {
        let (insts, operands) = (take(&mut self.insts), take(&mut self.operands));
        let mut copy = self.clone();
        copy.refill(&insts, &operands, growth);
        (self.insts, self.operands) = (insts, operands);
        copy
    }

    fn refill(&mut self, insts: &PrimaryMap<Inst, InstData>, operands: &[Operand], growth: usize) {
        let room = growth * self.size();
        (self.insts, self.operands) =
            (PrimaryMap::with_capacity(room), Vec::with_capacity(3 * room));
        for reg in self.regs.values_mut().filter(|reg| matches!(reg.def, RegDef::Inst(_))) {
            reg.def = RegDef::None;
        }
        self.summary.links.clear();
        for &block in &self.layout {
            for inst in &mut self.blocks[block].insts {
                let old = insts[*inst];
                *inst =
                    self.insts.push(InstData { first_operand: self.operands.len() as u32, ..old });
                self.operands.extend_from_slice(&operands[old.operands()]);
                if old.opcode.links() {
                    self.summary.add_link(*inst);
                }
                for reg in operands[old.defs()].iter().filter_map(|def| def.reg()) {
                    self.regs[reg].def = RegDef::Inst(*inst);
                }
            }
        }
    }

    /// Frees the tables of a function that has been encoded. It stays a definition.
    pub fn forget_instructions(&mut self) {
        (self.insts, self.operands, self.accesses) = Default::default();
        (self.regs, self.constants, self.summary.links) = Default::default();
        // What stayed would keep the freed tables from merging into room for a larger function.
        (self.blocks, self.text, self.name_ends) = Default::default();
        self.layout = vec![self.new_block()];
    }

    pub fn add_name(&mut self, name: &str) -> Name {
        self.text.push_str(name);
        self.name_ends.push(self.text.len() as u32);
        Name::new(self.name_ends.len() - 1)
    }

    pub fn name(&self, name: Name) -> &str {
        let start = name.index().checked_sub(1).map_or(0, |previous| self.name_ends[previous]);
        &self.text[start as usize..self.name_ends[name.index()] as usize]
    }

    /// Adds a stack slot. One that no instruction names takes no room in the frame.
    pub fn new_slot(&mut self, size: u32, align: u32) -> StackSlot {
        self.slots.push(SlotData { size, align, kind: SlotKind::Local })
    }

    pub fn slot_mut(&mut self, slot: StackSlot) -> &mut SlotData {
        &mut self.slots[slot]
    }

    pub fn slots(&self) -> &PrimaryMap<StackSlot, SlotData> {
        &self.slots
    }

    /// The size that every launch must have, if the source fixes it.
    pub fn required_workgroup_size(&self) -> Option<[u32; 3]> {
        self.attributes.numbers("reqd_work_group_size")
    }

    /// The most work-items that a workgroup can have.
    pub fn max_workgroup_size(&self) -> u32 {
        let flat = self.attributes.numbers("amdgpu-flat-work-group-size").map(|[_, most]| most);
        let required =
            self.required_workgroup_size().map(|[x, y, z]| x.saturating_mul(y).saturating_mul(z));
        required.or(flat).filter(|size| (1..=1024).contains(size)).unwrap_or(1024)
    }

    /// The highest work-item id in a dimension.
    pub fn max_workitem_id(&self, dimension: usize) -> u32 {
        self.required_workgroup_size()
            .map_or(self.max_workgroup_size(), |size| size[dimension].clamp(1, 1024))
            - 1
    }
}
