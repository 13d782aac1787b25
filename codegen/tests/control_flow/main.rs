//! The passes that normalise control flow.

mod program;
mod wave;

use fastrand::Rng;
use wavelift_amdgpu::Target;
use wavelift_analysis::Analyses;
use wavelift_codegen::{Options, run_passes};
use wavelift_mir::{Error, Function, Module, Opcode, Stage, regs_as_printed};

const NORMALIZE: &[&str] =
    &["normalize-cycles", "unify-divergent-exits", "split-edges", "order-blocks", "close-cycles"];

fn target() -> Target {
    Target::parse("gfx900", "").unwrap()
}

/// The module's first function after the passes, with the verifier and the check of the normal form on.
fn after(mut module: Module, passes: &[&str]) -> Result<Function, Error> {
    let mut options = Options::new(target());
    options.verify = true;
    run_passes(&mut module, &options, passes, None)?;
    Ok(module.functions.values().next().unwrap().clone())
}

#[test]
fn a_wave_in_normal_form_computes_what_each_lane_would_alone() {
    let arguments = [0, 1, 2, 3, 6];
    let mut finished = 0;
    for seed in 0..1200 {
        let module = program::generate(&mut Rng::with_seed(seed));
        let source = module.functions.values().next().unwrap().clone();
        let normal =
            after(module, NORMALIZE).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let alone = arguments.map(|argument| wave::run(&source, None, &[argument], 60).remove(0));
        if alone.iter().any(|lane| lane.misbehaved) {
            continue;
        }
        let all_return = alone.iter().all(|lane| lane.returned_at.is_some());
        let uniformity = Analyses::default().uniformity(&normal, &target());
        let lanes =
            wave::run(&normal, Some(&uniformity), &arguments, if all_return { 3000 } else { 60 });
        for (expected, lane) in alone.iter().zip(&lanes) {
            let mut pairs = expected.output.iter().zip(&lane.output);
            assert!(
                pairs.all(|(a, b)| a.is_none() || a == b),
                "seed {seed}: {expected:?} {lane:?}"
            );
            assert_eq!(lane.returned_at, lanes[0].returned_at, "seed {seed}");
            assert!(!all_return || expected.output.len() == lane.output.len(), "seed {seed}");
        }
        finished += usize::from(all_return);
    }
    assert!(finished > 300, "only {finished} programs ran to their end");
}

#[test]
fn the_check_of_the_normal_form_misses_no_pass() {
    for skipped in &NORMALIZE[..NORMALIZE.len() - 1] {
        let passes: Vec<&str> = NORMALIZE.iter().copied().filter(|pass| pass != skipped).collect();
        let fails = |seed| after(program::generate(&mut Rng::with_seed(seed)), &passes).is_err();
        assert!((0..100).any(fails), "nothing shows that {skipped} has not run");
    }
}

#[test]
fn a_uniform_irreducible_cycle_stays_uniform() {
    let mut module = wavelift_frontend::parse(
        "define void @f(i32 inreg %n) {
        entry:
          %c = icmp eq i32 %n, 9
          br i1 %c, label %a, label %b
        a:
          %i = phi i32 [ 0, %entry ], [ %j, %b ]
          %next = add i32 %i, 1
          br label %b
        b:
          %j = phi i32 [ 5, %entry ], [ %next, %a ]
          %more = icmp ult i32 %j, %n
          br i1 %more, label %a, label %done
        done:
          ret void
        }",
    )
    .unwrap();
    module.functions.values_mut().for_each(|function| function.stage = Stage::Legalized);
    let function = after(module, NORMALIZE).unwrap();
    let uniformity = Analyses::default().uniformity(&function, &target());
    assert!(!regs_as_printed(&function).any(|reg| uniformity.cause(reg).is_some()));
    assert_eq!(function.all_insts().filter(|&it| function.opcode(it) == Opcode::Add).count(), 1);
}

/// The name and the terminator of each exit, once exits are unified.
fn exits_of(text: &str) -> Vec<(String, Opcode)> {
    let module = wavelift_frontend::parse(text).unwrap();
    let function = after(module, &["unify-divergent-exits"]).unwrap();
    let exits = function.layout.iter().filter(|&&it| function.branch_targets(it).next().is_none());
    let describe = |&block| {
        (
            function.block_name(block).unwrap().to_owned(),
            function.opcode(function.terminator(block)),
        )
    };
    exits.map(describe).collect()
}

#[test]
fn divergent_exits_become_one_and_uniform_ones_stay() {
    let exits = exits_of(
        "define i32 @f(i32 %d, i1 inreg %u, i1 %c) {
        entry:
          br i1 %c, label %then, label %together
        then:
          br label %together
        together:
          br i1 %u, label %early, label %fork
        early:
          ret i32 1
        fork:
          switch i32 %d, label %value [ i32 0, label %other  i32 1, label %never  i32 2, label %spin ]
        value:
          ret i32 %d
        other:
          ret i32 7
        never:
          unreachable
        spin:
          %i = phi i32 [ 0, %fork ], [ 1, %spin ], [ 1, %spin ]
          br i1 %u, label %spin, label %spin
        }",
    );
    assert_eq!(exits, ["early", "unified.exit"].map(|name| (name.to_owned(), Opcode::Return)));
}

#[test]
fn lanes_that_never_return_are_not_made_to() {
    let exits = exits_of(
        "define i32 @f(i1 %d) {
        entry:
          br i1 %d, label %never, label %spin
        never:
          unreachable
        spin:
          br label %spin
        }",
    );
    assert_eq!(exits, [("unified.exit".to_owned(), Opcode::Unreachable)]);
}
