//! Instances of each instruction, for comparing the encoder with other assemblers.

use wavelift_mir::PhysReg;

use super::Image;
use super::constant::inline_value;
use super::dual::short_form;
use super::layout::Layout;
use super::modifiers::Field;
use super::{
    Cache, Encoding, Flags, Form, Kind, MachineInst, Memory, Modifiers, Op, Operand, OperandType,
    Value, offset_range,
};
use crate::{Feature, Target};
use wavelift_mir::ImageShape;

/// Legal instances of `op` in each of its forms: a plain one, and that one with each modifier set
/// and with each kind of operand in each place.
#[doc(hidden)]
pub fn samples(op: Op, target: &Target) -> Vec<MachineInst> {
    if op.encoding() == Encoding::Mimg {
        return image_samples(op, target);
    }
    let mut all = Vec::new();
    for plain in layouts().filter(|&plain| op.has_layout(plain, target)) {
        let form = plain.form();
        let is_wide = op.defs().iter().chain(op.sources()).any(|ty| ty.dwords > 1 && !ty.is_mask());
        let plain =
            if form == Form::Dpp && is_wide { plain.set(Field::DPP_CTRL, 0x153) } else { plain };
        let mut variants = vec![plain, plain.with_op_sel(1)];
        variants.extend(
            plain.dpp().filter(|dpp| dpp.is_dpp8()).map(|_| plain.set(Field::FETCH_INACTIVE, 1)),
        );
        for (field, _) in Layout::of(op, plain, target).modifiers {
            let step = if field.width() > 9 {
                0x9_2345
            } else if field.width() > 3 {
                7
            } else {
                1
            };
            let values = (0..1 << field.width()).step_by(step);
            let few = op != Op::V_MOV_B32 && field.width() > 3;
            variants.extend(
                values.take(if few { 2 } else { usize::MAX }).map(|value| plain.set(field, value)),
            );
        }
        let offsets = offset_range(op, target);
        // Most swizzle patterns have bits that mean nothing, which disassemblers drop.
        let end = if op == Op::DS_SWIZZLE_B32 { 0x80e4 } else { *offsets.end() };
        variants.extend(
            [*offsets.start(), 0x120, end]
                .map(|offset| Modifiers::from(Memory::at(offset)))
                .into_iter()
                .filter(|_| op.encoding().is_memory()),
        );
        variants.extend(
            op.encoding()
                .is_memory()
                .then(|| Modifiers::from(Memory { offen: true, idxen: true, ..Memory::NONE })),
        );
        if form == Form::Dpp && op == Op::V_MOV_B32 {
            variants.extend(
                (0x130..0x144).chain([0x151]).map(|control| plain.set(Field::DPP_CTRL, control)),
            );
        }
        if op.encoding().is_memory() && target.has(Feature::HintsAndScopes) {
            variants.extend(
                [3, 6, 20, 27].map(|bits| Modifiers::from(Cache::from_bits_truncate(bits))),
            );
        }
        variants.sort_by_key(|modifiers| modifiers.untagged());
        variants.dedup();
        all.extend(variants.into_iter().map(|modifiers| with_registers(op, modifiers, target)));
        all.extend(operand_variants(&with_registers(op, plain, target), target));
    }
    all.iter_mut().for_each(|inst| inst.use_required_agprs(target));
    let in_agprs: Vec<_> = all.iter().take(1).flat_map(|inst| inst.agpr_variants(target)).collect();
    // llvm-mc takes no AGPR for the results of these two on gfx942.
    if !matches!(op, Op::GLOBAL_ATOMIC_ADD_F32 | Op::GLOBAL_ATOMIC_PK_ADD_F16) {
        all.extend(in_agprs);
    }
    all.retain(|inst| inst.check(target).is_ok());
    all
}

fn image_samples(op: Op, target: &Target) -> Vec<MachineInst> {
    let mut all = Vec::new();
    let shapes = if target.has(Feature::ImageShapes) {
        &ImageShape::ALL[..6]
    } else {
        &ImageShape::ALL[..1]
    };
    for (&shape, channels) in shapes.iter().flat_map(|shape| [1, 3, 4, 7, 15].map(|it| (shape, it)))
    {
        let plain = Modifiers::from(Memory::from(Image::new(channels, shape, target)));
        let fields = op.exists(target).then(|| Layout::of(op, Modifiers::NONE, target).modifiers);
        let flags = fields
            .into_iter()
            .flatten()
            .filter(|it| it.0.width() == 1)
            .map(|it| plain.set(it.0, 1));
        for modifiers in flags.chain([plain]) {
            let mut inst = with_registers(op, modifiers, target);
            let (_, dwords) = op.image_address(shape);
            let first = usize::from(op.has(Flags::MAY_STORE));
            inst.sources[first] = PhysReg::vgpr(100, dwords).into();
            all.extend([MachineInst { defs: Default::default(), ..inst.clone() }, inst.clone()]);
            all.extend(inst.agpr_variants(target));
            let sizes = op
                .image_address_parts(shape, target)
                .into_iter()
                .flatten()
                .filter(|&size| size != 0);
            for ((part, index), size) in (0..).zip(op.image_address_sources()).zip(sizes) {
                inst.sources[index] = PhysReg::vgpr(90 - 10 * part, size).into();
            }
            all.push(MachineInst { defs: Default::default(), ..inst.clone() });
            all.push(inst);
        }
    }
    all.dedup();
    all.retain(|inst| inst.check(target).is_ok());
    all
}

/// Legal dual-issue instructions whose X half is `op`: some for each Y.
#[doc(hidden)]
pub fn dual_samples(op: Op, target: &Target) -> Vec<MachineInst> {
    let halves = |op: Op| {
        let may_be_dual = MachineInst::new(op, short_form(op), &[], &[]).may_be_dual(target);
        let all = if may_be_dual { samples(op, target) } else { Vec::new() };
        all.into_iter().filter(|inst| inst.may_be_dual(target))
    };
    let (mut all, firsts) = (Vec::new(), halves(op).collect::<Vec<_>>());
    let seconds: Vec<_> = Op::all().take_while(|_| !firsts.is_empty()).flat_map(halves).collect();
    for (count, x) in firsts.iter().enumerate() {
        for mut y in seconds.iter().skip(count).step_by(3).cloned() {
            for operand in y.defs.iter_mut().chain(&mut y.sources) {
                if let Some(reg) = operand.reg().filter(|reg| reg.is_vgpr()) {
                    *operand = PhysReg::vgpr(reg.index() + 1, 1).into();
                }
            }
            all.push(MachineInst { partner: Some(Box::new(y)), ..x.clone() });
        }
    }
    all.retain(|inst| inst.check(target).is_ok());
    all
}

/// The modifiers that choose a layout, in each combination.
fn layouts() -> impl Iterator<Item = Modifiers> {
    let dpp = Modifiers::NONE.with_form(Form::Dpp);
    let kinds =
        (1..4).map(move |bits| dpp.set(Field::DPP8, bits & 1).set(Field::LONG_DPP, bits >> 1));
    Form::ALL.into_iter().map(|form| Modifiers::NONE.with_form(form)).chain(kinds)
}

fn register(ty: OperandType, position: usize, target: &Target) -> Operand {
    let ty = ty.on(target);
    let first = 8 + 16 * position as u16;
    match ty.kind {
        Kind::Mask => target.vcc().into(),
        Kind::Scalar => PhysReg::sgpr(first, ty.dwords).into(),
        Kind::Vector | Kind::Any if ty.value.bits() == 16 && target.has(Feature::True16) => {
            PhysReg::vgpr(first + 1, ty.dwords).into()
        }
        Kind::Vector | Kind::Any if ty.dwords > 16 => PhysReg::vgpr(2 * first, ty.dwords).into(),
        Kind::Vector | Kind::Any => {
            let aligned = ty.dwords > 1 && target.has(Feature::AlignedVgprTuples);
            PhysReg::vgpr(first + 129 - u16::from(aligned), ty.dwords).into()
        }
        Kind::Literal => Operand::Imm(0x1234),
        Kind::SignedField | Kind::Label => Operand::Imm(-3),
        Kind::UnsignedField => Operand::Imm(1),
        Kind::Zero => Operand::Imm(0),
    }
}

fn with_registers(op: Op, modifiers: Modifiers, target: &Target) -> MachineInst {
    let mut inst = MachineInst::new(op, modifiers, &[], &[]);
    inst.defs =
        (0..op.defs().len()).map(|index| register(inst.def_type(index), index, target)).collect();
    if op.encoding() == Encoding::Vopc
        && op.has(Flags::WRITES_EXEC)
        && target.has(Feature::CmpxWritesOnlyExec)
    {
        inst.defs[0] = target.exec().into();
    }
    for index in 0..op.sources().len() + usize::from(op.takes_old_value(modifiers)) {
        let ty = inst.source_type(index);
        let addressed = ty.kind == Kind::Vector
            && (modifiers.memory().offen
                || modifiers.memory().idxen
                || op.encoding() == Encoding::Scratch);
        inst.sources.push(match ty {
            _ if op.tied_source(modifiers) == Some(index) => inst.defs[0],
            _ if op == Op::S_WAITCNT_VSCNT && index == 0 => PhysReg::NULL.into(),
            _ if op.swaps() => inst.defs[1],
            _ if op == Op::S_BARRIER_SIGNAL => Operand::Imm(-1),
            _ if index == 3 && op.has(Flags::TRUTH_TABLE) => Operand::Imm(0xa6),
            _ if op.encoding() == Encoding::Mubuf && ty.kind == Kind::Scalar && ty.dwords == 1 => {
                register(ty, 4, target)
            }
            _ if op == Op::V_WRITELANE_B32 && index == 1 => PhysReg::M0.into(),
            _ if ty.optional && !addressed => Operand::Off,
            _ => register(ty, index + 2, target),
        });
    }
    inst
}

fn operand_variants(plain: &MachineInst, target: &Target) -> Vec<MachineInst> {
    let mut all = vec![MachineInst { defs: Default::default(), ..plain.clone() }];
    for index in 0..plain.defs.len() {
        for def in [PhysReg::sgpr(100, target.mask_dwords()), PhysReg::NULL] {
            let mut inst = plain.clone();
            inst.defs[index] = def.into();
            all.push(inst);
        }
    }
    for index in 0..plain.sources.len() {
        let ty = plain.source_type(index).on(target);
        let wide = if ty.value == Value::F64 { 0x4059_1234 << 32 } else { 0x4059_0c70 };
        let constants = [64, -16, ty.value.canonical(wide)].into_iter();
        let floats = [242, 248].into_iter().filter_map(|code| inline_value(code, ty.value));
        let floats = floats.filter(|_| matches!(ty.kind, Kind::Scalar | Kind::Any));
        let registers = [PhysReg::sgpr(4, ty.dwords), PhysReg::VCC_HI];
        let rare = [PhysReg::M0.into(), PhysReg::NULL.into(), Operand::Off];
        let rare = rare
            .into_iter()
            .filter(|_| plain.op == Op::V_MOV_B32 || plain.op.encoding() == Encoding::Scratch);
        for source in
            constants.chain(floats).map(Operand::Imm).chain(registers.map(Operand::Reg)).chain(rare)
        {
            let mut inst = plain.clone();
            inst.sources[index] = source;
            if let Operand::Reg(address) = inst.sources[0] {
                inst.sources[0] = address.part(0, inst.source_type(0).on(target).dwords).into();
            }
            let offset =
                inst.op.encoding().is_memory().then(|| inst.modifiers.set(Field::OFFSET, 8));
            let negated = source.imm().map(|_| inst.modifiers.with_neg(index, true));
            all.extend(
                offset.or(negated).map(|modifiers| MachineInst { modifiers, ..inst.clone() }),
            );
            all.push(inst);
        }
    }
    all
}
