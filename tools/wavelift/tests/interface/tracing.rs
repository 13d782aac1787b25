use crate::Folder;

const SHARED: &str = "
@tile = internal addrspace(3) global [64 x i32] undef
define amdgpu_kernel void @share(ptr addrspace(1) %out, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.y()
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  %unused = mul i32 %n, %n
  store i32 %n, ptr addrspace(3) %own
  fence syncscope(\"workgroup\") acq_rel
  %first = load i32, ptr addrspace(3) @tile
  store i32 %first, ptr addrspace(1) %out
  ret void
}";

/// The assembly, and the trace.
fn compile(filter: &str) -> [String; 2] {
    let folder = Folder::new();
    folder.write("share.ll", SHARED);
    let mut command = folder.command("compile share.ll --mcpu gfx900");
    let output = command.env("WAVELIFT_LOG", filter).output().unwrap();
    assert!(output.status.success());
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn the_trace_says_what_passes_change_and_why() {
    let [_, trace] = compile("debug");
    for line in [
        "] eliminate-dead-code: -1 G_MUL\n",
        "] @share needs [workitem-id-x, workitem-id-y, workgroup-id-x]\n",
        "] @tile is at 0 in @share\n",
        "] the arguments are at the offsets [0, 8]\n",
        " has the bank Vgpr, because scalar loads reach only global and constant memory\n",
        "] memory-model: -1 G_FENCE, +1 s_waitcnt\n",
        " needs `s_waitcnt lgkmcnt(0)`\n",
    ] {
        assert!(trace.contains(line), "{line} is not in\n{trace}");
    }
    assert!(trace.contains("] unroll-loops on @share\n") && !trace.contains("] unroll-loops:"));
}

#[test]
fn tracing_does_not_change_the_code() {
    let ([plain, nothing], [traced, _]) = (compile("off"), compile("debug"));
    assert_eq!((plain, nothing), (traced, String::new()));
}
