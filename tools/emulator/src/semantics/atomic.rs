//! Read-modify-write operations, in LDS and in memory.

use super::number::{Mode, Type};

/// The value in memory and the instruction's two data operands, extended by their type.
struct Inputs {
    old: i128,
    data: i128,
    second: i128,
    ty: Type,
    mode: Mode,
    orders_zeros: bool,
}

impl Inputs {
    fn less(&self, a: i128, b: i128) -> bool {
        if self.ty.format().is_none() {
            return a < b;
        }
        let (a, b) = (self.float(a), self.float(b));
        a < b || self.orders_zeros && a == b && a.total_cmp(&b).is_lt()
    }

    fn equal(&self, a: i128, b: i128) -> bool {
        if self.ty.format().is_some() { self.float(a) == self.float(b) } else { a == b }
    }

    fn float(&self, bits: i128) -> f64 {
        self.ty.format().map_or(0.0, |format| {
            let value = format.decode(bits as u64);
            if self.mode.keeps_denormal_sources(format) { value } else { format.flush(value) }
        })
    }

    /// The data if it wins or memory holds a NaN, else what memory holds.
    fn replace_if(&self, wins: bool) -> i128 {
        if wins || self.float(self.old).is_nan() { self.data } else { self.old }
    }

    fn sum(&self) -> i128 {
        let Some(format) = self.ty.format() else { return self.old + self.data };
        let sum =
            format.round(self.mode.limit(format, self.float(self.old) + self.float(self.data)));
        let kept = self.mode.keeps_denormal_results(format);
        format.encode(if kept { sum } else { format.flush(sum) }).into()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    formula: fn(&Inputs) -> i128,
    ty: Type,
    /// A minimum or maximum takes -0 to be below +0.
    pub(crate) orders_zeros: bool,
}

impl Operation {
    pub(crate) fn named(stem: &str, ty: Type) -> Option<Self> {
        let formula: fn(&Inputs) -> i128 = match stem {
            "swap" | "wrxchg" => |x| x.data,
            "add" => Inputs::sum,
            "sub" => |x| x.old - x.data,
            "rsub" => |x| x.data - x.old,
            "csub" => |x| (x.old - x.data).max(0),
            "condsub" => |x| if x.old >= x.data { x.old - x.data } else { x.old },
            "inc" => |x| if x.old >= x.data { 0 } else { x.old + 1 },
            "dec" => |x| if x.old == 0 || x.old > x.data { x.data } else { x.old - 1 },
            "min" | "umin" | "smin" => |x| x.replace_if(x.less(x.data, x.old)),
            "max" | "umax" | "smax" => |x| x.replace_if(x.less(x.old, x.data)),
            "and" => |x| x.old & x.data,
            "or" => |x| x.old | x.data,
            "xor" => |x| x.old ^ x.data,
            "mskor" => |x| x.old & !x.data | x.second,
            "wrap" => |x| if x.old >= x.data { x.old - x.data } else { x.old + x.second },
            // Only `cmpst` takes the value to compare first.
            "cmpst" => |x| if x.equal(x.old, x.data) { x.second } else { x.old },
            "cmpswap" | "cmpstore" => |x| if x.equal(x.old, x.second) { x.data } else { x.old },
            _ => return None,
        };
        let ty = if matches!(stem, "smin" | "smax") { Type::Signed(ty.bits()) } else { ty };
        Some(Self { formula, ty, orders_zeros: false })
    }

    pub(crate) fn is_float(&self) -> bool {
        self.ty.format().is_some()
    }

    /// The value to store.
    pub(crate) fn apply(&self, old: u64, data: [u64; 2], mode: Mode) -> u64 {
        let of_part = |first: u32| self.on_element(old >> first, data.map(|it| it >> first), mode);
        // No atomic has a single 16-bit element.
        if self.ty.bits() == 16 { of_part(0) | of_part(16) << 16 } else { of_part(0) }
    }

    fn on_element(&self, old: u64, data: [u64; 2], mode: Mode) -> u64 {
        let Self { ty, orders_zeros, .. } = *self;
        let [data, second] = data.map(|raw| ty.extend(raw));
        ty.wrap((self.formula)(&Inputs {
            old: ty.extend(old),
            data,
            second,
            ty,
            mode,
            orders_zeros,
        }))
    }
}
