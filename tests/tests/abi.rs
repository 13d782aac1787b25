//! Arguments, symbols, LDS and resources, as the written object has them and the emulator runs them.

use wavelift::{Compiler, Emit};
use wavelift_amdgpu::abi::{ArgAccess, ArgKind, Field};
use wavelift_amdgpu::object::CodeObject;
use wavelift_emulator::{Arg, Launch, Outcome};

const ARGUMENTS: &str = include_str!("../kernels/abi/arguments.ll");
const SYMBOLS: &str = include_str!("../kernels/abi/symbols.ll");
const LDS: &str = include_str!("../kernels/abi/lds.ll");

fn compiler(optimize: bool) -> Compiler {
    Compiler::new().gpu("gfx900").verify(true).optimize(optimize)
}

fn load(source: &str, version: u8) -> CodeObject {
    let object =
        compiler(true).code_object_version(version).compile("test.ll", source, Emit::Hsaco);
    CodeObject::load(&object.unwrap(), 0).unwrap()
}

/// Runs one lane of a kernel at both levels, linked and not.
fn runs(source: &str, kernel: &str, args: Vec<Arg>) -> [Outcome; 4] {
    let mut launch = Launch::new([1; 3], [1; 3], args);
    (launch.kernel, launch.lds_bytes) = (Some(kernel.into()), 4);
    [(false, Emit::Obj), (false, Emit::Hsaco), (true, Emit::Obj), (true, Emit::Hsaco)].map(
        |(optimize, emit)| {
            let object = compiler(optimize).compile("test.ll", source, emit).unwrap();
            wavelift_tests::emulate(&object, &launch).unwrap()
        },
    )
}

#[test]
fn arguments_of_every_shape_arrive() {
    // For each argument: its size, and the bytes of it that the kernel copies to each slot.
    let shapes: [(u8, &[(usize, usize)]); 11] = [
        (1, &[(0, 1)]),
        (1, &[(0, 1)]),
        (2, &[(0, 2)]),
        (4, &[(0, 3)]),
        (13, &[(1, 5), (5, 13)]),
        (4, &[(0, 3)]),
        (8, &[(0, 6)]),
        (8, &[(0, 8)]),
        (8, &[(0, 8)]),
        (8, &[(0, 8)]),
        (1, &[(0, 1)]),
    ];
    let (mut args, mut expected) = (vec![Arg::buffer(&[0u64; 12])], Vec::new());
    for (index, (size, copied)) in (0..).zip(shapes) {
        let bytes: Vec<u8> =
            if index == 1 { vec![1] } else { (0..size).map(|i| 255 - 16 * index - i).collect() };
        for &(start, end) in copied {
            expected.extend(&bytes[start..end]);
            expected.resize(expected.len().next_multiple_of(8), 0);
        }
        args.push(Arg::Value(bytes));
    }
    for outcome in runs(ARGUMENTS, "shapes", args) {
        assert_eq!(outcome.buffers[0], expected);
    }
}

#[test]
fn metadata_describes_the_arguments() {
    let object = load(ARGUMENTS, 6);
    let shapes = &object.kernel("shapes").unwrap().metadata;
    let offsets: Vec<u32> = shapes.args.iter().map(|arg| arg.offset).collect();
    assert_eq!(offsets, [0, 8, 9, 10, 12, 16, 32, 40, 48, 64, 72, 80]);
    assert_eq!((shapes.kernarg_segment_size, shapes.kernarg_segment_align), (84, 32));
    assert_eq!(
        (shapes.args[0].kind, shapes.args[10].kind),
        (ArgKind::GlobalBuffer, ArgKind::ByValue)
    );

    let kernel = object.kernel("described").unwrap();
    let [out, shared, image, quoted, ..] = &kernel.metadata.args[..] else {
        panic!("too few arguments")
    };
    assert!(out.is_restrict && out.is_volatile && out.actual_access == Some(ArgAccess::WriteOnly));
    assert_eq!((shared.kind, shared.pointee_align), (ArgKind::DynamicSharedPointer, Some(16)));
    assert_eq!((image.kind, image.access), (ArgKind::Image, Some(ArgAccess::ReadOnly)));
    assert_eq!(quoted.name.as_deref(), Some("\"café\"\n.end_amdgpu_metadata"));
    assert_eq!(kernel.metadata.reqd_workgroup_size, Some([8, 8, 1]));
    let modes = [Field::FloatDenormMode32, Field::FloatDenormMode16And64];
    assert_eq!(modes.map(|mode| kernel.descriptor.get(mode)), [0, 3]);
}

#[test]
fn in_version_4_printf_takes_the_hostcall_slot() {
    let offset = |version, kind| {
        let object = load(ARGUMENTS, version);
        let args = &object.kernel("described").unwrap().metadata.args;
        args.iter().find(|arg| arg.kind == kind).map(|arg| arg.offset - 40)
    };
    let buffers = [ArgKind::HiddenPrintfBuffer, ArgKind::HiddenHostcallBuffer];
    assert_eq!(buffers.map(|kind| offset(4, kind)), [Some(24), None]);
    assert_eq!(buffers.map(|kind| offset(5, kind)), [Some(72), Some(80)]);
}

#[test]
fn symbols_of_every_kind_are_reached() {
    let globals = 3 + 600 + 7000 + 80000;
    for (which, expected) in
        [(0u64, 2 * (i32::from(b'a') + 50 + globals)), (1, -(1 + i32::from(b'b') + globals))]
    {
        for outcome in runs(SYMBOLS, "the kernel", vec![Arg::buffer(&[0]), Arg::value(which)]) {
            assert_eq!(outcome.buffer::<i32>(0), [expected]);
        }
    }
}

#[test]
fn kernels_and_callees_agree_on_lds() {
    for (kernel, expected) in [("first", [1, 2, 3, 4]), ("second", [0, 2, 5, 4])] {
        for outcome in runs(LDS, kernel, vec![Arg::buffer(&[0; 4])]) {
            assert_eq!(outcome.buffer::<i32>(0), expected, "{kernel}");
        }
    }
    let object = load(LDS, 6);
    let size = |name| object.kernel(name).unwrap().metadata.group_segment_fixed_size;
    // The first two share a callee that names the launch-sized variable.
    assert_eq!(["first", "second", "third", "none"].map(size), [304, 304, 4, 0]);
}

#[test]
fn stack_adds_up_along_calls_and_recursion_makes_it_dynamic() {
    let source = "
        define internal void @leaf(i32 %i) noinline {
          %a = alloca [100 x i32], addrspace(5)
          %p = getelementptr i32, ptr addrspace(5) %a, i32 %i
          store volatile i32 1, ptr addrspace(5) %p
          ret void
        }
        define internal void @middle(i32 %i) noinline {
          %a = alloca [200 x i32], addrspace(5)
          %p = getelementptr i32, ptr addrspace(5) %a, i32 %i
          call void @leaf(i32 %i)
          store volatile i32 1, ptr addrspace(5) %p
          ret void
        }
        define internal void @again(i32 %i) noinline {
          %stop = icmp eq i32 %i, 0
          br i1 %stop, label %done, label %more
        more:
          %j = sub i32 %i, 1
          call void @again(i32 %j)
          call void @leaf(i32 %j)
          br label %done
        done:
          ret void
        }
        define amdgpu_kernel void @chain(i32 %i) { call void @middle(i32 %i) call void @leaf(i32 %i) ret void }
        define amdgpu_kernel void @recursive(i32 %i) { call void @again(i32 %i) ret void }";
    let stack = |version, name| {
        let metadata = load(source, version).kernel(name).unwrap().metadata.clone();
        (metadata.private_segment_fixed_size, metadata.uses_dynamic_stack)
    };
    assert!(matches!(stack(6, "chain"), (1200..1300, Some(false))));
    assert!(matches!(stack(6, "recursive"), (400..500, Some(true))));
    assert!(matches!(stack(4, "recursive"), (16384..17000, None)));
}

#[test]
fn more_than_the_gpu_has_is_refused_with_the_numbers() {
    let lds = "
        @a = addrspace(3) global [10000 x i32] poison
        @b = addrspace(3) global [10000 x i32] poison
        define amdgpu_kernel void @k() {
          store volatile i32 0, ptr addrspace(3) @a
          store volatile i32 0, ptr addrspace(3) @b
          ret void
        }";
    let scratch = "
        define amdgpu_kernel void @k(i32 %i) {
          %a = alloca [200000 x i8], addrspace(5)
          %p = getelementptr i8, ptr addrspace(5) %a, i32 %i
          store volatile i8 0, ptr addrspace(5) %p
          ret void
        }";
    let initialised = lds.replacen("poison", "zeroinitializer", 1);
    let cases = [
        (lds, "needs 80000 bytes of LDS, and gfx900 has 65536"),
        (scratch, "bytes of scratch for each lane, and gfx900 has 131056"),
        (&initialised, "@a is in LDS, which cannot have an initial value"),
    ];
    for (source, words) in cases {
        let error = compiler(true).compile("test.ll", source, Emit::Obj).unwrap_err();
        assert!(error.message().contains(words) && error.position().is_some(), "{error}");
    }
}

#[test]
fn each_lane_calls_its_own_function() {
    let source = "
        @table = internal addrspace(4) constant [3 x ptr] [ptr @square, ptr @add_id, ptr @through]
        define internal i64 @square(i64 %x, ptr %next) { %y = mul i64 %x, %x ret i64 %y }
        define internal i64 @add_id(i64 %x, ptr %next) {
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %wide = zext i32 %id to i64
          %y = add i64 %x, %wide
          ret i64 %y
        }
        define internal i64 @through(i64 %x, ptr %next) {
          %y = call i64 %next(i64 %x, ptr null)
          %z = xor i64 %y, %x
          ret i64 %z
        }
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %odd = trunc i32 %id to i1
          %next = select i1 %odd, ptr @square, ptr @add_id
          %trips = urem i32 %id, 5
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%j, %loop]
          %x = phi i64 [3, %entry], [%z, %loop]
          %turn = add i32 %id, %i
          %which = urem i32 %turn, 3
          %at = getelementptr ptr, ptr addrspace(4) @table, i32 %which
          %f = load ptr, ptr addrspace(4) %at
          %y = call i64 %f(i64 %x, ptr %next)
          %z = call i64 %next(i64 %y, ptr null)
          %j = add i32 %i, 1
          %more = icmp ule i32 %j, %trips
          br i1 %more, label %loop, label %done
        done:
          %slot = getelementptr i64, ptr addrspace(1) %out, i32 %id
          store i64 %z, ptr addrspace(1) %slot
          ret void
        }";
    let on_host = |id: u64| {
        let next = |x: u64| if id % 2 == 1 { x.wrapping_mul(x) } else { x.wrapping_add(id) };
        (0..=id % 5).fold(3u64, |x, i| {
            next([x.wrapping_mul(x), x.wrapping_add(id), next(x) ^ x][(id + i) as usize % 3])
        })
    };
    let launch = Launch::new([1; 3], [100, 1, 1], [Arg::buffer(&[0u64; 100])]);
    for optimize in [false, true] {
        let object = compiler(optimize).compile("test.ll", source, Emit::Hsaco).unwrap();
        let outcome = wavelift_tests::emulate(&object, &launch).unwrap();
        assert_eq!(outcome.buffer::<u64>(0), (0..100).map(on_host).collect::<Vec<_>>());
    }
}
