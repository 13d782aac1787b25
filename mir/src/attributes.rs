//! Named facts about a function, a parameter or a module.

use smallvec::SmallVec;

/// Attributes under LLVM's names (`noinline`, `amdgpu-flat-work-group-size`), in the order set.
/// A flag has an empty value; `align 4` and `memory(none)` have the values `4` and `none`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes(Vec<(Box<str>, Box<str>)>);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The value as `N` numbers separated by commas.
    pub fn numbers<const N: usize>(&self, name: &str) -> Option<[u32; N]> {
        let numbers: Option<SmallVec<[u32; 4]>> =
            self.get(name)?.split(',').map(|part| part.trim().parse().ok()).collect();
        numbers?[..].try_into().ok()
    }

    pub fn set(&mut self, name: &str, value: &str) {
        match self.0.iter_mut().find(|(known, _)| &**known == name) {
            Some(entry) => entry.1 = value.into(),
            None => self.0.push((name.into(), value.into())),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(known, _)| &**known != name);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }
}
