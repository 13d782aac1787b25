//! The `wavelift` command.

/// glibc maps each large block afresh and unmaps it when it is freed, until it has seen one of that
/// size freed. From then on it reuses their pages.
const LARGEST_REUSED_BLOCK: usize = 4 << 20;

fn main() -> std::process::ExitCode {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(LARGEST_REUSED_BLOCK)));
    wavelift::command_main()
}
