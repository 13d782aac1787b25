//! Named facts about a function, a parameter or a module.

use std::fmt;

/// Attributes under LLVM's names (`noinline`, `amdgpu-flat-work-group-size`), in the order set.
/// A flag has an empty value; `align 4` and `memory(none)` have the values `4` and `none`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Attributes {
    /// Each name and its value, end to end, so that a function's dozens take two allocations.
    text: String,
    entries: Vec<Entry>,
    /// The [`Key::bit`] of each entry. Most names that are asked for are absent.
    bits: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry {
    start: usize,
    end: usize,
    key: Key,
}

/// What tells most names apart in one comparison: the length, and the last bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key(u64);

impl Key {
    #[inline]
    fn of(name: &str) -> Self {
        let last = name.as_bytes().last_chunk().map_or(0, |&last| u32::from_le_bytes(last));
        Self((name.len() as u64) << 32 | u64::from(last))
    }

    #[inline]
    fn bit(self) -> u64 {
        1 << (self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58)
    }

    fn length(self) -> usize {
        (self.0 >> 32) as usize
    }
}

impl Attributes {
    #[inline]
    fn position(&self, name: &str) -> Option<usize> {
        let key = Key::of(name);
        (self.bits & key.bit() != 0).then(|| self.search(name, key))?
    }

    fn search(&self, name: &str, key: Key) -> Option<usize> {
        let text = self.text.as_bytes();
        let is_it =
            |entry: &Entry| entry.key == key && text[entry.start..].starts_with(name.as_bytes());
        self.entries.iter().position(is_it)
    }

    fn pair(&self, entry: Entry) -> (&str, &str) {
        self.text[entry.start..entry.end].split_at(entry.key.length())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.position(name).map(|index| self.pair(self.entries[index]).1)
    }

    #[inline]
    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The value as `N` numbers separated by commas.
    pub fn numbers<const N: usize>(&self, name: &str) -> Option<[u32; N]> {
        let mut numbers = [0; N];
        self.read_numbers(name, &mut numbers).map(|()| numbers)
    }

    fn read_numbers(&self, name: &str, numbers: &mut [u32]) -> Option<()> {
        let mut parts = self.get(name)?.as_bytes().split(|&it| it == b',');
        for number in numbers {
            *number = str::from_utf8(parts.next()?.trim_ascii()).ok()?.parse().ok()?;
        }
        parts.next().is_none().then_some(())
    }

    pub fn set(&mut self, name: &str, value: &str) {
        const USUAL_BYTES: usize = 120;
        const USUAL_ENTRIES: usize = 10;
        if let Some(index) = self.position(name) {
            return self.replace_from(index, name.len(), value);
        }
        if self.entries.capacity() == 0 {
            self.text.reserve(USUAL_BYTES);
            self.entries.reserve(USUAL_ENTRIES);
        }
        let start = self.text.len();
        self.text.push_str(name);
        self.text.push_str(value);
        let key = Key::of(name);
        self.entries.push(Entry { start, end: self.text.len(), key });
        self.bits |= key.bit();
    }

    /// Sets all that `other` has.
    pub fn merge(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else {
            other.iter().for_each(|(name, value)| self.set(name, value));
        }
    }

    pub fn remove(&mut self, name: &str) {
        if let Some(index) = self.position(name) {
            self.replace_from(index, 0, "");
            self.entries.remove(index);
            self.bits = self.entries.iter().fold(0, |bits, entry| bits | entry.key.bit());
        }
    }

    /// Replaces the text of an entry after its first `kept` bytes.
    fn replace_from(&mut self, index: usize, kept: usize, new: &str) {
        let Entry { start, end, .. } = self.entries[index];
        self.text.replace_range(start + kept..end, new);
        let new_end = start + kept + new.len();
        self.entries[index].end = new_end;
        for later in &mut self.entries[index + 1..] {
            (later.start, later.end) = (later.start - end + new_end, later.end - end + new_end);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|&entry| self.pair(entry))
    }
}

impl fmt::Debug for Attributes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::Attributes;

    #[test]
    fn a_change_keeps_the_order_and_the_neighbours() {
        let mut attributes = Attributes::default();
        for (name, value) in [("a", "b1"), ("ab", "1"), ("é", ""), ("a", "longer"), ("ab", "")] {
            attributes.set(name, value);
        }
        assert!(attributes.iter().eq([("a", "longer"), ("ab", ""), ("é", "")]));
        attributes.remove("a");
        assert!(attributes.iter().eq([("ab", ""), ("é", "")]));
        assert_eq!((attributes.get("a"), attributes.get("é")), (None, Some("")));
    }

    #[test]
    fn names_that_end_alike_are_told_apart() {
        let mut attributes = Attributes::default();
        attributes.set("min-size", "1");
        assert!(!attributes.has("max-size"));
        attributes.set("max-size", "2");
        assert_eq!(
            (attributes.get("min-size"), attributes.get("max-size")),
            (Some("1"), Some("2"))
        );
    }
}
