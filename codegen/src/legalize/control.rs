//! Phis, and the branches and loops that some expansions need.

use super::{Elements, Legalizer, Regs, S32, legal, packed};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavelift_mir::{Block, Function, Inst, Operand, Reg};

/// The blocks that each block of the input has become.
pub(super) struct Layout {
    input: Block,
    added: SecondaryMap<Block, Vec<Block>>,
}

impl Layout {
    pub fn new(entry: Block) -> Self {
        Self { input: entry, added: SecondaryMap::new() }
    }

    pub fn enter(&mut self, input: Block) {
        self.input = input;
    }

    /// The block being written.
    pub fn current(&self) -> Block {
        self.last_of(self.input)
    }

    fn last_of(&self, input: Block) -> Block {
        self.added[input].last().copied().unwrap_or(input)
    }

    pub fn apply(&self, function: &mut Function) {
        let with_added = |&input| std::iter::once(input).chain(self.added[input].iter().copied());
        function.layout = function.layout.iter().flat_map(with_added).collect();
    }
}

impl Legalizer<'_> {
    /// Keeps a phi of a legal type. Any other becomes a phi for each part, without inputs so far.
    pub(super) fn split_phi(&mut self, phi: Inst) {
        let result = self.function().result(phi);
        let ty = self.ty(result);
        if packed::is_packable(ty) {
            let dwords = (0..ty.dwords()).map(|_| self.builder.phi(S32, [])).collect();
            return self.packed_phis.push((phi, dwords));
        }
        self.phis.push(phi);
        if legal::is_plain(ty) {
            return self.builder.keep(phi);
        }
        let elements: Elements = (0..ty.lanes())
            .map(|_| self.fresh(ty.element().bits(), |this, ty| this.builder.phi(ty, [])))
            .collect();
        self.define(result, &elements);
    }

    pub(super) fn unpack_phis(&mut self) {
        while let Some((phi, dwords)) = self.packed_phis.get(self.unpacked_phis).cloned() {
            let result = self.function().result(phi);
            let elements = self.unpack(&dwords, 0, self.ty(result));
            self.define(result, &elements);
            self.unpacked_phis += 1;
        }
    }

    /// Packs each input at the end of the block that it comes from.
    #[inline(never)]
    pub(super) fn complete_packed_phis(&mut self) {
        for (phi, dwords) in std::mem::take(&mut self.packed_phis) {
            self.builder.loc = self.function()[phi].loc;
            let mut sources = vec![SmallVec::<[Operand; 8]>::new(); dwords.len()];
            for (input, from) in self.function().phi_inputs(phi).collect::<Vec<_>>() {
                let from = self.layout.last_of(from);
                let terminator = self.builder.function.insts_mut(from).pop();
                let elements = self.elements(input);
                for (sources, dword) in sources.iter_mut().zip(self.pack(&elements)) {
                    sources.extend([Operand::Reg(dword), from.into()]);
                }
                self.builder.pending().extend(terminator);
                self.builder.finish(from);
            }
            for (dword, sources) in dwords.into_iter().zip(sources) {
                self.set_phi_inputs(dword, &sources);
            }
        }
    }

    pub(super) fn complete_phis(&mut self) {
        let mut inputs = Vec::new();
        for phi in std::mem::take(&mut self.phis) {
            inputs.clear();
            inputs.extend(self.function().phi_inputs(phi));
            let result = self.function().result(phi);
            for lane in 0..self.ty(result).lanes() {
                let element = self.element(result, lane);
                for (index, part) in self.parts(element).into_iter().enumerate() {
                    let mut sources = SmallVec::<[Operand; 8]>::new();
                    for &(input, from) in &inputs {
                        let input = self.element(input, lane);
                        sources.push(self.parts(input)[index].into());
                        sources.push(self.layout.last_of(from).into());
                    }
                    self.set_phi_inputs(part, &sources);
                }
            }
        }
    }

    fn set_phi_inputs(&mut self, result: Reg, sources: &[Operand]) {
        let phi = self.function().def_inst(result).expect("a phi defines it");
        self.builder.function.set_sources(phi, sources);
    }

    /// Ends the current block, which has its terminator, and returns it.
    fn continue_in(&mut self, next: Block) -> Block {
        let ended = self.layout.current();
        self.builder.finish(ended);
        self.layout.added[self.layout.input].push(next);
        ended
    }

    /// Runs one of two pieces of code, and gives its results.
    pub(super) fn either(
        &mut self,
        condition: Reg,
        then: impl FnOnce(&mut Self) -> Regs,
        otherwise: impl FnOnce(&mut Self) -> Regs,
    ) -> Regs {
        match self.function().const_bits(condition) {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None => {}
        }
        let [first, second, join] = [(); 3].map(|()| self.builder.function.new_block());
        self.builder.branch_if(condition, first, second);
        self.continue_in(first);
        let if_true = then(self);
        self.builder.branch(join);
        let first = self.continue_in(second);
        let if_false = otherwise(self);
        self.builder.branch(join);
        let second = self.continue_in(join);
        let pairs = if_true.into_iter().zip(if_false);
        pairs.map(|(a, b)| self.builder.phi(self.ty(a), [(a, first), (b, second)])).collect()
    }

    /// Runs `body` at least once. It takes the loop's variables, and gives their next values and
    /// whether to go round again. The result is the last of those values.
    pub(super) fn repeat(
        &mut self,
        initial: &[Reg],
        body: impl FnOnce(&mut Self, &[Reg]) -> (Regs, Reg),
    ) -> Regs {
        let [header, exit] = [(); 2].map(|()| self.builder.function.new_block());
        self.builder.branch(header);
        let before = self.continue_in(header);
        // With only their first inputs, known bits would take the variables for constants.
        let variables: Regs =
            initial.iter().map(|&first| self.builder.phi(self.ty(first), [])).collect();
        let (next, again) = body(self, &variables);
        self.builder.branch_if(again, header, exit);
        let latch = self.continue_in(exit);
        for ((&variable, &first), &later) in variables.iter().zip(initial).zip(&next) {
            self.set_phi_inputs(
                variable,
                &[first.into(), before.into(), later.into(), latch.into()],
            );
        }
        next
    }
}
