//! Values of every kind through calls and phis.

use crate::table::{Table, integer_cases};

#[test]
fn arguments_results_and_phis_keep_their_values() {
    let types = [
        ("i1", 1),
        ("i8", 8),
        ("half", 16),
        ("i48", 48),
        ("ptr", 64),
        ("i100", 100),
        ("<5 x i1>", 5),
        ("<3 x i8>", 24),
        ("<3 x i16>", 48),
        ("<2 x i40>", 80),
        ("<2 x ptr addrspace(3)>", 64),
        ("{i8, i8, i16, float}", 64),
    ];
    for (ty, bits) in types {
        let mut table = Table::of([ty, ty, "i2"]);
        table.module = format!(
            "define internal {ty} @swap({ty} %a, i2 signext %count, {ty} %b) noinline {{
             entry:
               br label %loop
             loop:
               %x = phi {ty} [%a, %entry], [%y, %loop]
               %y = phi {ty} [%b, %entry], [%x, %loop]
               %left = phi i2 [%count, %entry], [%next, %loop]
               %next = sub i2 %left, 1
               %done = icmp eq i2 %left, 0
               br i1 %done, label %end, label %loop
             end:
               ret {ty} %x
             }}"
        );
        let code = format!("%r = call {ty} @swap({ty} %a, i2 signext %c, {ty} %b)");
        table.row(code, (ty, bits), |case| Some(case[case[2] as usize % 2]));
        let cases =
            integer_cases(bits, 40).into_iter().zip(0..).map(|([a, _, c], at)| [a, c, at % 4]);
        table.check(&cases.collect::<Vec<_>>());
    }
}
