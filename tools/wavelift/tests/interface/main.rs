//! The commands and the library, as a user calls them.

mod assembly;
mod bundles;
mod command;
mod hard_input;
mod inputs;
mod library;
mod linking;
mod many_kernels;
mod modes;
mod names;
mod reports;
mod resume;
mod run;
mod symbols;
mod tracing;
mod translation;
mod uniformity;

use std::fs;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const KERNEL: &str = "
define amdgpu_kernel void @fill(ptr addrspace(1) %out) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %unused = mul i32 %i, %i
  %next = add i32 %i, 1
  store volatile i32 %next, ptr addrspace(1) %out
  %more = icmp ult i32 %i, %id
  br i1 %more, label %loop, label %done
done:
  ret void
}";

/// A folder to run commands in. It starts with [`KERNEL`] in `fill.ll`.
struct Folder(TempDir);

#[derive(Debug)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("fill.ll", KERNEL);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavelift"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    fn pipe(&self, input: &str, line: &str) -> Outcome {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind()).unwrap();
        let output = self.command(line).stdin(stdin).output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Outcome {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    fn run(&self, line: &str) -> Outcome {
        self.pipe("", line)
    }
}

impl Outcome {
    /// The standard output of a command that must have succeeded.
    #[track_caller]
    fn success(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    fn fails(&self, status: i32, cause: &str) {
        assert!(
            self.status == status && self.stderr.contains(cause) && self.stdout.is_empty(),
            "{self:?}"
        );
    }
}
