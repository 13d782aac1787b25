//! The checker must accept the assigner's plans, and reject each way of spoiling one.

use super::assign::assign;
use super::check::check;
use super::demand::Demands;
use super::liveness::Liveness;
use super::plan::{Edit, Place, Plan};
use super::problem::Problem;
use crate::pass::{Callees, Context};
use crate::shared::registers::file::{Class, File};
use crate::shared::registers::{Budget, Live};
use crate::{Options, run_pipeline};
use std::fmt::Write;
use wavelift_amdgpu::Target;
use wavelift_mir::Cfg;

/// A loop that rotates `count` values which differ between lanes, in a budget of 24 VGPRs.
fn rotation(count: usize) -> String {
    let mut text =
        "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) \"amdgpu-num-vgpr\"=\"24\" {
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %at = getelementptr i32, ptr addrspace(1) %p, i32 %id\n"
            .to_owned();
    (0..count)
        .for_each(|i| writeln!(text, "%a{i} = load volatile i32, ptr addrspace(1) %at").unwrap());
    text += "br label %loop\nloop:\n%i = phi i32 [0, %entry], [%next, %loop]\n";
    (0..count).for_each(|i| {
        writeln!(text, "%x{i} = phi i32 [%a{i}, %entry], [%x{}, %loop]", (i + 1) % count).unwrap()
    });
    text += "%next = add i32 %i, 1\n%more = icmp ult i32 %next, %n\nbr i1 %more, label %loop, label %done\ndone:\n";
    (0..count)
        .for_each(|i| writeln!(text, "store volatile i32 %x{i}, ptr addrspace(1) %at").unwrap());
    text + "ret void\n}"
}

fn with_plan(source: &str, test: impl FnOnce(Problem, Plan)) {
    let mut module = wavelift_frontend::parse(source).unwrap();
    let options = Options::new(Target::default());
    run_pipeline(&mut module, &options, Some("layout-stack"), None).unwrap();
    let function = module.functions.values().find(|function| function.is_kernel()).unwrap();
    let callees = Callees::default();
    let context = Context::new(function, &options, &module.symbols, &callees);
    let (cfg, target) = (&Cfg::new(function), &options.target);
    let file = &File::vector(&Budget::new(function, target, false), 0, 0).unwrap().holding_back();
    let live = Live::new(function, cfg, Class::Vector, target);
    let (values, demands) = (&live.values, &Demands::new(function, &context, file, &live.values));
    let liveness = &Liveness::new(function, cfg, &live, demands);
    let problem = Problem { function, context: &context, cfg, file, values, demands, liveness };
    let plan = assign(problem).unwrap();
    check(problem, &plan).unwrap();
    test(problem, plan);
}

#[test]
fn phis_that_fit_rotate_by_swaps_alone() {
    with_plan(&rotation(5), |_, plan| {
        assert_eq!(plan.slots, 0);
        assert_eq!(plan.edits.iter().filter(|(_, edit)| matches!(edit, Edit::Swap(..))).count(), 4);
    });
}

#[test]
fn phis_that_do_not_fit_rotate_through_memory() {
    with_plan(&rotation(40), |_, plan| {
        assert!(plan.phis.iter().any(|(.., place)| matches!(place, Place::Slot(_))))
    });
}

#[test]
fn the_checker_misses_no_dropped_edit() {
    for count in [5, 40] {
        with_plan(&rotation(count), |problem, mut plan| {
            for index in 0..plan.edits.len() {
                let edit = plan.edits.remove(index);
                assert!(check(problem, &plan).is_err(), "{edit:?} was not needed");
                plan.edits.insert(index, edit);
            }
        });
    }
}

#[test]
fn the_checker_misses_no_wrong_register() {
    with_plan(&rotation(5), |problem, mut plan| {
        for index in 0..plan.operands.len() {
            plan.operands[index] += 1;
            assert!(check(problem, &plan).is_err(), "operand {index}");
            plan.operands[index] -= 1;
        }
    });
}
