//! Runs each `PASS/NAME.ll` beside this file. Its comments say what to run, and what must come out:
//!
//! | line | meaning |
//! | --- | --- |
//! | `; RUN: opt --passes a,b` | the command, to which the file and `--verify` are added |
//! | `; CHECK: text` | a later line of the output than the last one matched has the text |
//! | `; CHECK-NOT: text` | no line has it between the matches before and after |
//!
//! In a text, `...` stands for anything. The checks must also fail under `--skip-pass PASS`, which
//! shows that they are about that pass.

use libtest_mimic::{Arguments, Failed, Trial};
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let list = |folder: &Path| {
        let entries = folder.read_dir().expect("the folder of file tests can be read");
        entries.map(|entry| entry.expect("its entries can be read").path()).collect::<Vec<_>>()
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let folders = list(&root).into_iter().filter(|path| path.is_dir());
    let mut files: Vec<PathBuf> = folders.flat_map(|folder| list(&folder)).collect();
    files.sort();
    assert!(!files.is_empty(), "there are no file tests in {}", root.display());
    let trial = |file: PathBuf| {
        let name = file.strip_prefix(&root).unwrap_or(&file).display().to_string();
        Trial::test(name, move || run(&file))
    };
    libtest_mimic::run(&Arguments::from_args(), files.into_iter().map(trial).collect()).exit();
}

fn run(file: &Path) -> Result<(), Failed> {
    let source = std::fs::read_to_string(file)?;
    let line = source.lines().find_map(|line| line.strip_prefix("; RUN: ")).ok_or("no RUN line")?;
    let pass = file.parent().and_then(Path::file_name).ok_or("no folder")?;
    let output = |more: &[&std::ffi::OsStr]| -> Result<String, Failed> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavelift"));
        let done = command.args(line.split(' ')).arg(file).arg("--verify").args(more).output()?;
        match done.status.success() {
            true => Ok(String::from_utf8(done.stdout)?),
            false => Err(String::from_utf8(done.stderr)?.into()),
        }
    };
    let text = output(&[])?;
    check(&source, &text).map_err(|why| format!("{why}\n{text}"))?;
    match check(&source, &output(&["--skip-pass".as_ref(), pass])?) {
        Ok(()) => Err("the checks hold without the pass".into()),
        Err(_) => Ok(()),
    }
}

fn check(source: &str, output: &str) -> Result<(), String> {
    let (mut lines, mut banned) = (output.lines(), Vec::new());
    let mut advance = |wanted: Option<&str>, banned: &[&str]| {
        for line in lines.by_ref() {
            if wanted.is_some_and(|text| has(line, text)) {
                return Ok(());
            }
            if let Some(text) = banned.iter().find(|text| has(line, text)) {
                return Err(format!("`{text}` is in `{line}`"));
            }
        }
        wanted.map_or(Ok(()), |text| Err(format!("`{text}` is missing")))
    };
    for line in source.lines() {
        banned.extend(line.strip_prefix("; CHECK-NOT: "));
        if let Some(text) = line.strip_prefix("; CHECK: ") {
            advance(Some(text), &std::mem::take(&mut banned))?;
        }
    }
    advance(None, &banned)
}

fn has(line: &str, text: &str) -> bool {
    text.split("...").try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}
