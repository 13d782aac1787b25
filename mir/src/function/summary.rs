//! What a function has ever held, so that a pass can skip one without a look.

use crate::{Inst, Intrinsic, Opcode};
use cranelift_entity::EntitySet;

/// Opcodes beyond so many share bits, which only makes answers less sharp.
const OPCODES: usize = 2048;

/// A bit for each opcode and each intrinsic. None is ever cleared.
#[derive(Clone, Debug, Default)]
pub(super) struct Summary {
    opcodes: [u64; OPCODES / 64],
    intrinsics: [u64; Intrinsic::COUNT.div_ceil(64)],
    /// The instructions that have had an opcode which [links](Opcode::links).
    pub links: EntitySet<Inst>,
}

impl Summary {
    #[inline]
    pub fn add(&mut self, inst: Inst, opcode: Opcode) {
        self.opcodes[opcode.index() % OPCODES / 64] |= 1 << (opcode.index() % 64);
        if opcode.links() {
            self.add_link(inst);
        }
    }

    #[cold]
    pub fn add_link(&mut self, inst: Inst) {
        self.links.insert(inst);
    }

    #[inline]
    pub fn add_intrinsic(&mut self, intrinsic: Intrinsic) {
        self.intrinsics[intrinsic as usize / 64] |= 1 << (intrinsic as usize % 64);
    }
}

impl super::Function {
    /// False if no instruction of the function has ever had this opcode.
    #[inline]
    pub fn may_have(&self, opcode: impl Into<Opcode>) -> bool {
        let index = opcode.into().index();
        self.summary.opcodes[index % OPCODES / 64] >> (index % 64) & 1 != 0
    }

    #[inline]
    pub fn may_have_any<T: Into<Opcode>>(&self, opcodes: impl IntoIterator<Item = T>) -> bool {
        opcodes.into_iter().any(|opcode| self.may_have(opcode))
    }

    /// The same for a kind of generic opcode.
    pub fn may_have_kind(&self, is_of_kind: impl Fn(Opcode) -> bool) -> bool {
        let words =
            (0..).step_by(64).zip(self.summary.opcodes).take(Opcode::GENERIC.len().div_ceil(64));
        words.into_iter().any(|(first, mut word)| {
            while word != 0 {
                let index: usize = first + word.trailing_zeros() as usize;
                if Opcode::GENERIC.get(index).is_some_and(|&opcode| is_of_kind(opcode)) {
                    return true;
                }
                word &= word - 1;
            }
            false
        })
    }

    /// The instructions that [link](Opcode::links), in layout order. No other is looked at, so work
    /// on the whole module need not bring each function into the cache.
    pub fn links(&self) -> impl Iterator<Item = Inst> + '_ {
        let links = &self.summary.links;
        let blocks = if links.is_empty() { &[] } else { &self.layout[..] };
        let insts = blocks.iter().flat_map(|&block| self.insts(block).iter().copied());
        insts.filter(|&inst| links.contains(inst) && self.opcode(inst).links())
    }

    /// False if no instruction of the function has ever been this intrinsic.
    #[inline]
    pub fn may_use(&self, intrinsic: Intrinsic) -> bool {
        self.summary.intrinsics[intrinsic as usize / 64] >> (intrinsic as usize % 64) & 1 != 0
    }
}

#[cfg(test)]
mod tests {
    use crate::{Builder, Function, Opcode, Operand, Symbol, Type};

    #[test]
    fn links_follow_edits_and_renumbering() {
        let mut function = Function::new(Symbol::from_u32(0));
        let block = function.new_block();
        function.layout.push(block);
        let mut builder = Builder::new(&mut function);
        for number in 1..=4 {
            let opcode = if number == 3 { Opcode::Copy } else { Opcode::GlobalValue };
            builder.value(opcode, Type::S64, &[Operand::symbol(Symbol::from_u32(number))]);
        }
        builder.finish(block);
        let named = |function: &Function| -> Vec<u32> {
            function.links().map(|it| function.named_symbol(it).unwrap().as_u32()).collect()
        };
        assert_eq!(named(&function), [1, 2, 4]);
        function.insts_mut(block).remove(0);
        function.set_opcode(function.insts(block)[0], Opcode::Copy);
        function.set_opcode(function.insts(block)[1], Opcode::GlobalValue);
        assert_eq!(named(&function), [3, 4]);
        assert_eq!(named(&function.compacted(1)), [3, 4]);
    }
}
