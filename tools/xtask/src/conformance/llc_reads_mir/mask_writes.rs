//! RDNA's waits for rewritten lane masks, against llc's.
//!
//! llc waits straight after the write, whatever follows, and we wait just before the first read. So
//! llc is given our code without these waits. Each write that it then waits for must, in our code,
//! meet a wait before it meets a reader, as far as the next jump.

use crate::conformance::mir_text::Instruction;
use crate::context::Result;

const WAIT: &str = "S_WAITCNT_DEPCTR";
/// The fields of that instruction. Each waits when it is zero. A judge does not borrow the compiler's.
const VA_VDST: u16 = 0xf000;
const VA_SDST: u16 = 0x0e00;
const VA_VCC: u16 = 0x0002;
const SA_SDST: u16 = 0x0001;

fn fields(line: &str) -> Option<u16> {
    line.trim().strip_prefix(WAIT)?.trim().parse().ok()
}

/// Whether a line of MIR waits for lane masks and not for VGPRs.
pub(super) fn is_wait(line: &str) -> bool {
    fields(line).is_some_and(|bits| bits & VA_VDST == VA_VDST)
}

/// The two lists are the same but for these waits.
pub(super) fn check(ours: &[Instruction], theirs: &[Instruction]) -> Result {
    let places = (0..ours.len()).filter(|&at| !is_wait(ours[at].line));
    let others = (0..theirs.len()).filter(|&at| !is_wait(theirs[at].line));
    for (at, their_at) in places.zip(others) {
        if theirs.get(their_at + 1).is_some_and(|next| is_wait(next.line)) {
            follow(&ours[at], &ours[at + 1..])?;
        }
    }
    Ok(())
}

fn follow(write: &Instruction, rest: &[Instruction]) -> Result {
    let (mut open, _) = scalar_registers(write);
    let by_vector = write.name.starts_with("V_");
    let field = match by_vector {
        true if open.iter().any(|reg| reg.starts_with("vcc")) => VA_VCC,
        true => VA_SDST,
        false => SA_SDST,
    };
    for inst in rest {
        let leaves = ["S_BRANCH", "S_SETPC", "S_ENDPGM"].iter().any(|it| inst.name.starts_with(it));
        if leaves || fields(inst.line).is_some_and(|bits| bits & field == 0) {
            break;
        }
        let is_scalar_alu = inst.name.starts_with("S_") && !inst.name.contains("LOAD");
        let (written, read) = scalar_registers(inst);
        let at_risk = inst.name.starts_with("V_") || is_scalar_alu && !by_vector;
        if at_risk && read.iter().any(|reg| open.contains(reg)) {
            let (write, read) = (write.line.trim(), inst.line.trim());
            return Err(format!("llc waits after `{write}`, and we do not before `{read}`").into());
        }
        open.retain(|reg| !written.contains(reg));
    }
    Ok(())
}

/// The SGPRs and halves of VCC that an instruction writes, and those that it reads.
fn scalar_registers<'a>(inst: &Instruction<'a>) -> (Vec<&'a str>, Vec<&'a str>) {
    let (defs, sources) = inst.line.split_once(" = ").unwrap_or(("", inst.line));
    let (implicit, sources): (Vec<_>, _) =
        sources.split(',').partition(|it| it.contains("implicit-def"));
    let dwords = |operand: &'a str| match operand.split_once('$').map(|(_, reg)| reg.trim()) {
        Some("vcc") => vec!["vcc_lo", "vcc_hi"],
        Some(half @ ("vcc_lo" | "vcc_hi")) => vec![half],
        Some(tuple) if tuple.starts_with("sgpr") => tuple.split('_').collect(),
        _ => Vec::new(),
    };
    (
        defs.split(',').chain(implicit).flat_map(dwords).collect(),
        sources.into_iter().flat_map(dwords).collect(),
    )
}

#[cfg(test)]
mod tests {
    use crate::conformance::mir_text::functions;

    #[test]
    fn a_missing_or_wrong_wait_is_found() {
        let with = |wait: &str| {
            format!(
                "\nbody:\n$sgpr0_sgpr1 = S_MOV_B64 0\n{wait}\n\
                 $vgpr0 = V_MOV_B32_e32 $sgpr1, implicit $exec"
            )
        };
        let theirs = with("S_WAITCNT_DEPCTR 65438");
        let passes = |ours: &str| super::check(&functions(ours)[0], &functions(&theirs)[0]).is_ok();
        assert!(passes(&theirs));
        assert!(!passes(&with("")) && !passes(&with("S_WAITCNT_DEPCTR 65437")));
    }
}
