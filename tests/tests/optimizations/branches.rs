//! Branches that the wave size decides, and the flags that pass on what it has decided.

use fastrand::Rng;
use wavelift_tests::{Build, Machine, rows};

/// Each block goes to the next unless its condition holds.
struct Block {
    condition: Condition,
    target: usize,
    /// The flag on the way to the next block and to the target. `None` passes on the block's own.
    flags: [Option<bool>; 2],
}

#[derive(Clone, Copy)]
enum Condition {
    WaveSize(bool),
    Flag,
    /// The next of the lane's few bits. Only this may go back, so every lane finishes.
    Data,
}

fn random_blocks(random: &mut Rng) -> Vec<Block> {
    let count = random.usize(4..10);
    let block = |at: usize| {
        let kinds = [Condition::WaveSize(random.bool()), Condition::Flag, Condition::Data];
        let condition = crate::pick(random, &kinds);
        let target = match condition {
            Condition::Data if random.bool() => random.usize(..=at),
            _ => random.usize(at + 2..=count + 1),
        };
        let flags = [(); 2].map(|()| (random.u8(..3) != 0).then(|| random.bool()));
        Block { condition, target, flags }
    };
    (0..count).map(block).collect()
}

/// The two blocks after the last store the path, the first of them by way of the second.
fn source(blocks: &[Block]) -> String {
    let mut text =
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in, i32 %n) {
        entry:
          %lane = call i32 @llvm.amdgcn.workitem.id.x()
          %size = call i32 @llvm.amdgcn.wavefrontsize()
          br label %b0\n"
            .to_owned();
    for at in 0..blocks.len() + 2 {
        let mut inputs = Vec::new();
        let mut enter = |from: usize, flag: Option<bool>| {
            let flag = flag.map_or(format!("%flag{from}"), |it| it.to_string());
            inputs
                .push((format!("b{from}"), [flag, format!("%sum{from}"), format!("%rest{from}")]));
        };
        if let Some(before) = at.checked_sub(1) {
            enter(before, blocks.get(before).and_then(|it| it.flags[0]));
        }
        for (from, block) in blocks.iter().enumerate().filter(|it| it.1.target == at) {
            enter(from, block.flags[1]);
        }
        inputs.extend((at == 0).then(|| ("entry".into(), ["false", "0", "%lane"].map(Into::into))));
        let [flags, paths, bits] = [0, 1, 2].map(|index| {
            let pairs = inputs.iter().map(|(from, values)| format!("[{}, %{from}]", values[index]));
            pairs.collect::<Vec<_>>().join(", ")
        });
        text += &format!(
            "b{at}:
               %flag{at} = phi i1 {flags}
               %path{at} = phi i32 {paths}
               %bits{at} = phi i32 {bits}
               %scaled{at} = mul i32 %path{at}, 31
               %sum{at} = add i32 %scaled{at}, {at}
               %rest{at} = lshr i32 %bits{at}, 1\n"
        );
        let (next, test) = (at + 1, |condition| match condition {
            Condition::WaveSize(true) => "icmp ule i32 %size, 64".to_owned(),
            Condition::WaveSize(false) => "icmp ugt i32 %size, 64".to_owned(),
            Condition::Flag => format!("xor i1 %flag{at}, false"),
            Condition::Data => format!("trunc i32 %bits{at} to i1"),
        });
        text += &match blocks.get(at) {
            Some(&Block { condition, target, .. }) => format!(
                "%test{at} = {}\nbr i1 %test{at}, label %b{target}, label %b{next}\n",
                test(condition)
            ),
            None if at == blocks.len() => format!("br label %b{next}\n"),
            None => format!(
                "%row = getelementptr [16 x i32], ptr addrspace(1) %out, i32 %lane
                 store i32 %sum{at}, ptr addrspace(1) %row
                 ret void
                 }}"
            ),
        };
    }
    text
}

fn path_of(blocks: &[Block], lane: usize) -> u32 {
    let (mut at, mut flag, mut path, mut bits) = (0, false, 0u32, lane);
    while at < blocks.len() + 2 {
        path = path.wrapping_mul(31).wrapping_add(at as u32);
        at = blocks.get(at).map_or(at + 1, |block| {
            let holds = match block.condition {
                Condition::WaveSize(holds) => holds,
                Condition::Flag => flag,
                Condition::Data => bits & 1 != 0,
            };
            flag = block.flags[usize::from(holds)].unwrap_or(flag);
            if holds { block.target } else { at + 1 }
        });
        bits >>= 1;
    }
    path
}

#[test]
fn each_lane_takes_its_path_when_decided_branches_are_gone() {
    let seeds: u64 = std::env::var("WAVELIFT_SEEDS").map_or(200, |count| count.parse().unwrap());
    for (seed, &machine) in (0..seeds).zip(Machine::ALL.iter().cycle()) {
        let blocks = random_blocks(&mut Rng::with_seed(seed));
        let (source, input) = (source(&blocks), rows::input(seed));
        let mut expected = vec![0; rows::LANES * rows::ROW_WORDS];
        for (lane, row) in expected.chunks_mut(rows::ROW_WORDS).enumerate() {
            row[0] = path_of(&blocks, lane);
        }
        for build in [false, true].map(|optimize| Build::new(machine, optimize)) {
            let outcome =
                build.compile(&source).and_then(|it| rows::check_object(&it, &input, &expected));
            outcome
                .unwrap_or_else(|failure| panic!("seed {seed} with {build}: {failure}\n{source}"));
        }
    }
}
