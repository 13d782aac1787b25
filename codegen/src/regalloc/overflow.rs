//! SGPR spills for which no lane of a VGPR is left.
//!
//! The slots are then cut into *pages*, each a dword of the frame with a slot in each lane. The few
//! VGPRs that there are serve as a direct-mapped cache of pages, so a spill or a reload is still one
//! lane instruction, after an exchange of pages if its own is not there. Neighbouring slots are used
//! together, and exchanges are rare.
//!
//! Which pages are held is known at every place. Edges that share a block at either end form a bundle,
//! and agree on the pages that the first of them had. Walks the wave CFG.
//!
//! An exchange runs with all lanes on. Exec waits in a pair of SGPRs, whose own values wait in two
//! lanes of another VGPR. So no SGPR needs to be free, and SCC does not change.

use crate::shared::machine::Emit;
use crate::shared::scratch::Scratch;
use cranelift_entity::{EntityRef, SecondaryMap};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::Op;
use wavelift_mir::{Block, Builder, Cfg, Function, Inst, Operand, PhysReg};

/// This pair is never reserved.
const BORROWED: u16 = 4;

#[derive(Clone, Copy)]
pub(super) struct Overflow<'a> {
    /// Holds the borrowed SGPRs.
    pub parking: PhysReg,
    /// For an offset that does not fit an instruction.
    pub address: PhysReg,
    pub cache: &'a [PhysReg],
    /// The slots of a page.
    pub page_size: u32,
    /// The offset in the frame of the first page.
    pub start: u32,
}

/// What one VGPR of the cache holds.
#[derive(Clone, Copy, Default)]
struct Line {
    page: Option<u32>,
    is_dirty: bool,
}

impl Overflow<'_> {
    /// The VGPRs that it takes besides the cache.
    pub const VGPRS: u32 = 2;

    /// The VGPR and the lane of a slot, while its page is held.
    pub fn place_of(self, slot: u32) -> (PhysReg, u32) {
        (self.cache[self.line_of(slot / self.page_size)], slot % self.page_size)
    }

    fn line_of(self, page: u32) -> usize {
        page as usize % self.cache.len()
    }

    /// Brings in the page that each of the lane instructions needs, given their slots.
    #[inline(never)]
    pub fn add_exchanges(
        self,
        function: &mut Function,
        slots: &SecondaryMap<Inst, Option<u32>>,
        target: &Target,
    ) {
        let cfg = Cfg::new(function);
        let bundles = bundles(function, &cfg);
        let mut agreed: SecondaryMap<Block, Option<Vec<Line>>> = SecondaryMap::new();
        let mut builder = Builder::new(function);
        for block in builder.function.layout.clone() {
            let empty = || vec![Line::default(); self.cache.len()];
            let mut lines = agreed[bundles[block.index()]].get_or_insert_with(empty).clone();
            let terminator = builder.function.terminator(block);
            for inst in builder.take(block) {
                builder.loc = builder.function[inst].loc;
                if let Some(page) = slots[inst].map(|slot| slot / self.page_size) {
                    self.exchange(
                        &mut builder,
                        &mut lines,
                        &[(self.line_of(page), Some(page))],
                        target,
                    );
                    lines[self.line_of(page)].is_dirty |=
                        builder.function.opcode(inst) == Op::V_WRITELANE_B32.into();
                } else if let Some(next) =
                    cfg.successors(block).first().filter(|_| inst == terminator)
                {
                    let as_now =
                        || lines.iter().map(|&line| Line { is_dirty: true, ..line }).collect();
                    let wanted = agreed[bundles[next.index()]].get_or_insert_with(as_now);
                    let pages: Vec<_> = wanted.iter().map(|line| line.page).enumerate().collect();
                    self.exchange(&mut builder, &mut lines, &pages, target);
                }
                builder.keep(inst);
            }
            builder.finish(block);
        }
    }

    /// Makes some lines hold other pages, or none.
    fn exchange(
        self,
        builder: &mut Builder,
        lines: &mut [Line],
        wanted: &[(usize, Option<u32>)],
        target: &Target,
    ) {
        if wanted.iter().all(|&(line, page)| lines[line].page == page) {
            return;
        }
        let (masks, parking) = (target.mask_ops(), Operand::Phys(self.parking));
        let saved = PhysReg::sgpr(BORROWED, target.mask_dwords());
        let halves =
            (0..saved.dwords()).map(|half| (saved.part(half, 1).into(), Operand::Imm(half.into())));
        for (half, lane) in halves.clone() {
            builder.emit(Op::V_WRITELANE_B32, &[parking], &[half, lane, parking]);
        }
        builder.emit(masks.mov, &[saved.into()], &[masks.exec.into()]);
        builder.emit(masks.mov, &[masks.exec.into()], &[Operand::Imm(-1)]);
        let scratch = Scratch::of_frame(builder.function, target, Some(self.address));
        for &(line, page) in wanted {
            if lines[line].page == page {
                continue;
            }
            let old = std::mem::replace(&mut lines[line], Line { page, is_dirty: false });
            if let Some(old) = old.page.filter(|_| old.is_dirty) {
                scratch.store(builder, self.cache[line].into(), self.start + 4 * old);
            }
            if let Some(page) = page {
                scratch.load(builder, self.cache[line].into(), self.start + 4 * page);
            }
        }
        builder.emit(masks.mov, &[masks.exec.into()], &[saved.into()]);
        halves.for_each(|(half, lane)| {
            _ = builder.emit(Op::V_READLANE_B32, &[half], &[parking, lane])
        });
    }
}

/// For each block, one that stands for the bundle of the edges into it.
fn bundles(function: &Function, cfg: &Cfg) -> Vec<Block> {
    let mut roots: Vec<Block> = (0..function.block_count()).map(Block::new).collect();
    let find = |roots: &mut [Block], mut block: Block| {
        while roots[block.index()] != block {
            roots[block.index()] = roots[roots[block.index()].index()];
            block = roots[block.index()];
        }
        block
    };
    for pair in function.layout.iter().flat_map(|&block| cfg.successors(block).windows(2)) {
        let [first, second] = [pair[0], pair[1]].map(|block| find(&mut roots, block));
        roots[second.index()] = first;
    }
    (0..roots.len()).map(|block| find(&mut roots, Block::new(block))).collect()
}
