//! Readies glibc's heap for the command, so that it takes few page faults.
//!
//! Every step is a plain allocation. Under another allocator, or without huge pages, it only gains nothing.

use crate::Compiler;
use allocator_api2::vec::Vec as VecIn;
use hugealloc::HugeAlloc;
use std::hint::black_box;
use std::sync::Once;

const HUGE_PAGE: usize = 2 << 20;
/// How much of a thread's heap is in huge pages. Each takes memory only once it is touched.
const IN_HUGE_PAGES: usize = 6 * HUGE_PAGE;
/// A shorter text needs so few small pages that a huge one takes longer on average. In a virtual
/// machine, the host must now and then supply all of it afresh.
const BYTES_WORTH_HUGE_PAGES: u64 = 32 << 10;
/// No freed block is this large yet, so one is cut from the end of the heap.
const PROBE: usize = 256 << 10;
/// More than glibc adds to a block.
const HEADER: usize = 64;

/// glibc maps each large block afresh and unmaps it when it is freed, until it has seen one of that
/// size freed. From then on it reuses their pages.
fn reuse_large_blocks() {
    drop(black_box(Vec::<u8>::with_capacity(IN_HUGE_PAGES + 2 * HUGE_PAGE)));
}

/// For the main thread, before it makes anything of an input.
pub(super) fn expect_input(bytes: u64) {
    static ONCE: Once = Once::new();
    if bytes >= BYTES_WORTH_HUGE_PAGES {
        ONCE.call_once(|| {
            reuse_large_blocks();
            use_huge_pages();
        });
    }
}

/// A new compiler, whose other threads do the same.
pub(super) fn compiler() -> Compiler {
    Compiler { prepare_thread: Some(use_huge_pages), ..Compiler::new() }
}

/// Makes the calling thread's next allocations come from huge pages.
fn use_huge_pages() {
    let address = |block: Vec<u8>| block.as_ptr().addr();
    let end_of_heap = address(black_box(Vec::with_capacity(PROBE)));
    // The advice to the kernel stays with these addresses after the block is freed.
    let huge = black_box(VecIn::<u8, _>::with_capacity_in(IN_HUGE_PAGES, HugeAlloc));
    // Aligning it has left a gap of small pages, which would be used first.
    let gap = huge.as_ptr().addr().saturating_sub(end_of_heap + HEADER);
    black_box(Vec::<u8>::with_capacity(gap.min(HUGE_PAGE)).leak());
}
