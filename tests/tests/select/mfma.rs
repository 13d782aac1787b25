//! MFMA of every shape, on each GPU that has it, against a product computed here.

use crate::{assembly, run_on};
use half::{bf16, f16};
use wavelift_amdgpu::Target;
use wavelift_amdgpu::isa::Op;
use wavelift_emulator::{Arg, Launch};
use wavelift_tests::Machine;

const CDNA: [Machine; 3] = [Machine::GFX908, Machine::GFX90A, Machine::GFX942];
const ROUNDS: i32 = 3;

/// The bytes of a small integer in a type.
fn encode(ty: &str, value: i32) -> Vec<u8> {
    let eight_bit =
        |one: u8, two: u8| [0, one, two][value.unsigned_abs() as usize] | u8::from(value < 0) << 7;
    match ty {
        "f64" => f64::from(value).to_le_bytes().into(),
        "f32" | "xf32" => (value as f32).to_le_bytes().into(),
        "f16" => f16::from_f32(value as f32).to_le_bytes().into(),
        "bf16" => bf16::from_f32(value as f32).to_le_bytes().into(),
        "i32" => value.to_le_bytes().into(),
        "i8" => vec![value as u8],
        "fp8" => vec![eight_bit(0x40, 0x48)],
        "bf8" => vec![eight_bit(0x40, 0x44)],
        _ => panic!("{ty} is not a type of element"),
    }
}

fn a(block: u32, row: u32, k: u32) -> i32 {
    ((block * 3 + row * 7 + k * k + row * k / 2 + row / 5) % 5) as i32 - 2
}

fn b(block: u32, column: u32, k: u32) -> i32 {
    ((block + column * 5 + k * 2 + column * k / 3 + column / 7) % 3) as i32
}

fn c(block: u32, row: u32, column: u32) -> i32 {
    (block * 1024 + row * 32 + column) as i32
}

struct Shape {
    intrinsic: String,
    sum: String,
    factors: [String; 2],
    side: u32,
    depth: u32,
    /// The elements of D in each lane.
    items: u32,
}

impl Shape {
    fn of(op: Op) -> Self {
        let intrinsic = op.name()[2..].to_lowercase().replace('_', ".");
        let rest = intrinsic.split_once('.').unwrap().1;
        let (sum, sizes) = (rest[..3].to_owned(), &rest[4..]);
        let [side, _, rest] = sizes.splitn(3, 'x').collect::<Vec<_>>()[..] else { panic!("{op}") };
        let (depth, types) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap());
        let types: Vec<&str> = types.split('.').filter(|word| !["", "1k"].contains(word)).collect();
        Self {
            factors: [types[0].to_owned(), types[types.len() - 1].to_owned()],
            side: side.parse().unwrap(),
            depth: depth.parse().unwrap(),
            items: u32::from(op.defs()[0].dwords) / if sum == "f64" { 2 } else { 1 },
            sum,
            intrinsic,
        }
    }

    fn blocks(&self) -> u32 {
        64 * self.items / (self.side * self.side)
    }

    /// Lanes go through the rows of A or the columns of B, then the blocks, then runs of `k`.
    fn factor(&self, index: usize, matrix: impl Fn(u32, u32, u32) -> i32) -> Vec<u8> {
        let lines = self.side * self.blocks();
        let run = self.depth * lines / 64;
        let places = (0..64).flat_map(|lane| (0..run).map(move |item| (lane, item)));
        let elements = places.map(|(lane, item)| {
            matrix(lane % lines / self.side, lane % self.side, lane / lines * run + item)
        });
        elements.flat_map(|value| encode(&self.factors[index], value)).collect()
    }

    /// C or D, lane by lane, with the layouts of AMD's manuals written out one by one.
    fn sums(&self, matrix: impl Fn(u32, u32, u32) -> i32) -> Vec<u8> {
        let places = (0..64).flat_map(|lane| (0..self.items).map(move |item| (lane, item)));
        let elements = places.map(|(lane, item)| match (self.side, self.sum.as_str()) {
            (16, "f64") => matrix(0, 4 * item + lane / 16, lane % 16),
            (_, "f64") => matrix(lane / 4 % 4, lane / 16, lane % 4),
            (32, _) => matrix(item / 16, item % 16 / 4 * 8 + lane / 32 * 4 + item % 4, lane % 32),
            (16, _) => matrix(item / 4, lane / 16 * 4 + item % 4, lane % 16),
            _ => matrix(lane / 4, item, lane % 4),
        });
        elements.flat_map(|value| encode(&self.sum, value)).collect()
    }

    fn product(&self, [of_a, of_b]: [u32; 2], row: u32, column: u32) -> i32 {
        (0..self.depth).map(|k| a(of_a, row, k) * b(of_b, column, k)).sum()
    }

    fn arguments(&self, rounds: i32) -> [Arg; 4] {
        let buffers = [self.factor(0, a), self.factor(1, b), self.sums(c)].map(Arg::Buffer);
        let [a, b, c] = buffers;
        [a, b, c, Arg::value(rounds)]
    }

    /// A kernel that loads `%a`, `%b` and `%c`, and stores `%d`. In `body`, `MFMA(x)` adds the product
    /// to `x`, and `SUM` is the type of that.
    fn kernel(&self, fields: [u32; 3], body: &str) -> String {
        let bytes = self.factor(0, a).len() / 64;
        let factor = match self.factors[0].as_str() {
            "f64" => "double".into(),
            "f32" => "float".into(),
            "xf32" => "<2 x float>".into(),
            "f16" => "<4 x half>".into(),
            "bf16" => format!("<{} x i16>", bytes / 2),
            _ => format!("i{}", 8 * bytes),
        };
        let sum = match (self.sum.as_str(), self.items) {
            ("f64", 1) => "double".into(),
            ("f64", items) => format!("<{items} x double>"),
            ("f32", items) => format!("<{items} x float>"),
            (_, items) => format!("<{items} x i32>"),
        };
        let (name, [cbsz, abid, blgp]) = (&self.intrinsic, fields);
        let body = body
            .replace(
                "MFMA(",
                &format!("call SUM @llvm.amdgcn.{name}({factor} %a, {factor} %b, SUM "),
            )
            .replace(")", &format!(", i32 {cbsz}, i32 {abid}, i32 {blgp})"));
        format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %as, ptr addrspace(1) %bs,
                 ptr addrspace(1) %cs, i32 %n) \"amdgpu-flat-work-group-size\"=\"64,64\" {{
             entry:
               %id = call i32 @llvm.amdgcn.workitem.id.x()
               %pa = getelementptr {factor}, ptr addrspace(1) %as, i32 %id
               %pb = getelementptr {factor}, ptr addrspace(1) %bs, i32 %id
               %pc = getelementptr SUM, ptr addrspace(1) %cs, i32 %id
               %a = load {factor}, ptr addrspace(1) %pa
               %b = load {factor}, ptr addrspace(1) %pb
               %c = load SUM, ptr addrspace(1) %pc
               {body}
               store SUM %d, ptr addrspace(1) %pc
               ret void
             }}"
        )
        .replace("SUM", &sum)
    }

    fn run(&self, machine: Machine, source: &str) -> Vec<u8> {
        run_on(machine, source, [1, 64], &self.arguments(ROUNDS)).buffer(2)
    }
}

/// One product before a loop, and one in each round of it.
const LOOP: &str = "%first = MFMA(%c)
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %sum = phi SUM [%first, %entry], [%d, %loop]
      %d = MFMA(%sum)
      %next = add i32 %i, 1
      %more = icmp slt i32 %next, %n
      br i1 %more, label %loop, label %done
    done:";

#[test]
fn every_shape_multiplies() {
    for (machine, count) in CDNA.into_iter().zip([20, 27, 32]) {
        let target = Target::parse(machine.gpu, "").unwrap();
        let ops: Vec<Op> =
            Op::all().filter(|op| op.name().starts_with("V_MFMA") && op.exists(&target)).collect();
        assert_eq!(ops.len(), count);
        for shape in ops.into_iter().map(Shape::of) {
            let expected = shape.sums(|block, row, column| {
                c(block, row, column) + (1 + ROUNDS) * shape.product([block; 2], row, column)
            });
            let got = shape.run(machine, &shape.kernel([0; 3], LOOP));
            assert!(got == expected, "{} on {}", shape.intrinsic, machine.gpu);
        }
    }
}

/// Which two of each four columns of a sparse A are given.
fn given(row: u32, group: u32) -> [u32; 2] {
    [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]][(row * 5 + group * group) as usize % 6]
}

#[test]
fn every_sparse_shape_multiplies_with_its_last_set_of_indices() {
    let target = Target::parse(Machine::GFX942.gpu, "").unwrap();
    let ops: Vec<Op> =
        Op::all().filter(|op| op.name().starts_with("V_SMFMAC") && op.exists(&target)).collect();
    assert_eq!(ops.len(), 14);
    for shape in ops.into_iter().map(Shape::of) {
        let run = shape.depth * shape.side / 64;
        let columns = |lane: u32| {
            (0..run / 2).map(move |item| (lane / shape.side * run / 4 + item / 2, item % 2))
        };
        let columns = |lane: u32| {
            columns(lane).map(move |(group, which)| {
                4 * group + given(lane % shape.side, group)[which as usize]
            })
        };
        let stored =
            (0..64).flat_map(|lane| columns(lane).map(move |k| a(0, lane % shape.side, k)));
        let indices: Vec<u32> = (0..64)
            .map(|lane| columns(lane).rfold(0, |all, k| (all << 2) | (k % 4)) << (32 - run))
            .collect();
        let [of_a, of_b] = match shape.factors[0].as_str() {
            "f16" => ["<4 x half>", "<8 x half>"],
            "bf16" => ["<4 x i16>", "<8 x i16>"],
            _ => ["<2 x i32>", "<4 x i32>"],
        };
        let sum =
            format!("<{} x {}>", shape.items, if shape.sum == "i32" { "i32" } else { "float" });
        let loads = [("a", of_a), ("b", of_b), ("c", &sum), ("i", "i32")].map(|(name, ty)| {
            format!("%p{name} = getelementptr {ty}, ptr addrspace(1) %{name}s, i32 %id\n%{name} = load {ty}, ptr addrspace(1) %p{name}\n")
        });
        let source = format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %as, ptr addrspace(1) %bs, ptr addrspace(1) %cs, ptr addrspace(1) %is) {{
               %id = call i32 @llvm.amdgcn.workitem.id.x()
               {}
               %d = call {sum} @llvm.amdgcn.{}({of_a} %a, {of_b} %b, {sum} %c, i32 %i, i32 0, i32 {})
               store {sum} %d, ptr addrspace(1) %pc
               ret void
             }}",
            loads.concat(), shape.intrinsic, 32 / run - 1
        );
        let stored = stored.flat_map(|value| encode(&shape.factors[0], value)).collect();
        let args = [
            Arg::Buffer(stored),
            Arg::Buffer(shape.factor(1, b)),
            Arg::Buffer(shape.sums(c)),
            Arg::buffer(&indices),
        ];
        let expected = shape.sums(|_, row, column| {
            let present = (0..shape.depth).filter(|k| given(row, k / 4).contains(&(k % 4)));
            c(0, row, column) + present.map(|k| a(0, row, k) * b(0, column, k)).sum::<i32>()
        });
        assert!(
            run_on(Machine::GFX942, &source, [1, 64], &args).buffers[2] == expected,
            "{}",
            shape.intrinsic
        );
    }
}

#[test]
fn blocks_of_the_factors_can_be_shared() {
    let shape = Shape::of(Op::V_MFMA_F32_16X16X4F16);
    type Sources = fn(u32) -> [u32; 2];
    let cases: [([u32; 3], Sources); 6] = [
        ([1, 1, 0], |block| [block | 1, block]),
        ([2, 2, 0], |block| [2, block]),
        ([0, 0, 1], |block| [block, block % 2]),
        ([0, 0, 2], |block| [block, block % 2 + 2]),
        ([0, 0, 3], |block| [block, (block + 1) % 4]),
        ([0, 0, 5], |block| [block, 1]),
    ];
    for (fields, blocks) in cases {
        let source = shape.kernel(fields, "%d = MFMA(zeroinitializer)");
        let expected = shape.sums(|block, row, column| shape.product(blocks(block), row, column));
        for machine in CDNA {
            assert!(shape.run(machine, &source) == expected, "{fields:?} on {}", machine.gpu);
        }
    }
}

#[test]
fn accumulators_stay_in_place_around_a_loop() {
    let source = Shape::of(Op::V_MFMA_F32_32X32X8F16).kernel([0; 3], LOOP);
    for machine in CDNA {
        let text = assembly(machine, &source);
        let body = text.split("%loop").nth(1).unwrap().split("s_cbranch").next().unwrap();
        let vector: Vec<&str> = body.lines().filter(|line| line.trim().starts_with("v_")).collect();
        assert!(matches!(vector[..], [only] if only.contains("v_mfma")), "{text}");
    }
}

/// The blocks of this shape are four lanes each, so those that run do not depend on the others.
#[test]
fn waiting_lanes_keep_their_registers() {
    let shape = Shape::of(Op::V_MFMA_F32_4X4X4F16);
    let branch = "%low = icmp ult i32 %id, 20
          br i1 %low, label %then, label %join
        then:
          %sum = MFMA(%c)
          br label %join
        join:
          %d = phi SUM [%c, %entry], [%sum, %then]";
    let uneven = LOOP.replace(
        "%more = icmp slt i32 %next, %n",
        "%own = lshr i32 %id, 2\n%more = icmp ule i32 %next, %own",
    );
    type Times = fn(u32) -> u32;
    let cases: [(&str, Times); 2] =
        [(branch, |block| (block < 5).into()), (&uneven, |block| block + 2)];
    for (body, times) in cases {
        let expected = shape.sums(|block, row, column| {
            c(block, row, column) + times(block) as i32 * shape.product([block; 2], row, column)
        });
        for machine in CDNA {
            assert!(shape.run(machine, &shape.kernel([0; 3], body)) == expected, "{}", machine.gpu);
        }
    }
}

#[test]
fn a_shape_that_the_gpu_lacks_is_refused_by_name() {
    let source = Shape::of(Op::V_MFMA_F64_4X4X4F64).kernel([0; 3], LOOP);
    let refusal = Machine::GFX908.compile(&source, true).unwrap_err().to_string();
    assert!(refusal.contains("mfma.f64.4x4x4f64 on gfx908"), "{refusal}");
}

#[test]
fn preloaded_arguments_arrive_with_any_firmware() {
    let source =
        "define amdgpu_kernel void @k(i16 inreg %a, i8 inreg %b, ptr addrspace(1) inreg %out,
             <8 x i32> inreg %c, i32 inreg %d, i64 inreg %beyond) {
           %wide = zext i16 %a to i32
           %byte = zext i8 %b to i32
           %low = trunc i64 %beyond to i32
           %v0 = insertelement <8 x i32> %c, i32 %wide, i32 0
           %v1 = insertelement <8 x i32> %v0, i32 %byte, i32 1
           %v2 = insertelement <8 x i32> %v1, i32 %d, i32 2
           %v3 = insertelement <8 x i32> %v2, i32 %low, i32 3
           store <8 x i32> %v3, ptr addrspace(1) %out
           ret void
         }";
    for (lanes, preloaded) in [(8, 4), (4, 12)] {
        let source = source.replace("<8 x", &format!("<{lanes} x"));
        assert!(
            assembly(Machine::GFX942, &source).contains(&format!("preload_length {preloaded}\n"))
        );
        let vector = Arg::Value((10..10 + lanes).flat_map(u32::to_le_bytes).collect());
        let out = Arg::buffer(&vec![0u32; lanes as usize]);
        let args =
            [Arg::value(1u16), Arg::value(2u8), out, vector, Arg::value(3u32), Arg::value(4u64)];
        for preload in [true, false] {
            let mut launch = Launch::new([1; 3], [1; 3], args.clone());
            launch.preload = preload;
            let got = Machine::GFX942.execute(&source, true, &launch).unwrap().buffer::<u32>(2);
            assert_eq!(got, [1, 2, 3, 4, 14, 15, 16, 17][..lanes as usize]);
        }
    }
}

#[test]
fn preloaded_arguments_leave_room_for_scratch_on_gfx90a() {
    let source = "define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i32 inreg %a, <8 x i32> inreg %beyond) {
        %slot = alloca i32, addrspace(5)
        %flat = addrspacecast ptr addrspace(5) %slot to ptr
        store volatile i32 %a, ptr %flat
        %again = load volatile i32, ptr addrspace(5) %slot
        %last = extractelement <8 x i32> %beyond, i32 7
        %sum = add i32 %again, %last
        store i32 %sum, ptr addrspace(1) %out
        ret void
    }";
    assert!(assembly(Machine::GFX90A, source).contains("preload_length 3\n"));
    let vector = Arg::Value((10u32..18).flat_map(u32::to_le_bytes).collect());
    for (preload, optimize) in [(true, true), (true, false), (false, true)] {
        let mut launch =
            Launch::new([1; 3], [1; 3], [Arg::buffer(&[0u32]), Arg::value(5u32), vector.clone()]);
        launch.preload = preload;
        assert_eq!(
            Machine::GFX90A.execute(source, optimize, &launch).unwrap().buffer::<u32>(0),
            [22]
        );
    }

    // Here only the allocator finds that the kernel needs scratch.
    let spills = "define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i32 inreg %a) #0 {
        %lane = call i32 @llvm.amdgcn.workitem.id.x()
        %own = getelementptr <128 x i32>, ptr addrspace(1) %out, i32 %lane
        %all = load volatile <128 x i32>, ptr addrspace(1) %own
        %more = insertelement <128 x i32> %all, i32 %a, i32 127
        store volatile <128 x i32> %more, ptr addrspace(1) %own
        ret void
    }
    attributes #0 = { \"amdgpu-num-vgpr\"=\"16\" }";
    let text = assembly(Machine::GFX90A, spills);
    assert!(text.contains("preload_length 3\n") && text.contains("buffer_store_dword"), "{text}");
    let launch = Launch::new([1; 3], [1; 3], [Arg::buffer(&[1u32; 128]), Arg::value(5u32)]);
    assert_eq!(
        Machine::GFX90A.execute(spills, true, &launch).unwrap().buffer::<u32>(0)[126..],
        [1, 5]
    );
}
