//! Each function's wave size and modes, and the features that choose them.

use super::Folder;
use wavelift::emulator::{self, Arg, Launch};
use wavelift::{Compiler, Emit};

/// Counts the lanes of its wave.
pub(super) const COUNT: &str = "
define LINKAGE i32 @count() FEATURES {
  %lanes = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %wide = call i64 @llvm.ctpop.i64(i64 %lanes)
  %count = trunc i64 %wide to i32
  ret i32 %count
}";

/// A kernel that stores what `body` leaves in `%n`, for each lane.
pub(super) fn kernel(name: &str, features: &str, body: &str) -> String {
    format!(
        "
define amdgpu_kernel void @{name}(ptr addrspace(1) %out) \"target-features\"=\"{features}\" {{
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  {body}
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %n, ptr addrspace(1) %at
  ret void
}}"
    )
}

pub(super) fn stored(object: &[u8], kernel: &str) -> Vec<i32> {
    let mut launch = Launch::new([1; 3], [64, 1, 1], [Arg::buffer(&[0i32; 64])]).strict();
    launch.kernel = Some(kernel.into());
    emulator::run(object, &launch).unwrap().buffer(0)
}

pub(super) fn both_sizes(body: &str) -> String {
    kernel("wide", "+wavefrontsize64", body) + &kernel("narrow", "+wavefrontsize32,+cumode", body)
}

fn rdna() -> Compiler {
    Compiler::new().gpu("gfx1100").verify(true)
}

fn assembly(compiler: &Compiler, source: &str) -> String {
    String::from_utf8(compiler.compile("k.ll", source, Emit::Asm).unwrap()).unwrap()
}

fn refusal(compiler: &Compiler, source: &str) -> String {
    compiler.compile("k.ll", source, Emit::Obj).unwrap_err().message().to_owned()
}

#[test]
fn kernels_of_both_sizes_share_their_callees() {
    let outer = "\ndefine i32 @outer() noinline {\n %n = call i32 @count()\n ret i32 %n\n}";
    for (linkage, attributes) in
        [("internal", ""), ("", "noinline"), ("linkonce_odr", "alwaysinline")]
    {
        let count = COUNT.replace("LINKAGE", linkage).replace("FEATURES", attributes);
        for callee in ["count", "outer"] {
            let source = both_sizes(&format!("%n = call i32 @{callee}()")) + &count + outer;
            for compiler in [rdna(), rdna().optimize(false)] {
                let object = compiler.compile("k.ll", &source, Emit::Hsaco).unwrap();
                assert_eq!(stored(&object, "wide"), [64; 64], "{source}");
                assert_eq!(stored(&object, "narrow"), [32; 64], "{source}");
                let kernels = compiler.inspect("k.ll", &source).unwrap().kernels;
                let mode = |index: usize| kernels[index].descriptor["workgroup_processor_mode"];
                assert_eq!(
                    [kernels[0].wave_size, mode(0), kernels[1].wave_size, mode(1)],
                    [64, 1, 32, 0]
                );
            }
        }
    }
}

#[test]
fn a_function_that_is_called_by_address_takes_its_callers_size() {
    let table = "\n@table = addrspace(1) global ptr @count";
    let indirect = "%f = load ptr, ptr addrspace(1) @table\n%n = call i32 %f()";
    let count = COUNT.replace("LINKAGE", "internal").replace("FEATURES", "") + table;
    let source = kernel("narrow", "", "%n = call i32 @llvm.amdgcn.wavefrontsize()")
        + &kernel("wide", "+wavefrontsize64", indirect)
        + &count;
    let object = rdna().compile("k.ll", source, Emit::Hsaco).unwrap();
    assert_eq!([stored(&object, "wide"), stored(&object, "narrow")], [[64; 64], [32; 64]]);
    let clash = refusal(&rdna(), &(both_sizes(indirect) + &count));
    assert!(clash.contains("@count runs with waves of 64, and @narrow can call"), "{clash}");
}

#[test]
fn functions_that_contradict_each_other_are_refused() {
    let stated = "\"target-features\"=\"+wavefrontsize32\"";
    let caller = kernel("k", "+wavefrontsize64", "%n = call i32 @count()");
    let defined = COUNT.replace("LINKAGE", "").replace("FEATURES", stated);
    for callee in [&defined, &format!("\ndeclare i32 @count() {stated}")] {
        let message = refusal(&rdna(), &format!("{caller}{callee}"));
        assert!(message.contains("@k, in waves of 64, to @count, in waves of 32"), "{message}");
    }
    let object = rdna().features("+wavefrontsize64").compile("k.ll", caller + &defined, Emit::Obj);
    assert_eq!(stored(&object.unwrap(), "k"), [64; 64]);

    let replay =
        kernel("a", "+xnack", "%n = add i32 0, 0") + &kernel("b", "-xnack", "%n = add i32 0, 0");
    assert!(
        refusal(&Compiler::new(), &replay)
            .contains("gfx900:xnack- and an earlier one for gfx900:xnack+")
    );
    assert!(assembly(&Compiler::new().gpu("gfx900:xnack-"), &replay).contains("gfx900:xnack-"));
}

#[test]
fn the_device_libraries_constants_follow_each_function() {
    let library = "
        @__oclc_wavefrontsize_log2 = linkonce_odr hidden addrspace(4) constant i32 6
        define linkonce_odr i32 @log() {
          %n = load i32, ptr addrspace(4) @__oclc_wavefrontsize_log2
          ret i32 %n
        }";
    let object =
        rdna().compile("k.ll", both_sizes("%n = call i32 @log()") + library, Emit::Obj).unwrap();
    assert_eq!([stored(&object, "wide"), stored(&object, "narrow")], [[6; 64], [5; 64]]);
}

#[test]
fn uniformity_goes_by_each_kernels_wave_size() {
    let source = both_sizes("%n = lshr i32 %id, 5")
        .replace("\" {", "\" !reqd_work_group_size !0 {")
        + "\n!0 = !{i32 64, i32 1, i32 1}";
    let functions = rdna().uniformity("k.ll", source).unwrap().functions;
    let varies = |index: usize| functions[index].divergent_values.contains(&"%n".into());
    assert_eq!([varies(0), varies(1)], [true, false]);
}

#[test]
fn a_feature_is_honoured_or_refused() {
    let folder = Folder::new();
    for (features, cause) in [
        ("+wavefrontsize46", "the nearest is `wavefrontsize64`"),
        ("+tg-split", "the nearest is `tgsplit`"),
        ("+dot1-inst", "the nearest is `dot1-insts`"),
        ("-dpp", "turning `dpp` off on gfx900 is not supported"),
        ("+architected-flat-scratch", "gfx900 does not support `architected-flat-scratch`"),
        ("+enable-flat-scratch", "`enable-flat-scratch` on gfx900 is not supported"),
    ] {
        folder.run(&format!("compile fill.ll --mcpu gfx900 --mattr={features}")).fails(2, cause);
    }
    let plain = folder.run("compile fill.ll --mcpu gfx900").success();
    let harmless = "+dpp,+dot1-insts,-gfx12,-real-true16,+promote-alloca,-wavefrontsize32,+cumode";
    assert_eq!(
        folder.run(&format!("compile fill.ll --mcpu gfx900 --mattr={harmless}")).success(),
        plain
    );

    // A list in the input may be another LLVM's, and for another GPU.
    let with = |features| kernel("k", features, "%n = call i32 @llvm.amdgcn.wavefrontsize()");
    let foreign = with("-dpp,+gfx9,+of-the-future,-wavefrontsize64,-wavefrontsize32,-trap-handler");
    assert_eq!(stored(&rdna().compile("k.ll", foreign, Emit::Obj).unwrap(), "k"), [32; 64]);
    assert!(refusal(&rdna(), &with("+wavefrontsize46")).contains("`wavefrontsize64`"));
}

#[test]
fn without_unaligned_access_each_instruction_is_aligned() {
    let source = "
        define amdgpu_kernel void @k(ptr addrspace(1) %bytes) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %own = getelementptr [32 x i8], ptr addrspace(1) %bytes, i32 %id
          %from = getelementptr i8, ptr addrspace(1) %own, i32 ALIGN
          %to = getelementptr i8, ptr addrspace(1) %from, i32 16
          %wide = load <3 x i32>, ptr addrspace(1) %from, align ALIGN
          store <3 x i32> %wide, ptr addrspace(1) %to, align ALIGN
          ret void
        }";
    for (align, mnemonic) in [(1, "byte"), (2, "short")] {
        let source = source.replace("ALIGN", &align.to_string());
        let compiler = Compiler::new().verify(true).features("-unaligned-access-mode");
        let text = assembly(&compiler, &source);
        let accesses: Vec<&str> =
            text.lines().filter(|line| line.starts_with("\tglobal_")).collect();
        let narrow = accesses.iter().filter(|line| line.contains(mnemonic)).count();
        assert_eq!([accesses.len(), narrow], [24 / align; 2], "{text}");
        assert!(assembly(&Compiler::new(), &source).contains("global_load_dwordx3"));

        let mut bytes: Vec<u8> = (0..32).collect();
        let launch = Launch::new([1; 3], [1; 3], [Arg::buffer(&bytes)]).strict();
        let outcome =
            emulator::run(&compiler.compile("k.ll", &source, Emit::Obj).unwrap(), &launch);
        bytes.copy_within(align..align + 12, align + 16);
        assert_eq!(outcome.unwrap().buffers[0], bytes);
    }
}

const SHARING: &str =
    "%x = load atomic i32, ptr addrspace(1) %out syncscope(\"workgroup\") acquire, align 4
    %n = and i32 %id, 7";

#[test]
fn with_precise_memory_each_access_is_waited_for() {
    for gpu in ["gfx900", "gfx1100"] {
        let source = kernel("k", "+precise-memory", SHARING);
        let text = assembly(&Compiler::new().gpu(gpu), &source);
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        let is_access = |line: &str| line.starts_with("global_") || line.starts_with("s_load");
        let waits: Vec<&str> =
            lines.windows(2).filter(|it| is_access(it[0])).map(|it| it[1]).collect();
        assert!(waits.len() == 3 && waits.iter().all(|it| it.starts_with("s_waitcnt")), "{text}");
    }
}

#[test]
fn a_split_workgroup_shares_no_cache_and_has_no_lds() {
    for (gpu, invalidate) in [("gfx90a", "buffer_wbinvl1_vol"), ("gfx942", "buffer_inv sc0")] {
        let (compiler, source) = (Compiler::new().gpu(gpu), kernel("k", "+tgsplit", SHARING));
        let text = assembly(&compiler, &source);
        assert!(text.contains(invalidate) && text.contains(".amdhsa_tg_split 1"), "{text}");
        assert!(!assembly(&compiler.clone().features("-tgsplit"), &source).contains(invalidate));
        let object = compiler.compile("k.ll", source, Emit::Hsaco).unwrap();
        assert_eq!(stored(&object, "k"), Vec::from_iter((0..64).map(|id| id & 7)));

        let source = kernel("k", "+tgsplit", "%n = load volatile i32, ptr addrspace(3) @shared");
        let message = refusal(&compiler, &(source + "\n@shared = addrspace(3) global i32 poison"));
        assert!(message.contains("@k uses LDS"), "{message}");
    }
}

#[test]
fn instructions_that_are_turned_off_are_not_used() {
    let pairs = "%v = load volatile <2 x float>, ptr addrspace(1) %out
        %w = fmul <2 x float> %v, %v
        store volatile <2 x float> %w, ptr addrspace(1) %out
        %n = add i32 0, 0";
    for (gpu, feature, mnemonic) in
        [("gfx90a", "-packed-fp32-ops", "v_pk_"), ("gfx1100", "-vopd", "v_dual_")]
    {
        let uses =
            |features| assembly(&rdna().gpu(gpu), &kernel("k", features, pairs)).contains(mnemonic);
        assert_eq!([uses(""), uses(feature)], [true, false], "{feature}");
    }
}

#[test]
fn without_a_handler_a_trap_ends_the_wave() {
    let trap = "call void @llvm.trap()\n%n = add i32 0, 0";
    let ends = |features| {
        assembly(&Compiler::new(), &kernel("k", features, trap)).contains("s_trap 2\n\ts_endpgm")
    };
    assert_eq!([ends(""), ends("-trap-handler")], [false, true]);
}

#[test]
fn an_input_that_is_read_is_given_whatever_was_promised() {
    let promises =
        "\"amdgpu-no-workitem-id-y\" \"amdgpu-no-workgroup-id-z\" \"amdgpu-no-dispatch-ptr\"";
    let source = format!(
        "define internal i32 @ids() INLINING {promises} {{
          %y = call i32 @llvm.amdgcn.workitem.id.y()
          %z = call i32 @llvm.amdgcn.workgroup.id.z()
          %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
          %at = getelementptr i8, ptr addrspace(4) %packet, i32 6
          %size = load i16, ptr addrspace(4) %at
          %height = zext i16 %size to i32
          %first = mul i32 %z, %height
          %row = add i32 %first, %y
          ret i32 %row
        }}
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {promises} {{
          %row = call i32 @ids()
          %at = getelementptr i32, ptr addrspace(1) %out, i32 %row
          store i32 %row, ptr addrspace(1) %at
          ret void
        }}"
    );
    for inlining in ["noinline", "alwaysinline"] {
        let object =
            Compiler::new().compile("k.ll", source.replace("INLINING", inlining), Emit::Obj);
        let launch = Launch::new([1, 1, 2], [1, 3, 1], [Arg::buffer(&[0i32; 6])]).strict();
        assert_eq!(
            emulator::run(&object.unwrap(), &launch).unwrap().buffer::<i32>(0),
            [0, 1, 2, 3, 4, 5]
        );
    }
}

#[test]
fn what_a_module_says_of_itself_is_not_passed_over() {
    let body = kernel(
        "k",
        "",
        "%p = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()\n%n = load i32, ptr addrspace(4) %p",
    );
    for entry in ["E", "p:32:32", "p3:64:64", "i64:32", "i128:128", "v96:32"] {
        let message = refusal(&rdna(), &format!("target datalayout = \"e-{entry}-A5\"{body}"));
        assert!(message.contains(&format!("`{entry}`")), "{message}");
    }
    let ours =
        "e-m:e-p:64:64-p3:32:32-p7:160:256:256:32-i64:64-v24:32-v96:128-n32:64-S32-A5-G1-ni:7:8";
    assembly(&rdna(), &format!("target datalayout = \"{ours}\"{body}"));

    let sizes = body.replace("\" {", "\" \"amdgpu-flat-work-group-size\"=\"64\" {");
    assert!(refusal(&rdna(), &sizes).contains("`64` of amdgpu-flat-work-group-size"));

    let version = |number| {
        format!(
            "\n!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {number}}}"
        )
    };
    let flagged = body + &version(600);
    assert!(refusal(&rdna().code_object_version(4), &flagged).contains("hidden arguments"));
    assembly(&rdna().code_object_version(5), &flagged);

    let format = |text| format!("!llvm.printf.fmts = !{{!0}}\n!0 = !{{!\"1:0:{text}\"}}");
    let triple = |name| format!("target triple = \"{name}\"");
    for (first, second, cause) in [
        (version(600), version(400), "is 400, and an earlier one's is 600"),
        (triple("amdgcn-amd-amdhsa"), triple("nvptx64-nvidia-cuda"), "triple is nvptx64"),
        (format("one"), format("two"), "two printf formats one number"),
    ] {
        let error =
            rdna().link(&[("a.ll", first.as_bytes()), ("b.ll", second.as_bytes())], Emit::Obj);
        let error = error.unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("b.ll"), "{error}");
    }
}
