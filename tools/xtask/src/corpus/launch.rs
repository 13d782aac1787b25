//! Reads one entry of a `launches.json`.

use serde_json::Value;
use wavelift_emulator::{Arg, Element, Launch};

use crate::context::Result;

/// The launch, and the number and element type of each buffer to compare.
pub(super) fn parse(entry: &Value) -> Result<(Launch, Vec<(usize, Element)>)> {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut args, mut compared) = (Vec::new(), Vec::new());
    for (index, text) in entry["args"].as_array().ok_or("it has no args")?.iter().enumerate() {
        let text = text.as_str().ok_or("an argument is not a string")?;
        let Some((element, rest)) = text.split_once('[').filter(|_| !text.contains(':')) else {
            args.push(text.parse()?);
            continue;
        };
        let element = element.parse()?;
        let (count, range) = rest.split_once(']').ok_or("a buffer lacks its `]`")?;
        args.push(random_buffer(element, count.parse()?, range, &mut random)?);
        if entry["compare"].as_array().is_none_or(|listed| listed.contains(&index.into())) {
            compared.push((index, element));
        }
    }
    let mut launch = Launch::new(dimensions(&entry["grid"])?, dimensions(&entry["block"])?, args);
    launch.lds_bytes = entry["lds"].as_u64().unwrap_or(0).try_into()?;
    Ok((launch, compared))
}

fn dimensions(list: &Value) -> Result<[u32; 3]> {
    let list: Vec<u32> = serde_json::from_value(list.clone())?;
    Ok(std::array::from_fn(|axis| list.get(axis).copied().unwrap_or(1)))
}

fn random_buffer(
    element: Element,
    count: usize,
    range: &str,
    random: &mut fastrand::Rng,
) -> Result<Arg> {
    let default = if element.is_float() { ("0.25", "2") } else { ("1", "64") };
    let (low, high) = range.trim().split_once("..").unwrap_or(default);
    let mut bytes = Vec::new();
    for _ in 0..count {
        let value = if element.is_float() {
            let (low, high): (f64, f64) = (low.parse()?, high.parse()?);
            (low + random.f64() * (high - low)).to_string()
        } else {
            random.i128(low.parse::<i128>()?..high.parse()?).to_string()
        };
        bytes.extend(element.encode(&value)?);
    }
    Ok(Arg::Buffer(bytes))
}
