//! What every task works with: LLVM's tools, the inputs, a temporary folder and the
//! `wavelift` command.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use tempfile::{NamedTempFile, TempDir};

use crate::selection::Selection;

pub(crate) type Error = Box<dyn std::error::Error + Send + Sync>;
pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

const LLVM_PACKAGES: &str = "llvm-22 llvm-22-tools clang-22 lld-22";
const LLVM_TOOLS: [&str; 7] = ["llc", "opt", "lli", "llvm-mc", "llvm-readelf", "ld.lld", "clang"];

/// It is `Sync`, so a check may spread its cases over threads.
pub(crate) struct Context {
    pub(crate) selection: Selection,
    llvm_tests: Option<PathBuf>,
    /// Whether LLVM's tests were asked for in vain.
    missed_llvm_tests: AtomicBool,
    debug: bool,
    temp: TempDir,
    temp_files: AtomicUsize,
    wavelift: OnceLock<std::result::Result<PathBuf, String>>,
    llvm_version: OnceLock<std::result::Result<String, String>>,
}

impl Context {
    /// Fails, saying what to install, unless LLVM 22 is there.
    pub(crate) fn new(
        llvm_tests: Option<PathBuf>,
        debug: bool,
        selection: Selection,
    ) -> Result<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        for tool in LLVM_TOOLS.map(llvm_name) {
            if !std::env::split_paths(&path).any(|folder| folder.join(&tool).is_file()) {
                let advice = format!("on Debian: apt-get install {LLVM_PACKAGES}");
                return Err(format!("{tool} is not on the PATH; {advice}").into());
            }
        }
        let (temp, temp_files) = (TempDir::new()?, AtomicUsize::new(0));
        let (wavelift, llvm_version) = (OnceLock::new(), OnceLock::new());
        let missed_llvm_tests = AtomicBool::new(false);
        Ok(Self {
            selection,
            llvm_tests,
            missed_llvm_tests,
            debug,
            temp,
            temp_files,
            wavelift,
            llvm_version,
        })
    }

    /// Has [`Self::wavelift`] start this command, and build none.
    pub(crate) fn using_command(self, command: Option<PathBuf>) -> Self {
        Self { wavelift: command.map_or(self.wavelift, |path| Ok(path).into()), ..self }
    }

    /// A file or folder of LLVM's own tests, if the user has named their folder.
    pub(crate) fn llvm_test(&self, relative: &str) -> Option<PathBuf> {
        self.missed_llvm_tests.fetch_or(self.llvm_tests.is_none(), Ordering::Relaxed);
        Some(self.llvm_tests.as_ref()?.join(relative))
    }

    /// Those of LLVM's tests on a subject, or none.
    pub(crate) fn llvm_tests(&self, subject: &str) -> Result<Vec<PathBuf>> {
        self.llvm_test(subject).map_or(Ok(Vec::new()), |folder| files(&folder, "*.ll"))
    }

    /// Whether LLVM's tests were asked for in vain since the last call.
    pub(crate) fn take_missed_llvm_tests(&self) -> bool {
        self.missed_llvm_tests.swap(false, Ordering::Relaxed)
    }

    /// A path that no other call returns, ending in `name`, in a folder deleted when the task ends.
    pub(crate) fn temp(&self, name: &str) -> PathBuf {
        let serial = self.temp_files.fetch_add(1, Ordering::Relaxed);
        self.temp.path().join(format!("{serial}-{name}"))
    }

    /// An LLVM 22 tool by its plain name: `llvm("llc")` starts `llc-22`.
    pub(crate) fn llvm(&self, tool: &str) -> Command {
        Command::new(llvm_name(tool))
    }

    /// A temporary file with the bitcode of a file of IR.
    pub(crate) fn bitcode_of(&self, text: &Path) -> Result<PathBuf> {
        let bitcode = self.temp("module.bc");
        self.llvm("llvm-as").arg(text).arg("-o").arg(&bitcode).checked()?;
        Ok(bitcode)
    }

    /// What llc writes for `source`.
    pub(crate) fn llc_output(&self, source: &[u8], flags: &[String]) -> Result<Vec<u8>> {
        self.kept((source, flags), || self.llvm("llc").args(flags).feed(source)?.bytes())
    }

    /// What one of LLVM's tools makes, which is kept under `target/llc` by a hash of the `inputs`
    /// that it depends on.
    pub(crate) fn kept(
        &self,
        inputs: impl Hash,
        make: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let mut hash = DefaultHasher::new();
        (self.llvm_version()?, inputs).hash(&mut hash);
        let folder = checkout().join("target/llc");
        let kept = folder.join(format!("{:016x}", hash.finish()));
        if let Ok(output) = fs::read(&kept) {
            return Ok(output);
        }
        let output = make()?;
        fs::create_dir_all(&folder)?;
        // Renaming a whole file into place keeps other threads from reading half of one.
        let mut fresh = NamedTempFile::new_in(&folder)?;
        fresh.write_all(&output)?;
        fresh.persist(kept)?;
        Ok(output)
    }

    fn llvm_version(&self) -> Result<&str> {
        let ask = || self.llvm("llc").arg("--version").text().map_err(|error| error.to_string());
        Ok(self.llvm_version.get_or_init(ask).as_deref().map_err(String::clone)?)
    }

    /// The `wavelift` command of this checkout, built on first use.
    pub(crate) fn wavelift(&self) -> Result<Command> {
        let built = self.wavelift.get_or_init(|| self.build().map_err(|error| error.to_string()));
        Ok(Command::new(built.clone()?))
    }

    fn build(&self) -> Result<PathBuf> {
        let mut cargo = cargo();
        // Selecting this package too keeps the dependencies' features as they were just built.
        let packages: &[&str] = if self.debug { &["--package", "xtask"] } else { &["--release"] };
        cargo.args(["build", "--package", "wavelift", "--bin", "wavelift"]).args(packages);
        let messages = cargo.arg("--message-format=json-render-diagnostics");
        let messages = messages.current_dir(checkout()).text()?;
        let executable = messages.lines().rev().find_map(|line| {
            let message: serde_json::Value = serde_json::from_str(line).ok()?;
            message["executable"].as_str().map(PathBuf::from)
        });
        Ok(executable.ok_or("cargo built no wavelift executable")?)
    }
}

/// A path in `tools/xtask/inputs`.
pub(crate) fn input(relative: &str) -> PathBuf {
    checkout().join("tools/xtask/inputs").join(relative)
}

/// The files of a folder of the inputs whose names match.
pub(crate) fn inputs(folder: &str, pattern: &str) -> Result<Vec<PathBuf>> {
    files(&input(folder), pattern)
}

/// The files of a folder whose names match, sorted. Finding none is an error, so that a check
/// cannot pass on nothing.
pub(crate) fn files(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(|e| format!("{}: {e}", folder.display()))? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(|name| matches(pattern, name)) {
            files.push(entry.path());
        }
    }
    ensure(!files.is_empty(), format_args!("{} holds no {pattern}", folder.display()))?;
    files.sort();
    Ok(files)
}

/// Something that `.ci/install` puts under `target/tools`.
pub(crate) fn installed(relative: &str) -> Result<PathBuf> {
    let path = checkout().join("target/tools").join(relative);
    if path.exists() {
        Ok(path)
    } else {
        Err(format!("{} is missing; run .ci/install", path.display()).into())
    }
}

/// Fails with the message unless the condition holds.
pub(crate) fn ensure(holds: bool, message: impl std::fmt::Display) -> Result {
    if holds { Ok(()) } else { Err(message.to_string().into()) }
}

/// Whether the text is the pattern, in which `*` stands for any text.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(start).is_some_and(|text| {
        (0..=text.len()).any(|skipped| text.get(skipped..).is_some_and(|text| matches(rest, text)))
    })
}

/// The same for several patterns, with spaces between them.
pub(crate) fn matches_any(patterns: &str, text: &str) -> bool {
    patterns.split(' ').any(|pattern| matches(pattern, text))
}

pub(crate) fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

fn llvm_name(tool: &str) -> String {
    format!("{tool}-22")
}

/// The root of this checkout.
pub(crate) fn checkout() -> &'static Path {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest.ancestors().nth(2).unwrap_or(manifest)
}

/// A file's name without its folder and extension.
pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Running a command that must succeed. The error quotes the command and its messages.
pub(crate) trait Run {
    /// Makes `input` the command's standard input.
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Result<&mut Self>;

    /// Both output streams.
    fn checked(&mut self) -> Result<Output>;

    /// Standard output.
    fn bytes(&mut self) -> Result<Vec<u8>> {
        Ok(self.checked()?.stdout)
    }

    /// Standard output, as text.
    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8(self.bytes()?)?)
    }
}

impl Run for Command {
    fn feed(&mut self, input: impl AsRef<[u8]>) -> Result<&mut Self> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input.as_ref())?;
        file.rewind()?;
        Ok(self.stdin(file))
    }

    fn checked(&mut self) -> Result<Output> {
        let output = self.output().map_err(|error| format!("cannot start {self:?}: {error}"))?;
        if output.status.success() {
            return Ok(output);
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        Err(format!("{self:?}: {}\n{}", output.status, messages.trim_end()).into())
    }
}
