//! The reference interpreter agrees with the evaluator, and finds faults that are planted.

use wavelift_analysis::{Divergence, DivergenceSources};
use wavelift_mir::{Flags, Function, Inst, Module, Opcode};
use wavelift_tests::random::Kernel;
use wavelift_tests::{Build, Machine, interpret, rows};

#[test]
fn random_kernels_are_right_after_every_pass() {
    for (seed, machine) in (0..14).zip(Machine::ALL.into_iter().cycle()) {
        let build = Build::new(machine, seed % 4 != 0);
        let kernel = Kernel::generate(seed, build.target().wave_size());
        kernel
            .interpret(&build)
            .unwrap_or_else(|blame| panic!("seed {seed} with {build}: {blame}"));
    }
}

fn kernel(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {{
        entry:
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %slot = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %lane
          {body}
          store i32 %result, ptr addrspace(1) %slot
          ret void
        }}"
    )
}

fn first_words(word: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..rows::WORDS as u32).map(|at| if at % 16 == 0 { word(at / 16) } else { 0 }).collect()
}

fn subtraction(module: &mut Module) -> (&mut Function, Inst) {
    let function = module.functions.values_mut().find(|it| it.is_kernel()).unwrap();
    let inst = function.all_insts().find(|&it| function.opcode(it) == Opcode::Sub).unwrap();
    (function, inst)
}

#[test]
fn a_wrong_opcode_or_a_false_promise_is_pinned_on_the_pass_that_made_it() {
    let (source, build) =
        (kernel("%result = sub i32 %n, %lane"), Build::new(Machine::GFX900, true));
    let expected = first_words(|lane| rows::N.wrapping_sub(lane));
    assert_eq!(build.interpret(&source, &[], &expected), Ok(()));
    for (culprit, opcode, flags) in
        [("simplify-cfg", Opcode::Add, Flags::NONE), ("sink", Opcode::Sub, Flags::NUW)]
    {
        let blame = build.interpret_with(&source, &[], &expected, |pass, module| {
            if pass == culprit {
                let (function, inst) = subtraction(module);
                function.set_opcode(inst, opcode);
                function[inst].flags = flags;
            }
        });
        let message = blame.unwrap_err().to_string();
        assert!(
            message.starts_with(&format!("after run 1 of {culprit}, it is wrong")),
            "{message}"
        );
    }
}

/// A target that forgets that lanes have ids.
struct Forgetful;

impl DivergenceSources for Forgetful {
    fn has_lanes(&self, _: &Function) -> bool {
        true
    }

    fn is_divergent_param(&self, _: &Function, _: usize) -> bool {
        false
    }

    fn divergence(&self, _: &Function, _: Inst, _: usize) -> Divergence {
        Divergence::Inherited
    }
}

#[test]
fn a_value_wrongly_called_uniform_is_named_with_two_lanes() {
    let module = wavelift_frontend::parse(&kernel("%result = add i32 %lane, %n")).unwrap();
    let target = Build::new(Machine::GFX900, true).target();
    let message = interpret::run(&module, &target, &Forgetful, &[]).unwrap_err().to_string();
    let wanted = "%lane is called uniform, and is 0x0 in lane 0 but 0x1 in lane 1";
    assert!(message.ends_with(wanted), "{message}");
}

/// Lanes that go round by the short way wait for the rest, and all meet again after the loop.
#[test]
fn lanes_are_together_when_they_have_gone_round_equally_often() {
    let source = kernel(
        "br label %head
        head:
          %round = phi i32 [0, %entry], [%next, %head], [%next, %long]
          %next = add i32 %round, 1
          %present = call i64 @llvm.amdgcn.ballot.i64(i1 true)
          %short = icmp ult i32 %next, %lane
          br i1 %short, label %head, label %long
        long:
          %again = icmp ult i32 %next, 8
          br i1 %again, label %head, label %end
        end:
          %after = call i64 @llvm.amdgcn.ballot.i64(i1 true)
          %left = xor i64 %present, %after
          %count = call i64 @llvm.ctpop.i64(i64 %left)
          %result = trunc i64 %count to i32",
    );
    let expected = first_words(|lane| if lane <= 8 { 0 } else { lane });
    let module = wavelift_frontend::parse(&source).unwrap();
    let target = Build::new(Machine::GFX900, true).target();
    assert_eq!(interpret::run(&module, &target, &target, &[]), Ok(expected));
}
