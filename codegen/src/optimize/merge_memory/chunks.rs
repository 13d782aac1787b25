//! Cuts a group into the accesses that will stand for it.

use super::groups::{Group, Member};
use crate::shared::launch::explicit_bytes;
use crate::shared::overlap::is_unchanging;
use crate::shared::widths::has_access;
use wavelift_amdgpu::Target;
use wavelift_analysis::KnownBits;
use wavelift_mir::{AddressSpace, Function, Intrinsic, MemAccess, Reg};

const SIZES: [u32; 7] = [64, 32, 16, 12, 8, 4, 2];
const MAX_VECTOR_BYTES: u32 = 16;

/// One access in the place of several.
pub(super) struct Chunk {
    pub base: Option<Reg>,
    pub offset: i64,
    pub access: MemAccess,
    pub stores: bool,
    /// By offset.
    pub members: Vec<Member>,
}

impl Chunk {
    pub fn position(&self) -> usize {
        let positions = self.members.iter().map(|member| member.position);
        if self.stores { positions.max() } else { positions.min() }.unwrap_or(0)
    }
}

pub(super) struct Chunker<'a> {
    pub target: &'a Target,
    pub known: KnownBits,
    /// The most that the register allocator can hold in one operand.
    pub most_dwords: usize,
}

/// An offset whose address is a multiple of `align`.
#[derive(Clone, Copy)]
struct Anchor {
    offset: i64,
    align: u32,
}

impl Anchor {
    fn align_at(self, offset: i64) -> u32 {
        1 << (self.align | (offset - self.offset) as u32).trailing_zeros()
    }
}

impl Chunker<'_> {
    pub fn cut(&mut self, function: &Function, mut group: Group, chunks: &mut Vec<Chunk>) {
        let zeros = group.base.map_or(4, |it| self.known.get(function, it).trailing_zeros().min(4));
        let promised =
            group.members.iter().map(|it| Anchor { offset: it.offset, align: it.access.align });
        let known = Anchor { offset: 0, align: 1 << zeros };
        let anchor = promised.fold(known, |a, b| if b.align > a.align { b } else { a });
        group.members.sort_by_key(|member| member.offset);
        let readable = readable_end(function, &group);
        let mut rest = &group.members[..];
        while let [first, _, ..] = rest {
            let offset = if readable.is_some() { first.offset & !3 } else { first.offset };
            let mut access = first.access;
            access.align = anchor.align_at(offset).max(access.align);
            let count = SIZES.into_iter().find_map(|bytes| {
                access.bytes = bytes;
                self.exists(&access, group.stores).then_some(())?;
                members_within(rest, offset, bytes, readable)
            });
            if let Some(count) = count {
                let (base, stores, members) = (group.base, group.stores, rest[..count].to_vec());
                chunks.push(Chunk { base, offset, access, stores, members });
            }
            rest = &rest[count.unwrap_or(1)..];
        }
    }

    /// Outside global memory, an access that is not aligned is slower than its parts.
    fn exists(&self, access: &MemAccess, stores: bool) -> bool {
        if access.bytes > MAX_VECTOR_BYTES {
            return access.bytes as usize / 4 <= self.most_dwords
                && !stores
                && is_unchanging(access)
                && access.align >= 4
                && is_global(access);
        }
        has_access(access, self.target)
            && (is_global(access) || access.align >= access.bytes.min(4))
    }
}

fn is_global(access: &MemAccess) -> bool {
    matches!(access.space, AddressSpace::GLOBAL | AddressSpace::CONSTANT)
}

/// How far bytes that nothing asks for may be read: in the kernarg segment, up to what is known to be there.
fn readable_end(function: &Function, group: &Group) -> Option<i64> {
    let input = function.intrinsic(function.def_inst(group.base?)?)?;
    (input == Intrinsic::KernargSegmentPtr && !group.stores).then_some(())?;
    let last = group.members.iter().map(Member::end).max()?;
    Some((last.max(explicit_bytes(function).into()) + 3) & !3)
}

/// How many of the first members an access of `bytes` at `start` stands for, if it is worth making.
fn members_within(
    members: &[Member],
    start: i64,
    bytes: u32,
    readable: Option<i64>,
) -> Option<usize> {
    let end = start + i64::from(bytes);
    let fits = |member: &&Member| {
        let place = (member.offset - start) as u32 % 4;
        member.end() <= end && (place == 0 || place + member.access.bytes <= 4)
    };
    let (mut count, mut covered, mut covered_to) = (0, 0, start);
    for member in members.iter().take_while(fits) {
        covered += (member.end() - member.offset.max(covered_to)).max(0);
        (count, covered_to) = (count + 1, covered_to.max(member.end()));
    }
    let pays = match readable {
        // A scalar load's size is a power of two, and what it reads in vain holds SGPRs.
        Some(limit) => {
            let used = covered as u32;
            bytes >= 4 && bytes.is_power_of_two() && end <= limit && 2 * used > bytes
        }
        None => covered == i64::from(bytes),
    };
    (count > 1 && pays).then_some(count)
}
