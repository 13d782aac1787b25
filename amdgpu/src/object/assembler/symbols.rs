//! The symbols of a file, and what is known of each.
//!
//! An assignment is worked out as soon as all that it names is known, so nothing recurses and each
//! expression is evaluated once. Assigning to a name again makes a new symbol, and what was written
//! earlier keeps the old one.

use std::borrow::Cow;
use std::mem::{replace, take};
use std::ops::{Index, IndexMut};

use object::elf;
use rustc_hash::FxHashMap;

use super::sections::Place;
use super::value::{Expression, Value};
use super::{Result, fault};
use crate::Target;
use crate::isa::symbolic::Name;
use crate::object::{Binding, Visibility};

/// Also the symbol's index in the layout.
pub(super) type SymbolId = usize;

pub(super) enum State<'a> {
    Undefined,
    /// Assigned, with so many of the names in its expression still unknown.
    Waiting(Expression<'a>, usize),
    Label(Place),
    /// Assigned a place. It takes a missing type and size from the label that this follows from.
    Alias(Place, SymbolId),
    /// Assigned anything else, which stands in for it wherever it is named.
    Equal(Value),
    Common {
        align: u64,
    },
}

pub(super) struct Entry<'a> {
    pub name: Cow<'a, str>,
    /// Where the text first names it.
    pub at: usize,
    pub state: State<'a>,
    /// `None` unless a directive states it.
    pub binding: Option<Binding>,
    pub visibility: Visibility,
    pub elf_type: u8,
    pub size: Option<Expression<'a>>,
    /// Only the assembler knows it, unless a relocation needs it by name.
    pub is_temporary: bool,
    /// The assignments that wait for it, once for each time that they name it.
    waiters: Vec<SymbolId>,
}

impl Entry<'_> {
    pub fn binding(&self) -> Binding {
        let is_external = matches!(self.state, State::Undefined | State::Common { .. });
        self.binding.unwrap_or(if is_external { Binding::Global } else { Binding::Local })
    }
}

pub(super) struct Symbols<'a> {
    pub target: Target,
    entries: Vec<Entry<'a>>,
    names: FxHashMap<Cow<'a, str>, SymbolId>,
    /// By number, the last label such as `1:` and the next.
    numbered: FxHashMap<u64, [Option<SymbolId>; 2]>,
    /// The whole file has been read, so what is undefined stays so.
    is_closed: bool,
}

impl<'a> Index<SymbolId> for Symbols<'a> {
    type Output = Entry<'a>;

    fn index(&self, symbol: SymbolId) -> &Entry<'a> {
        &self.entries[symbol]
    }
}

impl IndexMut<SymbolId> for Symbols<'_> {
    fn index_mut(&mut self, symbol: SymbolId) -> &mut Self::Output {
        &mut self.entries[symbol]
    }
}

impl<'a> Symbols<'a> {
    pub fn new(target: Target) -> Self {
        let (entries, names, numbered) = Default::default();
        Self { target, entries, names, numbered, is_closed: false }
    }

    pub fn all(&self) -> &[Entry<'a>] {
        &self.entries
    }

    /// Adds a temporary symbol that no name finds.
    pub fn add(&mut self, at: usize, name: impl Into<Cow<'a, str>>, state: State<'a>) -> SymbolId {
        self.entries.push(Entry {
            name: name.into(),
            at,
            state,
            binding: None,
            visibility: Visibility::Default,
            elf_type: elf::STT_NOTYPE,
            size: None,
            is_temporary: true,
            waiters: Vec::new(),
        });
        self.entries.len() - 1
    }

    pub fn named(&mut self, at: usize, name: impl Into<Cow<'a, str>>) -> SymbolId {
        let name = name.into();
        if let Some(&symbol) = self.names.get(&name) {
            return symbol;
        }
        let symbol = self.add(at, name.clone(), State::Undefined);
        self[symbol].is_temporary = name.starts_with(".L") || name.starts_with(".amdgcn.");
        self.names.insert(name, symbol);
        symbol
    }

    fn next_numbered(&mut self, at: usize, number: u64) -> SymbolId {
        let known = self.numbered.get(&number).and_then(|pair| pair[1]);
        let next = known.unwrap_or_else(|| self.add(at, format!("{number}f"), State::Undefined));
        *self.numbered.entry(number).or_default()[1].insert(next)
    }

    /// The symbol of a label such as `1:`, which from now on is the last of its number.
    pub fn pass_numbered(&mut self, at: usize, number: u64) -> SymbolId {
        let symbol = self.next_numbered(at, number);
        self.numbered.insert(number, [Some(symbol), None]);
        symbol
    }

    pub fn find(&mut self, at: usize, name: Name<'a>, here: Place) -> Result<SymbolId> {
        Ok(match name {
            Name::Symbol(name) => self.named(at, name),
            Name::Here => self.add(at, ".", State::Label(here)),
            Name::Forward(number) => self.next_numbered(at, number),
            Name::Backward(number) => match self.numbered.get(&number) {
                Some(&[Some(last), _]) => last,
                _ => return fault(at, format_args!("there is no label `{number}:` before this")),
            },
        })
    }

    pub fn is_undefined(&self, symbol: SymbolId) -> bool {
        matches!(self[symbol].state, State::Undefined)
    }

    pub fn place(&self, symbol: SymbolId) -> Option<Place> {
        match self[symbol].state {
            State::Label(place) | State::Alias(place, _) => Some(place),
            _ => None,
        }
    }

    /// `None` while it is not known.
    pub fn value(&self, symbol: SymbolId) -> Option<Value> {
        match self[symbol].state {
            State::Waiting(..) => None,
            State::Undefined if !self.is_closed => None,
            State::Equal(value) => Some(value),
            _ => Some(Value { plus: Some(symbol), ..Value::default() }),
        }
    }

    /// The number that a name is known to stand for.
    pub fn constant(&self, name: &str) -> Option<i64> {
        self.value(*self.names.get(name)?)?.as_number()
    }

    pub fn define_label(&mut self, at: usize, symbol: SymbolId, place: Place) -> Result {
        self.define(at, symbol, State::Label(place))
    }

    /// Makes a temporary label of a name that the text uses and says nothing about, as a section's is.
    pub fn offer_label(&mut self, name: &str, place: Place) -> Result {
        let is_open =
            |symbol: &SymbolId| self.is_undefined(*symbol) && self[*symbol].binding.is_none();
        let Some(symbol) = self.names.get(name).copied().filter(is_open) else { return Ok(()) };
        self[symbol].is_temporary = true;
        self.define_label(self[symbol].at, symbol, place)
    }

    pub fn define(&mut self, at: usize, symbol: SymbolId, state: State<'a>) -> Result {
        self.require_undefined(at, symbol)?;
        self[symbol].state = state;
        self.release(symbol)
    }

    fn require_undefined(&self, at: usize, symbol: SymbolId) -> Result {
        match self.is_undefined(symbol) {
            true => Ok(()),
            false => fault(at, format_args!("`{}` is already defined", self[symbol].name)),
        }
    }

    pub fn assign(&mut self, at: usize, name: &'a str, expression: Expression<'a>) -> Result {
        let mut symbol = self.named(at, name);
        if matches!(self[symbol].state, State::Waiting(..) | State::Alias(..) | State::Equal(_)) {
            let old = &mut self[symbol];
            let kept = (old.binding.take(), old.visibility, old.elf_type, old.size.take());
            old.is_temporary = true;
            self.names.remove(name);
            symbol = self.named(at, name);
            let new = &mut self[symbol];
            (new.binding, new.visibility, new.elf_type, new.size) = kept;
        }
        self.require_undefined(at, symbol)?;
        let mut unknown = 0;
        for &name in &expression.names {
            if self.value(name).is_none() {
                self[name].waiters.push(symbol);
                unknown += 1;
            }
        }
        if unknown != 0 {
            self[symbol].state = State::Waiting(expression, unknown);
            return Ok(());
        }
        self.define(at, symbol, self.state_of(&expression)?)
    }

    fn state_of(&self, expression: &Expression) -> Result<State<'a>> {
        let value = expression.value(self)?;
        let Value { plus: Some(other), minus: None, kind: None, number } = value else {
            return Ok(State::Equal(value));
        };
        let (place, label) = match self[other].state {
            State::Label(place) => (place, other),
            State::Alias(place, label) => (place, label),
            _ => return Ok(State::Equal(value)),
        };
        Ok(State::Alias(Place { offset: place.offset.wrapping_add_signed(number), ..place }, label))
    }

    /// Works out the assignments that waited only for this symbol, and those that waited for them.
    fn release(&mut self, symbol: SymbolId) -> Result {
        let mut waiters = take(&mut self[symbol].waiters);
        while let Some(waiter) = waiters.pop() {
            match replace(&mut self[waiter].state, State::Undefined) {
                State::Waiting(expression, 1) => {
                    self[waiter].state = self.state_of(&expression)?;
                    waiters.append(&mut self[waiter].waiters);
                }
                State::Waiting(expression, unknown) => {
                    self[waiter].state = State::Waiting(expression, unknown - 1);
                }
                _ => unreachable!("only an assignment waits"),
            }
        }
        Ok(())
    }

    /// Leaves to the linker what the file does not define. Every symbol then has a value.
    pub fn close(&mut self) -> Result {
        self.is_closed = true;
        for symbol in 0..self.entries.len() {
            let Entry { at, name, is_temporary, binding, .. } = &self[symbol];
            if !self.is_undefined(symbol) {
                continue;
            } else if *is_temporary && binding.is_none() {
                return fault(*at, format_args!("`{name}` is undefined"));
            }
            self.release(symbol)?;
        }
        match self.entries.iter().find(|entry| matches!(entry.state, State::Waiting(..))) {
            Some(Entry { at, name, .. }) => {
                fault(*at, format_args!("`{name}` rests on a symbol that is defined by itself"))
            }
            None => Ok(()),
        }
    }
}
