//! Runs rows of IR on many operands, at both levels, with divergent and with uniform operands.

use std::fmt::Write;
use wavelift_emulator::{Arg, Launch};
use wavelift_tests::float::Format;
use wavelift_tests::integer::Int;
use wavelift_tests::{Machine, execute, level_name};

/// The bits of `%a`, `%b` and `%c`.
pub type Case = [u128; 3];

/// A uniform case takes a whole wave, so only about this many are run.
const UNIFORM_CASES: usize = 32;

pub struct Row {
    /// Defines `%r`. Its other values have names that start with `%r` too.
    code: String,
    ty: String,
    bits: u32,
    /// `None` if any result is allowed.
    expected: Box<dyn Fn(Case) -> Option<u128>>,
    /// For a float, its format and the error allowed in ulps. All NaNs are then alike.
    tolerance: Option<(Format, u128)>,
}

pub struct Table {
    types: [String; 3],
    rows: Vec<Row>,
    /// The kernel's attributes.
    pub attributes: &'static str,
    /// Functions and metadata that rows refer to.
    pub module: String,
    pub machines: &'static [Machine],
}

impl Table {
    pub fn new(ty: &str) -> Self {
        Self::of([ty; 3])
    }

    pub fn of(types: [&str; 3]) -> Self {
        Self {
            types: types.map(String::from),
            rows: Vec::new(),
            attributes: "",
            module: String::new(),
            machines: &[Machine::GFX900],
        }
    }

    /// Steps of `code` may be parted by `;`.
    pub fn row(
        &mut self,
        code: impl AsRef<str>,
        (ty, bits): (impl Into<String>, u32),
        expected: impl Fn(Case) -> Option<u128> + 'static,
    ) {
        let (code, ty) = (code.as_ref().replace(';', "\n"), ty.into());
        self.rows.push(Row { code, ty, bits, expected: Box::new(expected), tolerance: None });
    }

    pub fn float_row(
        &mut self,
        code: impl AsRef<str>,
        (format, ulps): (Format, u128),
        expected: impl Fn(Case) -> Option<u128> + 'static,
    ) {
        self.row(code, (format.name, format.bits), expected);
        self.rows.last_mut().unwrap().tolerance = Some((format, ulps));
    }

    fn kernel(&self, uniform: bool) -> String {
        let mut text = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {} {{
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 64
  %lane = add i32 %first, %item\n",
            self.attributes
        );
        let (case, count) = (if uniform { "%group" } else { "%lane" }, self.rows.len());
        for (index, (name, ty)) in ["%a", "%b", "%c"].iter().zip(&self.types).enumerate() {
            let address =
                format!("getelementptr [3 x i128], ptr addrspace(1) %in, i32 {case}, i32 {index}");
            writeln!(text, "{name}.at = {address}\n{name} = load {ty}, ptr addrspace(1) {name}.at")
                .unwrap();
        }
        for (index, Row { code, ty, .. }) in self.rows.iter().enumerate() {
            let address = format!(
                "getelementptr [{count} x i128], ptr addrspace(1) %out, i32 {case}, i32 {index}"
            );
            let row = format!("{code}\n%r.at = {address}\nstore {ty} %r, ptr addrspace(1) %r.at\n");
            text += &row.replace("%r", &format!("%r{index}_"));
        }
        text + "ret void\n}\n" + &self.module
    }

    #[track_caller]
    pub fn check(&self, cases: &[Case]) {
        for row in &self.rows {
            assert!(
                cases.iter().any(|&case| (row.expected)(case).is_some()),
                "no case for {}",
                row.code
            );
        }
        let lanes = cases.iter().copied().cycle().take(cases.len().next_multiple_of(64));
        let waves = cases.iter().copied().step_by((cases.len() / UNIFORM_CASES) | 1);
        let modes: [(bool, Vec<Case>); 2] = [(false, lanes.collect()), (true, waves.collect())];
        let mut failures = Vec::new();
        let mentions = |words: &[&str]| {
            self.rows.iter().any(|row| words.iter().any(|word| row.code.contains(word)))
        };
        // Each side that an approximation may err to, and whether a double's is rough.
        let mut errors = vec![(0, false)];
        if mentions(&["div", "rem", "powi", "sqrt"]) {
            errors.extend([(-1, true), (1, true)]);
            if mentions(&["double"]) {
                errors.extend([(0, true), (-1, false), (1, false)]);
            }
        }
        for (machine, optimize) in self.machines.iter().flat_map(|it| [(it, false), (it, true)]) {
            for (uniform, cases) in &modes {
                let mode = format!("{machine} {}, uniform: {uniform}", level_name(optimize));
                let object = machine.compile(&self.kernel(*uniform), optimize);
                let object = object.unwrap_or_else(|failure| panic!("{mode}: {failure}"));
                for &error in &errors {
                    let found = self.run(&object, error, *uniform, cases);
                    failures
                        .extend(found.iter().map(|it| format!("{mode}, error {error:?}: {it}")));
                }
            }
        }
        assert!(failures.is_empty(), "on {:?}:\n{}", self.types, failures.join("\n"));
    }

    /// The first wrong result of each row.
    fn run(&self, object: &[u8], error: (i8, bool), uniform: bool, cases: &[Case]) -> Vec<String> {
        let input = cases.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
        let args = [Arg::Buffer(vec![0; 16 * cases.len() * self.rows.len()]), Arg::Buffer(input)];
        let lanes = if uniform { 1 } else { 64 };
        let mut launch = Launch::new([cases.len() as u32 / lanes, 1, 1], [lanes, 1, 1], args);
        (launch.reciprocal_error, launch.rough_f64) = error;
        let out = match wavelift_tests::emulate(object, &launch) {
            Ok(mut outcome) => outcome.buffers.swap_remove(0),
            Err(failure) => return vec![failure.to_string()],
        };
        let results: Vec<u128> =
            out.as_chunks().0.iter().map(|&bytes| u128::from_le_bytes(bytes)).collect();
        let first_failure = |(index, row): (usize, &Row)| {
            let mut results = cases.iter().zip(results.chunks(self.rows.len()));
            results.find_map(|(&case, results)| row.judge(case, results[index]))
        };
        self.rows.iter().enumerate().filter_map(first_failure).collect()
    }
}

impl Row {
    fn judge(&self, case: Case, found: u128) -> Option<String> {
        let [found, expected] =
            [found, (self.expected)(case)?].map(|bits| Int::new(self.bits, bits).u);
        let close =
            self.tolerance.is_some_and(|(format, ulps)| format.within(ulps, found, expected));
        let code = self.code.replace('\n', ";");
        (found != expected && !close)
            .then(|| format!("{code} on {case:x?} gives {found:x}, not {expected:x}"))
    }
}

/// The name and the width of an integer type.
pub fn int(bits: u32) -> (String, u32) {
    (format!("i{bits}"), bits)
}

/// Every pair of edge values, then `count` random cases. Half of those have a `%b` that can be a shift.
pub fn integer_cases(bits: u32, count: usize) -> Vec<Case> {
    let mut random = fastrand::Rng::with_seed(bits.into());
    let edges = Int::edges(bits);
    let mut pairs: Vec<_> =
        edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).collect();
    for index in 0..count {
        let [a, b] = [(); 2].map(|()| Int::random(&mut random, bits).u);
        pairs.push((a, if index % 2 == 0 { b } else { random.u32(..bits).into() }));
    }
    pairs.into_iter().map(|(a, b)| [a, b, Int::random(&mut random, bits).u]).collect()
}

/// Runs a kernel of `(out, in)` on one wave at both levels, and compares `out` byte by byte.
#[track_caller]
pub fn check_bytes(source: &str, initial: &[u8], input: &[u8], expected: &[u8]) {
    for optimize in [false, true] {
        let launch = Launch::new([1; 3], [64, 1, 1], [Arg::buffer(initial), Arg::buffer(input)]);
        let level = level_name(optimize);
        let outcome = execute(source, optimize, &launch);
        let found =
            &outcome.unwrap_or_else(|failure| panic!("{level}: {failure}\n{source}")).buffers[0];
        if let Some(at) = (0..expected.len()).find(|&at| found[at] != expected[at]) {
            panic!("{level}: byte {at} is {:#x}, not {:#x}\n{source}", found[at], expected[at]);
        }
    }
}

pub fn random_bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(count as u64).fill(&mut bytes);
    bytes
}
