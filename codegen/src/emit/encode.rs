//! Encodes one function, and notes the registers that it touches and the calls that it makes.

use std::fmt::{self, Formatter, Write};

use wavelift_amdgpu::Target;
use wavelift_amdgpu::abi::RegisterUse;
use wavelift_amdgpu::isa::{self, MachineInst, Modifiers, Op, SymbolPart};
use wavelift_amdgpu::object::{self, AsmName, Relocation, RelocationKind};
use wavelift_analysis::Call;
use wavelift_mir::{
    Block, Error, FuncId, Function, Inst, Module, Opcode, Operand, PhysReg, Reloc, Stage, Symbol,
};

use super::data::relocation_target;

#[derive(Default)]
pub(super) struct Encoded {
    pub body: object::Function,
    pub registers: RegisterUse,
    pub calls: Vec<Call>,
}

/// With `symbols`, which give the names, the result has text as well as bytes.
pub(super) fn function(
    module: &Module,
    id: FuncId,
    target: &Target,
    symbols: Option<&[object::Symbol]>,
) -> Result<Encoded, Error> {
    let function = &module.functions[id];
    if function.stage != Stage::Allocated {
        return Err(Error::new(
            function.loc,
            format!("@{} has no registers yet", module.name_of(id)),
        ));
    }
    let mut encoder =
        Encoder { module, id, function, target, out: Encoded::default(), branches: Vec::new() };
    let mut text = symbols.map(|symbols| (Names { id, symbols }, String::new()));
    let mut starts = vec![0; function.block_count()];
    for &block in &function.layout {
        starts[block.as_u32() as usize] = encoder.out.body.code.len();
        if let Some((names, text)) = &mut text {
            names.print_label(function, block, text);
        }
        for &inst in function.insts(block) {
            let machine = encoder.encode(inst)?;
            if let Some((names, text)) = &mut text {
                _ = writeln!(text, "\t{}", machine.assembly(names));
            }
        }
    }
    encoder.patch_branches(&starts)?;
    encoder.out.body.assembly = text.map(|(_, text)| text);
    encoder.out.body.align = function.attributes.numbers("align").map_or(1, |[align]| align.into());
    Ok(encoder.out)
}

struct Encoder<'a> {
    module: &'a Module,
    id: FuncId,
    function: &'a Function,
    target: &'a Target,
    out: Encoded,
    /// Each branch with its offset and its target's number.
    branches: Vec<(Inst, usize, u32)>,
}

impl Encoder<'_> {
    fn encode(&mut self, inst: Inst) -> Result<MachineInst, Error> {
        let (function, loc) = (self.function, self.function[inst].loc);
        let broken =
            |what: String| Error::new(loc, format!("internal error: cannot encode {what}"));
        let machine = machine_inst(function, inst).ok_or_else(|| {
            broken(format!("{:?} of {:?}", function.opcode(inst), function.sources(inst)))
        })?;
        let encoded = isa::encode(&machine, self.target)
            .map_err(|why| broken(format!("`{machine}`: {why}")))?;
        let start = self.out.body.code.len();
        self.out.body.code.extend_from_slice(encoded.bytes());
        for &source in &machine.sources {
            match source {
                isa::Operand::Label(block) => self.branches.push((inst, start, block)),
                isa::Operand::Symbol { symbol, part, addend } => {
                    self.out.body.relocations.push(Relocation {
                        offset: (start + encoded.bytes().len() - 4) as u64,
                        kind: relocation_kind(part).ok_or_else(|| broken(format!("{part:?}")))?,
                        symbol: relocation_target(self.module, Symbol::from_u32(symbol), loc)?,
                        addend: addend.into(),
                    })
                }
                _ => {}
            }
        }
        let named = function
            .defs(inst)
            .iter()
            .chain(function.sources(inst))
            .filter_map(|operand| operand.phys());
        named.for_each(|reg| note_register(&mut self.out.registers, reg));
        self.out.registers.vcc |= machine.op.has(isa::Flags::READS_VCC);
        if machine.op.has(isa::Flags::CALL) {
            let callee = match function.sources(inst).last() {
                Some(&Operand::Symbol { symbol, .. }) => self.module.symbols[symbol].function(),
                _ => None,
            };
            self.out.calls.push(Call { caller: self.id, inst, callee });
        }
        Ok(machine)
    }

    /// A branch holds the signed distance in dwords from the next instruction.
    fn patch_branches(&mut self, starts: &[usize]) -> Result<(), Error> {
        for &(inst, offset, block) in &self.branches {
            let bytes = starts[block as usize] as i64 - (offset as i64 + 4);
            let too_far = |_| {
                Error::unsupported(
                    self.function[inst].loc,
                    format!("a branch over {} bytes", bytes.abs()),
                )
            };
            let dwords = i16::try_from(bytes / 4).map_err(too_far)?;
            self.out.body.code[offset..][..2].copy_from_slice(&dwords.to_le_bytes());
        }
        Ok(())
    }
}

pub(super) fn note_register(used: &mut RegisterUse, reg: PhysReg) {
    let end = u32::from(reg.index()) + u32::from(reg.dwords());
    if reg.is_vgpr() {
        used.vgprs = used.vgprs.max(end);
    } else if reg.is_sgpr() {
        used.sgprs = used.sgprs.max(end);
    } else {
        used.vcc |= reg.overlaps(PhysReg::VCC);
        used.flat_scratch |= reg.overlaps(PhysReg::FLAT_SCRATCH);
    }
}

/// An allocated instruction without the registers that a call or return only passes.
fn machine_inst(function: &Function, inst: Inst) -> Option<MachineInst> {
    let Opcode::Target(index) = function.opcode(inst) else { return None };
    let mut machine = MachineInst::new(
        Op::from_index(index)?,
        Modifiers::from_bits(function[inst].modifiers),
        &[],
        &[],
    );
    let (mut defs, mut sources) = (function.defs(inst), function.sources(inst));
    if matches!(machine.op, Op::S_SWAPPC_B64 | Op::S_SETPC_B64) {
        (defs, sources) = (defs.get(..machine.op.defs().len())?, sources.get(..1)?);
    }
    machine.defs = defs.iter().map(|&def| machine_operand(def)).collect::<Option<_>>()?;
    machine.sources =
        sources.iter().map(|&source| machine_operand(source)).collect::<Option<_>>()?;
    Some(machine)
}

fn machine_operand(operand: Operand) -> Option<isa::Operand> {
    Some(match operand {
        Operand::Phys(reg) => isa::Operand::Reg(reg),
        Operand::Imm(bits) => isa::Operand::Imm(bits),
        Operand::Off => isa::Operand::Off,
        Operand::Block(block) => isa::Operand::Label(block.as_u32()),
        Operand::Symbol { symbol, reloc, offset } => {
            let part = match reloc {
                Reloc::Rel32Lo => SymbolPart::Rel32Lo,
                Reloc::Rel32Hi => SymbolPart::Rel32Hi,
                Reloc::GotPcRel32Lo => SymbolPart::GotPcRel32Lo,
                Reloc::GotPcRel32Hi => SymbolPart::GotPcRel32Hi,
                Reloc::Abs32Lo => SymbolPart::Abs32Lo,
                Reloc::Abs32Hi => SymbolPart::Abs32Hi,
                _ => return None,
            };
            isa::Operand::Symbol { symbol: symbol.as_u32(), part, addend: offset }
        }
        _ => return None,
    })
}

fn relocation_kind(part: SymbolPart) -> Option<RelocationKind> {
    Some(match part {
        SymbolPart::Rel32Lo => RelocationKind::Rel32Lo,
        SymbolPart::Rel32Hi => RelocationKind::Rel32Hi,
        SymbolPart::GotPcRel32Lo => RelocationKind::GotPcRel32Lo,
        SymbolPart::GotPcRel32Hi => RelocationKind::GotPcRel32Hi,
        SymbolPart::Abs32Lo => RelocationKind::Abs32Lo,
        SymbolPart::Abs32Hi => RelocationKind::Abs32Hi,
        _ => return None,
    })
}

struct Names<'a> {
    id: FuncId,
    symbols: &'a [object::Symbol],
}

impl Names<'_> {
    fn print_label(&self, function: &Function, block: Block, text: &mut String) {
        if block != function.entry() {
            _ = write!(
                text,
                "{}:",
                fmt::from_fn(|out| isa::Names::label(self, block.as_u32(), out))
            );
            if let Some(name) = function.block_name(block) {
                _ = write!(text, " ; %{}", name.escape_debug());
            }
            text.push('\n');
        }
    }
}

impl isa::Names for Names<'_> {
    fn label(&self, label: u32, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, ".LBB{}_{label}", self.id.as_u32())
    }

    fn symbol(&self, symbol: u32, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}", AsmName(&self.symbols[symbol as usize].name))
    }
}
