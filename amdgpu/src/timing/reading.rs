//! The wait states between an instruction and a reader of its result, as a scheduler needs them.
//!
//! These are the common rules of [`crate::hazards`], seen from opcodes alone. They only guide the
//! order: the rules themselves decide which nops go in.

use crate::hazards::{Hazards, Rule, writes_in_parts};
use crate::isa::{Encoding, Flags, Form, Modifiers, Op};
use crate::{Feature, Target};

/// An MFMA's addend is this source.
const ADDEND: usize = 2;

#[derive(Clone, Copy)]
pub struct Reading {
    pub maker: (Op, Modifiers),
    pub reader: (Op, Modifiers),
    /// Which of the reader's sources the result is.
    pub source: usize,
    pub is_scalar: bool,
}

impl Reading {
    /// Two such instructions need no wait states over a VGPR.
    #[inline]
    pub fn is_plain(op: Op, modifiers: Modifiers) -> bool {
        let special = Flags::MFMA | Flags::DOT | Flags::TRANSCENDENTAL | Flags::CROSS_LANE;
        !op.has(special | Flags::DEF_BYTE)
            && !op.swaps()
            && op.encoding() != Encoding::Vop3p
            && (!op.encoding().is_valu()
                || matches!(modifiers.form(), Form::E32 | Form::E64) && modifiers.op_sel() == 0)
    }

    #[inline]
    pub fn wait_states(&self, target: &Target) -> u8 {
        let ((maker, modifiers), (reader, form)) =
            (self.maker, (self.reader.0, self.reader.1.form()));
        if !maker.encoding().is_valu() || !reader.encoding().is_per_lane() {
            return 0;
        }
        let is_valu = reader.encoding().is_valu();
        if !target.generation().hazards.contains(Hazards::WAIT_STATES) {
            let is_early = maker.has(Flags::TRANSCENDENTAL) && target.has(Feature::TransUseHazard);
            return 6 * u8::from(is_early && is_valu);
        }
        let forwards = is_valu && target.has(Feature::ForwardingHazards);
        match reader {
            Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64 if self.is_scalar => {
                Rule::ValuVccThenDivFmas.wait_states()
            }
            _ if self.is_scalar && reader.encoding().is_vmem() => {
                Rule::ValuSgprThenVmem.wait_states()
            }
            _ if self.is_scalar => 2 * u8::from(forwards),
            _ if maker.has(Flags::MFMA) && reader == maker && self.source == ADDEND => 0,
            _ if maker.has(Flags::MFMA) => {
                maker.passes_with(modifiers, target)
                    + 3
                    + u8::from(target.has(Feature::LongMatrixHazards))
            }
            _ if maker.has(Flags::DOT) && target.has(Feature::UnifiedVgprFile) => {
                3 * u8::from(reader != maker || self.source != ADDEND)
            }
            _ if form == Form::Dpp || reader.has(Flags::MFMA) || reader.swaps() && forwards => {
                Rule::VgprThenDpp.wait_states()
            }
            Op::V_READLANE_B32 | Op::V_READFIRSTLANE_B32 => forwards.into(),
            _ => {
                let is_slow =
                    maker.has(Flags::TRANSCENDENTAL) && !reader.has(Flags::TRANSCENDENTAL);
                u8::from(forwards && (is_slow || writes_in_parts(maker, modifiers)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_instructions_need_no_wait_states() {
        let plain = || Op::all().filter(|&op| Reading::is_plain(op, Modifiers::NONE));
        assert!(plain().count() > 1000);
        for gpu in ["gfx900", "gfx90a", "gfx950", "gfx1100"] {
            let target = Target::parse(gpu, "").unwrap();
            for pair in plain().flat_map(|op| [[op, op], [op, Op::V_ADD_F32], [Op::V_ADD_F32, op]])
            {
                let [maker, reader] = pair.map(|op| (op, Modifiers::NONE));
                let reading = Reading { maker, reader, source: 0, is_scalar: false };
                assert_eq!(reading.wait_states(&target), 0, "{pair:?} on {gpu}");
            }
        }
    }
}
