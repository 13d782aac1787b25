//! What instructions become.

use super::*;
use wavelift_mir::{AddressSpace, Flags, MemAccess, Operand, Ordering, Scope};

#[test]
fn a_gep_scales_its_indices_and_adds_the_constant_last() {
    let gep = |rest: &str| {
        result("ptr %p, i64 %i, i32 %j, ptr addrspace(3) %l", &format!("%r = getelementptr {rest}"))
    };
    assert_eq!(
        gep("inbounds {i8, [3 x i16]}, ptr %p, i64 %i, i32 1, i32 2"),
        "ptr_add.inbounds(ptr_add.inbounds(p, shl.nsw(i, 3)), 6)"
    );
    assert_eq!(gep("[3 x i32], ptr %p, i32 %j"), "ptr_add(p, mul(sext(j), 12))");
    assert_eq!(gep("i8, ptr addrspace(3) %l, i64 %i"), "ptr_add(l, trunc(i))");
    assert_eq!(gep("<3 x i32>, ptr %p, i8 -1"), "ptr_add(p, -16)");
    assert_eq!(gep("i32, ptr %p, i64 0"), "copy(p)");
}

#[test]
fn a_reordered_gep_stays_in_bounds_only_if_no_offset_is_negative() {
    let gep = |flags| {
        result(
            "ptr %p, i64 %i",
            &format!("%r = getelementptr {flags} [4 x i8], ptr %p, i64 1, i64 %i"),
        )
    };
    assert_eq!(gep("inbounds"), "ptr_add(ptr_add(p, i), 4)");
    assert_eq!(gep("inbounds nuw"), "ptr_add.nuw.inbounds(ptr_add.nuw.inbounds(p, i), 4)");
}

#[test]
fn a_gep_of_vectors_repeats_its_scalars() {
    assert_eq!(
        result(
            "ptr %p, <2 x i64> %i",
            "%r = getelementptr {i8, i8}, ptr %p, <2 x i64> %i, <2 x i32> splat (i32 1)"
        ),
        "ptr_add(ptr_add(build_vector(p, p), shl(i, build_vector(1, 1))), build_vector(1, 1))"
    );
}

#[test]
fn a_value_that_folds_away_keeps_its_name() {
    for instruction in [
        "bitcast i32 %x to float",
        "extractvalue {i8, i32} %s, 1",
        "extractelement <1 x i32> %v, i32 0",
        "call i32 @llvm.expect.i32(i32 %x, i32 1)",
        "call i32 asm \"\", \"=v,0\"(i32 %x)",
    ] {
        let copy = result("i32 %x, {i8, i32} %s, <1 x i32> %v", &format!("%r = {instruction}"));
        assert!(["copy(x)", "copy(s)", "copy(v)"].contains(&&*copy), "{instruction}: {copy}");
    }
}

#[test]
fn casts_and_expansions_have_their_shape() {
    for (instruction, expected) in [
        ("ptrtoint ptr addrspace(3) %l to i64", "zext(ptrtoint(l))"),
        ("inttoptr i32 %x to ptr", "inttoptr(zext(x))"),
        ("fadd nsz bfloat %b, 1.0", "bf16_trunc(fadd.nsz(bf16_ext(b), bf16_ext(16256)))"),
        ("fneg bfloat %b", "xor(b, -32768)"),
        ("fpext bfloat %b to double", "fpext(bf16_ext(b))"),
        ("fdiv float 0.0, 0.0, !fpmath !{float 1.0}", "fdiv.ulp1(0, 0)"),
        ("freeze i72 -2", "freeze(trunc(merge_values(-2, 255)))"),
        ("call i32 @llvm.ctlz.i32(i32 %x, i1 true)", "ctlz.edgepoison(x)"),
        ("call i32 @llvm.lround.i32.f32(float 0.0)", "fptosi(intrinsic_round(0))"),
        ("call i1 @llvm.is.constant.i32(i32 %x)", "copy(0)"),
        (
            "call i64 @llvm.objectsize.i64.p3(ptr addrspace(3) %l, i1 false, i1 true, i1 false)",
            "copy(-1)",
        ),
    ] {
        assert_eq!(
            result("ptr addrspace(3) %l, i32 %x, bfloat %b", &format!("%r = {instruction}")),
            expected
        );
    }
}

fn accesses(function: &Function) -> Vec<MemAccess> {
    function.all_insts().filter_map(|inst| function.access(inst).copied()).collect()
}

#[test]
fn an_aggregate_is_accessed_leaf_by_leaf() {
    let f = function(
        "ptr %p",
        "%r = load {i8, [2 x i16], <3 x float>}, ptr %p, align 8, !nontemporal !{i32 1}",
    );
    let seen: Vec<_> = accesses(&f)
        .iter()
        .map(|access| (access.bytes, access.align, access.nontemporal))
        .collect();
    assert_eq!(seen, [(1, 8, true), (2, 2, true), (2, 4, true), (12, 8, true)]);
}

#[test]
fn a_compare_and_swap_joins_its_orderings() {
    let f = function(
        "ptr %p",
        r#"%r = cmpxchg ptr %p, i64 0, i64 1 syncscope("agent-one-as") release acquire"#,
    );
    let access = accesses(&f)[0];
    assert_eq!(
        (access.ordering, access.scope, access.one_address_space, access.align),
        (Ordering::AcqRel, Scope::Agent, true, 8)
    );
}

#[test]
fn a_fence_orders_one_space_only_if_its_tags_agree() {
    let space =
        |tags: &str| accesses(&function("", &format!("fence acquire, !mmra {tags}")))[0].space;
    let [local, global] =
        ["local", "global"].map(|space| format!(r#"!{{!"amdgpu-synchronize-as", !"{space}"}}"#));
    assert_eq!(space(&local), AddressSpace::LOCAL);
    assert_eq!(space(&format!("!{{{global}}}")), AddressSpace::GLOBAL);
    assert_eq!(space(&format!("!{{{local}, {global}}}")), AddressSpace::FLAT);
}

#[test]
fn an_alloca_has_a_fixed_slot_unless_it_can_run_twice() {
    let f = function(
        "i1 %c, i32 %n",
        "%flat = alloca i32\n %sized = alloca i32, i32 %n, addrspace(5)\n br label %loop
         loop: %again = alloca i8, addrspace(5)\n br i1 %c, label %loop, label %after
         after: %once = alloca i16, i32 3, addrspace(5)",
    );
    let kinds = ["flat", "sized", "again", "once"].map(|name| f.opcode(defining(&f, name)));
    assert_eq!(
        kinds,
        [Opcode::AddrSpaceCast, Opcode::DynStackAlloc, Opcode::DynStackAlloc, Opcode::FrameIndex]
    );
    assert_eq!(f.slots().values().map(|slot| slot.size).collect::<Vec<_>>(), [4, 6]);
}

#[test]
fn a_callee_writes_only_its_copy_of_a_byval_argument() {
    let f = function("ptr addrspace(5) byval([3 x i32]) %p", "store i32 1, ptr addrspace(5) %p");
    assert_eq!(opcodes(&f), [Opcode::FrameIndex, Opcode::MemCpy, Opcode::Store, Opcode::Return]);
    assert_eq!(expression(&f, f.address(f.insts(f.entry())[2]).unwrap()), "frame_index()");
}

#[test]
fn a_phi_has_one_input_for_each_block_and_its_constants_are_made_there() {
    let f = function(
        "i1 %c",
        "entry: br i1 %c, label %join, label %join
         join: %r = phi <2 x i8> [<i8 1, i8 2>, %entry], [<i8 1, i8 2>, %entry]",
    );
    assert_eq!(opcodes(&f), [Opcode::BuildVector, Opcode::BrCond, Opcode::Phi, Opcode::Return]);
    assert_eq!(f.phi_inputs(defining(&f, "r")).count(), 1);
}

#[test]
fn a_call_has_the_promises_of_its_callee_and_its_own() {
    let flags = |site: &str, callee: &str| {
        let f = first(&format!(
            "define void @f() {{ %r = call i32 @g() {site}\n ret void }} declare i32 @g() {callee}"
        ));
        f[defining(&f, "r")].flags
    };
    assert_eq!(flags("willreturn", "memory(none)"), Flags::READ_ONLY | Flags::READ_NONE);
    assert_eq!(
        flags("convergent", "willreturn memory(argmem: read)"),
        Flags::READ_ONLY | Flags::CONVERGENT
    );
    assert_eq!(flags("", "memory(none)"), Flags::NONE);
    assert_eq!(flags("willreturn", "memory(read, argmem: readwrite)"), Flags::NONE);
}

#[test]
fn a_call_marks_each_inreg_leaf_and_is_direct_only_if_the_types_match() {
    let call = |arguments: &str| {
        let f = first(&format!(
            "define void @f(i8, {{i8, i8}}) {{ call void @f({arguments})\n ret void }}"
        ));
        let call = f.all_insts().find(|&inst| f.opcode(inst) == Opcode::Call).unwrap();
        (f.named_symbol(call).is_some(), f.sources(call)[1])
    };
    assert_eq!(call("i8 0, {i8, i8} inreg %1"), (true, Operand::Imm(0b110)));
    assert_eq!(call("i16 0"), (false, Operand::Imm(0)));
}

#[test]
fn what_cannot_be_compiled_keeps_its_name() {
    for (instruction, name) in [
        ("call void @llvm.amdgcn.kill(i1 true)", "llvm.amdgcn.kill"),
        ("call bfloat @llvm.amdgcn.rcp.bf16(bfloat 1.0)", "llvm.amdgcn.rcp.bf16"),
        ("fneg fp128 undef", "arithmetic on floats of more than 64 bits"),
    ] {
        let f = function("ptr %p", instruction);
        let [Operand::Text(text), ..] = *f.sources(f.insts(f.entry())[0]) else {
            panic!("{instruction} is accepted")
        };
        assert_eq!(f.name(text), name);
    }
}

#[test]
fn empty_assembly_with_side_effects_is_a_barrier() {
    let f = function("", "call void asm sideeffect \"\", \"~{memory}\"()");
    assert_eq!(opcodes(&f), [Opcode::Fence, Opcode::Return]);
    assert_eq!(accesses(&f)[0].scope, Scope::SingleThread);
}
