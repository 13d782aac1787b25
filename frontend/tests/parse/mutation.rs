//! No damage to a module makes the reader panic, or lets ill-formed MIR through.

use super::TOUR;
use fastrand::Rng;

const ROUNDS: u64 = 1200;

/// Words that the tour lacks, and that sit at the edge of some rule.
#[rustfmt::skip]
const EDGES: &[&str] = &[
    "void", "i1", "i4096", "fp128", "token", "metadata", "{}", "[0 x i8]", "<1 x i32>", "<2 x ptr>", "%hidden",
    "ptr addrspace(7)", "undef", "zeroinitializer", "0", "-1", "4294967296", "é", "\"", "\\", ";", "/*", "\0",
];

/// Words, and the single characters between them.
fn tokens(text: &str) -> Vec<&str> {
    let in_word = |c: char| c.is_alphanumeric() || "%@!#._-".contains(c);
    let (mut rest, mut tokens) = (text, Vec::new());
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c| !in_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
        tokens.push(&rest[..length]);
        rest = &rest[length..];
    }
    tokens
}

fn mutate(rng: &mut Rng, original: &[&str]) -> String {
    let mut tokens = original.to_vec();
    let pick = |rng: &mut Rng| loop {
        let index = rng.usize(..original.len());
        if !original[index].trim().is_empty() {
            break index;
        }
    };
    let (at, other) = (pick(rng), original[pick(rng)]);
    let edge = EDGES[rng.usize(..EDGES.len())];
    let alike: Vec<_> = original
        .iter()
        .filter(|token| token.bytes().next() == original[at].bytes().next())
        .collect();
    match rng.u32(0..8) {
        0 => tokens[at] = "",
        1 => tokens.truncate(at),
        2 => tokens.insert(at, other),
        3 => tokens[at] = other,
        4 => tokens[at] = edge,
        // A change to every use of a type gets past the check that uses agree.
        5 => tokens
            .iter_mut()
            .skip(at)
            .take(rng.usize(..60))
            .filter(|token| **token == original[at])
            .for_each(|token| *token = edge),
        _ => tokens[at] = alike[rng.usize(..alike.len())],
    }
    tokens.concat()
}

#[test]
fn damaged_input_is_refused_or_well_formed() {
    let original = tokens(TOUR);
    let mut accepted = 0;
    for seed in 0..ROUNDS {
        let text = mutate(&mut Rng::with_seed(seed), &original);
        let outcome = std::panic::catch_unwind(|| wavelift_frontend::parse(&text));
        match outcome.unwrap_or_else(|_| panic!("seed {seed} panics:\n{text}")) {
            Ok(module) => {
                accepted += 1;
                for function in module.functions.values() {
                    assert_eq!(
                        wavelift_mir::verify(function, &module.symbols),
                        Ok(()),
                        "seed {seed}:\n{text}"
                    );
                }
            }
            Err(error) => {
                let placed = error.loc.offset().is_some_and(|offset| text.is_char_boundary(offset));
                assert!(placed, "seed {seed}: `{error}` has no place");
            }
        }
    }
    assert!((ROUNDS / 20..ROUNDS / 2).contains(&accepted), "{accepted} inputs are accepted");
}

/// Every instruction and intrinsic with every type, most of which are wrong for it.
#[test]
fn any_type_in_any_place_is_refused_or_well_formed() {
    #[rustfmt::skip]
    let types = [
        "void", "i1", "i32", "i200", "bfloat", "float", "fp128", "ptr", "ptr addrspace(8)", "<1 x i32>", "<2 x i1>",
        "<2 x bfloat>", "<2 x ptr>", "{}", "{i32, i1}", "{float, i32}", "token",
    ];
    #[rustfmt::skip]
    let templates = [
        "add A %a, %b", "fmul A %a, %b", "icmp eq A %a, %b", "fcmp oeq A %a, %b", "select A %a, B %b, B %b",
        "trunc A %a to B", "fpext A %a to B", "fptrunc A %a to B", "sitofp A %a to B", "fptoui A %a to B",
        "bitcast A %a to B", "ptrtoint A %a to B", "inttoptr A %a to B", "addrspacecast A %a to B",
        "load A, B %b", "store A zeroinitializer, B %b", "alloca A, B %b", "getelementptr A, B %b, A %a",
        "getelementptr B, ptr null, i8 1, A zeroinitializer", "extractelement A %a, B %b", "insertvalue A %a, B %b, 1",
        "shufflevector A %a, A %a, B zeroinitializer", "atomicrmw xchg A %a, B %b monotonic",
        "cmpxchg A %a, B %b, B %b acquire acquire", "call A %b(B %b)", "call A asm \"\", \"=v,0\"(B %b)",
        "call A @llvm.frexp(B %b)", "call A @llvm.ldexp(A %a, B %b)", "call A @llvm.copysign(A %a, B %b)",
        "call A @llvm.ucmp(B %b, B %b)", "call A @llvm.sshl.sat(A %a, B %b)", "call A @llvm.ptrmask(A %a, B %b)",
        "call A @llvm.vector.reduce.fadd(A %a, B %b)", "call A @llvm.vector.reduce.or(B %b)", "call A @llvm.stepvector()",
        "call A @llvm.vector.extract(B %b, i64 0)", "call A @llvm.vector.insert(A %a, B %b, i64 1)",
        "call A @llvm.is.fpclass(B %b, i32 3)", "call A @llvm.invariant.start(B %b)", "call A @llvm.amdgcn.readlane(A %a, B %b)",
    ];
    for template in templates {
        let mut accepted = 0;
        for (a, b) in types.iter().flat_map(|a| types.map(|b| (a, b))) {
            let text = format!("define void @f(A %a, B %b) {{ {template}\n ret void }}")
                .replace('A', a)
                .replace('B', b);
            if let Ok(module) = wavelift_frontend::parse(&text) {
                accepted += 1;
                let function = module.functions.values().next().unwrap();
                assert_eq!(wavelift_mir::verify(function, &module.symbols), Ok(()), "{text}");
            }
        }
        assert!(accepted > 0, "no type suits {template}");
    }
}

/// Blocks with random branches, in which each operand is any value of the function.
#[test]
fn a_use_that_its_definition_does_not_dominate_is_refused() {
    const BLOCKS: usize = 4;
    let (mut rng, mut accepted) = (Rng::with_seed(1), 0);
    for _ in 0..4 * ROUNDS {
        let targets = [(); BLOCKS].map(|()| [rng.usize(1..BLOCKS), rng.usize(1..BLOCKS)]);
        let mut text = "define void @f(i1 %c) {\n".to_owned();
        for (block, [yes, no]) in targets.into_iter().enumerate() {
            let (is_wrong, own) = (rng.u8(..20) == 0, rng.usize(..BLOCKS));
            let mut value = || match rng.u8(..8) {
                0 => format!("%sum{}", rng.usize(..BLOCKS)),
                1 => format!("%phi{}", rng.usize(1..BLOCKS)),
                2 => "<i8 1, i8 2>".to_owned(),
                _ => "zeroinitializer".to_owned(),
            };
            let is_named =
                |&from: &usize| targets[from].contains(&block) != (is_wrong && from == own);
            let inputs: Vec<_> = (0..BLOCKS)
                .filter(is_named)
                .map(|from| format!("[{}, %b{from}]", value()))
                .collect();
            text += &format!("b{block}:\n");
            text.extend(
                (block != 0).then(|| format!("%phi{block} = phi <2 x i8> {}\n", inputs.join(", "))),
            );
            text += &format!("%sum{block} = add <2 x i8> {}, {}\n", value(), value());
            text += &format!("br i1 %c, label %b{yes}, label %b{no}\n");
        }
        text += "}";
        if let Ok(module) = wavelift_frontend::parse(&text) {
            accepted += 1;
            let function = module.functions.values().next().unwrap();
            assert_eq!(wavelift_mir::verify(function, &module.symbols), Ok(()), "{text}");
        }
    }
    assert!((ROUNDS / 4..3 * ROUNDS).contains(&accepted), "{accepted} inputs are accepted");
}
