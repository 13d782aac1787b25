"""Triton's kernels, finished by Wavelift or by its own LLVM and run on the emulator, against numpy."""

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

import wavelift
import wavelift.triton

TARGETS = [("gfx942", 64), ("gfx950", 64), ("gfx1100", 32), ("gfx1201", 32)]


@triton.jit
def add(a, b, out, n):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + at, tl.load(a + at, at < n) + tl.load(b + at, at < n), at < n)


@triton.jit
def softmax(rows, out, width):
    column = tl.arange(0, 512)
    at = tl.program_id(0) * width + column
    row = tl.load(rows + at, column < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers), column < width)


@triton.jit
def matmul(a, b, out, depth):
    side, step = tl.arange(0, 32), tl.arange(0, 16)
    rows = tl.program_id(0) * 32 + side
    total = tl.zeros((32, 32), tl.float32)
    for start in range(0, depth, 16):
        left = tl.load(a + rows[:, None] * depth + start + step[None, :])
        total += tl.dot(left, tl.load(b + (start + step[:, None]) * 32 + side[None, :]))
    tl.store(out + rows[:, None] * 32 + side[None, :], total)


@triton.jit
def attention(q, k, v, out, length):
    side, rows = tl.arange(0, 32), tl.program_id(0) * 64 + tl.arange(0, 64)
    tile = rows[:, None] * 32 + side[None, :]
    query = tl.load(q + tile)
    peak, total = tl.full([64], -1e30, tl.float32), tl.zeros([64], tl.float32)
    mixed = tl.zeros([64, 32], tl.float32)
    for start in range(0, length, 32):
        at = (start + side[:, None]) * 32 + side[None, :]
        scores = tl.dot(query, tl.trans(tl.load(k + at)))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        mixed = mixed * decay[:, None] + tl.dot(weights.to(tl.float16), tl.load(v + at))
        peak, total = higher, total * decay + tl.sum(weights, 1)
    tl.store(out + tile, mixed / total[:, None])


@pytest.fixture(params=[True, False], ids=["wavelift", "llvm"])
def ours(request, monkeypatch):
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", None)
    if request.param:
        wavelift.triton.install()
    return request.param


@pytest.fixture(params=TARGETS, ids=lambda target: target[0])
def launch(request, ours, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))

    def launch(function, types, grid, *args):
        source = triton.compiler.ASTSource(
            function, dict(zip(function.arg_names, types.split(), strict=True))
        )
        kernel = triton.compile(source, target=GPUTarget("hip", *request.param))
        code, metadata = kernel.asm["hsaco"], kernel.metadata
        assert (code == wavelift.compile(kernel.asm["llir"], contract=True)) == ours
        # Triton adds two pointers, for its scratch and its profiler.
        unused = [np.zeros(1), np.zeros(1)]
        block = metadata.num_warps * request.param[1]
        wavelift.run(
            code, grid, block, [*args, *unused], kernel=metadata.name, lds=metadata.shared, strict=ours
        )

    return launch


def random(*shape, dtype=np.float32):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(dtype)


def test_vector_add(launch):
    (a, b), out = random(2, 700), np.zeros(700, np.float32)
    launch(add, "*fp32 *fp32 *fp32 i32", 3, a, b, out, np.int32(700))
    assert out.tolist() == (a + b).tolist()


def test_softmax(launch):
    rows, out = 5 * random(3, 400), np.zeros((3, 400), np.float32)
    launch(softmax, "*fp32 *fp32 i32", 3, rows, out, np.int32(400))
    np.testing.assert_allclose(out, np.exp(rows) / np.exp(rows).sum(1, keepdims=True), rtol=1e-5)


def test_matmul(launch):
    a, b = random(64, 48, dtype=np.float16), random(48, 32, dtype=np.float16)
    out = np.zeros((64, 32), np.float32)
    launch(matmul, "*fp16 *fp16 *fp32 i32", 2, a, b, out, np.int32(48))
    np.testing.assert_allclose(out, a.astype(float) @ b, atol=1e-4)


def test_attention(launch):
    (q, k, v), out = random(3, 128, 32, dtype=np.float16), np.zeros((128, 32), np.float32)
    launch(attention, "*fp16 *fp16 *fp16 *fp32 i32", 2, q, k, v, out, np.int32(128))
    weights = np.exp(q.astype(float) @ k.T.astype(float))
    np.testing.assert_allclose(out, weights / weights.sum(1, keepdims=True) @ v, atol=2e-3)
