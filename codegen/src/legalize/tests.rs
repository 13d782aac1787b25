//! What running on the emulator cannot show: that division is exact however the reciprocal rounds,
//! and how much code is made. The execution tests are in the `tests` crate.

use crate::shared::fold::fold;
use crate::{Options, run_passes};
use cranelift_entity::SecondaryMap;
use wavelift_amdgpu::Target;
use wavelift_mir::{Function, Intrinsic, Opcode, Reg, Type};

fn legalized(source: &str) -> Function {
    let mut module = wavelift_frontend::parse(source).unwrap();
    let options = Options { verify: true, ..Options::new(Target::default()) };
    run_passes(&mut module, &options, &["legalize"], None).unwrap();
    module.functions[module.find_function("f").unwrap()].clone()
}

/// Runs code without loops on dwords, with single reciprocals `error` ulps out and double ones 2^32 times that.
fn interpret(function: &Function, arguments: &[u32], error: i32) -> u64 {
    let mut values = SecondaryMap::<Reg, u64>::new();
    let parameters = function.params.iter().flat_map(|param| &param.parts);
    parameters.zip(arguments).for_each(|(part, &dword)| values[part.0] = dword.into());
    let (mut from, mut block) = (function.entry(), function.entry());
    let mut insts = function.insts(block).iter();
    while let Some(&inst) = insts.next() {
        let value = |reg| function.const_bits(reg).unwrap_or(values[reg]);
        let sources: Vec<u64> = function.source_regs(inst).map(value).collect();
        match function.opcode(inst) {
            Opcode::Return => return sources.iter().rfold(0, |high, low| high << 32 | low),
            Opcode::Br | Opcode::BrCond => {
                let side = usize::from(sources == [0]);
                (from, block) = (block, function.branch_targets(block).nth(side).unwrap());
                insts = function.insts(block).iter();
                continue;
            }
            Opcode::Phi => {
                let (input, _) = function.phi_inputs(inst).find(|input| input.1 == from).unwrap();
                values[function.result(inst)] = value(input);
                continue;
            }
            _ => {}
        }
        let results = match (function.intrinsic(inst), function.ty(function.result(inst))) {
            (Some(Intrinsic::Rcp), Type::S32) => {
                let nearest = f32::from_bits(sources[0] as u32).recip().to_bits();
                vec![nearest.wrapping_add_signed(error).into()]
            }
            (Some(Intrinsic::Rcp), _) => {
                let nearest = f64::from_bits(sources[0]).recip().to_bits();
                vec![nearest.wrapping_add_signed(i64::from(error) << 32)]
            }
            _ => fold(function, inst, |reg| Some(value(reg)))
                .unwrap_or_else(|| panic!("{:?} of {sources:x?}", function.opcode(inst)))
                .to_vec(),
        };
        function.def_regs(inst).zip(results).for_each(|(reg, bits)| values[reg] = bits);
    }
    unreachable!("the function returns")
}

#[test]
fn division_is_exact_with_a_reciprocal_that_is_off_either_way() {
    for bits in [20, 31, 32, 64] {
        let ty = Type::scalar(bits);
        let function = legalized(&format!(
            "define i{bits} @f(i{bits} %a, i{bits} %b) {{ %q = udiv i{bits} %a, %b\n ret i{bits} %q }}"
        ));
        let near_powers =
            (0..bits).flat_map(|power| [0, 1, !0].map(|d: u64| d.wrapping_add(1 << power)));
        let scattered = (1..300u64)
            .map(|i| (i.wrapping_mul(0x9e37_79b9_7f4a_7c15) & ty.mask()) >> (i as u32 % bits));
        for divisor in near_powers.chain(scattered).chain([ty.mask()]).filter(|&y| y != 0) {
            let multiple = ty.mask() / divisor * divisor;
            for dividend in [ty.mask(), multiple, multiple - 1, divisor, divisor - 1] {
                let dwords =
                    |value: u64| (0..ty.dwords()).map(move |at| (value >> (32 * at)) as u32);
                let arguments: Vec<u32> = dwords(dividend).chain(dwords(divisor)).collect();
                for error in [-1, 1] {
                    let quotient = interpret(&function, &arguments, error) & ty.mask();
                    assert_eq!(quotient, dividend / divisor, "{dividend} / {divisor}, {error} ulp");
                }
            }
        }
    }
}

#[test]
fn bytes_that_only_pass_through_are_not_repacked() {
    let function = legalized(
        "define void @f(ptr addrspace(3) %p, ptr addrspace(3) %q) {
           %v = load <4 x i8>, ptr addrspace(3) %p
           store <4 x i8> %v, ptr addrspace(3) %q
           ret void
         }",
    );
    let find = |opcode| function.all_insts().find(|&inst| function.opcode(inst) == opcode).unwrap();
    assert_eq!(function.source(find(Opcode::Store), 0), function.result(find(Opcode::Load)));
    assert_eq!(function.reg_name(function.result(find(Opcode::Load))), Some("v"));
}

#[test]
fn a_switch_grows_with_its_cases_and_leaves_phis_their_size() {
    let cases: String = (0..1000).map(|case| format!("i32 {}, label %join ", 2 * case)).collect();
    let inputs = ", [1, %entry]".repeat(1000);
    let function = legalized(&format!(
        "define i32 @f(i32 %x) {{
         entry:
           switch i32 %x, label %other [{cases}]
         other:
           br label %join
         join:
           %r = phi i32 [0, %other]{inputs}
           ret i32 %r
         }}"
    ));
    let phi = function.all_insts().find(|&inst| function.opcode(inst) == Opcode::Phi).unwrap();
    assert_eq!(function.phi_inputs(phi).count(), 2);
    assert!(function.size() < 3000);
}

#[test]
fn byval_arguments_that_no_frame_can_hold_are_refused() {
    let list = |name: fn(usize) -> String| {
        let argument = |index| format!("ptr addrspace(5) byval([2000000000 x i8]) {}", name(index));
        (0..4).map(argument).collect::<Vec<_>>().join(", ")
    };
    let (parameters, arguments) = (list(|index| format!("%p{index}")), list(|_| "%p".into()));
    let callee = format!("define void @g({parameters}) {{ ret void }}");
    let caller = format!(
        "declare void @g({parameters})
         define void @f(ptr addrspace(5) %p) {{ call void @g({arguments})  ret void }}"
    );
    for source in [callee, caller] {
        let mut module = wavelift_frontend::parse(&source).unwrap();
        let options = Options::new(Target::default());
        let error = run_passes(&mut module, &options, &["legalize"], None).unwrap_err();
        assert!(error.message.contains("byval") && error.loc.offset().is_some(), "{error}");
    }
}
