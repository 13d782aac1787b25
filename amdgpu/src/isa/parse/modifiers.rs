//! The modifiers that follow an instruction's operands.

use super::cursor::Cursor;
use super::{Result, Shape, fault, fields};
use crate::isa::spelling::{OUTPUT_SCALES, SELECTS, UNUSED, cache_names, dpp_control};
use crate::isa::spelling::{SCOPES, SHAPE_PREFIX, SHAPES, hint_name};
use crate::isa::{
    Cache, Dpp, Encoding, Flags, Form, Illegal, Lanes, Matrix, Memory, Modifiers, Op, Rows, Sdwa,
    Select, Unused,
};
use crate::isa::{Image, formats};
use crate::{Feature, Target};

/// The numbers that `dpp_ctrl` can have.
const DPP_CONTROLS: std::ops::Range<u16> = 0x100..0x170;

/// A group is there if the text names any of its members.
#[derive(Default)]
pub(super) struct Stated {
    common: Modifiers,
    has_op_sel_hi: bool,
    memory: Option<Memory>,
    matrix: Option<Matrix>,
    sdwa: Option<Sdwa>,
    lanes: Option<Lanes>,
    rows: Option<Rows>,
    fetch_inactive: bool,
    /// An atomic operation is to give the old value.
    pub returns: bool,
    /// A format, or a truth table.
    pub format: Option<u8>,
    pub to_lds: bool,
    image: Option<Image>,
}

const DEFAULT_SDWA: Sdwa = Sdwa { dst_unused: Unused::Preserve, ..Sdwa::WHOLE };

impl Stated {
    pub fn is_dpp(&self) -> bool {
        self.lanes.is_some()
    }

    pub fn is_sdwa(&self) -> bool {
        self.sdwa.is_some()
    }

    /// Takes a modifier, if one comes next.
    pub fn read(&mut self, cursor: &mut Cursor, op: Op, target: &Target) -> Result<bool> {
        let (at, mut after) = (cursor.at(), cursor.clone());
        let Some(name) = after.word() else { return Ok(false) };
        if !after.starts_with("::") && after.eat(":") {
            self.valued(name, &mut after, op, target)?
                .map_or_else(|| fault(at, format_args!("there is no modifier {name}")), Ok)?;
        } else if !self.flag(name, op, target) {
            return Ok(false);
        }
        *cursor = after;
        Ok(true)
    }

    fn flag(&mut self, name: &str, op: Op, target: &Target) -> bool {
        let bit = cache_names(op, target).into_iter().find(|it| it.1 == name).map(|it| it.0);
        let bit = bit.filter(|_| !target.has(Feature::HintsAndScopes));
        match (name, bit) {
            (_, Some(Cache::GLC)) if op.has(Flags::ATOMIC) && op.encoding().is_vmem() => {
                self.returns = true;
            }
            (_, Some(bit)) => self.memory.get_or_insert_default().cache |= bit,
            ("offen", _) => self.memory.get_or_insert_default().offen = true,
            ("idxen", _) => self.memory.get_or_insert_default().idxen = true,
            ("lds", _) => self.to_lds = true,
            ("unorm", _) => self.image.get_or_insert_default().unnormalized = true,
            ("da", _) => self.image.get_or_insert_default().layered = true,
            ("d16", _) => self.image.get_or_insert_default().halves = true,
            ("clamp", _) => self.common = self.common.with_clamp(true),
            _ => return self.control(name, None, target).is_some(),
        }
        true
    }

    /// `None` if there is no such modifier.
    fn valued(
        &mut self,
        name: &str,
        cursor: &mut Cursor,
        op: Op,
        target: &Target,
    ) -> Result<Option<()>> {
        let common = self.common;
        let each = |bits: u32, set: fn(Modifiers, usize, bool) -> Modifiers| {
            (0..3).fold(common, |all, index| set(all, index, bits >> index & 1 != 0))
        };
        let select =
            |cursor: &mut Cursor| cursor.one_of(&SELECTS, "a select").map(|at| Select::ALL[at]);
        match name {
            "offset" if op.has(Flags::TWO_OFFSETS) || op.encoding() == Encoding::Mimg => {
                return Ok(None);
            }
            "th" if target.has(Feature::HintsAndScopes) => {
                let named = |cache: &Cache| {
                    hint_name(op, *cache)
                        .is_some_and(|it| it.eq_ignore_ascii_case(cursor.peek_word()))
                };
                let Some(cache) = (0..32).map(Cache::from_bits_truncate).find(named) else {
                    return cursor.expected("a temporal hint");
                };
                let mut hint = cache - Cache::SYSTEM;
                if op.has(Flags::ATOMIC) {
                    self.returns = hint.contains(Cache::GLC);
                    hint.remove(Cache::GLC);
                }
                self.memory.get_or_insert_default().cache |= hint;
                cursor.word();
            }
            "scope" if target.has(Feature::HintsAndScopes) => {
                let scope = cursor.one_of(&SCOPES, "a scope")? as u8;
                self.memory.get_or_insert_default().cache |= Cache::from_bits_truncate(scope << 3);
            }
            "bitop3" if op.has(Flags::TRUTH_TABLE) => {
                self.format = Some(cursor.integer_in(0..=255)? as u8)
            }
            "index_key" if op.is_sparse() => {
                self.common = common.with_op_sel(cursor.integer_in(0..=3)? as u8)
            }
            "byte_sel" if let Some(low) = op.byte_select(target) => {
                self.common = common.with_op_sel((cursor.integer_in(0..=3)? as u8) << low);
            }
            "dmask" => {
                self.image.get_or_insert_default().channels = cursor.integer_in(0..=15)? as u8
            }
            "dim" => {
                cursor.eat(&SHAPE_PREFIX.to_ascii_lowercase());
                // The longest names come last.
                let shape = SHAPES.iter().rposition(|name| cursor.eat(&name.to_ascii_lowercase()));
                let Some(shape) = shape else { return cursor.expected("the shape of an image") };
                self.image.get_or_insert_default().shape = wavelift_mir::ImageShape::ALL[shape];
            }
            "format" if op.has(Flags::TYPED) => self.format = Some(format(cursor, target)?),
            "offset" => {
                let offset = fields::swizzle(cursor)?;
                let offset = offset.map_or_else(|| cursor.integer_in(-1 << 30..=1 << 30), Ok)?;
                self.memory.get_or_insert_default().offset = offset as i32;
            }
            "offset0" | "offset1" if op.has(Flags::TWO_OFFSETS) => {
                let offset = cursor.integer_in(0..=255)? << (8 * u32::from(name == "offset1"));
                self.memory.get_or_insert_default().offset |= offset as i32;
            }
            "cbsz" => self.matrix.get_or_insert_default().cbsz = cursor.integer_in(0..=7)? as u8,
            "abid" => self.matrix.get_or_insert_default().abid = cursor.integer_in(0..=15)? as u8,
            "blgp" => self.matrix.get_or_insert_default().blgp = cursor.integer_in(0..=7)? as u8,
            "neg" => self.matrix.get_or_insert_default().blgp = cursor.packed_list(1, 3)?.0 as u8,
            "neg_lo" => self.common = each(cursor.packed_list(1, 3)?.0, Modifiers::with_neg),
            "neg_hi" => self.common = each(cursor.packed_list(1, 3)?.0, Modifiers::with_neg_hi),
            "op_sel" => {
                let places = op.select_bits();
                let listed = cursor.packed_list(1, places.len() as u32)?.0;
                let bits =
                    places.iter().enumerate().map(|(at, bit)| (listed as u8 >> at & 1) << bit);
                self.common = common.with_op_sel(bits.sum());
            }
            "op_sel_hi" => {
                let listed = cursor.packed_list(1, 3)?.0 as u8;
                let absent =
                    0b111 << if op.is_scaled() { 2 } else { op.sources().len().min(3) } & 0b111;
                (self.common, self.has_op_sel_hi) = (common.with_op_sel_hi(listed | absent), true);
            }
            "mul" | "div" => {
                let (at, text) = (cursor.at(), format!("{name}:{}", cursor.expression()?));
                let scale = OUTPUT_SCALES.iter().position(|&it| it == text);
                let scale = scale.or((text == "div:1").then_some(0));
                let Some(scale) = scale else { return fault(at, "there is no such scale") };
                self.common = common.with_omod(scale as u8);
            }
            "dst_sel" => self.sdwa.get_or_insert(DEFAULT_SDWA).dst_sel = select(cursor)?,
            "src0_sel" => self.sdwa.get_or_insert(DEFAULT_SDWA).src_sel[0] = select(cursor)?,
            "src1_sel" => self.sdwa.get_or_insert(DEFAULT_SDWA).src_sel[1] = select(cursor)?,
            "dst_unused" => {
                let unused = Unused::ALL[cursor.one_of(&UNUSED, "a use for the other bits")?];
                self.sdwa.get_or_insert(DEFAULT_SDWA).dst_unused = unused;
            }
            "row_mask" => self.rows().row_mask = cursor.integer_in(0..=15)? as u8,
            "bank_mask" => self.rows().bank_mask = cursor.integer_in(0..=15)? as u8,
            // Both numbers set the bit: 0 is its older spelling.
            "bound_ctrl" => self.rows().bound_ctrl = cursor.integer_in(0..=1).map(|_| true)?,
            "fi" => self.fetch_inactive = cursor.integer_in(0..=1)? == 1,
            "quad_perm" => self.lanes = Some(Lanes::Rows(Rows::all(whole_list(cursor, 2)? as u16))),
            "dpp8" => self.lanes = Some(Lanes::Eight(whole_list(cursor, 3)?)),
            _ if name.starts_with("row_") || name.starts_with("wave_") => {
                return Ok(self.control(name, Some(cursor.integer_in(0..=31)? as u16), target));
            }
            _ => return Ok(None),
        }
        Ok(Some(()))
    }

    fn rows(&mut self) -> &mut Rows {
        self.rows.get_or_insert(Rows::all(0))
    }

    fn control(&mut self, name: &str, amount: Option<u16>, target: &Target) -> Option<()> {
        let control =
            DPP_CONTROLS.clone().find(|&it| dpp_control(it, target) == Some((name, amount)))?;
        self.lanes = Some(Lanes::Rows(Rows::all(control)));
        Some(())
    }

    pub fn in_shape(&self, op: Op, (form, long): Shape) -> std::result::Result<Modifiers, Illegal> {
        let has_rows = self.rows.is_some();
        let misplaced = self.memory.is_some() && !op.encoding().is_memory()
            || self.image.is_some() && op.encoding() != Encoding::Mimg
            || self.matrix.is_some() && !op.has(Flags::MFMA)
            || self.is_sdwa() && form != Form::Sdwa
            || (self.is_dpp() || has_rows || self.fetch_inactive) && form != Form::Dpp;
        if form != Form::E64 && (!op.encoding().is_valu() || op.has(Flags::MFMA)) {
            return Err(Illegal::Form(form));
        }
        let group: Modifiers = match (form, self.lanes) {
            _ if misplaced => return Err(Illegal::Modifier),
            (Form::Dpp, None) => return Err(Illegal::Modifier),
            (Form::Dpp, Some(Lanes::Eight(_))) if has_rows => return Err(Illegal::Modifier),
            (Form::Dpp, Some(lanes)) => {
                let lanes = match (lanes, self.rows) {
                    (Lanes::Rows(Rows { control, .. }), Some(rows)) => {
                        Lanes::Rows(Rows { control, ..rows })
                    }
                    _ => lanes,
                };
                Dpp { lanes, long, fetch_inactive: self.fetch_inactive }.into()
            }
            (Form::Sdwa, _) => {
                let sdwa = self.sdwa.unwrap_or(DEFAULT_SDWA);
                let dst_unused = if op.selects_result() { sdwa.dst_unused } else { Unused::Pad };
                Modifiers::NONE.with_sdwa(Sdwa { dst_unused, ..sdwa })
            }
            _ if op.has(Flags::MFMA) => {
                Modifiers::NONE.with_matrix(self.matrix.unwrap_or_default())
            }
            _ if let Some(image) = self.image => {
                Memory { offset: Memory::from(image).offset, ..self.memory.unwrap_or_default() }
                    .into()
            }
            _ => self.memory.map_or(Modifiers::NONE.with_form(form), Modifiers::from),
        };
        let is_mixed =
            op.encoding() == Encoding::Vop3p && op.has(Flags::MIX) && !self.has_op_sel_hi;
        let common = match self.common {
            common if is_mixed => common.with_op_sel_hi(0),
            common if op.is_scaled() && !self.has_op_sel_hi => common.with_op_sel_hi(0b100),
            common => common,
        };
        Ok(Modifiers::from_bits(group.bits() | common.bits()))
    }
}

/// A lane for each of as many lanes as so many bits can name.
fn whole_list(cursor: &mut Cursor, bits: u32) -> Result<u32> {
    let (at, (packed, count)) = (cursor.at(), cursor.packed_list(bits, 1 << bits)?);
    if count == 1 << bits {
        Ok(packed)
    } else {
        fault(at, format_args!("expected {} lanes", 1 << bits))
    }
}

fn format(cursor: &mut Cursor, target: &Target) -> Result<u8> {
    if !cursor.eat("[") {
        return Ok(cursor.integer_in(0..=127)? as u8);
    }
    let mut code = formats::Format::DEFAULT_CODE;
    loop {
        let Some(next) = formats::with_word(code, cursor.peek_word(), target) else {
            return cursor.expected("a format");
        };
        (code, _) = (next, cursor.word());
        if !cursor.eat(",") {
            return cursor.expect("]").map(|()| code);
        }
    }
}
