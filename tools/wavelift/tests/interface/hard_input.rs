//! Input past the stated limits, very deep input, and input as people really save it.

use super::{Folder, KERNEL};
use std::process::Command;
use wavelift::{Compiler, Emit};

/// Runs a command with 1 GiB of address space and 20 seconds of CPU, and returns its status and messages.
fn capped(folder: &Folder, line: &str) -> (Option<i32>, String) {
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        "ulimit -v 1048576 && ulimit -t 20 && exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_wavelift"),
    ]);
    let output = shell.args(line.split(' ')).current_dir(folder.path("")).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into())
}

fn kernel(body: &str) -> String {
    format!("define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {{\n{body}\n ret void\n}}\n")
}

#[test]
fn what_is_past_a_limit_is_refused_quickly() {
    let folder = Folder::new();
    let copy = |ty: &str| {
        kernel(&format!("%v = load {ty}, ptr addrspace(1) %p\nstore {ty} %v, ptr addrspace(1) %p"))
    };
    let touch = |place: &str| {
        format!(
            "%at = getelementptr i8, {place}, i32 %n\nstore volatile i8 1, {} %at",
            place.rsplit_once(' ').unwrap().0
        )
    };
    let lds = format!(
        "@lds = addrspace(3) global [70000 x i8] undef\n{}",
        kernel(&touch("ptr addrspace(3) @lds"))
    );
    let stack = kernel(&format!(
        "%slot = alloca [1000000 x i8], addrspace(5)\n{}",
        touch("ptr addrspace(5) %slot")
    ));
    let squares = (0..20).map(|at| format!("%v{} = mul <128 x i4096> %v{at}, %v{at}\n", at + 1));
    let products = format!(
        "%v0 = load <128 x i4096>, ptr addrspace(1) %p\n{}store <128 x i4096> %v20, ptr addrspace(1) %p",
        squares.collect::<String>()
    );
    for (source, cause) in [
        (copy("i8000000"), "more than 4096 bits"),
        (copy("<1000000000 x i8>"), "more than 4096 elements"),
        (copy("[1000000000 x [1000 x i8]]"), "more than 4096 members"),
        (copy("[4096 x <4096 x i32>]"), "more than 65536 bytes"),
        (copy("<256 x i4096>"), "more than 65536 bytes"),
        (kernel(&"load volatile [4096 x i32], ptr addrspace(1) %p\n".repeat(1000)), "more than 2000000 instructions"),
        (kernel(&products), "more than 2000000 instructions"),
        (copy(&format!("{}i8{}", "[1 x ".repeat(100_000), "]".repeat(100_000))), "more than 100 deep"),
        ("@g = addrspace(1) global {[2000000000 x i8], i8} {[2000000000 x i8] zeroinitializer, i8 1}".into(), "initialiser"),
        (lds, "70000"),
        (stack, "100000"),
    ] {
        folder.write("k.ll", source);
        let (status, messages) = capped(&folder, "compile k.ll -o k.o");
        assert!(status == Some(1) && messages.contains(cause) && messages.contains("k.ll:"), "{cause}: {status:?} {messages:.400}");
    }
    let large = "@g = addrspace(1) global [2000000000 x i8] zeroinitializer";
    folder.write("k.ll", format!("{large}\n{}", kernel("store i8 1, ptr addrspace(1) @g")));
    let (_, messages) = capped(&folder, "run k.ll --grid 1 --block 1 --arg i32[1] --arg i32:0");
    assert!(
        messages.contains("more memory than the limit") && !messages.contains("malformed"),
        "{messages}"
    );
    for argument in ["i32[99999999999]", "out:99999999999:out.bin"] {
        let (status, messages) =
            capped(&folder, &format!("run fill.ll --grid 1 --block 1 --arg {argument}"));
        assert!(status == Some(2) && messages.contains("GiB"), "{status:?} {messages}");
    }
}

#[test]
fn deep_graphs_and_long_chains_fit_a_small_stack() {
    const COUNT: usize = 3000;
    let each = |line: &dyn Fn(usize) -> String| (0..COUNT).map(line).collect::<String>();
    let end = format!("store i32 %v{COUNT}, ptr addrspace(1) %p");
    let chain =
        each(&|n| format!("%s{n} = shl i32 %v{n}, 3\n%v{} = xor i32 %s{n}, %v{n}\n", n + 1));
    let nest = each(&|n| {
        format!(
            "%v{0} = add i32 %v{n}, %v{n}\n%c{n} = icmp eq i32 %v{0}, {n}\nbr i1 %c{n}, label %out, label %b{n}\nb{n}:\n",
            n + 1
        )
    });
    let calls = each(&|n| {
        format!("define internal void @f{n}() noinline {{\ncall void @f{}()\nret void\n}}\n", n + 1)
    });
    for source in [
        kernel(&format!("%v0 = add i32 %n, 1\n{chain}{end}")),
        kernel(&format!("%v0 = add i32 %n, 1\n{nest}{end}\nbr label %out\nout:")),
        format!("{calls}declare void @f{COUNT}()\n{}", kernel("call void @f0()")),
    ] {
        let compile =
            move || Compiler::new().threads(1).compile("k.ll", source, Emit::Obj).unwrap();
        assert!(
            std::thread::Builder::new()
                .stack_size(256 << 10)
                .spawn(compile)
                .unwrap()
                .join()
                .unwrap()
                .len()
                > COUNT
        );
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_code() {
    let compile = |source: &str| Compiler::new().compile("k.ll", source, Emit::Hsaco).unwrap();
    for variant in [
        KERNEL.replace('\n', "\r\n"),
        format!("\u{feff}{KERNEL}\n\n"),
        KERNEL.replace("  ", "\t").replace(", ", " ,\t"),
        KERNEL.replace("%next", "%größer").replace("loop:", "loop: ; 日本語")
            + " ; no last newline",
    ] {
        assert!(compile(&variant) == compile(KERNEL), "{variant}");
    }
}

#[test]
fn a_quoted_name_stays_whole() {
    let name = "a b: #{é}; .text";
    let source = KERNEL.replace("@fill", &format!("@\"{name}\""));
    let object = Compiler::new().compile("k.ll", &source, Emit::Hsaco).unwrap();
    assert_eq!(Compiler::new().inspect("k.hsaco", object).unwrap().kernels[0].name, name);
    let text =
        String::from_utf8(Compiler::new().compile("k.ll", &source, Emit::Asm).unwrap()).unwrap();
    assert!(
        text.lines()
            .filter(|line| line.contains("a b:"))
            .all(|line| line.contains('"') || line.contains('\'')),
        "{text}"
    );
}

#[test]
fn the_output_does_not_depend_on_threads() {
    let source: String = (0..40)
        .map(|n| KERNEL.replace("@fill", &format!("@k{n}")).replace("%i, 1", &format!("%i, {n}")))
        .collect();
    let compile =
        |threads| Compiler::new().threads(threads).compile("k.ll", &source, Emit::Hsaco).unwrap();
    assert!([1, 2, 7].into_iter().all(|threads| compile(threads) == compile(1)));
}

/// The comments make the text long enough to be read on several threads.
#[test]
fn bodies_read_on_threads_keep_their_lines_and_the_first_error() {
    let padding = format!(";{}\n", " ".repeat(16 << 10));
    let kernel = |n: u32| {
        let (scope, line) = (10 + 2 * n, 11 + 2 * n);
        format!(
            "define amdgpu_kernel void @k{n}(ptr addrspace(1) %out) !dbg !{scope} {{
            {padding}%field = getelementptr %pair, ptr addrspace(1) %out, i32 {n}, i32 1
            store i32 {n}, ptr addrspace(1) %field, !dbg !{line}
            ret void
            }}
            !{scope} = distinct !DISubprogram(name: \"k{n}\", file: !0, line: 1)
            !{line} = !DILocation(line: {}, scope: !{scope})\n",
            100 + n
        )
    };
    let header = "%pair = type { i8, i32 }\n!0 = !DIFile(filename: \"k.cl\", directory: \"\")\n";
    let source = header.to_owned() + &(0..40).map(kernel).collect::<String>();
    let compile = |source: &str, threads| {
        let text = Compiler::new().threads(threads).compile("k.ll", source, Emit::Asm);
        text.map(|text| String::from_utf8(text).unwrap()).map_err(|error| error.to_string())
    };
    let text = compile(&source, 4).unwrap();
    assert!((100..140).all(|line| text.contains(&format!(".loc 1 {line} "))), "{text}");
    assert_eq!(compile(&source, 1), Ok(text));

    let broken =
        source.replace("store i32 17,", "store i32 %first,").replace("i32 38,", "i32 %last,");
    assert!(compile(&broken, 4).unwrap_err().contains("%first"));
    assert_eq!(compile(&broken, 4), compile(&broken, 1));
}
