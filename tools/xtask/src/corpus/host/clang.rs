//! The OpenCL, HIP and Rust kernels.

use std::array;

use super::Call;

pub(super) fn reference(kernel: &str) -> Option<fn(&mut Call)> {
    Some(match kernel {
        "bfs" => bfs,
        "bitonic_sort" => bitonic_sort,
        "black_scholes" => black_scholes,
        "calls" => calls,
        "collatz" => collatz,
        "div64" => div64,
        "early_return" => early_return,
        "f64_math" => f64_math,
        "generic_pointer" => generic_pointer,
        "histogram" => histogram,
        "irreducible" => irreducible,
        "mandelbrot" => mandelbrot,
        "raytrace" => raytrace,
        "reduction" => reduction,
        "register_pressure" => register_pressure,
        "saxpy" => saxpy,
        "scan" => scan,
        "sgemm" => sgemm,
        "sha256" => sha256,
        "stencil" => stencil,
        "transpose" => transpose,
        "wave_sum" => wave_sum,
        _ => return None,
    })
}

fn bfs(call: &mut Call) {
    let [front, start, edges] = [3, 4, 5].map(|arg| call.buffer::<u32>(arg));
    let (length, level) = (call.value::<u32>(6) as usize, call.value::<i32>(7));
    let mut found = 0;
    call.update(0, |depth: &mut [i32]| {
        for &node in &front[..length] {
            for edge in start[node as usize]..start[node as usize + 1] {
                let slot = &mut depth[edges[edge as usize] as usize];
                if *slot == -1 {
                    *slot = level;
                    found += 1;
                }
            }
        }
    });
    call.update(2, |count: &mut [i32]| count[0] += found);
}

fn bitonic_sort(call: &mut Call) {
    call.update(0, |keys: &mut [u32]| keys.chunks_mut(256).for_each(<[u32]>::sort_unstable));
}

fn black_scholes(call: &mut Call) {
    let (options, rate) = (call.buffer::<f32>(1), f64::from(call.value::<f32>(2)));
    let shake = call.shake;
    let normal = |x: f64| 0.5 * libm::erfc(-x / std::f64::consts::SQRT_2);
    call.update(0, |out: &mut [f32]| {
        for (prices, option) in out.chunks_mut(2).zip(options.as_chunks::<4>().0) {
            let [spot, strike, years, volatility] = option.map(f64::from);
            let (spread, strike) = (volatility * years.sqrt(), strike * (-rate * years).exp());
            let d = (spot / strike).ln() / spread + spread / 2.0;
            let price = spot * normal(d) - strike * normal(d - spread);
            prices.copy_from_slice(&[price as f32, (price * shake - spot + strike) as f32]);
        }
    });
}

fn calls(call: &mut Call) {
    let (all, terms) = (call.buffer::<f32>(1), call.value::<u32>(2).min(8) as usize);
    call.map(|id, _: f32| {
        let coefficients = &all[id * 8..][..terms];
        let at = |x: f32| coefficients.iter().rev().fold(0.0, |y: f32, &c| y.mul_add(x, c));
        if all[id * 8] >= 0.0 {
            return at(1.0);
        }
        let (mut low, mut high) = (0.0, 4.0);
        while high - low > 1e-3 {
            let middle = (low + high) / 2.0;
            *if at(middle) < 0.0 { &mut low } else { &mut high } = middle;
        }
        low
    });
}

fn collatz(call: &mut Call) {
    let next = |&x: &u32| Some(if x % 2 == 0 { x / 2 } else { x.wrapping_mul(3).wrapping_add(1) });
    call.map(|_, x| std::iter::successors(Some(x), next).take_while(|&x| x > 1).count() as u32);
}

fn div64(call: &mut Call) {
    let (input, modulus, scale) =
        (call.buffer::<u64>(1), call.value::<u64>(2), call.value::<i64>(3));
    call.map(|id, _: u64| {
        let x = input[id];
        let (mut base, mut power) = (x % modulus, 1u64);
        for bit in 48..64 {
            if x >> bit & 1 == 1 {
                power = power.wrapping_mul(base) % modulus;
            }
            base = base.wrapping_mul(base) % modulus;
        }
        let high = ((u128::from(x) * u128::from(modulus)) >> 64) as u64;
        let terms = [(x as i64 / scale) as u64, x / 1_000_000_007, modulus / scale as u64, high];
        terms.into_iter().fold(power, u64::wrapping_add)
    });
}

fn early_return(call: &mut Call) {
    let text = &call.buffer::<u8>(1)[..call.value::<u32>(3) as usize];
    let word = &call.buffer::<u8>(2)[..call.value::<u32>(4) as usize];
    call.map(|id, old: i32| {
        if id * 16 >= text.len() {
            return old;
        }
        let starts = (id * 16..id * 16 + 16).filter(|&at| text[at] != b' ');
        let mut verdicts = starts.filter_map(|at| match &text[at..] {
            rest if rest.starts_with(word) => Some(at as i32),
            rest => word.starts_with(rest).then_some(-2),
        });
        verdicts.next().unwrap_or(-1)
    });
}

fn f64_math(call: &mut Call) {
    let input = call.buffer::<f64>(1);
    call.map(|id, _: f64| {
        let (x, y) = (input[2 * id], input[2 * id + 1]);
        x.sin() * (-y).exp() + x.abs().ln_1p() / y.sqrt() + x.atan2(y) + x.floor() % 5.0
    });
}

fn generic_pointer(call: &mut Call) {
    const PRIMES: [i32; 8] = [2, 3, 5, 7, 11, 13, 17, 19];
    let (block, mut sum) = (call.block[0] as usize, 0);
    call.update(0, |data: &mut [i32]| {
        for (id, slot) in data.iter_mut().enumerate() {
            let (me, pick) = (id % block, *slot as usize);
            let (mut shared, mut own) = (me as i32, [1, 2, 3, 4]);
            *[slot, &mut shared, &mut own[me % 4]][pick % 3] *= PRIMES[pick % 8];
            sum += shared + own[pick % 4];
        }
    });
    call.update(1, |total: &mut [i32]| total[0] += sum);
}

fn histogram(call: &mut Call) {
    let (pixels, count) = (call.buffer::<u8>(1), call.value::<u32>(2) as usize);
    call.update(0, |bins: &mut [u32]| {
        for pixel in &pixels.as_chunks::<4>().0[..count] {
            let [red, green, blue, _] = pixel.map(usize::from);
            bins[(red + 2 * green + blue) / 4] += 1;
        }
    });
}

fn irreducible(call: &mut Call) {
    let input = call.buffer::<u32>(1);
    call.map(|id, _: u32| {
        let (mut x, mut steps) = (input[id], 0);
        let mut shrinks = x % 2 == 0;
        loop {
            if shrinks {
                x = x / 2 + input[x as usize % 16] % 2;
                steps += u32::from(x >= 4);
                if x < 4 || steps > 100 {
                    break;
                }
            }
            shrinks = true;
            x += input[steps as usize % 16] % 8;
            if x % 11 == 0 {
                break;
            }
        }
        x + (steps << 16)
    });
}

fn mandelbrot(call: &mut Call) {
    let (corner, step, limit) = (call.buffer::<f32>(1), call.value::<f32>(2), call.value::<u32>(3));
    let width = call.size(0);
    call.map(|id, _: u16| {
        let c = [corner[0] + step * (id % width) as f32, corner[1] + step * (id / width) as f32];
        let next = |&[x, y]: &[f32; 2]| Some([x.mul_add(x, -y * y) + c[0], 2.0 * x * y + c[1]]);
        let orbit = std::iter::successors(Some([0.0; 2]), next).take(limit as usize);
        orbit.take_while(|[x, y]| x * x + y * y < 4.0).count() as u16
    });
}

type Vector = [f64; 3];

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// `a + times * b`
fn along(a: Vector, times: f64, b: Vector) -> Vector {
    array::from_fn(|axis| a[axis] + times * b[axis])
}

fn unit(a: Vector) -> Vector {
    a.map(|part| part / dot(a, a).sqrt())
}

fn trace(spheres: &[(Vector, f64)], from: Vector, direction: Vector, depth: u32) -> f64 {
    let hits = spheres.iter().map(|&(centre, radius)| {
        let to = along(centre, -1.0, from);
        let middle = dot(to, direction);
        (middle - (middle * middle - dot(to, to) + radius * radius).sqrt(), centre)
    });
    match hits.filter(|hit| hit.0 > 1e-3).min_by(|a, b| a.0.total_cmp(&b.0)) {
        None => direction[1].max(0.0).powf(1.5),
        Some(_) if depth == 5 => 0.0,
        Some((distance, centre)) => {
            let point = along(from, distance, direction);
            let normal = unit(along(point, -1.0, centre));
            let reflected = along(direction, -2.0 * dot(direction, normal), normal);
            0.6 * trace(spheres, point, reflected, depth + 1)
                + 0.3 * trace(spheres, point, unit(along(direction, -0.2, normal)), depth + 1)
        }
    }
}

fn raytrace(call: &mut Call) {
    let (data, count, width) = (call.buffer::<f32>(1), call.value::<u32>(2), call.size(0));
    let spheres = data.as_chunks::<4>().0[..count as usize].iter().map(|it| it.map(f64::from));
    let spheres: Vec<_> = spheres.map(|[x, y, z, radius]| ([x, y, z], radius)).collect();
    call.map(|id, _: f32| {
        let [u, v] = [id % width, id / width].map(|at| at as f64 / width as f64 - 0.5);
        trace(&spheres, [0.0; 3], unit([u, v, 1.0]), 0) as f32
    });
}

fn reduction(call: &mut Call) {
    let (terms, count) = (call.buffer::<f32>(1), call.value::<u32>(3) as usize);
    let block = call.block[0] as usize;
    call.update(0, |sums: &mut [f32]| {
        let groups = sums.len();
        for (group, sum) in sums.iter_mut().enumerate() {
            let own = terms[..count].chunks(block).skip(group).step_by(groups).flatten();
            *sum = own.map(|&term| f64::from(term)).sum::<f64>() as f32;
        }
    });
}

fn register_pressure(call: &mut Call) {
    let rounds = call.value::<u32>(1) as usize;
    call.update(0, |data: &mut [f32]| {
        for v in data.chunks_mut(96) {
            for i in (0..96).cycle().take(96 * rounds) {
                v[i] = v[i] * 0.5 + v[(i * 7 + 5) % 96] * 0.25;
            }
        }
    });
}

fn saxpy(call: &mut Call) {
    let (x, a, count) = (call.buffer::<f32>(1), call.value::<f32>(2), call.value::<u32>(3));
    call.map(|id, y: f32| if id < count as usize { a.mul_add(x[id], y) } else { y });
}

fn scan(call: &mut Call) {
    let input = call.buffer::<i32>(1);
    call.map(|id, _: i32| input[id / 256 * 256..=id].iter().sum());
}

fn sgemm(call: &mut Call) {
    let (a, b, n) = (call.buffer::<f32>(1), call.buffer::<f32>(2), call.value::<u32>(3) as usize);
    call.update(0, |c: &mut [f32]| {
        for (at, slot) in c.iter_mut().enumerate() {
            *slot = (0..n).fold(0.0, |sum, k| a[at / n * n + k].mul_add(b[k * n + at % n], sum));
        }
    });
}

fn sha256(call: &mut Call) {
    let (blocks, constants) = (call.buffer::<u32>(1), call.buffer::<u32>(2));
    let sum = |terms: &[u32]| terms.iter().fold(0, |sum: u32, &term| sum.wrapping_add(term));
    let mix = |x: u32, a, b| x.rotate_right(a) ^ x.rotate_right(b);
    call.update(0, |states: &mut [u32]| {
        for (state, block) in states.as_chunks_mut::<8>().0.iter_mut().zip(blocks.chunks(16)) {
            let mut w: Vec<u32> = block.iter().map(|word| word.swap_bytes()).collect();
            for i in 16..64 {
                let (p, q) = (w[i - 15], w[i - 2]);
                w.push(sum(&[
                    w[i - 16],
                    mix(p, 7, 18) ^ p >> 3,
                    w[i - 7],
                    mix(q, 17, 19) ^ q >> 10,
                ]));
            }
            let mixed =
                w.iter().zip(&constants).fold(*state, |[a, b, c, d, e, f, g, h], (&w, &k)| {
                    let t = sum(&[h, mix(e, 6, 11) ^ e.rotate_right(25), e & f | !e & g, k, w]);
                    let u = sum(&[mix(a, 2, 13) ^ a.rotate_right(22), a & b | a & c | b & c]);
                    [sum(&[t, u]), a, b, c, sum(&[d, t]), e, f, g]
                });
            *state = array::from_fn(|i| state[i].wrapping_add(mixed[i]));
        }
    });
}

fn stencil(call: &mut Call) {
    let (input, weights) = (call.buffer::<f32>(1), call.buffer::<f32>(2));
    let [width, height] = [0, 1].map(|field| call.buffer::<u32>(3)[field] as usize);
    let bias = call.buffer::<f32>(3)[2];
    let near = |at: usize, tap: usize, size: usize| (at + tap).saturating_sub(2).min(size - 1);
    call.update(0, |out: &mut [f32]| {
        for (at, slot) in out[..width * height].iter_mut().enumerate() {
            *slot = weights.iter().enumerate().fold(bias, |sum, (k, weight)| {
                let (row, column) =
                    (near(at / width, k / 5, height), near(at % width, k % 5, width));
                weight.mul_add(input[row * width + column], sum)
            });
        }
    });
}

fn transpose(call: &mut Call) {
    let input = call.buffer::<f32>(1);
    let [width, height] = [2, 3].map(|arg| call.value::<u32>(arg) as usize);
    call.update(0, |out: &mut [f32]| {
        (0..width * height).for_each(|at| out[at % width * height + at / width] = input[at]);
    });
}

fn wave_sum(call: &mut Call) {
    let sum: f64 = call.buffer::<f32>(1)[..call.size(0)].iter().copied().map(f64::from).sum();
    call.update(0, |total: &mut [f32]| total[0] += sum as f32);
}
