//! tinygrad's and Triton's kernels, from the programs that they were made of: each gives one element
//! of its output, by its index.

use half::f16;

use crate::corpus::number::Number;

/// The arguments of a launch as they were before it.
pub(in crate::corpus) struct Inputs<'a> {
    pub(in crate::corpus) args: Vec<(Number, &'a [u8])>,
}

impl Inputs<'_> {
    fn at(&self, arg: usize, index: usize) -> f64 {
        let (number, bytes) = self.args[arg];
        number.read(bytes, index)
    }

    fn size(&self, arg: usize) -> usize {
        self.at(arg, 0) as usize
    }

    /// Row `row` of a matrix with so many columns.
    fn row(&self, arg: usize, row: usize, columns: usize) -> impl Iterator<Item = f64> + Clone {
        (0..columns).map(move |column| self.at(arg, row * columns + column))
    }

    /// An element of the product of two matrices, the second with `depth` rows and so many columns.
    fn product(&self, [a, b]: [usize; 2], depth: usize, columns: usize, index: usize) -> f64 {
        let column = (0..depth).map(|k| self.at(b, k * columns + index % columns));
        dot(self.row(a, index / columns, depth), column)
    }

    /// An element of the 3 by 3 convolution of square images, padded with zeros.
    fn convolution(&self, side: usize, [inputs, outputs]: [usize; 2], index: usize) -> f64 {
        let (x, y, plane) = (index % side, index / side % side, index / side / side);
        let taps = (0..9 * inputs).map(|tap| {
            let image = plane / outputs * inputs + tap / 9;
            let pixel = self.padded(1, side, image, [y + tap / 3 % 3, x + tap % 3]);
            pixel * self.at(2, plane % outputs * 9 * inputs + tap)
        });
        taps.sum()
    }

    /// A pixel of an image that has a border of zeros.
    fn padded(&self, arg: usize, side: usize, image: usize, [y, x]: [usize; 2]) -> f64 {
        let inside = (1..=side).contains(&y) && (1..=side).contains(&x);
        if inside { self.at(arg, (image * side + y - 1) * side + x - 1) } else { 0.0 }
    }
}

pub(in crate::corpus) type Element = fn(&Inputs<'_>, usize) -> f64;

fn dot(a: impl Iterator<Item = f64>, b: impl Iterator<Item = f64>) -> f64 {
    a.zip(b).map(|(a, b)| a * b).sum()
}

fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::NEG_INFINITY, f64::max)
}

fn half(value: f64) -> f64 {
    f16::from_f64(value).into()
}

/// The output is the first argument. A kernel that is one step of a program is given arbitrary
/// values for the results of the earlier steps.
pub(super) fn tinygrad(gpu: &str, kernel: &str) -> Option<Element> {
    Some(match kernel {
        "add" | "add_odd" | "cast_bf16" => |x, i| x.at(1, i) + x.at(2, i),
        "cast_f16" => |x, i| x.at(1, i),
        "broadcast_relu" => |x, i| (x.at(1, i) * x.at(2, i % 512) + x.at(3, i / 512)).max(0.0),
        "gelu" => |x, i| {
            let v = x.at(1, i);
            let inner = std::f64::consts::FRAC_2_PI.sqrt() * (v + 0.044715 * v.powi(3));
            0.5 * v * (1.0 + inner.tanh())
        },
        "sin" => |x, i| x.at(1, i).sin(),
        "exp_f64" => |x, i| x.at(1, i).exp(),
        "log_sqrt_div" => |x, i| x.at(1, i).ln() / x.at(2, i).sqrt(),
        "divmod_i64" => |x, i| (x.at(1, i) / x.at(2, i)).floor(),
        "mask_bool" => |x, i| f64::from(x.at(1, i) < x.at(2, i)) * x.at(3, i),
        "quant_i8" => |x, i| f64::from((x.at(1, i) as f32 * 127.0).round_ties_even().min(127.0)),
        "transpose" => |x, i| x.at(1, i % 256 * 384 + i / 256),
        "gather" => |x, i| x.at(2, x.at(1, i / 64) as usize * 64 + i % 64),
        "sum_all_0" => |x, i| x.row(1, i, 4096).sum(),
        "sum_all_1" => |x, i| x.row(1, i, 256).sum(),
        "sum_symbolic" => |x, i| x.row(1, i, 512).take(x.size(2)).sum(),
        "argmax_0" => |x, i| largest(x.row(1, i, 1000)),
        "argmax_1" => |x, i| x.row(1, i, 1000).take_while(|&v| v != x.at(2, i)).count() as f64,
        "softmax_0" => |x, i| x.row(1, i, 1024).map(|v| (v - x.at(2, i)).exp()).sum(),
        "softmax_1" => |x, i| (x.at(1, i) - x.at(2, i / 1024)).exp() / x.at(3, i / 1024),
        "matmul_f32" => |x, i| x.product([1, 2], 256, 256, i),
        "matmul_f16" | "matmul_bf16" => |x, i| x.product([1, 2], 512, 512, i),
        // Where tinygrad uses no matrix instruction, its IR wraps each product to eight bits.
        "matmul_i8" if gpu != "gfx1100" => |x, i| {
            let product = |k| x.at(1, i / 128 * 128 + k) * x.at(2, k * 128 + i % 128);
            (0..128).map(|k| f64::from(product(k) as i32 as i8)).sum()
        },
        "matmul_i8" => |x, i| x.product([1, 2], 128, 128, i),
        "conv3x3" => |x, i| x.convolution(32, [16, 32], i).max(0.0),
        "conv_grad_0" => |x, i| f64::from(x.convolution(16, [8, 16], i) > 0.0),
        "conv_grad_1" => weight_gradient,
        "attention_f16_0" => |x, i| {
            let (query, key) = (i / 128, i / (128 * 128) * 128 + i % 128);
            let score = dot(x.row(1, query, 64), x.row(2, key, 64)) / 8.0;
            if key <= query { score } else { f64::NEG_INFINITY }
        },
        "attention_f16_1" => |x, i| largest(x.row(1, i, 128)),
        "attention_f16_2" => |x, i| x.row(1, i, 128).map(|v| half(v - x.at(2, i)).exp()).sum(),
        "attention_f16_3" => |x, i| {
            let (query, head) = (i / 64, i / (64 * 128));
            let weights = x.row(1, query, 128).map(|v| half(v - x.at(2, query)).exp());
            dot(weights, (0..128).map(|key| x.at(4, (head * 128 + key) * 64 + i % 64)))
                / x.at(3, query)
        },
        _ => return None,
    })
}

/// The gradient by the weights of a convolution of 8 images, from 8 planes to 16, of side 16.
fn weight_gradient(x: &Inputs<'_>, index: usize) -> f64 {
    let (output, input, tap) = (index / 72, index / 9 % 8, index % 9);
    let terms = (0..8 * 256).map(|at| {
        let (image, place) = (at / 256, [at / 16 % 16 + tap / 3, at % 16 + tap % 3]);
        x.padded(1, 16, image * 8 + input, place) * x.at(2, (image * 16 + output) * 256 + at % 256)
    });
    terms.sum()
}

/// The number of the output argument, and its elements.
pub(super) fn triton(kernel: &str) -> Option<(usize, Element)> {
    Some(match kernel {
        "vector_add" => (2, |x, i| x.at(0, i) + x.at(1, i)),
        "softmax" => (1, |x, i| {
            x.at(0, i).exp() / x.row(0, i / x.size(2), x.size(2)).map(f64::exp).sum::<f64>()
        }),
        "matmul" => (2, |x, i| x.product([0, 1], x.size(4), x.size(3), i)),
        "flash_attention" => (3, |x, i| {
            let score = |key| dot(x.row(0, i / 64, 64), x.row(1, key, 64)) * x.at(5, 0);
            let weights: Vec<f64> = (0..=i / 64).map(|key| score(key).exp2()).collect();
            let values = (0..=i / 64).map(|key| x.at(2, key * 64 + i % 64));
            dot(weights.iter().copied(), values) / weights.iter().sum::<f64>()
        }),
        "dropout" => (1, |x, i| {
            let (bits, rate) = (philox(x.size(3) as u32, i as u32) as i32, x.at(4, 0));
            let uniform = f64::from(bits.max(!bits)) / 2f64.powi(31);
            if uniform < rate { 0.0 } else { x.at(0, i) / (1.0 - rate) }
        }),
        _ => return None,
    })
}

/// The first word of Philox-4x32-10 (Salmon and others, 2011).
fn philox(seed: u32, counter: u32) -> u32 {
    let (mut key, mut words) = ([seed, 0], [counter, 0, 0, 0]);
    for _ in 0..10 {
        let a = 0xd251_1f53 * u64::from(words[0]);
        let b = 0xcd9e_8d57 * u64::from(words[2]);
        let high = |product: u64| (product >> 32) as u32;
        words = [high(b) ^ words[1] ^ key[0], b as u32, high(a) ^ words[3] ^ key[1], a as u32];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    words[0]
}
