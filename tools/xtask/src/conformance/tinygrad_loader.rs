//! Our objects for tinygrad's kernels need no more than its loader does: it joins the sections that
//! have contents, applies one kind of relocation, takes the descriptor from the start of `.rodata`,
//! and sets up three kinds of user SGPR.

use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, SectionKind};

use wavelift_amdgpu::abi::{Field, InitialSgpr};
use wavelift_amdgpu::object::CodeObject;

use super::Report;
use crate::context::{Context, Result};
use crate::corpus::{self, Kernel};

const R_AMDGPU_REL64: u32 = 5;
const USER_SGPRS: [InitialSgpr; 3] =
    [InitialSgpr::PrivateSegmentBuffer, InitialSgpr::DispatchPtr, InitialSgpr::KernargSegmentPtr];

pub(super) fn check(cx: &Context, report: &mut Report) -> Result {
    let mut kernels = corpus::kernels(cx)?;
    kernels.retain(|kernel| kernel.corpus.name == "tinygrad-raw");
    report.each(&kernels, Kernel::to_string, |it| loads(&it.compile(cx, &[], "kernel.o")?));
    Ok(())
}

fn loads(bytes: &[u8]) -> Result {
    let file = object::read::elf::ElfFile64::<object::Endianness>::parse(bytes)?;
    for section in file.sections() {
        let name = section.name()?;
        if section.kind() == SectionKind::UninitializedData {
            return Err(format!("{name} has no contents to load").into());
        }
        let mut kinds = section.relocations().map(|(_, relocation)| relocation.flags());
        if let Some(kind) = kinds.find(|&it| it != RelocationFlags::Elf { r_type: R_AMDGPU_REL64 })
        {
            return Err(format!("{name} has the relocation {kind:?}").into());
        }
    }
    let rodata = file.section_by_name(".rodata").map(|section| section.index());
    let descriptor = file.symbols().find(|it| it.name().is_ok_and(|name| name.ends_with(".kd")));
    if !descriptor.is_some_and(|it| it.section_index() == rodata && it.address() == 0) {
        return Err("the descriptor is not at the start of .rodata".into());
    }
    let loaded = CodeObject::load(bytes, 0)?;
    let descriptor = loaded.kernels.first().ok_or("it has no kernel")?.descriptor;
    let mut values = descriptor.initial_sgprs(&loaded.target).into_iter();
    let users = descriptor.get(Field::UserSgprCount);
    match values.find(|(value, reg)| u32::from(reg.index()) < users && !USER_SGPRS.contains(value))
    {
        Some((value, _)) => Err(format!("it asks for {value:?}").into()),
        None => Ok(()),
    }
}
