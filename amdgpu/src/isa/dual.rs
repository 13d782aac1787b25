//! Dual issue (VOPD): two short vector instructions, X and Y, in one encoding.
//!
//! Each half has the fields of its own short encoding, so the halves are encoded and decoded as
//! usual and their fields are moved.

use super::layout::{Bits, LITERAL_CODE, Layout, SRC0};
use super::{Encoded, Flags, Form, Illegal, Kind, MachineInst, Modifiers, Op, Undecodable};
use super::{check, decode};
use crate::{Feature, Target};

const TAG: (Bits, u32) = (Bits(26, 6), 0x32);
/// For X and for Y.
const OPCODES: [Bits; 2] = [Bits(22, 4), Bits(17, 5)];
const SOURCES: [Bits; 2] = [Bits(0, 17), Bits(32, 17)];
/// Y's def lacks its lowest bit, which is the opposite of X's.
const DEFS: [Bits; 2] = [Bits(56, 8), Bits(49, 7)];
const SHORT_DEF: Bits = Bits(17, 8);
const SHORT_SOURCES: Bits = Bits(0, 17);

/// Those from 16 on can only be Y.
const HALVES: [(Op, u32); 16] = [
    (Op::V_FMAC_F32, 0),
    (Op::V_FMAAK_F32, 1),
    (Op::V_FMAMK_F32, 2),
    (Op::V_MUL_F32, 3),
    (Op::V_ADD_F32, 4),
    (Op::V_SUB_F32, 5),
    (Op::V_SUBREV_F32, 6),
    (Op::V_MUL_LEGACY_F32, 7),
    (Op::V_MOV_B32, 8),
    (Op::V_CNDMASK_B32, 9),
    (Op::V_MAX_F32, 10),
    (Op::V_MIN_F32, 11),
    (Op::V_DOT2C_F32_F16, 12),
    (Op::V_ADD_U32, 16),
    (Op::V_LSHLREV_B32, 17),
    (Op::V_AND_B32, 18),
];

/// For each source, the number of VGPR banks. The two halves must read different ones.
const BANKS: [u16; 3] = [4, 4, 2];

pub(super) fn short_form(op: Op) -> Modifiers {
    Modifiers::NONE.with_form(if op.has(Flags::E32_ONLY) { Form::E64 } else { Form::E32 })
}

fn is_available(target: &Target) -> bool {
    target.has(Feature::DualIssue) && target.wave_size() == 32
}

impl MachineInst {
    fn dual_opcode(&self) -> Option<u32> {
        let &(_, opcode) = HALVES.iter().find(|row| row.0 == self.op)?;
        (self.modifiers == short_form(self.op)).then_some(opcode)
    }

    /// Whether some instruction could be issued together with this one.
    pub fn may_be_dual(&self, target: &Target) -> bool {
        is_available(target) && self.partner.is_none() && self.dual_opcode().is_some()
    }

    /// Whether two legal instructions can be the halves X and Y of one that LLVM 22 assembles too.
    pub fn pairs_with(&self, y: &Self, target: &Target) -> bool {
        self.issues_with(y, false, target)
    }

    /// LLVM 24 also lets both halves read one VGPR, where the GPU has [`Feature::DualMovesShareBanks`].
    fn may_issue_with(&self, y: &Self, target: &Target) -> bool {
        self.issues_with(y, target.has(Feature::DualMovesShareBanks), target)
    }

    fn issues_with(&self, y: &Self, shares_sources: bool, target: &Target) -> bool {
        let vgpr = |operand: &super::Operand| operand.reg().filter(|reg| reg.is_vgpr());
        let collide = |a, b, banks: u16| {
            vgpr(a).zip(vgpr(b)).is_some_and(|(a, b)| a.index() % banks == b.index() % banks)
        };
        let mut sources = self.sources.iter().zip(&y.sources).zip(BANKS);
        let shares_banks =
            [self.op, y.op] == [Op::V_MOV_B32; 2] && target.has(Feature::DualMovesShareBanks);
        if !y.may_be_dual(target)
            || self.dual_opcode().is_none_or(|opcode| opcode >> OPCODES[0].1 != 0)
            || self.defs.iter().zip(&y.defs).any(|(a, b)| collide(a, b, 2))
            || sources.any(|((a, b), banks)| collide(a, b, banks) && !(shares_sources && a == b))
                && !shares_banks
        {
            return false;
        }
        let reads = check::constant_bus_reads([self, y]);
        reads.len() <= target.constant_bus_limit()
            && reads.iter().filter(|read| read.reg().is_none()).count() <= 1
    }
}

pub(super) fn encode_pair(
    x: &MachineInst,
    y: &MachineInst,
    halves: [Encoded; 2],
    target: &Target,
) -> Result<Encoded, Illegal> {
    if !x.may_issue_with(y, target) {
        return Err(Illegal::Pair);
    }
    let (mut word, mut dwords) = (TAG.0.place(TAG.1), 2);
    for (index, (inst, half)) in [x, y].into_iter().zip(halves).enumerate() {
        word |= OPCODES[index].place(inst.dual_opcode().ok_or(Illegal::Pair)?)
            | SOURCES[index].place(SHORT_SOURCES.get(half.word()) & source_mask(inst.op))
            | DEFS[index].place(SHORT_DEF.get(half.word()) >> index)
            | half.word() >> 32 << 64;
        dwords = dwords.max(1 + half.bytes().len() as u8 / 4);
    }
    Ok(Encoded::new(word, dwords))
}

/// `v_mov_b32` has its opcode where the others have their second source.
fn source_mask(op: Op) -> u32 {
    (if op == Op::V_MOV_B32 { SRC0 } else { SHORT_SOURCES }).mask() as u32
}

pub(super) fn starts(first: u32, target: &Target) -> bool {
    is_available(target) && TAG.0.get(first.into()) == TAG.1
}

pub(super) fn decode_pair(
    bytes: &[u8],
    target: &Target,
) -> Result<(MachineInst, usize), Undecodable> {
    let (head, rest) = bytes.split_first_chunk().ok_or(Undecodable::Truncated)?;
    let word = u128::from(u64::from_le_bytes(*head));
    let x_def = DEFS[0].get(word);
    let half = |index: usize, def: u32| {
        let found = HALVES.iter().find(|row| row.1 == OPCODES[index].get(word));
        let &(op, _) =
            found.filter(|row| row.0.exists(target)).ok_or(Undecodable::Unknown(word as u32))?;
        let sources = SOURCES[index].get(word) & source_mask(op);
        let fixed = Layout::of(op, short_form(op), target).fixed;
        let short = (fixed | SHORT_DEF.place(def)) as u32 | sources;
        let mut alone = short.to_le_bytes().to_vec();
        if SRC0.get(sources.into()) == LITERAL_CODE
            || op.sources().iter().any(|ty| ty.kind == Kind::Literal)
        {
            alone.extend(rest.iter().take(4));
        }
        decode(&alone, target)
    };
    let (mut x, x_len) = half(0, x_def)?;
    let (y, y_len) = half(1, DEFS[1].get(word) << 1 | !x_def & 1)?;
    if !x.may_issue_with(&y, target) {
        return Err(Undecodable::Illegal(x.op, Illegal::Pair));
    }
    x.partner = Some(Box::new(y));
    Ok((x, 4 + x_len.max(y_len)))
}
