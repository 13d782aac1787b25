//! Reads one entry of a `launches.json`.

use serde_json::Value;
use wavelift_emulator::{Arg, Launch};

use super::compare::SHAKE;
use super::number::Number;
use crate::context::Result;

/// A launch, and how to read its buffers.
pub(crate) struct Setup {
    pub(crate) launch: Launch,
    /// For each argument, its type or that of its elements.
    pub(crate) types: Vec<Number>,
    /// The buffers whose contents do not depend on the order of lanes, by argument number.
    pub(crate) compared: Vec<(usize, Number)>,
}

impl Setup {
    /// The launch with each float in its buffers made larger or smaller by [`SHAKE`] of itself.
    pub(crate) fn shaken(&self, seed: u64) -> Launch {
        let (mut launch, mut random) = (self.launch.clone(), fastrand::Rng::with_seed(seed));
        for (arg, &number) in launch.args.iter_mut().zip(&self.types) {
            let (Arg::Buffer(bytes) | Arg::Image(_, bytes), Some(_)) = (arg, number.epsilon())
            else {
                continue;
            };
            for element in bytes.chunks_exact_mut(number.bytes()) {
                let factor = if random.bool() { 1.0 + SHAKE } else { 1.0 - SHAKE };
                element.copy_from_slice(
                    &number.encode(number.read(element, 0) * factor)[..number.bytes()],
                );
            }
        }
        launch
    }
}

pub(super) fn parse(entry: &Value) -> Result<Setup> {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut args, mut types, mut compared) = (Vec::new(), Vec::new(), Vec::new());
    for (index, text) in entry["args"].as_array().ok_or("it has no args")?.iter().enumerate() {
        let text = text.as_str().ok_or("an argument is not a string")?;
        let number = text.split([':', '[']).next().and_then(Number::parse);
        types.push(number.unwrap_or(Number::Integer { bytes: 1, signed: false }));
        let Some((_, rest)) = text.split_once('[').filter(|_| !text.contains(':')) else {
            args.push(text.parse()?);
            continue;
        };
        let number = number.ok_or("a buffer has an unknown type")?;
        let (count, range) = rest.split_once(']').ok_or("a buffer lacks its `]`")?;
        args.push(random_buffer(number, count.parse()?, range, &mut random)?);
        if entry["compare"].as_array().is_none_or(|listed| listed.contains(&index.into())) {
            compared.push((index, number));
        }
    }
    let mut launch = Launch::new(dimensions(&entry["grid"])?, dimensions(&entry["block"])?, args);
    launch.lds_bytes = entry["lds"].as_u64().unwrap_or(0).try_into()?;
    Ok(Setup { launch, types, compared })
}

fn dimensions(list: &Value) -> Result<[u32; 3]> {
    let list: Vec<u32> = serde_json::from_value(list.clone())?;
    Ok(std::array::from_fn(|axis| list.get(axis).copied().unwrap_or(1)))
}

fn random_buffer(
    number: Number,
    count: usize,
    range: &str,
    random: &mut fastrand::Rng,
) -> Result<Arg> {
    let is_float = number.epsilon().is_some();
    let default = if is_float { ("0.25", "2") } else { ("1", "64") };
    let (low, high) = range.trim().split_once("..").unwrap_or(default);
    let mut next: Box<dyn FnMut() -> [u8; 8]> = if is_float {
        let (low, high): (f64, f64) = (low.parse()?, high.parse()?);
        Box::new(move || number.encode(low + random.f64() * (high - low)))
    } else {
        let range = low.parse::<i128>()?..high.parse()?;
        Box::new(move || (random.i128(range.clone()) as u64).to_le_bytes())
    };
    let mut bytes = Vec::with_capacity(count * number.bytes());
    (0..count).for_each(|_| bytes.extend_from_slice(&next()[..number.bytes()]));
    Ok(Arg::Buffer(bytes))
}
