//! Malformed input gets its cause and its place.

/// `^` marks where the error must point.
#[track_caller]
fn assert_refused(marked: &str, cause: &str) {
    let error = wavelift_frontend::parse(&marked.replace('^', "")).expect_err(marked);
    assert!(error.message.contains(cause), "{marked}: {error}");
    assert_eq!(error.loc.offset(), marked.find('^'), "{marked}: {error}");
}

#[test]
fn malformed_bodies() {
    for (body, cause) in [
        ("%a = add i32 ^%b, 1", "%b is not defined"),
        ("^%x = add i32 1, 1", "%x is defined twice"),
        ("%5 = add i32 1, 1 ^%4 = add i32 1, 1", "at least %6"),
        ("%a = add i64 ^%x, 1", "%x is i32, not i64"),
        ("%a = add i64 %b, 1 ^%b = add i8 1, 1", "%b is i8, but was used as i64"),
        ("br label ^%x", "not a block"),
        ("br label ^%nowhere", "%nowhere is not defined"),
        ("^br label %entry", "entry block"),
        ("^%a = add i32 %a, 1", "not defined on every path"),
        (
            "br i1 %c, label %l, label %r l: %a = add i32 1, 1 br label %r r: ^%b = add i32 %a, 1",
            "not defined on every path",
        ),
        (
            "br i1 %c, label %l, label %r l: br label %r r: ^%a = phi i32 [1, %l]",
            "each predecessor",
        ),
        (
            "br i1 %c, label %r, label %r r: ^%a = phi i32 [1, %entry], [2, %entry]",
            "two different values",
        ),
        ("br label %r r: fence acquire ^%a = phi i32 [1, %entry]", "start of a block"),
        ("%a = add i32 1, 1 ^next: ", "ends the block"),
        ("^%a = fadd i32 1, 1", "expected a float, found i32"),
        ("^%a = add float 1.0, 1.0", "expected an integer, found float"),
        ("%a = add i32 ^1.0, 1", "a value of type i32"),
        ("%a = add ^exact i32 1, 1", "expected a type"),
        ("^%a = zext i32 %x to i8", "cannot turn i32 into i8"),
        ("^%a = bitcast ptr %p to i64", "cannot turn ptr into i64"),
        ("^%a = select i32 %x, i8 0, i8 1", "expected i1"),
        ("^%a = load i32, i32 %x", "expected a pointer"),
        ("%a = load i32, ptr %p, align ^3", "power of two"),
        ("^%a = load atomic i32, ptr %p release, align 4", "cannot release"),
        ("fence syncscope(^\"block\") acquire", "the scope \"block\" is not supported"),
        ("^%a = store i32 0, ptr %p", "cannot have a name"),
        ("^%a = getelementptr {i8}, ptr %p, i32 0, i32 1", "selects no member"),
        ("^%a = getelementptr {i8}, ptr %p, i32 0, i32 %x", "selects no member"),
        ("^%a = extractvalue [2 x i8] undef, 2", "no member 2"),
        ("^%a = shufflevector <2 x i8> undef, <2 x i8> undef, <1 x i32> <i32 4>", "below 4"),
        ("^switch i32 %x, label %l [i32 1, label %l i32 1, label %l] l:", "two cases for 1"),
        ("^ret i32 0", "expected void"),
        ("call void ^@g()", "@g is not defined"),
        ("^call i64 @llvm.amdgcn.workitem.id.x()", "do not suit"),
        ("^call void @llvm.amdgcn.s.sleep(i32 %x)", "do not suit"),
        ("^call i32 @llvm.smin.i32(i32 1)", "do not suit"),
        (
            "^call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16({} undef, {} undef, <8 x float> undef)",
            "expected a scalar or a vector",
        ),
        ("%a = freeze ^i0 0", "at least one bit"),
        ("%a = freeze ^i99999999999 0", "more than 4096 bits is not supported"),
        ("%a = freeze ^<5000 x i8> undef", "more than 4096 elements is not supported"),
        ("^%a = load [99999999 x i8], ptr %p", "more than 4096 members is not supported"),
        ("^%a = alloca [4294967296 x i8]", "2 GiB or more is not supported"),
        ("%a = ^frobnicate i32 1", "expected an instruction, found `frobnicate`"),
    ] {
        assert_refused(
            &format!("define void @f(i32 %x, i1 %c, ptr %p) {{ entry: {body} ret void }}"),
            cause,
        );
    }
}

#[test]
fn malformed_modules() {
    for (text, cause) in [
        ("^hello", "expected a definition"),
        ("!0 = !{} ^defne void @f() { ret void }", "expected a definition"),
        ("declare void @f() ^defne void @g() { ret void }", "found `defne`"),
        ("define void @f() ^{ ret void", "never closed"),
        ("source_filename = ^\"a", "no closing quote"),
        ("declare void @f() declare void ^@f()", "defined twice"),
        ("define amdgpu_kernel i32 ^@f() { ret i32 0 }", "cannot return a value"),
        ("@g = global ^%missing undef", "%missing is not defined"),
        ("%t = type { %t } ^@g = global %t undef", "has no size"),
        ("@g = global [2 x i8] ^[i8 1]", "does not have 1 members"),
        ("@g = global [2 x i8] ^c\"abc\"", "3 bytes, not 2"),
        ("@g = global ^[1000000000000 x [1000000000000 x i8]] undef", "larger than memory"),
        (
            "@g = global i32 ^ptrtoint (ptr @g to i32)",
            "64-bit addresses plus offsets is not supported",
        ),
        ("module asm ^\"nop\"", "module-level assembly is not supported"),
        ("!llvm.module.flags = !{^!7}", "!7 is not defined"),
    ] {
        assert_refused(text, cause);
    }
}

#[test]
fn nothing_recurses_without_bound() {
    let nest = |open: &str, core: &str, close: &str| {
        format!("{}{core}{}", open.repeat(20_000), close.repeat(20_000))
    };
    let chain = |link: fn(usize) -> String| (0..2000).map(link).collect::<String>();
    for text in [
        format!("@g = global {} undef", nest("[1 x ", "i8", "]")),
        format!("@g = global {} undef", nest("i8 (", "i8", ")*")),
        format!("@g = global i64 {}", nest("add (i64 1, i64 ", "1", ")")),
        chain(|i| format!("%t{i} = type {{ %t{} }}\n", i + 1)) + "%t2000 = type {}",
        "%t0 = type {}\n".to_owned() + &chain(|i| format!("%t{} = type {{ %t{i} }}\n", i + 1)),
        "@a = alias i8, ptr @a".to_owned(),
        "!llvm.module.flags = !{!0} !0 = !0".to_owned(),
    ] {
        let error = wavelift_frontend::parse(&text).expect_err(&text[..20]);
        assert!(error.message.ends_with("is not supported"), "{error}");
    }
}
