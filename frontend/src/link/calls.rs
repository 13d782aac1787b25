//! Calls that were translated against one header of a function, and reach another file's.
//!
//! A call is direct only if its types are its callee's, and it carries what its callee promises.

use crate::translate::Effects;
use crate::{Result, unsupported};
use wavelift_mir::{AddressSpace, Builder, Flags, Function, Inst, Opcode, Operand, Symbol, Type};

/// The first source of a call is its target, and the second has a bit for each `inreg` argument.
const FIRST_ARGUMENT: usize = 2;

/// What the calls of a replaced function need.
#[derive(Clone)]
pub(super) enum Change {
    Direct {
        flags: Flags,
        in_registers: u64,
    },
    /// A call through the address, which has these arguments sign-extended.
    Indirect(Vec<usize>),
    Refused(&'static str),
}

/// The type of each register of the parameters, and whether its parameter has an attribute.
fn registers<'f>(function: &'f Function, name: &'f str) -> impl Iterator<Item = (Type, bool)> + 'f {
    function.params.iter().flat_map(move |param| {
        let has = param.attributes.has(name);
        param.parts.iter().map(move |&(reg, _)| (function.ty(reg), has))
    })
}

fn positions<'f>(function: &'f Function, name: &'f str) -> impl Iterator<Item = usize> + 'f {
    registers(function, name).enumerate().filter(|(_, (_, has))| *has).map(|(index, _)| index)
}

impl Change {
    /// `new` is `None` if the name now stands for a variable or an alias.
    pub fn of(old: &Function, new: Option<&Function>) -> Self {
        let types = |function| registers(function, "").map(|(ty, _)| ty);
        let [old_offsets, new_offsets] =
            [Some(old), new].map(|it| it?.attributes.get(Function::RESULT_OFFSETS));
        let suits = |new: &&Function| old.returns == new.returns && old_offsets == new_offsets;
        match new.filter(suits).filter(|new| types(old).eq(types(new))) {
            _ if new.is_some_and(Function::is_kernel) => Self::Refused("calling a kernel"),
            Some(new) if positions(new, "inreg").any(|position| position >= 64) => {
                Self::Refused("an inreg argument after the 64th")
            }
            Some(new) => Self::Direct {
                flags: Effects::of(new).flags(),
                in_registers: positions(new, "inreg").map(|position| 1 << position).sum(),
            },
            None if positions(old, "byval").next().is_some() => {
                Self::Refused("a byval argument in an indirect call")
            }
            None => Self::Indirect(positions(old, "signext").collect()),
        }
    }

    fn apply(&self, builder: &mut Builder, call: Inst) -> Result {
        builder.loc = builder.function[call].loc;
        match self {
            Self::Refused(feature) => return unsupported(builder.loc, feature),
            &Self::Direct { flags, in_registers } => {
                builder.function[call].flags |= flags;
                if let [_, Operand::Imm(mask), ..] = builder.function.sources_mut(call) {
                    *mask |= in_registers as i64;
                }
            }
            Self::Indirect(extended) => {
                for position in extended.iter().map(|position| FIRST_ARGUMENT + position) {
                    let argument = builder.function.source(call, position);
                    if !builder.ty(argument).is_vector() && builder.ty(argument).bits() < 32 {
                        let wide = builder.cast(Opcode::SExt, Type::S32, argument);
                        builder.function.sources_mut(call)[position] = wide.into();
                    }
                }
                let (target, ty) =
                    (builder.function.sources(call)[0], Type::pointer(AddressSpace::FLAT));
                let address = builder.value(Opcode::GlobalValue, ty, &[target]);
                builder.function.sources_mut(call)[0] = address.into();
            }
        }
        Ok(())
    }
}

/// Changes each direct call for whose callee there is a change.
pub(super) fn rebind<'c>(
    function: &mut Function,
    change_of: impl Fn(Symbol) -> Option<&'c Change>,
) -> Result {
    let change = |function: &Function, inst| {
        function
            .named_symbol(inst)
            .filter(|_| function.opcode(inst) == Opcode::Call)
            .and_then(&change_of)
    };
    if function.all_insts().all(|inst| change(function, inst).is_none()) {
        return Ok(());
    }
    let mut builder = Builder::new(function);
    for block in builder.function.layout.clone() {
        for inst in builder.take(block) {
            if let Some(change) = change(builder.function, inst) {
                change.apply(&mut builder, inst)?;
            }
            builder.keep(inst);
        }
        builder.finish(block);
    }
    Ok(())
}
