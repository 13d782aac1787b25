//! Operands that are written by their fields: waits, delays, hardware registers, messages and swizzles.

use super::cursor::Cursor;
use super::{Result, fault};
use crate::Target;
use crate::hazards::{Counter, Wait};
use crate::isa::Op;
use crate::isa::sequencer::{COUNTER_BITS, COUNTERS, DELAY_FIELDS};

const HARDWARE_REGISTERS: &[(&str, i64)] = &[
    ("hw_reg_mode", 1),
    ("hw_reg_status", 2),
    ("hw_reg_trapsts", 3),
    ("hw_reg_hw_id", 4),
    ("hw_reg_gpr_alloc", 5),
    ("hw_reg_lds_alloc", 6),
    ("hw_reg_ib_sts", 7),
    ("hw_reg_sh_mem_bases", 15),
    ("hw_reg_xcc_id", 20),
    ("hw_reg_hw_id1", 23),
    ("hw_reg_hw_id2", 24),
    ("hw_reg_ib_sts2", 28),
    ("hw_reg_shader_cycles", 29),
    ("hw_reg_flat_scr_lo", 20),
    ("hw_reg_flat_scr_hi", 21),
    ("hw_reg_wave_mode", 1),
    ("hw_reg_wave_status", 2),
    ("hw_reg_wave_state_priv", 4),
    ("hw_reg_wave_gpr_alloc", 5),
    ("hw_reg_wave_lds_alloc", 6),
    ("hw_reg_wave_hw_id1", 23),
    ("hw_reg_wave_hw_id2", 24),
    ("hw_reg_wave_sched_mode", 26),
    ("hw_reg_shader_cycles_lo", 29),
    ("hw_reg_shader_cycles_hi", 30),
];

const MESSAGES: &[(&str, i64)] = &[
    ("msg_interrupt", 1),
    ("msg_dealloc_vgprs", 3),
    ("msg_get_doorbell", 10),
    ("msg_rtn_get_doorbell", 128),
    ("msg_rtn_get_ddid", 129),
    ("msg_rtn_get_tma", 130),
    ("msg_rtn_get_realtime", 131),
];

/// The bits of the operand that comes next, if it is one of these.
pub(super) fn read(cursor: &mut Cursor, op: Op, target: &Target) -> Result<Option<i64>> {
    let bits = match op {
        _ if cursor.peek_word().is_empty() => return Ok(None),
        Op::S_WAITCNT => counts(cursor, target)?,
        Op::S_WAITCNT_DEPCTR => dependencies(cursor)?,
        Op::S_DELAY_ALU => delays(cursor)?,
        _ if cursor.eat_call("hwreg") => {
            let register = named(cursor, HARDWARE_REGISTERS, 63)?;
            let [offset, size] = match cursor.eat(",") {
                true => [cursor.integer_in(0..=31)?, next(cursor, 1, 32)?],
                false => [0, 32],
            };
            cursor.expect(")").map(|()| register | offset << 6 | (size - 1) << 11)?
        }
        _ if cursor.eat_call("sendmsg") => {
            let mut bits = named(cursor, MESSAGES, 255)?;
            for (low, most) in [(4, 7), (8, 3)] {
                bits |= if cursor.starts_with(",") { next(cursor, 0, most)? << low } else { 0 };
            }
            cursor.expect(")").map(|()| bits)?
        }
        _ if cursor.eat_call("gpr_idx") => {
            let mut bits = 0;
            while !cursor.eat(")") {
                bits |= 1 << cursor.one_of(&["src0", "src1", "src2", "dst"], "an operand")?;
                cursor.eat(",");
            }
            bits
        }
        _ => return Ok(None),
    };
    Ok(Some(bits))
}

fn named(cursor: &mut Cursor, names: &[(&str, i64)], most: i64) -> Result<i64> {
    match names.iter().find(|it| it.0 == cursor.peek_word()) {
        Some(&(_, number)) => Ok(cursor.word().map_or(0, |_| number)),
        None => cursor.integer_in(0..=most),
    }
}

/// An argument after a comma.
fn next(cursor: &mut Cursor, least: i64, most: i64) -> Result<i64> {
    cursor.expect(",")?;
    cursor.integer_in(least..=most)
}

/// Reads `name(value)` again and again, with any separator or none.
fn each_field(
    cursor: &mut Cursor,
    names: &[&str],
    mut value: impl FnMut(&mut Cursor, usize) -> Result<()>,
) -> Result<()> {
    while !cursor.is_done() {
        let field = cursor.one_of(names, &format!("one of {}", names.join(", ")))?;
        cursor.expect("(")?;
        value(cursor, field)?;
        cursor.expect(")")?;
        _ = cursor.eat("&") || cursor.eat("|") || cursor.eat(",");
    }
    Ok(())
}

fn counts(cursor: &mut Cursor, target: &Target) -> Result<i64> {
    let own = Wait::counters_of(Op::S_WAITCNT, target);
    let (counters, mut wait): (Vec<Counter>, _) = (own.collect(), Wait::NONE);
    let names: Vec<&str> = counters.iter().map(|counter| counter.name()).collect();
    each_field(cursor, &names, |cursor, field| {
        let (counter, limit) = (counters[field], counters[field].limit(target).into());
        let count = cursor.integer_in(0..=limit)?;
        wait = if count < limit { wait.and(counter, count as u32) } else { wait };
        Ok(())
    })?;
    Ok(wait.encode(Op::S_WAITCNT, target).map_or(0, i64::from))
}

fn dependencies(cursor: &mut Cursor) -> Result<i64> {
    let (names, mut bits) = (COUNTERS.map(|it| format!("depctr_{}", it.0)), COUNTER_BITS);
    each_field(cursor, &names.each_ref().map(String::as_str), |cursor, field| {
        let (_, low, mask) = COUNTERS[field];
        bits = bits & !(mask << low) | cursor.integer_in(0..=mask)? << low;
        Ok(())
    })?;
    Ok(bits)
}

fn delays(cursor: &mut Cursor) -> Result<i64> {
    let mut bits = 0;
    each_field(cursor, &DELAY_FIELDS.map(|it| it.0), |cursor, field| {
        let (name, low, _, values) = DELAY_FIELDS[field];
        bits |= (cursor.one_of(values, &format!("a value of {name}"))? as i64) << low;
        Ok(())
    })?;
    Ok(bits)
}

/// The pattern of `ds_swizzle_b32`, if it is written as `swizzle(...)`.
pub(super) fn swizzle(cursor: &mut Cursor) -> Result<Option<i64>> {
    const KINDS: [&str; 5] = ["quad_perm", "bitmask_perm", "swap", "reverse", "broadcast"];
    // A lane reads `(lane & and | or) ^ xor`, within its group of 32.
    let masks = |and: i64, or: i64, xor: i64| and | or << 5 | xor << 10;
    let size = |cursor: &mut Cursor, least, most| {
        let (at, size) = (cursor.at(), next(cursor, least, most)?);
        if size.count_ones() == 1 { Ok(size) } else { fault(at, "expected a power of two") }
    };
    if !cursor.eat_call("swizzle") {
        return Ok(None);
    }
    let bits = match KINDS[cursor.one_of(&KINDS, "a kind of swizzle")?] {
        "quad_perm" => {
            (0..4).try_fold(0x8000, |all, at| Ok(all | next(cursor, 0, 3)? << (2 * at)))?
        }
        "swap" => masks(31, 0, size(cursor, 1, 16)?),
        "reverse" => masks(31, 0, size(cursor, 2, 32)? - 1),
        "broadcast" => {
            let size = size(cursor, 2, 32)?;
            masks(32 - size, next(cursor, 0, size - 1)?, 0)
        }
        _ => {
            cursor.expect(",")?;
            let (at, letters) = (cursor.at(), cursor.quoted()?);
            if letters.len() != 5 || letters.contains(|c| !"01pi".contains(c)) {
                return fault(at, "expected five of 0, 1, p and i");
            }
            let bits =
                |of: &str| letters.chars().fold(0, |all, c| all << 1 | i64::from(of.contains(c)));
            masks(bits("pi"), bits("1"), bits("i"))
        }
    };
    cursor.expect(")").map(|()| Some(bits))
}
