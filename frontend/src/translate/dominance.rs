//! A quick proof that a body's definitions dominate their uses, and that its phis match their blocks.
//!
//! Instructions are numbered in the order that they were read. So a number alone says which block
//! defines a value, and most uses are settled by one comparison. Where the proof fails, the
//! verifier decides, and names the fault.

use super::Body;
use std::cell::OnceCell;
use wavelift_mir::{Block, Cfg, Dominators, Function, Inst, Opcode, Operand, RegDef};

struct Proof<'p> {
    function: &'p Function,
    /// The number of the first instruction that was made for each block of the layout.
    starts: &'p [u32],
    graph: OnceCell<(Cfg, Dominators)>,
}

impl Body<'_> {
    /// Replaces the uses of placeholders, and returns whether the body is sure to be in SSA form.
    /// The code for the constant inputs of phis is in no block yet.
    pub(super) fn settle_uses(&mut self) -> bool {
        let function = &mut *self.out.function;
        let proof = Proof { function, starts: &self.block_starts, graph: OnceCell::new() };
        let (mut stale, mut holds) = (Vec::new(), true);
        for (&block, &start) in function.layout.iter().zip(proof.starts) {
            // The last range of instructions that was found to dominate the block.
            let mut above = 0..0;
            for &inst in function.insts(block) {
                if function.opcode(inst) == Opcode::Phi {
                    holds &= proof.phi_holds(inst, block, start);
                    stale.push(inst);
                    continue;
                }
                for &source in function.sources(inst) {
                    let Operand::Reg(mut reg) = source else { continue };
                    if let RegDef::Alias(_) = function.def(reg) {
                        stale.extend((stale.last() != Some(&inst)).then_some(inst));
                        reg = function.resolve(reg);
                    }
                    match function.def(reg) {
                        RegDef::Inst(def) if (start..inst.as_u32()).contains(&def.as_u32()) => {}
                        RegDef::Inst(def) if above.contains(&def.as_u32()) => {}
                        RegDef::Inst(def) => {
                            let home = proof.home(def);
                            holds &= function.layout[home] != block && proof.dominates(home, block);
                            above = proof.starts[home]
                                ..proof.starts.get(home + 1).copied().unwrap_or(u32::MAX);
                        }
                        def => holds &= def != RegDef::None,
                    }
                }
            }
        }
        for inst in stale {
            for index in 0..function.sources(inst).len() {
                if let Operand::Reg(reg) = function.sources(inst)[index] {
                    function.sources_mut(inst)[index] = function.resolve(reg).into();
                }
            }
        }
        holds
    }
}

impl Proof<'_> {
    fn graph(&self) -> &(Cfg, Dominators) {
        self.graph.get_or_init(|| {
            let cfg = Cfg::new(self.function);
            let dominators = Dominators::new(&cfg);
            (cfg, dominators)
        })
    }

    /// The position in the layout of the block that an instruction was made for.
    fn home(&self, inst: Inst) -> usize {
        self.starts.partition_point(|&start| start <= inst.as_u32()) - 1
    }

    fn dominates(&self, home: usize, block: Block) -> bool {
        let dominates = |above| {
            let (cfg, dominators) = self.graph();
            cfg.is_reachable(above) && cfg.is_reachable(block) && dominators.dominates(above, block)
        };
        home == 0 || dominates(self.function.layout[home])
    }

    /// A phi names no block twice.
    fn phi_holds(&self, phi: Inst, block: Block, start: u32) -> bool {
        let (function, (cfg, _)) = (self.function, self.graph());
        let predecessors = cfg.predecessors(block);
        let is_predecessor = |from| {
            cfg.is_reachable(from)
                && predecessors
                    .binary_search_by_key(&cfg.position(from), |&it| cfg.position(it))
                    .is_ok()
        };
        let is_available = |reg, from| match function.def(function.resolve(reg)) {
            // All else that is made before a block's last phi is for the ends of its predecessors.
            RegDef::Inst(def)
                if (start..phi.as_u32()).contains(&def.as_u32())
                    && function.opcode(def) != Opcode::Phi =>
            {
                true
            }
            RegDef::Inst(def) => self.dominates(self.home(def), from),
            def => def != RegDef::None,
        };
        !predecessors.is_empty()
            && function.sources(phi).len() == 2 * predecessors.len()
            && function
                .phi_inputs(phi)
                .all(|(reg, from)| is_predecessor(from) && is_available(reg, from))
    }
}
