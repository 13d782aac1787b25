//! Makes one two-address instruction of two LDS reads, or writes, from the same address register.
//!
//! Requires selected code, and works within each block. A pair of reads takes the place of the
//! first, and a pair of writes that of the second.

use crate::pass::{Context, PassResult};
use crate::shared::machine::{Emit, modifiers_of, op_of};
use rustc_hash::FxHashMap;
use wavelift_amdgpu::isa::{Flags, Form, Memory, Modifiers, Op};
use wavelift_analysis::Changed;
use wavelift_mir::{AddressSpace, Bank, Builder, Function, Inst, Opcode, Operand, Type};

/// An offset counts elements, or strides of this many.
const STRIDE: i32 = 64;
const MAX_OFFSET: i32 = u8::MAX as i32;

/// The bytes of an element, and the two-address instructions without and with a stride.
fn forms(op: Op) -> Option<(i32, [Op; 2])> {
    Some(match op {
        Op::DS_READ_B32 => (4, [Op::DS_READ2_B32, Op::DS_READ2ST64_B32]),
        Op::DS_READ_B64 => (8, [Op::DS_READ2_B64, Op::DS_READ2ST64_B64]),
        Op::DS_WRITE_B32 => (4, [Op::DS_WRITE2_B32, Op::DS_WRITE2ST64_B32]),
        Op::DS_WRITE_B64 => (8, [Op::DS_WRITE2_B64, Op::DS_WRITE2ST64_B64]),
        _ => return None,
    })
}

#[derive(Clone, Copy)]
struct Single {
    inst: Inst,
    op: Op,
    position: usize,
    /// Accesses of one run may pass one another, unless they are writes to one place.
    run: u32,
    address: Operand,
    offset: i32,
}

struct Pair {
    parts: [Single; 2],
    op: Op,
    offsets: [u8; 2],
    /// What must be added to the address first.
    shift: i32,
}

pub(crate) fn run(function: &mut Function, context: &mut Context) -> PassResult {
    if !function.may_have_any([
        Op::DS_READ_B32,
        Op::DS_READ_B64,
        Op::DS_WRITE_B32,
        Op::DS_WRITE_B64,
    ]) {
        return Ok(Changed::Nothing);
    }
    let mut changed = Changed::Nothing;
    for position in 0..function.layout.len() {
        let block = function.layout[position];
        let mut singles = singles(function, function.insts(block));
        let key = |it: &Single| (it.run, it.op.index(), it.address.reg());
        singles.sort_by_key(|it| (key(it), it.offset));
        let groups = singles.chunk_by(|a, b| key(a) == key(b) && a.address == b.address);
        let pairs: Vec<Pair> = groups.flat_map(pair_up).collect();
        if pairs.is_empty() {
            continue;
        }
        log::debug!("{block} gets {} pairs", pairs.len());
        let mut paired = vec![None; function.insts(block).len()];
        for pair in &pairs {
            pair.parts.iter().for_each(|part| paired[part.position] = Some(pair));
        }
        let (mut builder, mut shifted) = (Builder::new(function), FxHashMap::default());
        for (position, inst) in builder.take(block).into_iter().enumerate() {
            match paired[position] {
                None => builder.keep(inst),
                Some(pair) if pair.position() == position => {
                    let new = pair.emit(&mut builder, &mut shifted);
                    pair.parts.iter().for_each(|part| context.note_merge(part.inst, new));
                }
                Some(_) => {}
            }
        }
        builder.finish(block);
        changed = Changed::Instructions;
    }
    Ok(changed)
}

fn singles(function: &Function, insts: &[Inst]) -> Vec<Single> {
    let (mut singles, mut run) = (Vec::<Single>::new(), 0);
    for (position, &inst) in insts.iter().enumerate() {
        let Some(op) = op_of(function, inst) else {
            run += u32::from(!matches!(function.opcode(inst), Opcode::Copy | Opcode::RegSequence));
            continue;
        };
        let Some(access) = function.access(inst) else {
            let orders = Flags::SIDE_EFFECTS | Flags::MAY_LOAD | Flags::MAY_STORE;
            run += u32::from(op.has(orders | Flags::WRITES_EXEC));
            continue;
        };
        let offset = modifiers_of(function, inst).memory().offset;
        let is_aligned = |(bytes, _)| access.align >= bytes as u32 && offset % bytes == 0;
        if access.is_simple() && forms(op).is_some_and(is_aligned) {
            let address = function.sources(inst)[0];
            let passes = |last: &Single| match op.has(Flags::MAY_STORE) {
                true => last.op == op && last.address == address,
                false => !last.op.has(Flags::MAY_STORE),
            };
            run += u32::from(!singles.last().is_some_and(passes));
            singles.push(Single { inst, op, position, run, address, offset });
        } else if !access.is_simple() || access.space.may_alias(AddressSpace::LOCAL) {
            let writes = |op: Op| op.has(Flags::MAY_STORE);
            let only_reads = !writes(op) && singles.last().is_some_and(|last| !writes(last.op));
            run += u32::from(!(only_reads && access.is_simple()));
        }
    }
    singles
}

/// Pairs neighbours in a group that is sorted by offset.
fn pair_up(mut group: &[Single]) -> Vec<Pair> {
    let (mut pairs, mut shift) = (Vec::<Pair>::new(), 0);
    if group.windows(2).any(|two| two[0].offset == two[1].offset) {
        return pairs;
    }
    while let &[a, b, ..] = group {
        let mut shifts = [0, shift, a.offset].into_iter();
        let pair = shifts.find_map(|shift| Pair::new([a, b], shift));
        group = &group[1 + usize::from(pair.is_some())..];
        shift = pair.as_ref().map_or(shift, |pair| pair.shift);
        pairs.extend(pair);
    }
    // An addition for one pair saves nothing.
    let shifts: Vec<i32> = pairs.iter().map(|pair| pair.shift).collect();
    let is_shared = |index: usize| {
        let beside = [index.wrapping_sub(1), index + 1];
        shifts[index] == 0 || beside.iter().any(|&other| shifts.get(other) == Some(&shifts[index]))
    };
    (0..).zip(pairs).filter(|&(index, _)| is_shared(index)).map(|(_, pair)| pair).collect()
}

impl Pair {
    fn new(parts: [Single; 2], shift: i32) -> Option<Self> {
        let (bytes, ops) = forms(parts[0].op)?;
        let distances = parts.map(|part| part.offset - shift);
        ops.into_iter().zip([bytes, bytes * STRIDE]).find_map(|(op, unit)| {
            let fits = distances.iter().all(|it| it % unit == 0 && it / unit <= MAX_OFFSET);
            fits.then(|| Self { parts, op, offsets: distances.map(|it| (it / unit) as u8), shift })
        })
    }

    fn position(&self) -> usize {
        let [a, b] = self.parts.map(|part| part.position);
        if self.op.has(Flags::MAY_STORE) { a.max(b) } else { a.min(b) }
    }

    #[inline(never)]
    fn emit(
        &self,
        builder: &mut Builder,
        shifted: &mut FxHashMap<(Operand, i32), Operand>,
    ) -> Inst {
        let insts = self.parts.map(|part| part.inst);
        builder.loc = builder.function[insts[0]].loc;
        let mut address = self.parts[0].address;
        if self.shift != 0 {
            address = *shifted.entry((address, self.shift)).or_insert_with(|| {
                let sum = builder.function.new_reg_in(Bank::Vgpr, Type::S32).into();
                let sources = [Operand::Imm(self.shift.into()), address];
                builder.emit_with(
                    Op::V_ADD_U32,
                    Modifiers::NONE.with_form(Form::E32),
                    &[sum],
                    &sources,
                );
                sum
            });
        }
        let [Some(mut access), Some(other)] = insts.map(|it| builder.function.access(it).copied())
        else {
            unreachable!("only instructions with an access are paired");
        };
        let dwords = access.bytes / 4;
        access.bytes *= 2;
        if access.object != other.object {
            access.object = 0;
        }
        let modifiers = Modifiers::from(Memory::at_two(self.offsets));
        let inst = if self.op.has(Flags::MAY_STORE) {
            let [a, b] = insts.map(|inst| builder.function.sources(inst)[1]);
            builder.emit_with(self.op, modifiers, &[], &[address, a, b])
        } else {
            let reg = builder.function.new_reg_in(Bank::Vgpr, Type::of_dwords(2 * dwords));
            let read = builder.emit_with(self.op, modifiers, &[reg.into()], &[address]);
            for (offset, inst) in [0, dwords as u8].into_iter().zip(insts) {
                let half = Operand::Sub { reg, offset, dwords: dwords as u8 };
                builder.inst(Opcode::Copy, &[builder.function.defs(inst)[0]], &[half]);
            }
            read
        };
        builder.function.set_access(inst, access);
        inst
    }
}
