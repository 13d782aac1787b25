//! Tuples of metadata.

use super::Reader;
use crate::Result;
use crate::bitcode::codes::{constant, metadata};
use crate::bitcode::function::Meaning;
use crate::bitcode::metadata::Node;
use crate::bitcode::spelling::text_of;
use crate::translate::{Item, Items, Tuples, TypeId, Unit};

impl<'r> Tuples<'r> for Reader<'r> {
    fn tuple(&mut self, unit: &mut Unit, node: usize) -> Result<Items<'r>> {
        let Some((metadata::TUPLE | metadata::DISTINCT_TUPLE, fields)) =
            self.scope.node_record(node as u64, self.loc)?
        else {
            return Ok(Items::new());
        };
        let mut items = Items::new();
        for field in fields.rest {
            items.push(match field.checked_sub(1) {
                Some(node) => self.item(unit, node)?,
                None => Item::Other(TypeId::VOID),
            });
        }
        self.spend(size_of_val(&items[..]))?;
        Ok(items)
    }
}

impl<'r> Reader<'r> {
    /// The node's text, if it is a string.
    pub(super) fn text(&mut self, unit: &mut Unit, node: usize) -> Result<Option<String>> {
        Ok(self.item(unit, node as u64)?.text().map(std::borrow::Cow::into_owned))
    }

    fn item(&mut self, unit: &mut Unit, node: u64) -> Result<Item<'r>> {
        let file = self.scope.file;
        let value = match *self.scope.node(node, self.loc)?.0 {
            Node::String(ref range) => {
                self.spend(range.len())?;
                return Ok(Item::Text(text_of(&file.bytes()[range.clone()])));
            }
            Node::Record(_) => return Ok(Item::Node(node as usize)),
            Node::Value(value) => value,
        };
        // Metadata alone does not keep a global, so nothing is read here that could name one.
        Ok(match self.scope.meaning(value) {
            Meaning::Global(global) => {
                self.spend(file.name(global).len())?;
                let number = file.index.globals[global].number;
                Item::Global(
                    number.map_or_else(|| text_of(file.name(global)).into(), |it| it.to_string()),
                )
            }
            Meaning::Constant(_, constant::NULL..=constant::FLOAT | constant::POISON, _) => {
                Item::of(self.constant(unit, value)?, unit)
            }
            Meaning::Constant(ty, ..) => Item::Other(self.ty(&mut unit.types, ty)?),
            Meaning::Local(_) => Item::Other(TypeId::VOID),
        })
    }
}
