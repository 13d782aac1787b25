//! The launch of a Triton kernel, from the names and types of its parameters.

use fastrand::Rng;
use serde_json::Value;
use wavelift_emulator::{Arg, Launch};

use super::launch::{Trial, encode};
use crate::context::{Result, matches_any};
use crate::corpus::Number;

const ELEMENTS: usize = 1 << 20;
const STEP_LIMIT: u64 = 3_000_000;
/// Patterns of names, and the value of such an integer. The first row that matches decides.
const INTEGERS: [(&str, u32); 6] = [
    ("*stride*", 256),
    ("*group* *CTX*", 128),
    ("k *topk*", 4),
    ("*head* H Z *rows_per*", 16),
    ("*num_seqs*", 1),
    ("*", 208),
];

/// `shape` is the JSON file beside the module.
pub(super) fn trial(kernel: &str, shape: &Value) -> Result<Trial> {
    let count = |key: &str| shape[key].as_u64().ok_or(format!("the launch has no {key}"));
    let mut launch = Launch::new([1; 3], [count("block")? as u32, 1, 1], []).of_kernel(kernel);
    launch.lds_bytes = count("lds")? as u32;
    let (mut trial, mut random) = (Trial::new(launch, STEP_LIMIT, true), Rng::with_seed(1));
    for (name, kind) in shape["parameters"].as_object().ok_or("the launch has no parameters")? {
        let kind = kind.as_str().unwrap_or("");
        match kind.strip_prefix('*') {
            Some(kind) => {
                let fill = filler(name, kind);
                trial
                    .add_buffer(number(kind)?, (0..ELEMENTS).map(|index| fill(index, &mut random)));
            }
            None => {
                let integer = INTEGERS.iter().find(|row| matches_any(row.0, name));
                let value = integer.filter(|_| kind != "fp32").map_or(0.125, |row| row.1.into());
                trial.add_value(Arg::Value(encode(number(kind)?, [value].into_iter())));
            }
        }
    }
    // Triton adds pointers to scratch memory for itself and for its profiler.
    (0..2).for_each(|_| trial.add_value(Arg::buffer(&[0u64])));
    Ok(trial)
}

/// An 8-bit float is compared as an integer.
fn number(kind: &str) -> Result<Number> {
    let name = if kind == "u1" || kind.starts_with("fp8") { "u8" } else { kind };
    Ok(Number::parse(&name.replace("fp", "f")).ok_or(format!("{kind} is not a known type"))?)
}

/// Makes the element with each index.
fn filler(name: &str, kind: &str) -> fn(usize, &mut Rng) -> f64 {
    let is = |patterns| matches_any(patterns, &name.to_lowercase());
    match kind {
        // These are the logarithms of decays.
        "fp32" if matches_any("g gk A_ptr", name) => |_, random| -random.f64() / 16.0,
        "bf16" | "fp16" | "fp32" | "fp64" => |_, random| 2.0 * random.f64() - 1.0,
        "u1" => |_, _| 0.0,
        "i8" | "u8" => |_, random| random.u8(..).into(),
        _ if kind.starts_with("fp8") => |_, random| (random.u8(..) & 0xbf | 1).into(),
        _ if is("*start* *cu_*") => |index, _| (index % 8 * 112) as f64,
        _ if is("*len* *post_padded*") => |_, _| 176.0,
        _ if is("b_ptr *zeros* *qweight*") => |_, random| random.i32(..).into(),
        _ => |_, random| random.u8(1..8).into(),
    }
}
