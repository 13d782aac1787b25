//! Dot products within a lane: the elements of two dwords are multiplied in pairs, and summed with
//! a third source.

use super::number::{Type, low_bits, split_types};
use super::vector::{Controls, Formula, Operation};

pub(super) fn operation(name: &str) -> Option<Operation> {
    let (_, result, element) = split_types(name).filter(|_| name.starts_with("dot"))?;
    Some(Operation::new(Formula::Dot, result, [Type::U32, Type::U32, result], element))
}

pub(super) fn apply(operation: &Operation, raw: [u64; 3], how: Controls) -> u64 {
    let (element, result) = (operation.named, operation.result);
    let part = |source: u64, first: u32| source >> first & low_bits(element.bits());
    let pairs = (0..32).step_by(element.bits() as usize).map(|at| (part(raw[0], at), part(raw[1], at)));
    let Some((factor, sum)) = element.format().zip(result.format()) else {
        let products = pairs.map(|(a, b)| element.extend(a) * element.extend(b));
        let exact = products.sum::<i128>() + result.extend(raw[2]);
        return result.wrap(if how.clamp { result.saturate(exact) } else { exact });
    };
    let products = pairs.map(|(a, b)| factor.decode(a) * factor.decode(b));
    let value = products.fold(sum.decode(raw[2]), |total, product| total + product);
    sum.encode(match value {
        _ if how.clamp => if value > 0.0 { value.min(1.0) } else { 0.0 },
        _ if value.is_nan() => f64::NAN,
        _ => value,
    })
}
