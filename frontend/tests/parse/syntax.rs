//! The ways in which front ends spell the same thing.

use super::*;
use wavelift_mir::Convention;

fn shape(text: &str) -> Vec<Vec<Opcode>> {
    module(text).functions.values().map(opcodes).collect()
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let other = format!("\u{feff}{}", TOUR.replace('\n', "\r\n").replace("  ", "\t"));
    assert_eq!(shape(&other), shape(TOUR));
}

#[test]
fn a_module_may_be_empty() {
    for text in ["", "\u{feff}", "; a comment", "/* another */\n"] {
        assert!(module(text).symbols.is_empty());
    }
}

#[test]
fn unnamed_values_and_blocks_are_named_by_number() {
    let f = function("i32, i32 %x", "add i32 %0, %x\n br label %3\n %900000 = add i32 %2, 1");
    assert_eq!(f.params.iter().map(|param| &*param.name).collect::<Vec<_>>(), ["", "x"]);
    assert_eq!(
        f.layout.iter().map(|&block| f.block_name(block).unwrap()).collect::<Vec<_>>(),
        ["1", "3"]
    );
    assert_eq!(expression(&f, f.result(defining(&f, "900000"))), "add(add(0, x), 1)");
}

#[test]
fn names_may_be_quoted_escaped_or_not_ascii() {
    let parameters = r#"i32 %"a b", i32 %größe, i32 %"0", i32 %0"#;
    let body = r#"%s = sub i32 %"a\20b", %"gr\C3\B6ße" %t = sub i32 %"0", %0 %r = xor i32 %s, %t"#;
    assert_eq!(result(parameters, body), "xor(sub(a b, größe), sub(0, 0))");
}

#[test]
fn a_label_after_a_call_is_no_attribute() {
    let f = function(
        "ptr %p",
        "br label %cold\ncold:\n br label %\"hot\"\n\"hot\":\n call void %p() cold",
    );
    assert_eq!(f.layout.len(), 3);
}

#[test]
fn a_value_may_be_used_above_its_definition() {
    let body = "br label %b\n a: %r = add i32 %late, 1\n ret void\n b: %late = mul i32 %x, 3\n br label %a\n c:";
    assert_eq!(result("i32 %x", body), "add(mul(x, 3), 1)");
}

#[test]
fn typed_pointers_keep_only_their_address_space() {
    let f = function(
        "float addrspace(3)* %p, void (i8*, ...)** %q",
        "%r = load <2 x i8>, <2 x i8> addrspace(3)* %p",
    );
    assert_eq!(
        f.params.iter().map(|param| f.ty(param.parts[0].0).to_string()).collect::<Vec<_>>(),
        ["p3", "p0"]
    );
}

#[test]
fn each_instruction_has_its_place() {
    let f = first(TOUR);
    let at = |name| &TOUR[f[defining(&f, name)].loc.offset().unwrap()..];
    assert!(at("next").starts_with("%next = add"));
    assert!(f.all_insts().all(|inst| f[inst].loc.offset().is_some()));
}

#[test]
fn attributes_and_metadata_reach_the_module() {
    let module = module(TOUR);
    let [kernel, helper, shader] = ["kernel", "helper", "shader"]
        .map(|name| &module.functions[module.find_function(name).unwrap()]);
    assert_eq!(module.attributes.get("amdhsa_code_object_version"), Some("500"));
    assert_eq!(module.attributes.get("opencl.ocl.version"), Some("2,0"));
    assert_eq!(module.attributes.get("llvm.printf.fmts.0"), Some("1:1:4:%d\\n"));
    assert_eq!(kernel.required_workgroup_size(), Some([64, 1, 1]));
    assert_eq!(kernel.attributes.get("amdgpu-flat-work-group-size"), Some("1,64"));
    assert_eq!(kernel.attributes.get("vec_type_hint"), Some("uint4"));
    assert_eq!(kernel.params[2].attributes.get("kernel_arg_type"), Some("half2"));
    assert_eq!((kernel.params[1].size, kernel.params[1].align), (16, 8));
    assert!(helper.attributes.has("return.zeroext") && module.symbols[helper.symbol].used);
    assert_eq!(shader.convention, Convention::Shader);
    assert_eq!(shader.attributes.get("calling-convention"), Some("amdgpu_ps"));
}

#[test]
fn the_newer_spelling_of_denormal_modes_is_understood() {
    let f = first(
        "define void @f() denormal_fpenv(ieee, float: preservesign|preservesign) { ret void }",
    );
    assert!(f.flushes_denormals(32) && !f.flushes_denormals(64));
}

#[test]
fn literals_have_their_bits() {
    for (constant, bits) in [
        ("i8 -1", 0xff),
        ("i32 4294967295", 0xffff_ffff),
        ("i64 18446744073709551615", u64::MAX),
        ("i16 u0x8001", 0x8001),
        ("i16 s0x0F", 0xffff),
        ("float 0.1", 0x3dcc_cccd),
        ("float f0x2FFFFFFF", 0x2fff_ffff),
        ("float -inf", 0xff80_0000),
        ("float +qnan", 0x7fc0_0000),
        ("float +nan(0x3F)", 0x7fc0_003f),
        ("float -snan(0x1)", 0xff80_0001),
        ("float 0x7FF4000000000000", 0x7fa0_0000),
        ("float -0x1.8p+1", 0xc040_0000),
        ("float 0x1p-149", 1),
        ("float 0x1p-150", 0),
        ("float 0x1.000000000000000000000000000000001p-150", 1),
        ("half 0.1", 0x2e66),
        ("half 65519.0", 0x7bff),
        ("half 65520.0", 0x7c00),
        // Just above a tie, which rounding through a float would lose.
        ("half 1.00048828125001", 0x3c01),
        ("bfloat 3.14159", 0x4049),
        ("double -0.0", 1 << 63),
    ] {
        let f = function("", &format!("%r = freeze {constant}"));
        assert_eq!(f.const_bits(f.source(defining(&f, "r"), 0)), Some(bits), "{constant}");
    }
}

#[test]
fn a_quoted_attribute_is_not_the_keyword() {
    let source = r#"define void @f(ptr addrspace(5) byval(i32) "align"="0" %p) { ret void }"#;
    let module = wavelift_frontend::parse(source).unwrap();
    assert_eq!(module.functions.values().next().unwrap().params[0].align, 4);
}

#[test]
fn types_and_names_that_start_alike_are_kept_apart() {
    let parameters =
        "<2 x i16> %a, <2 x i1>%ab, <2 x i1> ;>\n %abb, <2 x i1> ;> %x,\n %abbb, <2 x i128> %b";
    let types = |function: Function| -> Vec<u32> {
        function.params.iter().map(|param| function.ty(param.parts[0].0).bits()).collect()
    };
    assert_eq!(types(function(parameters, "")), [32, 2, 2, 2, 256]);
    for length in 1..20 {
        for at in 0..length {
            let [same, other] = ["a", "b"]
                .map(|it| format!("{}{it}{}", "a".repeat(at), "a".repeat(length - at - 1)));
            let body = format!("%r = sub i32 %{other}, %\"{same}\"");
            assert_eq!(
                result(&format!("i32 %{same}, i32 %{other}"), &body),
                format!("sub({other}, {same})")
            );
        }
    }
}
