//! The emulator's arithmetic, judged by `lli`: llc's code for each IR operation, on vector and on
//! scalar registers, must compute what the host computes for the same IR.

use std::fmt::Write;

use rayon::prelude::*;
use wavelift_emulator::{Arg, Launch, Scalar};

use super::Report;
use crate::context::{Context, Result, Run};

/// The last two have half registers and scalar floats.
const GPUS: [&str; 6] = ["gfx900", "gfx942", "gfx950", "gfx1030", "gfx1150", "gfx1201"];

/// Triples of operands for each type.
const CASES: usize = 1024;

/// Each row computes `%r` from `%a`, `%b` and `%c`, in steps parted by `;`. `T` is the type, `B` the
/// result of comparing it, and `W` the type twice as wide; `E` and `V` are the elements of `T` and
/// `W`, and `N` the bits of `E`. `%s` is a legal shift and `%d` a legal divisor. `@name` calls an
/// intrinsic, and `{a,b}` makes a row for each word.
const INTEGER_ROWS: &[&str] = &[
    "%r = {add,sub,mul,and,or,xor} T %a, %b",
    "%r = {shl,lshr,ashr} T %a, %s",
    "%r = {udiv,urem,sdiv,srem} T %a, %d",
    "%r = @{smin,smax,umin,umax,sadd.sat,uadd.sat,ssub.sat,usub.sat}(T %a, T %b)",
    "%r = @{ctpop,bitreverse}(T %a)",
    "%r = @{ctlz,cttz,abs}(T %a, i1 false)",
    "%r = @{fshl,fshr}(T %a, T %b, T %c)",
    "%k = icmp {eq,ne,ult,ule,ugt,uge,slt,sle,sgt,sge} T %a, %b; %r = select B %k, T %c, T %b",
    "%x = {add,mul,and,or,xor} T %a, %b; %r = {add,or} T %x, %c",
    "%x = shl T %a, %s; %r = {add,or} T %x, %c",
    "%x = add T %a, %b; %r = shl T %x, %s",
    "%x = {and,or,xor} T %a, %b; %r = xor T %x, splat (E -1)",
    "%x = xor T %b, splat (E -1); %r = {and,or} T %a, %x",
    "%x = xor T %b, %c; %y = and T %x, %a; %r = xor T %y, %c",
    "%x = shl T %a, splat (E 2); %r = {lshr,ashr} T %x, splat (E 5)",
    "%x = @{smin,smax,umin,umax}(T %a, T %b); %r = @{smin,umax}(T %x, T %c)",
    "%x = @smax(T %a, T splat (E -9)); %r = @smin(T %x, T splat (E 60))",
    "%x = {zext,sext} T %a to W; %y = {zext,sext} T %b to W; %z = mul W %x, %y; \
     %h = lshr W %z, splat (V N); %r = trunc W %h to T",
];

const WORD_ROWS: &[&str] = &[
    "%r = @bswap(T %a)",
    "%x = {lshr,ashr} T %a, splat (E 8); %y = {lshr,ashr} T %b, splat (E 8); %r = mul T %x, %y",
];

const FLOAT_ROWS: &[&str] = &[
    "%r = {fadd,fsub,fmul,fdiv} T %a, %b",
    "%r = @{sqrt,floor,ceil,trunc,roundeven,round,fabs}(T %a)",
    "%r = @{copysign,minimum,maximum}(T %a, T %b)",
    "%r = @fma(T %a, T %b, T %c)",
    "%x = fneg T %a; %y = @fabs(T %b); %r = @fma(T %x, T %y, T %c)",
    "%x = @{minnum,maxnum}(T %a, T %b); %y = @{minnum,maxnum}(T %x, T %c); \
     %r = fadd T %y, zeroinitializer",
    "%x = fmul T %a, %b; %y = @maxnum(T %x, T zeroinitializer); %z = @minnum(T %y, T splat (E 1.0)); \
     %r = fadd T %z, splat (E 2.0)",
    "%k = fcmp {oeq,one,olt,ole,ogt,oge,ord,uno,ueq,une,ult,ule,ugt,uge} T %a, %b; \
     %r = select B %k, T %c, T %b",
    "%k = call B @llvm.is.fpclass(T %a, i32 {2,4,8,16,32,64,128,256,512}); \
     %r = select B %k, T %c, T %b",
];

const SCALAR_FLOAT_ROWS: &[&str] = &[
    "%x = call i32 @llvm.{fptosi,fptoui}.sat(T %a); %r = {sitofp,uitofp} i32 %x to T",
    "%x = call i64 @llvm.{fptosi,fptoui}.sat(T %a); %r = {sitofp,uitofp} i64 %x to T",
    "%x = trunc i64 %raw2 to i8; %r = {sitofp,uitofp} i8 %x to T",
    "%x = trunc i64 %raw2 to i8; %y = sext i8 %x to i32; %r = @ldexp(T %a, i32 %y)",
    "%x = call { T, i32 } @llvm.frexp(T %a); %r = extractvalue { T, i32 } %x, 0",
];

const SINGLE_ROWS: &[&str] = &[
    "%x = fptrunc T %a to half; %r = fpext half %x to T",
    "%x = fpext T %a to double; %y = fpext T %b to double; %z = fadd double %x, %y; \
     %w = fmul double %z, %x; %r = fptrunc double %w to T",
];

/// A scalar type, or a vector of so many.
#[derive(Clone, Copy)]
struct Shape {
    lanes: u32,
    bits: u32,
    float: bool,
}

const fn shape(lanes: u32, bits: u32, float: bool) -> Shape {
    Shape { lanes, bits, float }
}

const SHAPES: [Shape; 10] = [
    shape(1, 8, false),
    shape(1, 16, false),
    shape(1, 32, false),
    shape(1, 64, false),
    shape(4, 8, false),
    shape(2, 16, false),
    shape(1, 16, true),
    shape(1, 32, true),
    shape(1, 64, true),
    shape(2, 16, true),
];

impl Shape {
    fn element(self) -> String {
        match (self.float, self.bits) {
            (true, 16) => "half".into(),
            (true, 32) => "float".into(),
            (true, _) => "double".into(),
            (false, bits) => format!("i{bits}"),
        }
    }

    fn of(self, element: &str) -> String {
        if self.lanes == 1 { element.into() } else { format!("<{} x {element}>", self.lanes) }
    }

    fn rows(self) -> Vec<String> {
        let families = [
            (!self.float, INTEGER_ROWS),
            (!self.float && self.bits > 8, WORD_ROWS),
            (self.float, FLOAT_ROWS),
            (self.float && self.lanes == 1, SCALAR_FLOAT_ROWS),
            (self.float && self.bits == 32, SINGLE_ROWS),
        ];
        let rows = families.into_iter().filter(|family| family.0).flat_map(|family| family.1);
        rows.flat_map(|row| alternatives(row)).collect()
    }

    /// Turns the steps of a row into lines of IR.
    fn spell(self, steps: &str) -> String {
        let (element, wide) = (self.element(), format!("i{}", 2 * self.bits));
        let mut text = steps.replace("= @", "= call T @llvm.").replace("; ", "\n");
        while let Some((before, rest)) = text.split_once("splat (").filter(|_| self.lanes == 1) {
            text = format!("{before}{}", rest[2..].replacen(')', "", 1));
        }
        text.replace('T', &self.of(&element))
            .replace('W', &self.of(&wide))
            .replace('B', &self.of("i1"))
            .replace('E', &element)
            .replace('V', &wide)
            .replace('N', &self.bits.to_string())
    }

    /// An element that is often at an edge of its range. No NaN signals.
    fn random_element(self, random: &mut fastrand::Rng) -> u64 {
        let mut field = |bits: u32| {
            let (all, any) = (u64::MAX >> (64 - bits), random.u64(..));
            let edges = [0, 1, all, all - 1, all / 2, all / 2 + 1, all / 2 + any % 4, any % 40];
            edges.get(random.usize(..14)).unwrap_or(&any) & all
        };
        if !self.float {
            return field(self.bits);
        }
        let exponent_bits = self.bits.ilog2() * 3 - 7;
        let fraction_bits = self.bits - 1 - exponent_bits;
        let (exponent, fraction) = (field(exponent_bits), field(fraction_bits));
        let is_nan = exponent.count_ones() == exponent_bits && fraction != 0;
        let quiet = u64::from(is_nan) << (fraction_bits - 1);
        u64::from(random.bool()) << (self.bits - 1) | exponent << fraction_bits | fraction | quiet
    }
}

/// Every way to choose one word from each `{a,b}`.
fn alternatives(row: &str) -> Vec<String> {
    let open = row.match_indices('{').map(|(at, _)| at).find(|&at| !row[at..].starts_with("{ "));
    let Some((open, (words, after))) =
        open.and_then(|at| Some((at, row[at + 1..].split_once('}')?)))
    else {
        return vec![row.into()];
    };
    words
        .split(',')
        .flat_map(|word| alternatives(&format!("{}{word}{after}", &row[..open])))
        .collect()
}

/// `@case(in, out, n)`, which stores every row's result for triple number `n`.
fn case_function(shape: Shape, rows: &[String], pointer: &str) -> Result<String> {
    let int = format!("i{}", shape.lanes * shape.bits);
    let [narrow, widen] = if int == "i64" { ["bitcast"; 2] } else { ["trunc", "zext"] };
    let mut text = String::new();
    let mut calls = String::new();
    for (index, row) in rows.iter().enumerate() {
        let mut steps = String::new();
        for (at, name) in ["a", "b", "c"].into_iter().enumerate() {
            write!(steps, "%int{at} = {narrow} i64 %raw{at} to {int}; ")?;
            write!(steps, "%{name} = bitcast {int} %int{at} to T; ")?;
        }
        if shape.float {
            write!(steps, "{row}; %nan = fcmp uno T %r, %r; ")?;
            write!(steps, "%result = select B %nan, T splat (E 77.0), T %r; ")?;
        } else {
            write!(steps, "%s = urem T %b, splat (E N); %next = add T %b, splat (E 1); ")?;
            write!(steps, "%bad = icmp ult T %next, splat (E 2); ")?;
            write!(steps, "%d = select B %bad, T splat (E 3), T %b; ")?;
            write!(steps, "{row}; %result = bitcast T %r to T; ")?;
        }
        write!(steps, "%bits = bitcast T %result to {int}; %wide = {widen} {int} %bits to i64")?;
        writeln!(
            text,
            "define internal i64 @row{index}(i64 %raw0, i64 %raw1, i64 %raw2) alwaysinline {{"
        )?;
        writeln!(text, "{}\nret i64 %wide\n}}", shape.spell(&steps))?;
        writeln!(calls, "%r{index} = call i64 @row{index}(i64 %x0, i64 %x1, i64 %x2)")?;
        writeln!(
            calls,
            "%o{index} = getelementptr [{CASES} x i64], {pointer} %out, i32 {index}, i32 %n"
        )?;
        writeln!(calls, "store i64 %r{index}, {pointer} %o{index}")?;
    }
    writeln!(
        text,
        "define internal void @case({pointer} %in, {pointer} %out, i32 %n) alwaysinline {{"
    )?;
    for at in 0..3 {
        writeln!(text, "%p{at} = getelementptr [3 x i64], {pointer} %in, i32 %n, i32 {at}")?;
        writeln!(text, "%x{at} = load i64, {pointer} %p{at}")?;
    }
    Ok(text + &calls + "ret void\n}\n")
}

const KERNELS: &str = "
define amdgpu_kernel void @vector(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  %n = call i32 @llvm.amdgcn.workitem.id.x()
  call void @case(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n)
  ret void
}
define amdgpu_kernel void @scalar(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out) {
  %n = call i32 @llvm.amdgcn.workgroup.id.x()
  call void @case(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n)
  ret void
}";

fn on_host(cx: &Context, shape: Shape, rows: &[String], inputs: &[u64]) -> Result<Vec<u64>> {
    let values: Vec<String> = inputs.iter().map(|&value| format!("i64 {}", value as i64)).collect();
    let (values, count, bytes) = (values.join(", "), inputs.len(), 8 * CASES * rows.len());
    let main = format!(
        "@in = constant [{count} x i64] [{values}]
        @out = global [{bytes} x i8] zeroinitializer, align 8
        declare i64 @write(i32, ptr, i64)
        define i32 @main() {{
        entry:
          br label %loop
        loop:
          %n = phi i32 [0, %entry], [%next, %loop]
          call void @case(ptr @in, ptr @out, i32 %n)
          %next = add i32 %n, 1
          %more = icmp ult i32 %next, {CASES}
          br i1 %more, label %loop, label %done
        done:
          call i64 @write(i32 1, ptr @out, i64 {bytes})
          ret i32 0
        }}"
    );
    let output = cx.llvm("lli").feed(case_function(shape, rows, "ptr")? + &main)?.bytes()?;
    if output.len() != bytes {
        return Err(format!("lli wrote {} of {bytes} bytes", output.len()).into());
    }
    Ok(u64::read_all(&output))
}

fn check_shape(cx: &Context, gpu: &str, shape: Shape) -> Result<Vec<(String, Result)>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut operand = || {
        (0..shape.lanes).map(|lane| shape.random_element(&mut random) << (lane * shape.bits)).sum()
    };
    let inputs: Vec<u64> = (0..3 * CASES).map(|_| operand()).collect();
    let rows = shape.rows();
    let expected = on_host(cx, shape, &rows, &inputs)?;
    let mut llc = cx.llvm("llc");
    llc.args(["-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", gpu]);
    let object = llc.feed(case_function(shape, &rows, "ptr addrspace(1)")? + KERNELS)?.bytes()?;
    let mut cases = Vec::new();
    for (kernel, groups) in [("vector", 1), ("scalar", CASES as u32)] {
        let args = [Arg::buffer(&inputs), Arg::buffer(&vec![0u64; expected.len()])];
        let launch = Launch::new([groups, 1, 1], [CASES as u32 / groups, 1, 1], args);
        let actual = wavelift_emulator::run(&object, &launch.of_kernel(kernel))?.buffer::<u64>(1);
        for (row, (actual, expected)) in
            rows.iter().zip(actual.chunks(CASES).zip(expected.chunks(CASES)))
        {
            let outcome = (0..CASES).find(|&n| actual[n] != expected[n]).map_or(Ok(()), |n| {
                let (operands, actual, expected) = (&inputs[3 * n..][..3], actual[n], expected[n]);
                Err(format!("{operands:x?} gives {actual:#x}, but lli gives {expected:#x}").into())
            });
            cases
                .push((format!("{gpu} {kernel} {}, `{row}`", shape.of(&shape.element())), outcome));
        }
    }
    Ok(cases)
}

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let gpus = cx.selection.gpus_or(&GPUS).into_par_iter();
    let shapes = gpus.flat_map(|gpu| SHAPES.par_iter().map(move |&it| check_shape(cx, gpu, it)));
    for (name, outcome) in shapes.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        report.case(name, outcome);
    }
    report.figure(format!("{} types, {CASES} triples of operands for each case", SHAPES.len()));
    Ok(())
}
