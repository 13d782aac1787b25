//! The compiler that Wavelift is measured against.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use crate::context::{Context, Result, Run, cargo, checkout};
use crate::corpus::Kernel;

pub(super) enum Rival {
    Llc,
    /// The release build of another commit. How a file was written decides how it lies in the page
    /// cache, which can change its start by a fifth. So both commands are fresh copies.
    Commit {
        name: String,
        command: PathBuf,
        ours: PathBuf,
    },
}

impl Rival {
    pub fn new(cx: &Context, commit: Option<&str>) -> Result<Self> {
        let Some(name) = commit else { return Ok(Self::Llc) };
        let (tree, target) = (cx.temp("tree"), checkout().join("target/against"));
        fs::create_dir(&tree)?;
        let mut git = Command::new("git");
        let archive = git.args(["archive", "--end-of-options", name]).current_dir(checkout());
        // Files are dated now, so that cargo keeps nothing of another commit.
        Command::new("tar").arg("-xm").feed(archive.bytes()?)?.current_dir(&tree).checked()?;
        let mut build = cargo();
        build.args(["build", "--release", "--target-dir"]).arg(&target).current_dir(&tree);
        build.checked()?;
        let [command, ours] = ["wavelift"; 2].map(|name| cx.temp(name));
        fs::copy(target.join("release/wavelift"), &command)?;
        fs::copy(cx.wavelift()?.get_program(), &ours)?;
        Ok(Self::Commit { name: name.to_owned(), command, ours })
    }

    /// The command that is timed against it.
    pub fn ours(&self, cx: &Context) -> Result<Command> {
        match self {
            Self::Llc => cx.wavelift(),
            Self::Commit { ours, .. } => Ok(Command::new(ours)),
        }
    }

    /// The file that it compiles for a kernel.
    pub fn input<'a>(&self, kernel: &'a Kernel) -> &'a Path {
        if matches!(self, Self::Llc) { &kernel.peer } else { &kernel.path }
    }

    /// The command that writes an object on one thread, less its input, level and output.
    pub fn command(&self, cx: &Context) -> Command {
        match self {
            Self::Llc => {
                let mut llc = cx.llvm("llc");
                llc.arg("-filetype=obj");
                llc
            }
            Self::Commit { command, .. } => on_one_thread(Command::new(command)),
        }
    }

    pub fn compile(&self, cx: &Context, kernel: &Kernel) -> Result<Vec<u8>> {
        if matches!(self, Self::Llc) {
            return kernel.compile_with_llc(cx, "-O2", "obj");
        }
        let mut command = self.command(cx);
        command.arg(&kernel.path).args(kernel.target_flags());
        command.args(["--emit=obj", "-o", "-"]).bytes()
    }
}

impl fmt::Display for Rival {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Llc => "llc",
            Self::Commit { name, .. } => name,
        })
    }
}

pub(super) fn on_one_thread(mut wavelift: Command) -> Command {
    wavelift.args(["compile", "-j", "1"]);
    wavelift
}
