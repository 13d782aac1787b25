//! The constants from which ROCm's device libraries learn the wave size. A module defines each once,
//! so a function of the other size is given a twin.

use wavelift_codegen::Options;
use wavelift_mir::{Linkage, Module, Operand, SymbolKind};

/// Each name, with its value in waves of 32 and of 64.
const CONSTANTS: [(&str, [u8; 2]); 2] =
    [("__oclc_wavefrontsize64", [0, 1]), ("__oclc_wavefrontsize_log2", [5, 6])];

pub(super) fn follow_readers(module: &mut Module, options: &Options) {
    for (name, values) in CONSTANTS {
        let Some((original, data)) = module.symbols.iter().find(|it| it.1.name == name) else {
            continue;
        };
        let mut twin = data.clone();
        let SymbolKind::Variable(variable) = &mut twin.kind else { continue };
        let is_constant = variable.constant && variable.size != 0;
        let Some(initializer) = variable.initializer.as_mut().filter(|_| is_constant) else {
            continue;
        };
        let is_for_64 = initializer.bytes.first() == Some(&values[1]);
        initializer.bytes = vec![values[usize::from(!is_for_64)]];
        (twin.linkage, twin.used) = (Linkage::Internal, false);
        twin.name += if is_for_64 { ".wave32" } else { ".wave64" };

        let (replacement, mut is_read) = (module.symbols.next_key(), false);
        for function in module.functions.values_mut() {
            if (options.target_of(function).wave_size() == 64) == is_for_64 {
                continue;
            }
            for inst in function.list_insts() {
                for operand in function.sources_mut(inst) {
                    if let Operand::Symbol { symbol, .. } = operand
                        && *symbol == original
                    {
                        (*symbol, is_read) = (replacement, true);
                    }
                }
            }
        }
        if is_read {
            module.symbols.push(twin);
        }
    }
}
