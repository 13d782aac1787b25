//! Seeded pairs of modules that call each other, with what the calls must compute.
//!
//! The kernel `@k(out, in, n)` calls `@callee` with a random signature, from some lanes, and with
//! values live across the call. `@callee` may call back into the kernel's module, recursively.

use crate::rows::{LANES, N, ROW_WORDS, WORDS};
use std::fmt::Write;

/// Values that the kernel keeps across the call, in each bank.
const KEPT: usize = 40;

#[derive(Clone, Copy)]
enum Shape {
    Scalar,
    /// The same in all lanes, and `inreg`.
    Uniform,
    Vector,
    Array,
    ByValue,
}

#[derive(Clone, Copy)]
struct Value {
    shape: Shape,
    bits: u32,
    elements: usize,
}

impl Value {
    fn ty(self) -> String {
        let Self { bits, elements, .. } = self;
        match self.shape {
            Shape::Scalar | Shape::Uniform => format!("i{bits}"),
            Shape::Vector => format!("<{elements} x i{bits}>"),
            Shape::Array | Shape::ByValue => format!("[{elements} x i{bits}]"),
        }
    }

    fn as_parameter(self) -> String {
        match self.shape {
            Shape::ByValue => format!("ptr addrspace(5) byval({}) align 4", self.ty()),
            Shape::Uniform => format!("{} inreg", self.ty()),
            Shape::Scalar if self.bits < 32 => format!("{} signext", self.ty()),
            _ => self.ty(),
        }
    }

    /// What is left of a word after it has been an element, and been sign-extended back.
    fn carried(self, word: u32) -> u32 {
        let unused = 32u32.saturating_sub(self.bits);
        ((word << unused) as i32 >> unused) as u32
    }
}

/// Numbered instructions.
#[derive(Default)]
struct Text {
    text: String,
    count: usize,
}

impl Text {
    fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "{line}").expect("writing to a string cannot fail");
    }

    fn value(&mut self, operation: String) -> String {
        self.count += 1;
        let name = format!("%v{}", self.count);
        self.line(format_args!("  {name} = {operation}"));
        name
    }

    fn mix(&mut self, hash: &str, word: &str) -> String {
        let scaled = self.value(format!("mul i32 {hash}, 31"));
        self.value(format!("add i32 {scaled}, {word}"))
    }

    fn resize(&mut self, word: String, from: u32, to: u32) -> String {
        match from.cmp(&to) {
            std::cmp::Ordering::Equal => word,
            order => self.value(format!(
                "{} i{from} {word} to i{to}",
                if order.is_lt() { "sext" } else { "trunc" }
            )),
        }
    }

    /// A value whose elements are `seed`, `seed + 1`, and so on.
    fn build(&mut self, value: Value, seed: &str) -> String {
        let mut whole = "poison".to_owned();
        for index in 0..value.elements {
            let word = self.value(format!("add i32 {seed}, {index}"));
            let (element, ty, bits) = (self.resize(word, 32, value.bits), value.ty(), value.bits);
            whole = match value.shape {
                Shape::Scalar | Shape::Uniform => element,
                Shape::Vector => self
                    .value(format!("insertelement {ty} {whole}, i{bits} {element}, i32 {index}")),
                Shape::Array | Shape::ByValue => {
                    self.value(format!("insertvalue {ty} {whole}, i{bits} {element}, {index}"))
                }
            };
        }
        whole
    }

    fn digest(&mut self, mut hash: String, value: Value, whole: &str) -> String {
        for index in 0..value.elements {
            let element = match value.shape {
                Shape::Scalar | Shape::Uniform => whole.to_owned(),
                Shape::Vector => {
                    self.value(format!("extractelement {} {whole}, i32 {index}", value.ty()))
                }
                Shape::Array | Shape::ByValue => {
                    self.value(format!("extractvalue {} {whole}, {index}", value.ty()))
                }
            };
            let word = self.resize(element, value.bits, 32);
            hash = self.mix(&hash, &word);
        }
        hash
    }
}

fn mix(hash: u32, word: u32) -> u32 {
    hash.wrapping_mul(31).wrapping_add(word)
}

fn digest(hash: u32, value: Value, seed: u32) -> u32 {
    (0..value.elements as u32)
        .fold(hash, |hash, index| mix(hash, value.carried(seed.wrapping_add(index))))
}

pub struct Program {
    parameters: Vec<Value>,
    result: Value,
    /// The callee's array: its length in words, or none for a length that differs between lanes.
    array: Option<u32>,
    array_align: u32,
    calls_back: bool,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let value = |random: &mut fastrand::Rng, shapes: &[Shape], most: usize| {
            let shape = shapes[random.usize(..shapes.len())];
            let (widths, elements): (&[u32], _) = match shape {
                Shape::Scalar => (&[8, 16, 32, 64], 1),
                Shape::Uniform => (&[32, 64], 1),
                Shape::Vector => (&[16, 32, 64], random.usize(2..6)),
                Shape::Array | Shape::ByValue => (&[32], random.usize(1..most)),
            };
            Value { shape, bits: widths[random.usize(..widths.len())], elements }
        };
        let shapes = [Shape::Scalar, Shape::Uniform, Shape::Vector, Shape::Array, Shape::ByValue];
        Self {
            parameters: (0..random.usize(..14)).map(|_| value(&mut random, &shapes, 12)).collect(),
            result: value(
                &mut random,
                &[Shape::Scalar, Shape::Vector, Shape::Array, Shape::Array],
                50,
            ),
            array: [None, Some(8), Some(1100)][random.usize(..3)],
            array_align: [4, 64][random.usize(..2)],
            calls_back: random.bool(),
        }
    }

    /// The same program with no argument `inreg`.
    pub fn without_inreg(mut self) -> Self {
        let uniform =
            self.parameters.iter_mut().filter(|value| matches!(value.shape, Shape::Uniform));
        uniform.for_each(|value| value.shape = Shape::Scalar);
        self
    }

    /// The same program with an array of a fixed length.
    pub fn without_dynamic_alloca(self) -> Self {
        Self { array: self.array.or(Some(8)), ..self }
    }

    fn signature(&self) -> String {
        let parameters = self
            .parameters
            .iter()
            .enumerate()
            .map(|(index, value)| format!("{} %p{index}", value.as_parameter()));
        format!(
            "hidden {} @callee({})",
            self.result.ty(),
            parameters.collect::<Vec<_>>().join(", ")
        )
    }

    /// The kernel's module and the callee's.
    pub fn modules(&self) -> [String; 2] {
        [
            format!("{}declare {}\n", self.caller(), self.signature()),
            format!("{}declare hidden i32 @back(i32, i32)\n", self.callee()),
        ]
    }

    pub fn as_one_module(&self) -> String {
        self.caller() + &self.callee()
    }

    fn caller(&self) -> String {
        let mut out = Text::default();
        out.line(BACK);
        out.line("define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) \"amdgpu-flat-work-group-size\"=\"64,64\" {\nentry:");
        out.line("  %id = call i32 @llvm.amdgcn.workitem.id.x()\n  %row = getelementptr [16 x i32], ptr addrspace(1) %in, i32 %id");
        let word = out.value("load i32, ptr addrspace(1) %row".into());
        let mut kept = vec![word.clone(), "%n".to_owned()];
        for index in 0..2 * KEPT {
            let next = out.mix(&kept[index], "%n");
            kept.push(next);
        }
        let mut arguments = Vec::new();
        for (index, &parameter) in self.parameters.iter().enumerate() {
            let mut argument = out.build(
                parameter,
                &kept[2 * index + usize::from(matches!(parameter.shape, Shape::Uniform))],
            );
            if let Shape::ByValue = parameter.shape {
                let copy = out.value(format!("alloca {}, align 4, addrspace(5)", parameter.ty()));
                out.line(format_args!(
                    "  store {} {argument}, ptr addrspace(5) {copy}",
                    parameter.ty()
                ));
                argument = copy;
            }
            arguments.push(format!("{} {argument}", parameter.as_parameter()));
        }
        out.line(format_args!(
            "  %odd = trunc i32 {word} to i1\n  br i1 %odd, label %call, label %done\ncall:"
        ));
        let result =
            out.value(format!("call {} @callee({})", self.result.ty(), arguments.join(", ")));
        let hash = out.digest("0".into(), self.result, &result);
        out.line("  br label %done\ndone:");
        let mut hash = out.value(format!("phi i32 [{hash}, %call], [1, %entry]"));
        kept.iter().for_each(|value| hash = out.mix(&hash, value));
        out.line(format_args!("  %to = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %id\n  store i32 {hash}, ptr addrspace(1) %to\n  ret void\n}}"));
        out.text
    }

    fn callee(&self) -> String {
        let mut out = Text::default();
        out.line(format_args!("define {} noinline {{", self.signature()));
        let id = out.value("call i32 @llvm.amdgcn.workitem.id.x()".into());
        let index = out.value(format!("and i32 {id}, 7"));
        let length = self
            .array
            .map_or_else(|| out.value(format!("add i32 {index}, 1")), |length| length.to_string());
        let array = out
            .value(format!("alloca i32, i32 {length}, align {}, addrspace(5)", self.array_align));
        let element =
            out.value(format!("getelementptr i32, ptr addrspace(5) {array}, i32 {index}"));
        out.line(format_args!("  store volatile i32 {id}, ptr addrspace(5) {element}"));
        let mut hash = match self.calls_back {
            true => out.value(format!("call i32 @back(i32 {index}, i32 {id})")),
            false => "0".to_owned(),
        };
        for (index, &parameter) in self.parameters.iter().enumerate() {
            let whole = match parameter.shape {
                Shape::ByValue => {
                    out.value(format!("load {}, ptr addrspace(5) %p{index}", parameter.ty()))
                }
                _ => format!("%p{index}"),
            };
            hash = out.digest(hash, parameter, &whole);
        }
        let stored = out.value(format!("load volatile i32, ptr addrspace(5) {element}"));
        let hash = out.mix(&hash, &stored);
        let result = out.build(self.result, &hash);
        out.line(format_args!("  ret {} {result}\n}}", self.result.ty()));
        out.text
    }

    /// What the kernel leaves in `out`.
    pub fn expected(&self, input: &[u32]) -> Vec<u32> {
        let mut out = vec![0; WORDS];
        for lane in 0..LANES {
            let mut kept = vec![input[lane * ROW_WORDS], N];
            (0..2 * KEPT).for_each(|index| kept.push(mix(kept[index], N)));
            let id = lane as u32;
            let start = if self.calls_back { (1..=id & 7).fold(id, mix) } else { 0 };
            let seeds = self.parameters.iter().enumerate().map(|(index, &value)| {
                (value, kept[2 * index + usize::from(matches!(value.shape, Shape::Uniform))])
            });
            let hash = seeds.fold(start, |hash, (value, seed)| digest(hash, value, seed));
            let called = if kept[0] & 1 != 0 { digest(0, self.result, mix(hash, id)) } else { 1 };
            out[lane * ROW_WORDS] = kept.into_iter().fold(called, mix);
        }
        out
    }
}

const BACK: &str = "define hidden i32 @back(i32 %depth, i32 %x) noinline {
entry:
  %end = icmp eq i32 %depth, 0
  br i1 %end, label %done, label %more
more:
  %less = sub i32 %depth, 1
  %inner = call i32 @back(i32 %less, i32 %x)
  %scaled = mul i32 %inner, 31
  %mixed = add i32 %scaled, %depth
  br label %done
done:
  %result = phi i32 [%x, %entry], [%mixed, %more]
  ret i32 %result
}";
