//! Instructions as assembly text, which `llvm-mc` turns into the bytes that we encode.

use std::fmt::{self, Formatter, Write};

use super::constant::{FLOAT_CODE, FLOATS, inline_code};
use super::spelling::{
    OUTPUT_SCALES, SCOPES, SELECTS, SHAPE_PREFIX, SHAPES, UNUSED, cache_names, dpp_control,
    hint_name,
};
use super::{
    Cache, Dpp, Encoding, Flags, Form, Kind, Lanes, MachineInst, Op, Operand, OperandType,
    SymbolPart, Value, literal_for, register,
};
use crate::hazards::Wait;
use crate::{Feature, Target};

/// Spells the labels and symbols that the caller numbered.
pub trait Names {
    fn label(&self, label: u32, out: &mut Formatter<'_>) -> fmt::Result;
    fn symbol(&self, symbol: u32, out: &mut Formatter<'_>) -> fmt::Result;
}

struct Numbered;

impl Names for Numbered {
    fn label(&self, label: u32, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, ".L{label}")
    }

    fn symbol(&self, symbol: u32, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "symbol{symbol}")
    }
}

/// An instruction together with its names, to display.
pub struct Assembly<'a> {
    inst: &'a MachineInst,
    names: &'a dyn Names,
    target: Target,
}

impl MachineInst {
    pub fn assembly<'a>(&'a self, names: &'a dyn Names, target: &Target) -> Assembly<'a> {
        Assembly { inst: self, names, target: *target }
    }

    /// The target's assembly, with labels and symbols by their numbers.
    pub fn text(&self, target: &Target) -> Assembly<'_> {
        self.assembly(&Numbered, target)
    }
}

/// As gfx900 would spell it. [`MachineInst::text`] is for any target.
impl fmt::Display for MachineInst {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.text(&Target::default()).fmt(out)
    }
}

impl fmt::Display for Assembly<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let op = self.inst.op;
        if let Some(inst) = &self.inst.with_wait_encoded(&self.target) {
            return Assembly { inst, ..*self }.fmt(out);
        }
        if let Some(partner) = &self.inst.partner {
            self.dual_half(out)?;
            out.write_str(" :: ")?;
            return Assembly { inst: partner, ..*self }.dual_half(out);
        }
        lower_case(op.mnemonic(&self.target), out)?;
        out.write_str(self.suffix())?;
        self.operands(out)?;
        match op.encoding() {
            encoding if encoding.is_memory() => self.memory_modifiers(out),
            encoding if encoding.is_valu() => self.vector_modifiers(out),
            _ => Ok(()),
        }
    }
}

impl Assembly<'_> {
    fn suffix(&self) -> &'static str {
        let MachineInst { op, modifiers, .. } = self.inst;
        let encoding = op.opcode(&self.target).map_or(op.encoding(), |found| found.0);
        let short = matches!(encoding, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc);
        match modifiers.form() {
            Form::Dpp if modifiers.is_long_dpp() => "_e64_dpp",
            Form::Dpp if encoding == Encoding::Vopc => "",
            // gfx9 also has long forms of the dot products that accumulate in place.
            _ if op.has(Flags::E32_ONLY) && op.ties_last() && self.target.has(Feature::Mfma) => {
                "_e32"
            }
            _ if op.swaps() && op.has(Flags::CROSS_LANE) => "_e32",
            _ if !short || op.has(Flags::E32_ONLY) => "",
            form => ["_e64", "_e32", "_sdwa", "_dpp"][form as usize],
        }
    }

    fn dual_half(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str("v_dual")?;
        lower_case(&self.inst.op.mnemonic(&self.target)[1..], out)?;
        let first = self.inst.defs.first().and_then(|def| def.reg());
        out.write_str(" ")?;
        first.map_or(Ok(()), |def| register::print(def, out))?;
        for index in self.inst.written_sources().filter(|&at| !self.inst.op.sources()[at].is_mask())
        {
            out.write_str(", ")?;
            self.source(index, out)?;
        }
        Ok(())
    }

    /// Names the half of a VGPR that this bit of `op_sel` picks, where halves have names.
    fn half(&self, operand: Operand, bit: usize, out: &mut Formatter<'_>) -> fmt::Result {
        let named = (self.target.has(Feature::NamedHalves)
            || self.target.has(Feature::True16) && self.inst.needs_half_names())
            && self.inst.named_halves() >> bit & 1 != 0
            && operand.reg().is_some_and(|reg| reg.is_vgpr());
        word_if(named, [".l", ".h"][usize::from(self.inst.modifiers.op_sel() >> bit & 1)], out)
    }

    fn operands(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let inst = self.inst;
        match (inst.op, inst.sources.first().and_then(|source| source.imm())) {
            (Op::S_ENDPGM, Some(0)) => return Ok(()),
            (Op::S_WAITCNT, Some(bits))
                if let Some(wait) = Wait::spelled(inst.op, bits, &self.target) =>
            {
                return write!(out, " {wait}");
            }
            (op, Some(bits)) => {
                if let Some(written) = super::sequencer::print(op, bits, out) {
                    return written;
                }
            }
            _ => {}
        }
        let mut separators = std::iter::once(" ").chain(std::iter::repeat(", "));
        for (&def, &ty) in
            inst.defs.iter().zip(inst.op.defs()).take(inst.written_defs(&self.target))
        {
            out.write_str(separators.next().unwrap_or_default())?;
            self.operand(def, ty, out)?;
            self.half(def, 3, out)?;
        }
        inst.written_sources().try_for_each(|index| {
            out.write_str(separators.next().unwrap_or_default())?;
            self.source(index, out)
        })
    }

    fn source(&self, index: usize, out: &mut Formatter<'_>) -> fmt::Result {
        let MachineInst { op, modifiers, sources, .. } = self.inst;
        let source = sources[index];
        if op.encoding() == Encoding::Smem && source == Operand::Off {
            return signed_hex(modifiers.memory().offset, out);
        }
        if op.encoding() == Encoding::Mimg && index == usize::from(op.has(Flags::MAY_STORE)) {
            let parts = op.image_address_sources().filter_map(|it| sources.get(it)?.reg());
            let parts: Vec<String> = parts.map(super::register_name).collect();
            if parts.len() > 1 {
                return write!(out, "[{}]", parts.join(", "));
            }
        }
        let packed = op.encoding() == Encoding::Vop3p && !op.has(Flags::MIX);
        let neg = modifiers.neg(index) && !packed;
        // A minus sign before a constant would become part of the constant.
        let (before, after) = match (neg, modifiers.abs(index)) {
            _ if modifiers.sdwa().source(index).1 => ("sext(", ")"),
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            (true, false) if source.reg().is_none() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) => ("", ""),
        };
        out.write_str(before)?;
        let ty = self.inst.source_type(index);
        match source {
            // Under a modifier, the assembler takes a double's literal only as a number.
            Operand::Imm(bits)
                if ty.value == Value::F64
                    && !before.is_empty()
                    && inline_code(bits, ty.value).is_none() =>
            {
                write!(out, "{:?}", f64::from_bits(bits as u64))?;
            }
            _ => self.operand(source, ty, out)?,
        }
        self.half(source, index, out)?;
        out.write_str(after)
    }

    fn operand(&self, operand: Operand, ty: OperandType, out: &mut Formatter<'_>) -> fmt::Result {
        match operand {
            Operand::Reg(reg) => register::print(reg, out),
            Operand::Imm(bits) => self.immediate(bits, ty, out),
            Operand::Off => out.write_str("off"),
            Operand::Wait(wait) => write!(out, "{wait}"),
            Operand::Label(label) => self.names.label(label, out),
            Operand::Symbol { symbol, part, addend } => {
                self.names.symbol(symbol, out)?;
                out.write_str(match part {
                    SymbolPart::Rel32Lo => "@rel32@lo",
                    SymbolPart::Rel32Hi => "@rel32@hi",
                    SymbolPart::GotPcRel32Lo => "@gotpcrel32@lo",
                    SymbolPart::GotPcRel32Hi => "@gotpcrel32@hi",
                    SymbolPart::Abs32Lo => "@abs32@lo",
                    SymbolPart::Abs32Hi => "@abs32@hi",
                })?;
                if addend == 0 { Ok(()) } else { write!(out, "{addend:+}") }
            }
        }
    }

    fn immediate(&self, bits: i64, ty: OperandType, out: &mut Formatter<'_>) -> fmt::Result {
        match (ty.kind, inline_code(bits, ty.value)) {
            (Kind::Label, _) => write!(out, "{}", bits as i16),
            (Kind::UnsignedField, _) if self.inst.op.encoding() == Encoding::Sopp => {
                write!(out, "{bits}")
            }
            (Kind::SignedField | Kind::UnsignedField, _) => write!(out, "{:#x}", bits as u16),
            (Kind::Literal, _) | (_, None) => {
                write!(out, "{:#x}", literal_for(bits, ty).map_or(bits, i64::from))
            }
            (_, Some(code @ FLOAT_CODE..)) => match FLOATS[(code - FLOAT_CODE) as usize] {
                // 1/(2π) needs more digits as a double.
                (.., double) if ty.value.bits() == 64 => {
                    write!(out, "{:?}", f64::from_bits(double))
                }
                (text, ..) => out.write_str(text),
            },
            (_, Some(_)) => write!(out, "{}", ty.value.canonical(bits)),
        }
    }

    fn memory_modifiers(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let MachineInst { op, modifiers, defs, sources, .. } = self.inst;
        if let Some(format) =
            sources.last().and_then(|it| it.imm()).filter(|_| op.has(Flags::TYPED))
        {
            super::formats::print(format as u8, &self.target, out)?;
        }
        word_if(modifiers.memory().idxen, " idxen", out)?;
        word_if(modifiers.memory().offen, " offen", out)?;
        let image = (op.encoding() == Encoding::Mimg).then(|| modifiers.memory().image());
        if let Some(image) = image {
            write!(out, " dmask:{:#x}", image.channels)?;
            if self.target.has(Feature::ImageShapes) {
                write!(out, " dim:{SHAPE_PREFIX}{}", SHAPES[image.shape as usize])?;
            }
            word_if(image.unnormalized, " unorm", out)?;
        } else if op.has(Flags::TWO_OFFSETS) {
            number(" offset0", modifiers.memory().two_offsets()[0].into(), out)?;
            number(" offset1", modifiers.memory().two_offsets()[1].into(), out)?;
        } else if op.encoding() != Encoding::Smem || sources.last() != Some(&Operand::Off) {
            number(" offset", modifiers.memory().offset, out)?;
        }
        let mut cache = modifiers.memory().cache;
        if op.encoding().is_vmem() && op.has(Flags::ATOMIC) && !defs.is_empty() {
            cache |= Cache::GLC;
        }
        self.cache_policy(cache, out)?;
        word_if(image.is_some_and(|it| it.layered), " da", out)?;
        word_if(image.is_some_and(|it| it.halves), " d16", out)?;
        word_if(op.says_lds(&self.target), " lds", out)
    }

    fn cache_policy(&self, cache: Cache, out: &mut Formatter<'_>) -> fmt::Result {
        if !self.target.has(Feature::HintsAndScopes) {
            let mut set = cache_names(self.inst.op, &self.target)
                .into_iter()
                .filter(|it| cache.contains(it.0));
            return set.try_for_each(|(_, name)| write!(out, " {name}"));
        }
        let (hint, scope) = (cache.bits() & 7, cache.bits() >> 3);
        if hint != 0 {
            write!(
                out,
                " th:{}",
                hint_name(self.inst.op, cache).unwrap_or_else(|| hint.to_string())
            )?;
        }
        if scope == 0 { Ok(()) } else { write!(out, " scope:{}", SCOPES[usize::from(scope)]) }
    }

    fn vector_modifiers(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (op, modifiers) = (self.inst.op, self.inst.modifiers);
        let sources = op.sources().len().min(3);
        let (op_sel, op_sel_hi) = (modifiers.op_sel(), modifiers.op_sel_hi());
        if let Some(table) =
            self.inst.sources.last().and_then(|it| it.imm()).filter(|_| op.has(Flags::TRUTH_TABLE))
        {
            write!(out, " bitop3:{table:#x}")?;
        }
        if op.has(Flags::MFMA) {
            if op.is_scaled() {
                list("op_sel", 3, false, |index| op_sel >> index & 1 != 0, out)?;
                write!(out, " op_sel_hi:[{},{},0]", op_sel_hi & 1, op_sel_hi >> 1 & 1)?;
            }
            number(" cbsz", modifiers.matrix().cbsz.into(), out)?;
            number(" abid", modifiers.matrix().abid.into(), out)?;
            if op.blgp_negates(&self.target) {
                return list(
                    "neg",
                    3,
                    false,
                    |index| modifiers.matrix().blgp >> index & 1 != 0,
                    out,
                );
            }
            return number(" blgp", modifiers.matrix().blgp.into(), out);
        } else if op.encoding() == Encoding::Vop3p {
            let packed = !op.has(Flags::MIX);
            match op.is_sparse() {
                true => number(" index_key", op_sel.into(), out)?,
                false => list("op_sel", sources, false, |index| op_sel >> index & 1 != 0, out)?,
            }
            list("op_sel_hi", sources, packed, |index| op_sel_hi >> index & 1 != 0, out)?;
            list("neg_lo", sources, false, |index| packed && modifiers.neg(index), out)?;
            list("neg_hi", sources, false, |index| modifiers.neg_hi(index), out)?;
        } else if let Some(low) = op.byte_select(&self.target) {
            number(" byte_sel", (op_sel >> low).into(), out)?;
        } else if !self.inst.is_short() && op != Op::V_CNDMASK_B16 {
            // A tied source is the same half as the def.
            let mirrors = op.ties_last() && !op.has(Flags::EIGHT_BIT) && !op.permutes_rows();
            let (op_sel, bits) =
                (op_sel | if mirrors { op_sel >> 3 << 2 } else { 0 }, op.select_bits());
            list("op_sel", bits.len(), false, |index| op_sel >> bits[index] & 1 != 0, out)?;
        }
        word_if(modifiers.clamp(), " clamp", out)?;
        if modifiers.omod() != 0 {
            write!(out, " {}", OUTPUT_SCALES[usize::from(modifiers.omod())])?;
        }
        match modifiers.dpp() {
            Some(dpp) => dpp_modifiers(dpp, &self.target, out),
            None if modifiers.form() == Form::Sdwa => self.sdwa_modifiers(out),
            None => Ok(()),
        }
    }

    fn sdwa_modifiers(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (op, modifiers) = (self.inst.op, self.inst.modifiers);
        if op.selects_result() {
            let (part, rest) = (modifiers.sdwa().dst_sel, modifiers.sdwa().dst_unused);
            write!(
                out,
                " dst_sel:{} dst_unused:{}",
                SELECTS[part as usize], UNUSED[rest as usize]
            )?;
        }
        (0..op.sources().len().min(2)).try_for_each(|source| {
            write!(out, " src{source}_sel:{}", SELECTS[modifiers.sdwa().src_sel[source] as usize])
        })
    }
}

fn dpp_modifiers(dpp: Dpp, target: &Target, out: &mut Formatter<'_>) -> fmt::Result {
    match dpp.lanes {
        Lanes::Eight(lanes) => {
            for lane in 0..8 {
                let from = lanes >> (3 * lane) & 7;
                write!(out, "{}{from}", if lane == 0 { " dpp8:[" } else { "," })?;
            }
            out.write_str("]")?;
        }
        Lanes::Rows(rows) => {
            match dpp_control(rows.control, target) {
                Some(("quad_perm", Some(lanes))) => {
                    let [a, b, c, d] = [0, 2, 4, 6].map(|bit| lanes >> bit & 3);
                    write!(out, " quad_perm:[{a},{b},{c},{d}]")?;
                }
                Some((name, Some(amount))) => write!(out, " {name}:{amount}")?,
                Some((name, None)) => write!(out, " {name}")?,
                None => write!(out, " <dpp_ctrl {:#x}>", rows.control)?,
            }
            write!(out, " row_mask:{:#x} bank_mask:{:#x}", rows.row_mask, rows.bank_mask)?;
            word_if(rows.bound_ctrl, " bound_ctrl:1", out)?;
        }
    }
    word_if(dpp.fetch_inactive, " fi:1", out)
}

fn lower_case(name: &str, out: &mut Formatter<'_>) -> fmt::Result {
    name.chars().try_for_each(|letter| out.write_char(letter.to_ascii_lowercase()))
}

fn word_if(present: bool, word: &str, out: &mut Formatter<'_>) -> fmt::Result {
    if present { out.write_str(word) } else { Ok(()) }
}

fn number(name: &str, value: i32, out: &mut Formatter<'_>) -> fmt::Result {
    if value == 0 { Ok(()) } else { write!(out, "{name}:{value}") }
}

fn signed_hex(value: i32, out: &mut Formatter<'_>) -> fmt::Result {
    write!(out, "{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
}

/// Writes `name:[0,1]`, unless every element is the default.
fn list(
    name: &str,
    len: usize,
    default: bool,
    element: impl Fn(usize) -> bool,
    out: &mut Formatter<'_>,
) -> fmt::Result {
    if (0..len).all(|index| element(index) == default) {
        return Ok(());
    }
    write!(out, " {name}:")?;
    for index in 0..len {
        write!(out, "{}{}", if index == 0 { '[' } else { ',' }, u8::from(element(index)))?;
    }
    out.write_str("]")
}
