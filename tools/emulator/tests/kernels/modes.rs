//! Each mode is heeded, or stops the launch.

use wavelift_emulator::FaultKind::Unsupported;

use super::rdna::wave;
use super::*;

const FP16_OVFL: i64 = 23;
const LARGEST_HALF: u32 = 0x7bff;
const INFINITE_HALF: u32 = 0x7c00;

impl Code {
    /// Sets one bit of MODE.
    fn set_mode(self, bit: i64) -> Self {
        self.op(Op::S_SETREG_IMM32_B32, &[], &[Imm(1), Imm(bit << 6 | 1)]).control(Op::S_NOP, 2)
    }

    fn constant(self, into: Operand, bits: u32) -> Self {
        self.with(Op::V_MOV_B32, NONE.with_form(Form::E32), &[into], &[Imm(bits.into())])
    }
}

/// One whole wave of gfx942.
fn cdna() -> Code {
    let (mut code, target) = (Code::new(64), Target::parse("gfx942", "").unwrap());
    code.kernel.descriptor.set_registers(&target, code.kernel.registers);
    Code { bytes: Vec::new(), target, ..code }.start()
}

#[test]
fn an_overflowing_half_saturates_on_request() {
    let narrowed = |code: Code, value: f32| {
        code.constant(RESULT, value.to_bits()).op(Op::V_CVT_F16_F32, &[RESULT], &[RESULT]).results()
            [0]
            & 0xffff
    };
    for code in [Code::new(64), cdna(), wave(32)] {
        let mut by_descriptor = code.clone();
        by_descriptor.kernel.descriptor.set(Field::Fp16Overflow, 1);
        assert_eq!(narrowed(code.clone(), 1e6), INFINITE_HALF);
        assert_eq!(narrowed(by_descriptor, -1e6), 0x8000 | LARGEST_HALF);
        assert_eq!(narrowed(code.clone().set_mode(FP16_OVFL), 1e6), LARGEST_HALF);
        assert_eq!(narrowed(code.set_mode(FP16_OVFL), f32::INFINITY), INFINITE_HALF);
    }
}

#[test]
fn a_dot_product_of_halves_saturates_too() {
    let dot = |code: Code| {
        code.constant(RESULT, LARGEST_HALF).op(Op::V_DOT2_F16_F16, &[RESULT], &[RESULT; 3])
    };
    dot(wave(32)).gives(|_| INFINITE_HALF);
    dot(wave(32).set_mode(FP16_OVFL)).gives(|_| LARGEST_HALF);
}

#[test]
fn the_same_bit_saturates_the_sums_of_an_mfma() {
    let product = |code: Code, op, factor: u32, addend| {
        let code =
            (4..8).fold(code.constant(RESULT, factor), |code, at| code.constant(v(at, 1), addend));
        let code = code.control(Op::S_NOP, 7).op(op, &[v(4, 4)], &[RESULT, RESULT, v(4, 4)]);
        code.control(Op::S_NOP, 15).copy(v(4, 1)).results()[0]
    };
    let float = |code| f32::from_bits(product(code, Op::V_MFMA_F32_4X4X1F32, 1e30f32.to_bits(), 0));
    assert_eq!([float(cdna()), float(cdna().set_mode(FP16_OVFL))], [f32::INFINITY, f32::MAX]);
    let integer = |code| product(code, Op::V_MFMA_I32_4X4X4I8, 1, i32::MAX as u32) as i32;
    assert_eq!([integer(cdna()), integer(cdna().set_mode(FP16_OVFL))], [i32::MIN, i32::MAX]);
}

#[test]
fn bits_of_mode_that_are_not_modelled_stop_the_launch() {
    for bit in 0..32 {
        for (code, indexes) in [(Code::new(64), true), (wave(32), false)] {
            let code = code.set_mode(bit);
            if bit < 10 || bit == FP16_OVFL || bit == 27 && indexes {
                code.runs();
            } else {
                assert!(code.faults(Unsupported).contains(&format!("bit {bit} of MODE")));
            }
        }
    }
}

#[test]
fn other_rounding_modes_stop_what_is_not_modelled_for_them() {
    let upward = wave(32).set_mode(0);
    upward.clone().op(Op::V_ADD_U32, &[RESULT], &[ID, ID]).runs();
    upward.clone().op(Op::DS_ADD_U32, &[], &[OFFSET, ID]).runs();
    upward.clone().op(Op::V_ADD_F32, &[RESULT], &[ID, ID]).runs();
    upward.clone().op(Op::DS_ADD_F32, &[], &[OFFSET, ID]).faults(Unsupported);
    upward.op(Op::V_DOT2_F16_F16, &[RESULT], &[ID; 3]).faults(Unsupported);
}

#[test]
fn a_descriptor_cannot_ask_for_what_is_not_modelled() {
    for field in [Field::ExceptionTraps, Field::Privileged, Field::DebugMode] {
        let mut code = Code::new(64);
        code.kernel.descriptor.set(field, 1);
        assert!(matches!(code.run(), Err(Error::Object(_))), "{field:?}");
    }
}

#[test]
fn a_split_workgroup_runs_without_lds() {
    let mut code = cdna().load(RESULT);
    code.kernel.descriptor.set(Field::TgSplit, 1);
    assert!(matches!(code.clone().run(), Err(Error::Launch(_))));
    code.kernel.descriptor.set(Field::GroupSegmentFixedSize, 0);
    code.gives(|lane| 100 + lane);
}
