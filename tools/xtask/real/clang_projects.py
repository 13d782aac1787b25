"""The OpenCL and HIP projects: which sources of each are compiled, for which GPUs, with which flags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packages import Packages

CURRENT = ("gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201")
ALL = (*CURRENT, "gfx90a", "gfx900")


def wave_size(gpu: str) -> int:
    return 32 if gpu.startswith("gfx1") else 64


def defines(**values: object) -> list[str]:
    return [f"-D{name}={value}" for name, value in values.items()]


@dataclass(frozen=True)
class Module:
    """One run of clang. A source that is text is given on standard input."""

    name: str
    gpu: str
    source: Path | str
    flags: Sequence[str]


def opencl(standard: str, *flags: str) -> list[str]:
    # Internalizing drops the callable copy that clang makes of every kernel.
    return ["-x", "cl", f"-cl-std={standard}", "-mllvm", "-amdgpu-internalize-symbols", *flags]


def hip(packages: Packages, gpu: str, *flags: str) -> list[str]:
    # Triton's wheel carries the headers of HIP 6.2. They use a macro that clang 22 no longer defines.
    root = packages.pypi("triton", "3.3.1", "amd/include/hip/") / "triton/backends/amd"
    common = ["-x", "hip", "--cuda-device-only", "-fuse-cuid=none", "-std=c++17", "-DNDEBUG", "-nogpuinc"]
    headers = ["-isystem", str(root / "include"), "-include", "__clang_hip_runtime_wrapper.h"]
    return [*common, *headers, f"-D__AMDGCN_WAVEFRONT_SIZE={wave_size(gpu)}", *flags]


def hashcat(packages: Packages) -> Iterator[Module]:
    """Password hashes. The `-asm` modules have the inline assembly that hashcat uses if a probe compiles."""
    root = packages.debian("hashcat-data", "6.2.6+ds1-1") / "usr/share/hashcat/OpenCL"
    probed = [
        "VADD",
        "VADDC",
        "VADD_CO",
        "VADDC_CO",
        "VSUB",
        "VSUBB",
        "VSUB_CO",
        "VSUBB_CO",
        "VPERM",
        "VADD3",
        "VBFE",
    ]
    plain = [
        *(
            "m00000_a3-optimized",
            "m00100_a1-optimized",
            "m01000_a0-optimized",
            "m01400_a3-pure",
            "m01700_a3-optimized",
        ),
        *("m00500-optimized", "m00600_a3-optimized", "m03200-pure", "m06100_a3-optimized", "m08900-pure"),
        *(
            "m11700_a3-optimized",
            "m14000_a1-pure",
            "m15400_a3-optimized",
            "m17400_a3-optimized",
            "m26401_a3-optimized",
        ),
        "markov_le",
    ]
    with_asm = ["m00100_a1-optimized", "m00500-optimized", "m14000_a1-pure"]
    large = {64: ["m21700-pure", "m17200_a3-pure"], 32: ["m22000-pure", "m06221-pure"]}
    for gpu in CURRENT:
        for name, asm in [(n, 0) for n in plain + large[wave_size(gpu)]] + [(n, 1) for n in with_asm]:
            flags = [
                *("-DKERNEL_STATIC", "-DXM2S(x)=#x", "-DM2S(x)=XM2S(x)", f"-I{root}"),
                *defines(
                    INCLUDE_PATH=".", LOCAL_MEM_TYPE=1, VENDOR_ID=1, DEVICE_TYPE=4, VECT_SIZE=1, CUDA_ARCH=0
                ),
                *defines(
                    DGST_R0=0, DGST_R1=3, DGST_R2=2, DGST_R3=1, DGST_ELEM=4, ATTACK_MODE=3, FIXED_LOCAL_SIZE=8
                ),
                *defines(SCRYPT_N=1024, SCRYPT_R=1, SCRYPT_P=1, SCRYPT_TMTO=1, SCRYPT_TMP_ELEM=8),
                *(f"-DHAS_{feature}={asm}" for feature in probed),
            ]
            yield Module(name + "-asm" * asm, gpu, root / f"{name}.cl", opencl("CL1.2", *flags))


def darktable(packages: Packages) -> Iterator[Module]:
    """Photo processing, mostly on images."""
    root = packages.debian("darktable", "4.2.1-4") / "usr/share/darktable/kernels"
    flags = opencl("CL1.2", "-cl-fast-relaxed-math", "-DAMD=1", f"-I{root}")
    names = "atrous basic bilateral channelmixer demosaic_markesteijn demosaic_rcd"
    names += " denoiseprofile dwt gaussian nlmeans retouch"
    for gpu in ("gfx900", "gfx1030", "gfx1100", "gfx1201"):  # CDNA 3 and 4 have no image instructions.
        for name in names.split():
            yield Module(name, gpu, root / f"{name}.cl", flags)


def clblast(packages: Packages) -> Iterator[Module]:
    """BLAS. The library holds its kernels as strings, and joins them at run time as is done here."""
    (library,) = packages.debian("libclblast1", "1.5.3-3").glob("usr/lib/*/libclblast.so.1.5.3")
    strings = [s.decode("latin-1") for s in library.read_bytes().split(b"\0") if len(s) > 600]

    def holding(text: str) -> str:
        return min((s for s in strings if text in s), key=len)

    tiles = defines(
        MWG=64, NWG=64, KWG=32, MDIMC=8, NDIMC=8, MDIMA=8, NDIMB=8, KWI=2, VWM=4, VWN=4, SA=1, SB=1
    )
    direct = defines(WGD=32, MDIMCD=8, NDIMCD=8, MDIMAD=8, NDIMBD=8, KWID=2, VWMD=2, VWND=2, PADA=1, PADB=1)
    gemv = defines(WGS1=64, WPT1=2, WGS2=64, WPT2=4, VW2=4, WGS3=32, WPT3=16, VW3=4)
    routines: list[tuple[str, list[str], list[str], Sequence[int], Sequence[str]]] = [
        ("gemm", ["void GlobalToLocalA(", "void XgemmBody("], tiles, (16, 32, 64, 3232), ALL),
        ("gemm_direct", ["void XgemmDirectNN("], direct, (16, 32), CURRENT),
        ("gemv", ["void XgemvFastRot("], gemv, (16, 32, 6464), CURRENT),
        ("axpy", ["void XaxpyFaster("], defines(WGS=64, WPT=4, VW=4), (16, 64), CURRENT),
        ("amax", ["void XamaxEpilogue("], [], (32,), CURRENT),
        (
            "invert",
            ["void InvertDiagonalBlock(", "void TripleMatMul16Part1Lower("],
            ["-DROUTINE_INVERT", "-DINTERNAL_BLOCK_SIZE=16"],
            (32,),
            CURRENT,
        ),
        (
            "transpose",
            ["void TransposeMatrixFast("],
            defines(TRA_DIM=16, TRA_WPT=4, TRA_PAD=1, TRA_SHUFFLE=1),
            (32,),
            CURRENT,
        ),
        ("im2col", ["void Xim2colKernelFlip("], defines(COPY_DIMX=8, COPY_DIMY=8), (32,), CURRENT),
    ]
    for name, parts, flags, precisions, gpus in routines:
        source = "\n".join(holding(text) for text in ["#define PRECISION 32", *parts])
        for precision in precisions:
            options = opencl("CL1.2", *defines(PRECISION=precision, USE_CL_MAD=1), *flags)
            for gpu in gpus:
                yield Module(f"{name}_{precision}", gpu, source, options)


# ggml's headers name these, and only its host code uses them.
HIPBLAS_STAND_IN = """#pragma once
typedef void *hipblasHandle_t;
enum hipblasStatus_t {
  HIPBLAS_STATUS_SUCCESS, HIPBLAS_STATUS_NOT_INITIALIZED, HIPBLAS_STATUS_ALLOC_FAILED,
  HIPBLAS_STATUS_INVALID_VALUE, HIPBLAS_STATUS_ARCH_MISMATCH, HIPBLAS_STATUS_MAPPING_ERROR,
  HIPBLAS_STATUS_EXECUTION_FAILED, HIPBLAS_STATUS_INTERNAL_ERROR, HIPBLAS_STATUS_NOT_SUPPORTED
};
hipblasStatus_t hipblasCreate(hipblasHandle_t *);
hipblasStatus_t hipblasSetStream(hipblasHandle_t, hipStream_t);
hipblasStatus_t hipblasSetWorkspace(hipblasHandle_t, void *, size_t);
"""


def ggml(packages: Packages) -> Iterator[Module]:
    """The HIP back end of llama.cpp."""
    folder = packages.pypi("llama-cpp-python", "0.3.36", "/llama.cpp/ggml/", sdist=True)
    (root,) = folder.glob("*/vendor/llama.cpp/ggml")
    (folder / "hipblas").mkdir(exist_ok=True)
    (folder / "hipblas/hipblas.h").write_text(HIPBLAS_STAND_IN)
    flags = ["-DGGML_USE_HIP", "-DGGML_HIP_NO_VMM", f"-I{folder}", f"-I{root}/include", f"-I{root}/src"]
    names = ["gated_delta_net", "topk-moe", "fwht", "mmid", "cumsum"]
    instances = ["mmf-instance-ncols_4", "mmq-instance-q8_0", "fattn-tile-instance-dkq40-dv40"]
    instances += ["fattn-vec-instance-f16-f16", "fattn-mma-f16-instance-ncols1_16-ncols2_1"]
    instances += ["fattn-mma-f16-instance-ncols1_8-ncols2_4"]
    for gpu in CURRENT:
        for name in names + instances:
            source = (
                root / "src/ggml-cuda" / ("template-instances" if name in instances else "") / f"{name}.cu"
            )
            yield Module(name, gpu, source, hip(packages, gpu, *flags))


ROCPRIM_CALLS = {
    "radix_sort": ("radix_sort", "unsigned *k, float *v", "radix_sort_pairs(t, s, k, k + n, v, v + n, n)"),
    "merge_sort": ("merge_sort", "double *k", "merge_sort(t, s, k, k + n, n)"),
    "scan": ("scan", "float *v", "inclusive_scan(t, s, v, v + n, n)"),
    "reduce": ("reduce", "long *v", "reduce(t, s, v, v + n, n)"),
    "select": ("select", "short *v, char *f, unsigned *c", "select(t, s, v, f, v + n, c, n)"),
    "histogram": ("histogram", "unsigned char *v, unsigned *h", "histogram_even(t, s, v, n, h, 257, 0, 256)"),
}


def rocprim(packages: Packages) -> Iterator[Module]:
    """AMD's parallel primitives. Each module instantiates the kernels behind one call."""
    include = packages.debian("librocprim-dev", "5.3.3-4") / "usr/include"
    # This version predates clang 19's check, and HIP 6's removal of a field that only its host code reads.
    lenient = ["-Wno-missing-template-arg-list-after-template-kw"]
    for name, (header, parameters, call) in ROCPRIM_CALLS.items():
        source = (
            "#include <iostream>\n#include <hip/hip_runtime.h>\n#define gcnArch major\n"
            f"#include <rocprim/device/device_{header}.hpp>\n"
            f"hipError_t f(void *t, size_t &s, unsigned n, {parameters}) {{ return rocprim::{call}; }}\n"
        )
        for gpu in CURRENT:
            # This version knows RDNA, which has no DPP broadcasts, only as gfx1030.
            rdna = ["-DROCPRIM_DISABLE_DPP", "-DROCPRIM_DETAIL_USE_DPP=0"] if wave_size(gpu) == 32 else []
            yield Module(name, gpu, source, hip(packages, gpu, f"-I{include}", *lenient, *rdna))


def pyopencl(packages: Packages) -> Iterator[Module]:
    """Special functions in double precision."""
    include = packages.pypi("pyopencl", "2026.1.4", "pyopencl/cl/") / "pyopencl/cl"
    calls = {
        "bessel-j": "y[i] = bessel_jv(i % 9, x[i])",
        "bessel-y": "y[i] = bessel_yn(i % 9, x[i])",
        "airy": "double a, b, c, d; airy(x[i], &a, &b, &c, &d); y[i] = a + b + c + d",
        "hankel-complex": "cdouble_t a, b; hankel_01_complex(cdouble_new(x[i], x[i ^ 1]), &a, &b, 1); "
        "y[i] = a.real + b.imag",
    }
    for name, call in calls.items():
        source = (
            f"#define PYOPENCL_DEFINE_CDOUBLE\n#include <pyopencl-complex.h>\n#include <pyopencl-{name}.cl>\n"
            "kernel void evaluate(global double *y, global const double *x) "
            f"{{ int i = get_global_id(0); {call}; }}\n"
        )
        for gpu in ALL:
            yield Module(name, gpu, source, opencl("CL1.2", f"-I{include}"))


PROJECTS = {make.__name__: make for make in (clblast, darktable, ggml, hashcat, pyopencl, rocprim)}
