//! MIR version 1 may come from before AGPRs were a class of their own. Its accumulators were then
//! given VGPRs, and a pass `place-accumulators` after `lower-branches` moved them where that was wrong.

use crate::Options;
use crate::progress::STOPPED_AFTER;
use crate::shared::machine::{Emit, has_flag, named_registers};
use wavelift_amdgpu::Feature;
use wavelift_amdgpu::isa::{Flags, Op};
use wavelift_mir::{Builder, Function, Inst, Module, Operand, PhysReg, Stage};

/// The attribute by which selection said that some MFMA may run while lanes wait.
const LANES_MAY_WAIT: &str = "mfma-lanes-may-wait";

/// A module that stopped after that pass goes on as if it had stopped after the one before.
pub fn rename_passes(module: &mut Module) {
    if module.attributes.get(STOPPED_AFTER) == Some("place-accumulators,0") {
        module.attributes.set(STOPPED_AFTER, "lower-branches,0");
    }
}

/// Has each MFMA whose accumulator must not stay in its VGPRs work on a copy in AGPRs.
pub fn move_accumulators(module: &mut Module, options: &Options) {
    for function in module.functions.values_mut() {
        let is_unified = options.target_of(function).has(Feature::UnifiedVgprFile);
        let must_move = !is_unified || function.attributes.has(LANES_MAY_WAIT);
        function.attributes.remove(LANES_MAY_WAIT);
        if must_move && function.stage >= Stage::VgprsAssigned {
            through_agprs(function);
        }
    }
}

fn through_agprs(function: &mut Function) {
    let taken = named_registers(function).filter(|reg| reg.is_agpr());
    let first = taken.map(|reg| reg.index() + u16::from(reg.dwords())).max().unwrap_or(0);
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        for inst in builder.take(block) {
            let def = builder.function.defs(inst).first().and_then(|def| def.phys());
            match def.filter(|def| def.is_vgpr() && has_flag(builder.function, inst, Flags::MFMA)) {
                Some(def) => {
                    let copy = PhysReg::agpr(first.next_multiple_of(2), def.dwords());
                    work_on(copy, def, inst, &mut builder);
                }
                None => builder.keep(inst),
            }
        }
        builder.finish(block);
    }
}

fn work_on(copy: PhysReg, def: PhysReg, product: Inst, builder: &mut Builder) {
    let transfer = |builder: &mut Builder, op, to: PhysReg, from: PhysReg| {
        for dword in 0..copy.dwords() {
            builder.emit(op, &[to.part(dword, 1).into()], &[from.part(dword, 1).into()]);
        }
    };
    builder.loc = builder.function[product].loc;
    if let Some(&Operand::Phys(addend)) = builder.function.sources(product).get(2) {
        transfer(builder, Op::V_ACCVGPR_WRITE_B32, copy, addend);
        builder.function.sources_mut(product)[2] = copy.into();
    }
    builder.function.defs_mut(product)[0] = copy.into();
    builder.keep(product);
    transfer(builder, Op::V_ACCVGPR_READ_B32, def, copy);
}
