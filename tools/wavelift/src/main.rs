//! The `wavelift` command.

fn main() -> std::process::ExitCode {
    wavelift::command_main()
}
