//! What the actions that touch neither memory nor other lanes mean.

use super::Action;
use super::types::Type;
use crate::integer::Int;

/// `None` is poison, undefined behaviour, or one of several results that LLVM allows.
pub(super) fn apply(action: Action, to: Type, types: &[Type], values: &[u128]) -> Option<u128> {
    let part = |operand: usize, index| types[operand].part(values[operand], index);
    let parts = |index| [0, 1, 2].map(|operand: usize| part(operand.min(values.len() - 1), index));
    let position = |operand: usize| Some(values[operand]).filter(|&at| at < types[0].lanes.into());
    match action {
        Action::Copy | Action::Bitcast => Some(values[0]),
        Action::Integer(operation) => to.join(|index| Some(operation.apply(&parts(index))?.u)),
        Action::Float(operation) => to.join(|index| {
            operation.apply(*types[0].format?, &parts(index).map(|it| it.u)[..values.len()])
        }),
        Action::Select => {
            to.join(|index| Some(part(2 - part(0, index % types[0].lanes).u as usize, index).u))
        }
        Action::Convert { signed } => {
            to.join(|index| Some(convert(part(0, index), types[0], to, signed)))
        }
        Action::Extract => Some(part(0, position(1)? as u32).u),
        Action::Insert => {
            let at = position(2)? as u32;
            to.join(|index| Some(if index == at { values[1] } else { part(0, index).u }))
        }
        Action::Shuffle(picks) => to.join(|index| {
            let pick = u32::from(picks[index as usize]);
            Some(part((pick / types[0].lanes) as usize, pick % types[0].lanes).u)
        }),
        Action::Reduce(operation) => {
            let mut rest = types[0].parts(values[0]).skip(1);
            Some(rest.try_fold(part(0, 0), |sum, next| operation.apply(&[sum, next]))?.u)
        }
        _ => None,
    }
}

fn convert(value: Int, from: Type, to: Type, signed: bool) -> u128 {
    let most = Int::new(to.bits, !0).u;
    match (from.format, to.format) {
        (None, None) if signed => value.s() as u128,
        (None, None) => value.u,
        (None, Some(to)) if signed => to.round_integer(value.s().unsigned_abs(), value.s() < 0),
        (None, Some(to)) => to.round_integer(value.u, false),
        (Some(from), None) if signed => {
            (from.value(value.u) as i128).clamp(!(most >> 1) as i128, (most >> 1) as i128) as u128
        }
        (Some(from), None) => (from.value(value.u) as u128).min(most),
        (Some(from), Some(to)) => from.convert(value.u, *to),
    }
}
