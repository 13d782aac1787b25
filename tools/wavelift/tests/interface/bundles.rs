//! A HIP library has an offload bundle for each file that it was linked from.

use super::Folder;
use super::modes::kernel;
use wavelift::{Compiler, Emit};

/// A bundle with a kernel that stores `value`, padded as a linker leaves it.
fn bundle(name: &str, value: i32, gpus: &[&str]) -> Vec<u8> {
    const ALIGN: usize = 4096;
    let source = kernel(name, "", &format!("%n = add i32 {value}, 0"));
    let mut header =
        [b"__CLANG_OFFLOAD_BUNDLE__", &(1 + gpus.len() as u64).to_le_bytes()[..]].concat();
    let mut contents = Vec::new();
    let compile = |gpu| Compiler::new().gpu(gpu).compile("k.ll", &source, Emit::Hsaco).unwrap();
    let devices = gpus.iter().map(|gpu| (format!("hipv4-amdgcn-amd-amdhsa--{gpu}"), compile(gpu)));
    for (id, object) in
        [("host-x86_64-unknown-linux-gnu-".into(), Vec::new())].into_iter().chain(devices)
    {
        let fields = [ALIGN + contents.len(), object.len(), id.len()];
        header.extend(fields.iter().flat_map(|&it| (it as u64).to_le_bytes()).chain(id.bytes()));
        contents.extend(object);
        contents.resize(contents.len().next_multiple_of(ALIGN), 0);
    }
    header.resize(ALIGN, 0);
    [header, contents].concat()
}

#[test]
fn every_bundle_is_read() {
    let (folder, both) = (Folder::new(), ["gfx942", "gfx1100"]);
    let parts =
        [("first", 1), ("same", 2), ("same", 2), ("local", 3), ("local", 1000), ("last", 4)];
    let library = parts.map(|(name, value)| bundle(name, value, &both)).concat();
    folder.write("lib", &library);
    folder.run("inspect lib").fails(1, "[gfx1100, gfx942]; choose one with --mcpu");
    for gpu in ["gfx942:xnack-", "gfx1100"] {
        let listed = folder.run(&format!("inspect lib --mcpu {gpu}")).success();
        let names = listed.lines().filter_map(|line| line.strip_prefix('@')?.split(' ').next());
        assert_eq!(Vec::from_iter(names), parts.map(|part| part.0));
        let run = format!("run lib --mcpu {gpu} --grid 1 --block 1 --arg i32[1]");
        for (name, value) in [parts[0], parts[1], parts[5]] {
            assert_eq!(
                folder.run(&format!("{run} --kernel {name}")).success(),
                format!("arg0: {value}\n")
            );
        }
        folder.run(&run).fails(1, "choose one with --kernel");
        folder.run(&format!("{run} --kernel local")).fails(1, "their code differs");
        let code =
            folder.run(&format!("inspect lib --mcpu {gpu} --kernel local --disassemble")).success();
        assert_eq!(
            (code.matches("@local").count(), code.matches("0x3e8").count()),
            (2, 1),
            "{code}"
        );
    }
    folder.write("less", bundle("first", 1, &both));
    folder.run("compare lib lib --mcpu gfx942 --fail-on-regression").success();
    let outcome = folder.run("compare lib less --mcpu gfx942 --fail-on-regression");
    assert!(
        outcome.status == 1 && outcome.stderr.contains("@last: the kernel is gone"),
        "{outcome:?}"
    );

    for (tail, cause) in [("CCOB", "compressed"), ("junk", "offload bundle 7 is malformed")] {
        folder.write("damaged", [&library, tail.as_bytes()].concat());
        folder.run("inspect damaged --mcpu gfx942").fails(1, cause);
    }
}
