//! `.amdhsa_kernel` blocks, which become kernel descriptors.

use object::elf;

use super::sections::Place;
use super::symbols::{SymbolId, Symbols};
use super::value::Expression;
use super::{Assembler, Result, end_of_statement, fault};
use crate::abi::{Field, KernelDescriptor, RegisterUse};
use crate::isa::symbolic::Cursor;
use crate::object::sections::SectionKind;
use crate::object::{DESCRIPTOR_SUFFIX, Relocation, RelocationKind, Visibility};
use crate::{Feature, Target};

const END: &str = ".end_amdhsa_kernel";

/// In the order of their bits in [`Field::ExceptionTraps`].
const EXCEPTIONS: [&str; 7] = [
    "exception_fp_ieee_invalid_op",
    "exception_fp_denorm_src",
    "exception_fp_ieee_div_zero",
    "exception_fp_ieee_overflow",
    "exception_fp_ieee_underflow",
    "exception_fp_ieee_inexact",
    "exception_int_div_zero",
];

/// Beside the modes of the target, the fields that are not zero unless a directive says so.
const DEFAULTS: [(Field, u32); 4] = [
    (Field::WorkgroupIdX, 1),
    (Field::FloatDenormMode16And64, 3),
    (Field::Dx10Clamp, 1),
    (Field::IeeeMode, 1),
];

/// What a directive of the block gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    Field(Field),
    Exception(usize),
    Vgprs,
    Sgprs,
    FirstAgpr,
    ReserveVcc,
    ReserveFlatScratch,
    /// It has only one value on this target, as far as we support it.
    Fixed(&'static str, i64),
}

impl Key {
    fn named(name: &str, target: &Target) -> Option<Self> {
        let architected = target.has(Feature::ArchitectedFlatScratch);
        Some(match name {
            "next_free_vgpr" => Self::Vgprs,
            "next_free_sgpr" => Self::Sgprs,
            "accum_offset" if target.has(Feature::UnifiedVgprFile) => Self::FirstAgpr,
            "reserve_vcc" => Self::ReserveVcc,
            "reserve_flat_scratch" if !architected => Self::ReserveFlatScratch,
            "enable_private_segment" if architected => Self::Field(Field::EnablePrivateSegment),
            "reserve_xnack_mask" => Self::Fixed("xnack", target.may_replay().into()),
            "shared_vgpr_count" if target.has(Feature::Wave32) => Self::Fixed("shared VGPRs", 0),
            _ if let Some(bit) = EXCEPTIONS.iter().position(|&it| it == name) => {
                Self::Exception(bit)
            }
            _ => Self::Field(Field::of_directive(name, target)?),
        })
    }
}

/// Its values may rest on functions that come later, so they are worked out at the end.
pub(super) struct KernelBlock<'a> {
    at: usize,
    place: Place,
    code: SymbolId,
    values: Vec<(Key, Expression<'a>)>,
}

impl<'a> Assembler<'a> {
    pub(super) fn kernel(&mut self, at: usize, cursor: &mut Cursor<'a>) -> Result {
        // llc puts no quotes here, whatever the name holds.
        let (start, rest) = (cursor.at(), cursor.rest().trim_end());
        let is_bare = !rest.is_empty() && !rest.contains(['"', '\\', '\0']);
        let name = if is_bare { cursor.take(rest.len()) } else { cursor.name()? };
        let (code, place) = (self.symbols.named(start, name), self.sections.here());
        let values = self.kernel_values(at)?;
        if self.sections.kind() == SectionKind::Zero {
            return self.sections.only_zeros(at);
        }
        let kernel = &mut self.symbols[code];
        let (name, binding, visibility) =
            (format!("{}{DESCRIPTOR_SUFFIX}", kernel.name), kernel.binding(), kernel.visibility);
        // The descriptor's reference to the code is resolved at link time, so it must bind here.
        if visibility == Visibility::Default {
            kernel.visibility = Visibility::Protected;
        }
        let symbol = self.symbols.named(at, name);
        let entry = &mut self.symbols[symbol];
        (entry.binding, entry.visibility, entry.elf_type) =
            (Some(binding), visibility, elf::STT_OBJECT);
        entry.size = Some(Expression::constant(at, KernelDescriptor::BYTES as i64));
        self.symbols.define_label(at, symbol, place)?;
        self.kernels.push(KernelBlock { at, place, code, values });
        self.sections.fill(at, &[0], KernelDescriptor::BYTES as u64)
    }

    fn kernel_values(&mut self, start: usize) -> Result<Vec<(Key, Expression<'a>)>> {
        let mut values: Vec<(Key, Expression)> = Vec::new();
        while let Some(mut cursor) = self.statements.next() {
            let (at, name) = (cursor.at(), cursor.name()?);
            if name == END {
                return end_of_statement(&cursor).map(|()| values);
            }
            let Some(key) =
                name.strip_prefix(".amdhsa_").and_then(|it| Key::named(it, &self.target))
            else {
                return fault(
                    at,
                    format_args!("a kernel descriptor for {} has no `{name}`", self.target.name()),
                );
            };
            if values.iter().any(|it| it.0 == key) {
                return fault(at, format_args!("`{name}` is given twice"));
            }
            values.push((key, self.expression(&mut cursor)?));
            end_of_statement(&cursor)?;
        }
        fault(start, format_args!("the block has no `{END}`"))
    }

    pub(super) fn write_descriptor(&mut self, block: &KernelBlock) -> Result {
        let (descriptor, Place { section, offset }) =
            (block.descriptor(&self.symbols)?, block.place);
        let (section, entry) = (&mut self.sections.all[section], KernelDescriptor::ENTRY_OFFSET_AT);
        let bytes = &mut section.bytes[offset as usize..][..KernelDescriptor::BYTES];
        bytes.copy_from_slice(descriptor.bytes());
        match self.symbols.place(block.code).filter(|code| code.section == block.place.section) {
            Some(code) => {
                bytes[entry..][..8].copy_from_slice(&code.offset.wrapping_sub(offset).to_le_bytes())
            }
            None if self
                .symbols
                .value(block.code)
                .is_some_and(|it| it.plus == Some(block.code)) =>
            {
                let (offset, kind) = (offset + entry as u64, RelocationKind::Rel64);
                section.relocations.push(Relocation {
                    offset,
                    kind,
                    symbol: block.code,
                    addend: entry as i64,
                });
            }
            None => return fault(block.at, "the name of a kernel must be a label"),
        }
        Ok(())
    }
}

impl<'a> KernelBlock<'a> {
    fn descriptor(&self, symbols: &Symbols) -> Result<KernelDescriptor> {
        let mut descriptor = KernelDescriptor::default();
        descriptor.set_modes(&symbols.target);
        DEFAULTS.into_iter().for_each(|(field, value)| descriptor.set(field, value));
        for (key, expression) in &self.values {
            let number =
                |most: u32| expression.number_in(symbols, 0..=most.into()).map(|it| it as u32);
            match *key {
                Key::Field(field) => descriptor.set(field, number(field.most())?),
                Key::Exception(bit) => {
                    let traps = descriptor.get(Field::ExceptionTraps) | number(1)? << bit;
                    descriptor.set(Field::ExceptionTraps, traps);
                }
                Key::Fixed(what, only) if i64::from(number(u32::MAX)?) != only => {
                    return fault(
                        expression.at,
                        format_args!(
                            "this setting of {what} is not supported on {}",
                            symbols.target
                        ),
                    );
                }
                _ => {}
            }
        }
        self.count_user_sgprs(&mut descriptor)?;
        self.set_registers(&mut descriptor, symbols)?;
        Ok(descriptor)
    }

    fn get(&self, key: Key) -> Option<&Expression<'a>> {
        self.values.iter().find(|it| it.0 == key).map(|it| &it.1)
    }

    fn count_user_sgprs(&self, descriptor: &mut KernelDescriptor) -> Result {
        let (field, needed) = (Field::UserSgprCount, descriptor.requested_user_sgprs());
        let stated = self.get(Key::Field(field));
        let room = if stated.is_some() { descriptor.get(field) } else { field.most() };
        if needed > room {
            let at = stated.map_or(self.at, |it| it.at);
            return fault(
                at,
                format_args!("the kernel asks for {needed} user SGPRs, and has room for {room}"),
            );
        }
        descriptor.set(field, if stated.is_some() { room } else { needed });
        Ok(())
    }

    fn set_registers(&self, descriptor: &mut KernelDescriptor, symbols: &Symbols) -> Result {
        let lanes = if descriptor.is_set(Field::WavefrontSize32) { 32 } else { 64 };
        let target = symbols.target.with_wave_size(lanes).unwrap_or(symbols.target);
        let required = |key, name: &str, least: u32, most: u32| match self.get(key) {
            Some(value) => value.number_in(symbols, least.into()..=most.into()).map(|it| it as u32),
            None => fault(self.at, format_args!("the block needs `.amdhsa_{name}`")),
        };
        let reserves = |key| self.get(key).map_or(Ok(1), |it| it.number_in(symbols, 0..=1));
        let (vgprs, agprs) = (target.addressable_vgprs(), target.addressable_agprs());
        let total = required(Key::Vgprs, "next_free_vgpr", 0, target.total_vgprs(vgprs, agprs))?;
        let used = RegisterUse {
            vgprs: total.min(vgprs),
            agprs: total.saturating_sub(vgprs),
            sgprs: required(Key::Sgprs, "next_free_sgpr", 0, target.addressable_sgprs())?,
            vcc: reserves(Key::ReserveVcc)? != 0,
            flat_scratch: reserves(Key::ReserveFlatScratch)? != 0,
        };
        descriptor.set_registers(&target, used);
        if target.has(Feature::UnifiedVgprFile) {
            let first = required(Key::FirstAgpr, "accum_offset", 4, target.first_agpr(used.vgprs))?;
            if first % 4 != 0 {
                return fault(
                    self.get(Key::FirstAgpr).map_or(self.at, |it| it.at),
                    "expected a multiple of 4",
                );
            }
            descriptor.set(Field::AccumOffset, first / 4 - 1);
        }
        Ok(())
    }
}
