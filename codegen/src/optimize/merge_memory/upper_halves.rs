//! Which values anything reads above the low 16 bits of. A short that is cut out of a merged load
//! needs no mask otherwise.

use cranelift_entity::SecondaryMap;
use wavelift_mir::{Function, Opcode, Reg, Type};

pub(super) fn read(function: &Function) -> SecondaryMap<Reg, bool> {
    let passes_on = |inst| matches!(function.opcode(inst), Opcode::Select | Opcode::Phi);
    let mut work = Vec::new();
    for inst in function.all_insts().filter(|&inst| !passes_on(inst)) {
        let first_is_narrow = match function.opcode(inst) {
            Opcode::Trunc => function.ty(function.result(inst)) == Type::S16,
            Opcode::Store => function.access(inst).is_some_and(|access| access.bytes <= 2),
            _ => false,
        };
        work.extend(function.source_regs(inst).skip(first_is_narrow.into()));
    }
    let mut read = SecondaryMap::new();
    while let Some(reg) = work.pop() {
        if !std::mem::replace(&mut read[reg], true) {
            let def = function.def_inst(reg).filter(|&def| passes_on(def));
            work.extend(def.into_iter().flat_map(|def| function.source_regs(def)));
        }
    }
    read
}
