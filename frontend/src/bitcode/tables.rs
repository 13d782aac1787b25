//! What the functions of a module share: types, attributes, constants, metadata and lists of names.

use super::Bitcode;
use super::attributes::Groups;
use super::codes::block;
use super::constants::{self, Constants};
use super::metadata::Metadata;
use super::spelling::{append_text, text_of};
use super::stream::{Pool, Record, item};
use super::types::Types;
use crate::Result;
use std::ops::Range;
use std::sync::OnceLock;
use wavelift_mir::SourceLoc;

#[derive(Default)]
pub(super) struct Tables {
    pub types: Types,
    pub attributes: Groups,
    pub pool: Pool,
    pub constants: Constants,
    pub metadata: Metadata,
    /// The address space of an `alloca` that states none.
    pub stack_space: u64,
    kinds: Lazy<Kinds>,
    scopes: Lazy<Vec<String>>,
    bundle_tags: Lazy<Vec<String>>,
}

/// Every file has these lists in full, and few use much of them.
type Lazy<T> = OnceLock<Result<T>>;

/// The names of the kinds of metadata end to end, and where each is, ascending by number.
struct Kinds(String, Vec<(u64, Range<usize>)>);

fn force<T>(lazy: &Lazy<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    lazy.get_or_init(read).as_ref().map_err(Clone::clone)
}

impl Bitcode<'_> {
    pub(super) fn tables(&self) -> Result<&Tables> {
        force(&self.tables, || self.read_tables())
    }

    /// Gives their memory back. A message that quotes the file reads them again.
    pub(crate) fn forget_tables(&mut self) {
        self.tables.take();
    }

    /// Visits the records of the module's blocks of one kind.
    fn each_record(
        &self,
        id: u64,
        pool: &mut Pool,
        mut visit: impl FnMut(Record, super::stream::Fields) -> Result,
    ) -> Result {
        let mut blocks = self.index.blocks.iter().filter(|span| span.id == id);
        blocks.try_for_each(|&span| self.stream.each_record(span, pool, &mut visit))
    }

    fn read_tables(&self) -> Result<Tables> {
        let bits = |id| {
            self.index.blocks.iter().filter(|it| it.id == id).map(|it| it.bits()).sum::<usize>()
        };
        let mut tables = Tables { pool: Pool::with_capacity(512), ..Tables::default() };
        let Tables { types, attributes, pool, constants, metadata, .. } = &mut tables;
        self.each_record(block::TYPES, pool, |record, fields| types.read(record.code, fields))?;
        let mut groups = Vec::new();
        attributes.pool = Pool::with_capacity(bits(block::ATTRIBUTE_GROUPS) / 8);
        self.each_record(block::ATTRIBUTE_GROUPS, &mut attributes.pool, |record, _| {
            groups.push(record);
            Ok(())
        })?;
        groups.into_iter().try_for_each(|record| attributes.add_group(record))?;
        self.each_record(block::ATTRIBUTE_LISTS, pool, |_, fields| {
            attributes.add_list(fields.rest);
            Ok(())
        })?;
        for &span in &self.index.blocks {
            match span.id {
                block::CONSTANTS => constants::read(&self.stream, span, types, pool, constants)?,
                block::METADATA => metadata.read(&self.stream, span, pool)?,
                _ => {}
            }
        }
        let layouts = self.index.properties.iter().filter(|property| property.0 == "datalayout");
        let mut entries = layouts.flat_map(|property| property.1.split(|&byte| byte == b'-'));
        let space = entries.find_map(|entry| text_of(entry.strip_prefix(b"A")?).parse().ok());
        tables.stack_space = space.unwrap_or(0);
        Ok(tables)
    }

    /// The name of a kind of metadata. It is empty if the file does not have it.
    pub(super) fn metadata_kind(&self, number: u64) -> Result<&str> {
        let Kinds(names, kinds) = force(&self.tables()?.kinds, || self.read_kinds())?;
        // Writers number them from zero.
        let own = usize::try_from(number)
            .ok()
            .and_then(|index| kinds.get(index))
            .filter(|it| it.0 == number);
        let search =
            || kinds.binary_search_by_key(&number, |kind| kind.0).ok().map(|index| &kinds[index]);
        Ok(own.or_else(search).map_or("", |(_, name)| &names[name.clone()]))
    }

    fn read_kinds(&self) -> Result<Kinds> {
        let (mut names, mut kinds) = (Vec::with_capacity(1024), Vec::with_capacity(64));
        for &span in self.index.blocks.iter().filter(|span| span.id == block::METADATA_KINDS) {
            self.stream.scan(span, |_, mut fields| {
                let number = fields.take()?;
                kinds.push((number, append_text(&mut names, fields.rest)));
                Ok(())
            })?;
        }
        kinds.sort_by_key(|kind| kind.0);
        Ok(Kinds(String::from_utf8(names).expect("each name is UTF-8"), kinds))
    }

    pub(super) fn scope(&self, number: u64, loc: SourceLoc) -> Result<&str> {
        let scopes = force(&self.tables()?.scopes, || self.strings(block::SCOPES))?;
        item(scopes, number, "scope", loc).map(String::as_str)
    }

    pub(super) fn bundle_tag(&self, number: u64, loc: SourceLoc) -> Result<&str> {
        let tags = force(&self.tables()?.bundle_tags, || self.strings(block::BUNDLE_TAGS))?;
        item(tags, number, "bundle tag", loc).map(String::as_str)
    }

    /// Sections count from one.
    pub(super) fn section(&self, number: u32, loc: SourceLoc) -> Result<Option<String>> {
        let name = |index: u32| item(&self.index.sections, index.into(), "section", loc);
        Ok(number.checked_sub(1).map(name).transpose()?.map(|name| text_of(name).into()))
    }

    fn strings(&self, id: u64) -> Result<Vec<String>> {
        let mut strings = Vec::new();
        self.each_record(id, &mut Pool::default(), |_, fields| {
            strings.push(text_of(&fields.bytes()).into());
            Ok(())
        })?;
        Ok(strings)
    }
}
