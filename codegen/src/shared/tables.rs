//! Side tables.

use cranelift_entity::{EntityRef, SecondaryMap};

/// A table that already has so many entries, since one that grows key by key is slow to fill.
pub(crate) fn sized<K: EntityRef, V: Clone + Default>(len: usize) -> SecondaryMap<K, V> {
    let mut table = SecondaryMap::new();
    table.resize(len);
    table
}
