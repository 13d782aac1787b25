//! Inline assembly, whose instructions become ordinary ones.
//!
//! They are followed in order with a table of what each register holds, and every result gets a new
//! virtual register. So no register of the text is real, not even one that it names: the allocator,
//! the waits and the hazards treat the code as any other.
//!
//! ```text
//! asm "v_add_u32 v9, $1, $1 \n v_xor_b32 $0, v9, $1", "=v,v,~{v9}"
//!     is assembled as    v_add_u32 v9, v4, v4       v_xor_b32 v0, v9, v4
//!     and selected as    %5 = V_ADD_U32 %1, %1      %6 = V_XOR_B32 %5, %1
//! ```

mod rename;

use super::Selector;
use super::value::{Dword, Value};
use crate::shared::assembly::Assembly;
use rename::Renamer;
use smallvec::SmallVec;
use wavelift_mir::{Error, PhysSet, Reg};

type Dwords = SmallVec<[Dword; 8]>;

impl Selector<'_> {
    pub(super) fn inline_assembly(&mut self) -> Result<(), Error> {
        let constant = |reg| {
            let dwords = Some(self.all_dwords(reg)).filter(|dwords| dwords.len() <= 2)?;
            dwords.into_iter().collect::<Value>().constant()
        };
        let assembly = Assembly::read(
            self.function(),
            self.inst,
            self.out.target,
            PhysSet::default(),
            constant,
        )?;
        let inputs: Vec<_> =
            assembly.inputs.iter().map(|&(it, place)| (place, self.all_dwords(it))).collect();
        let loc = self.out.loc;
        let mut renamer = Renamer::new(&mut self.out, assembly.outputs.iter().map(|it| it.1));
        inputs.iter().for_each(|(place, dwords)| renamer.receive(*place, dwords));
        for (index, statement) in assembly.statements.iter().enumerate() {
            let later = &assembly.statements[index + 1..];
            renamer.follow(&statement.inst, later).map_err(|why| assembly.refusal(index, &why))?;
        }
        let results: Result<Vec<_>, _> = assembly
            .outputs
            .iter()
            .map(|&(it, place)| renamer.read(place).map(|dwords| (it, dwords)))
            .collect();
        let results =
            results.map_err(|why| Error::unsupported(loc, format_args!("assembly that {why}")))?;
        results.iter().for_each(|(result, dwords)| self.define(*result, dwords));
        Ok(())
    }

    fn all_dwords(&self, reg: Reg) -> Dwords {
        (0..self.function().ty(reg).dwords()).map(|index| self.dword(reg, index)).collect()
    }
}
