//! The instruction set: one table, and the checker, encoder, decoder, printer and parser that it drives.
//!
//! There is one [`Op`] for each instruction, whatever its encoding; [`Modifiers`] hold the form.
//! An `Op` has the same operands in every form, with VCC and tied operands written out:
//!
//! | instruction | defs | sources |
//! | --- | --- | --- |
//! | `V_CMP_*`, `V_CMPX_*` | mask | a, b |
//! | `V_ADD_CO_U32` | vdst, carry | a, b |
//! | `V_ADDC_CO_U32` | vdst, carry | a, b, carry in |
//! | `V_MAD_U64_U32`, `V_DIV_SCALE_*` | vdst, mask | a, b, c |
//! | `V_CNDMASK_B32` | vdst | if false, if true, mask |
//! | `V_DIV_FMAS_*` | vdst | a, b, c, VCC |
//! | `V_MAC_*` | vdst | a, b, tied |
//! | `V_MADAK_*` / `V_MADMK_*` | vdst | a, b, constant / a, constant, c |
//! | `V_WRITELANE_B32` | vdst | value, lane, tied |
//! | `V_SWAP_B32` | x, y | y, x |
//! | `S_ADDK_I32`, `S_MULK_I32`, `S_CMOVK_I32` | sdst | tied, imm |
//! | `S_CMOV_*`, `S_BITSET*` | sdst | a, tied |
//! | `S_CMPK_*`, `S_SETREG_*` | | a, imm |
//! | SOPP | | imm or label; `Imm(0)` where the field is unused |
//! | `S_LOAD_*`, `S_BUFFER_LOAD_*` | sdst | base, soffset or `Off` |
//! | `GLOBAL_*` | vdst? | vaddr, vdata?, saddr or `Off` |
//! | `FLAT_*` | vdst? | vaddr, vdata? |
//! | `SCRATCH_*` | vdst? | vaddr or `Off`, vdata?, saddr or `Off` |
//! | `DS_CMPST_*` / `DS_CMPSTORE_*` | vdst? | addr, expected, new / addr, new, expected |
//! | `S_WAITCNT_VSCNT` | | `null`, count |
//! | `V_PERMLANE16_B32`, `V_PERMLANEX16_B32` | vdst | value, low selects, high selects, tied |
//! | `V_WMMA_*`, `V_MFMA_*` | d | a, b, c |
//! | `BUFFER_*` | vdst? | vdata?, vaddr or `Off`, rsrc, soffset |
//! | `DS_*` | vdst? | addr, data0?, data1? |
//!
//! - Immediate offsets are modifiers. With `saddr`, a global `vaddr` is one dword.
//! - A global, flat or buffer atomic returns the old value exactly when it has a def. A buffer
//!   atomic's def is tied to `vdata`, and is as wide even for `cmpswap`.
//! - What writes only part of its def has the old value as a last, tied source: d16 loads,
//!   `V_MAD_MIXLO_F16` and `V_MAD_MIXHI_F16`. The DPP form, and the SDWA form with
//!   [`Unused::Preserve`], add such a source to the table's list ([`Op::takes_old_value`]).
//! - The table's types do not tell AGPRs from VGPRs. `V_ACCVGPR_*` imply them, and matrix and memory
//!   instructions take them where the GPU allows. With scope bits, `glc` is `sc0` and `slc` is `nt`.
//! - SCC, EXEC and M0 are implicit, by [`Flags`].
//! - An instruction that a later generation only renames keeps its `Op` ([`Op::mnemonic`]), and
//!   [`Op::exists`] says which GPUs have it. Masks and WMMA tiles follow the wave size
//!   ([`OperandType::on`]); in wave32, VCC is `vcc_lo`.
//! - On RDNA the def of `V_CMPX_*` is exec itself, and `null` may stand for any scalar operand.
//! - With [`crate::Feature::True16`], every 16-bit operand is half of a VGPR, chosen by `op_sel`
//!   in every form, and a 16-bit result leaves the other half as it was. The tied source of
//!   `V_FMAC_F16` is the half that the def names.
//! - A dual-issue instruction is its X half, with Y as [`MachineInst::partner`]. In MIR it is
//!   one instruction too, with Y's defs and sources after X's.
//! - The permlane pair keeps `fi` in bit 0 of `op_sel`, and `bound_ctrl` in bit 1. In `*_IU8` and
//!   `*_IU4`, `neg` says that a source is signed. A WMMA with 16-bit results reads and writes the
//!   high halves if bit 2 of `op_sel` is set.

mod accumulators;
mod check;
mod constant;
mod decode;
mod dual;
mod encode;
mod exceptions;
mod flags;
mod formats;
mod image;
mod inst;
mod layout;
mod mask_ops;
mod matrix;
mod mir;
mod modifiers;
mod op;
mod operand;
mod parse;
mod print;
mod register;
mod samples;
mod sequencer;
mod spelling;
mod table;
mod timing;

pub use check::Illegal;
pub use constant::{is_inline_constant, literal_for};
pub use decode::{Undecodable, decode};
pub use encode::{Encoded, Encoder, encode};
pub use flags::Flags;
pub use formats::{Format, Number};
pub use image::Image;
pub use inst::MachineInst;
pub(crate) use layout::Encodings;
pub use layout::offset_range;
pub use mask_ops::MaskOps;
pub(crate) use matrix::MatrixUnit;
pub use matrix::{Factors, Shape};
pub use mir::{Syntax, verify};
pub use modifiers::{
    Cache, Dpp, Form, Lanes, Matrix, Memory, Modifiers, Rows, Sdwa, Select, Unused,
};
pub use op::{Encoding, Op};
pub use operand::{Kind, Operand, OperandType, SymbolPart, Value};
pub(crate) use parse::symbolic;
pub use parse::{Unparsable, parse, parse_register};
pub use print::{Assembly, Names};
pub use register::register_name;
pub use samples::{dual_samples, samples};
pub use timing::Timing;
