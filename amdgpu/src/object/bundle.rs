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

/// The code objects of each bundle, or `None` if the bytes hold no bundle. A host's library or
/// program has one for each file that it was linked from, with zeros between.
pub fn unbundle(bytes: &[u8]) -> Option<Result<Vec<Vec<Bundled<'_>>>, String>> {
    let (mut rest, mut bundles) = (find(bytes)?, Vec::new());
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        if rest[start..].starts_with(COMPRESSED_MAGIC) {
            return Some(Err(
                "a compressed offload bundle is not supported; build with --no-offload-compress"
                    .into(),
            ));
        }
        let Some((objects, end)) = entries(&rest[start..]) else {
            return Some(Err(format!("offload bundle {} is malformed", bundles.len() + 1)));
        };
        bundles.push(objects);
        rest = &rest[start + end..];
    }
    Some(Ok(bundles))
}

/// The code objects of the bundle that the bytes start with, and where it ends.
fn entries(bundle: &[u8]) -> Option<(Vec<Bundled<'_>>, usize)> {
    fn number(rest: &mut &[u8]) -> Option<usize> {
        u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?).try_into().ok()
    }
    let (mut rest, mut found, mut end) = (bundle.strip_prefix(MAGIC)?, Vec::new(), 0);
    for _ in 0..number(&mut rest)? {
        let (offset, size, length) = (number(&mut rest)?, number(&mut rest)?, number(&mut rest)?);
        let name = str::from_utf8(rest.split_off(..length)?).ok()?;
        if size == 0 {
            continue;
        }
        let object = bundle.get(offset..)?.get(..size)?;
        end = end.max(offset + size);
        if !name.starts_with("host-") {
            found.push((name.find("-gfx").map_or(name, |start| &name[start + 1..]), object));
        }
    }
    Some((found, end.max(bundle.len() - rest.len())))
}
