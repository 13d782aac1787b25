//! No name of the input can steer the terminal that a command writes to.

use super::{Folder, KERNEL};

#[test]
fn control_characters_are_shown_as_escapes() {
    const ESCAPES: &str = r"\1B[2J\07\0D\C2\9B\E2\80\AE";
    let (folder, file) = (Folder::new(), "k\x1b[2J.ll");
    let rename = |text: String, name: &str| {
        text.replace(name, &format!("{}\"{}{ESCAPES}\"", &name[..1], &name[1..]))
    };
    let source = ["@fill", "%out", "%next", "%loop"].into_iter().fold(KERNEL.into(), rename);
    let source = source.replace("loop:", &format!("\"loop{ESCAPES}\":"));
    folder.write(file, &source);
    folder.write(
        "lds.ll",
        rename("@big = addrspace(3) global [70000 x i8] poison".into(), "@big")
            + &source.replace(
                "  ret",
                &format!("store volatile i8 0, ptr addrspace(3) @\"big{ESCAPES}\"\nret"),
            ),
    );
    folder.write("raw.ll", "define void @\"\x1b[2J\u{9b}\"() { oops }");
    folder.write("argument.ll", rename(KERNEL.into(), "%out"));
    for (line, status) in [
        ("uniformity FILE", 0),
        ("uniformity FILE --json", 0),
        ("uniformity FILE --why %more", 0),
        ("uniformity FILE --why %none", 1),
        ("opt FILE", 0),
        (
            "opt FILE --passes print<cycles>,print<uniformity>,print<predicates>,print<attributor>",
            0,
        ),
        ("inspect FILE --disassemble", 0),
        ("inspect FILE --why workitem-id-x", 0),
        ("inspect FILE --json", 0),
        ("regs FILE", 0),
        ("compare FILE --b-flags=-O0 --all", 0),
        ("compile FILE", 1),
        ("compile argument.ll", 0),
        ("compile lds.ll", 1),
        ("compile raw.ll", 1),
        ("run FILE --grid 1 --block 1 --arg u64:0", 1),
    ] {
        let outcome = folder.run(&line.replace("FILE", file));
        let is_raw = |c: char| c.is_control() && !"\n\t".contains(c) || c == '\u{202e}';
        let shown = format!("{}{}", outcome.stdout, outcome.stderr);
        assert!(outcome.status == status && !shown.contains(is_raw), "{line}: {outcome:?}");
    }
}
