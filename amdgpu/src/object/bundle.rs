//! Clang's offload bundles, in which HIP keeps a code object for each GPU.

use object::LittleEndian as Le;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const HOST_SECTION: &[u8] = b".hip_fatbin";

/// A code object of a bundle, with its target id.
pub type Bundled<'a> = (&'a str, &'a [u8]);

/// The bundle that the bytes are, or that a host's object or program holds.
pub(super) fn find(bytes: &[u8]) -> Option<&[u8]> {
    if bytes.starts_with(MAGIC) || bytes.starts_with(COMPRESSED_MAGIC) {
        return Some(bytes);
    }
    let header =
        FileHeader64::<Le>::parse(bytes).ok().filter(|it| it.e_machine(Le) != elf::EM_AMDGPU)?;
    header.sections(Le, bytes).ok()?.section_by_name(Le, HOST_SECTION)?.1.data(Le, bytes).ok()
}

/// The code objects in a bundle, or `None` if the bytes hold no bundle.
pub fn unbundle(bytes: &[u8]) -> Option<Result<Vec<Bundled<'_>>, String>> {
    let bundle = find(bytes)?;
    if bundle.starts_with(COMPRESSED_MAGIC) {
        return Some(Err(
            "a compressed offload bundle is not supported; build with --no-offload-compress".into(),
        ));
    }
    Some(entries(bundle).ok_or_else(|| "the offload bundle is malformed".into()))
}

fn entries(bundle: &[u8]) -> Option<Vec<Bundled<'_>>> {
    fn number(rest: &mut &[u8]) -> Option<usize> {
        u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?).try_into().ok()
    }
    let (mut rest, mut found) = (bundle.strip_prefix(MAGIC)?, Vec::new());
    for _ in 0..number(&mut rest)? {
        let (offset, size, length) = (number(&mut rest)?, number(&mut rest)?, number(&mut rest)?);
        let name = str::from_utf8(rest.split_off(..length)?).ok()?;
        if let Some(start) = name.find("-gfx") {
            found.push((&name[start + 1..], bundle.get(offset..)?.get(..size)?));
        }
    }
    Some(found)
}
