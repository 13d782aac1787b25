//! Square roots, and their reciprocals where a division asks for no more.

use super::divide::power_of_two;
use super::{Legalizer, S32, S64};
use rustc_hash::{FxHashMap, FxHashSet};
use wavelift_mir::Opcode::*;
use wavelift_mir::{Flags, Function, Inst, Intrinsic, Predicate, Reg};

/// The classes of `G_IS_FPCLASS`: both zeros, and positive infinity.
const ZERO_OR_INFINITE: i64 = 0x260;

/// The roots that are perhaps only divided by, and roughly at that.
pub(super) struct Divisors {
    /// The input's instructions that take them.
    wanted: FxHashSet<Inst>,
    /// For each legal root made of one of those, the value that it is the root of.
    squares: FxHashMap<Reg, Reg>,
}

impl Divisors {
    pub fn new(function: &Function) -> Self {
        let roots = function.insts_with(FSqrt);
        let mut wanted: FxHashSet<Inst> = roots.collect();
        let spares = |user: Inst, index| match function.opcode(user) {
            FDiv => index == 1 && function[user].flags.contains(Flags::AFN),
            opcode => matches!(opcode, InsertElement | BuildVector),
        };
        if !wanted.is_empty() {
            for user in function.all_insts() {
                for (_, reg) in
                    function.source_regs(user).enumerate().filter(|it| !spares(user, it.0))
                {
                    if let Some(def) = function.def_inst(reg) {
                        wanted.remove(&def);
                    }
                }
            }
        }
        Self { wanted, squares: FxHashMap::default() }
    }
}

impl Legalizer<'_> {
    /// The reciprocal of a single-precision root that need not be taken itself. It is good to 1 ulp,
    /// for the roots of denormals too.
    pub(super) fn inverse_root(&mut self, root: Reg) -> Option<Reg> {
        let square = *self.divisors.squares.get(&root)?;
        let inverse = |this: &mut Self, value| this.intrinsic(Intrinsic::Rsq, &[value]);
        Some(match self.function().flushes_denormals(32) {
            true => inverse(self, square),
            false => self.scaled_root(square, -126, [32, 16], inverse),
        })
    }

    pub(super) fn square_root(&mut self, flags: Flags, value: Reg) -> Reg {
        let rough = |this: &mut Self, value| this.intrinsic(Intrinsic::Sqrt, &[value]);
        let loose = flags.contains(Flags::ULP_1);
        let root = match self.ty(value) {
            S64 => self.scaled_root(value, -767, [256, -128], |this, value| {
                this.double_root(value, !flags.contains(Flags::AFN) && !loose)
            }),
            S32 if !flags.contains(Flags::AFN) && !loose => {
                // The residuals of the least values are denormal at 2^64 times their size.
                let function = self.function();
                let is_plain = function.keeps_denormals(32) || function.flushes_denormals(32);
                let scales = if is_plain { [64, -32] } else { [96, -48] };
                self.scaled_root(value, -64, scales, Self::single_root)
            }
            S32 if !flags.contains(Flags::AFN) && !self.function().flushes_denormals(32) => {
                self.scaled_root(value, -126, [32, -16], rough)
            }
            _ => return self.flagged(flags, |this| rough(this, value)),
        };
        if self.input.is_some_and(|inst| self.divisors.wanted.contains(&inst)) {
            self.divisors.squares.insert(root, value);
        }
        root
    }

    /// Takes the root of a value below `2^threshold` at `2^before` times its size, and
    /// multiplies it by `2^after`.
    fn scaled_root(
        &mut self,
        value: Reg,
        threshold: i32,
        [before, after]: [i32; 2],
        root: impl FnOnce(&mut Self, Reg) -> Reg,
    ) -> Reg {
        let tiny = self.compare_float(Predicate::FOlt, value, power_of_two(threshold));
        let up = self.select_imm(tiny, before, 0);
        let scaled = self.op(FLdexp, value, up);
        let root = root(self, scaled);
        let down = self.select_imm(tiny, after, 0);
        self.op(FLdexp, root, down)
    }

    /// Moves to a neighbour if the root lies past the midpoint. Zeros and infinity fail both tests.
    fn single_root(&mut self, value: Reg) -> Reg {
        let estimate = self.intrinsic(Intrinsic::Sqrt, &[value]);
        let mut root = estimate;
        for (step, past) in [(u64::MAX, Predicate::FOle), (1, Predicate::FOgt)] {
            let neighbour = self.op_imm(Add, estimate, step);
            let rest = self.residual(value, neighbour, estimate);
            let moves = self.compare_float(past, rest, 0.0);
            root = self.select(moves, neighbour, root);
        }
        root
    }

    /// One step of Goldschmidt's iteration and one of Newton's, on the root alone, are good to 80 bits
    /// before they are rounded.
    ///
    /// A root can be nearer than that to a midpoint, and more steps with the same slope would not
    /// tell on which side. So for an exact root the first step aims low, which leaves the result
    /// right or 1 ulp short. It is short if its product with the next double is below the square.
    fn double_root(&mut self, value: Reg, is_exact: bool) -> Reg {
        let inverse = self.intrinsic(Intrinsic::Rsq, &[value]);
        let root = self.op(FMul, value, inverse);
        let slope = self.op_float(FMul, inverse, 0.5);
        let aim = self.float_constant(S64, if is_exact { 0.5 - power_of_two(-42) } else { 0.5 });
        let error = self.residual(aim, slope, root);
        let [root, slope] = [root, slope].map(|old| self.ternary(Fma, old, error, old));
        let rest = self.residual(value, root, root);
        let mut root = self.ternary(Fma, rest, slope, root);
        if is_exact {
            // This part of any double is between half and one and a half of its ulp.
            let step = self.float_constant(S64, 0.625 * f64::EPSILON);
            let next = self.ternary(Fma, root, step, root);
            let rest = self.residual(value, next, root);
            let is_short = self.compare_float(Predicate::FOgt, rest, 0.0);
            root = self.select(is_short, next, root);
        }
        let own_root = self.is_class(value, ZERO_OR_INFINITE);
        self.select(own_root, value, root)
    }
}
