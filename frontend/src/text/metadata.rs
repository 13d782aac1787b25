//! The little metadata that code generation uses. The rest is only ever skipped.

use super::Reader;
use super::cursor::Name;
use crate::translate::{Annotation, Class, ConstantKind, Float, TypeId, Unit};
use crate::{Result, malformed};
use smallvec::SmallVec;
use std::borrow::Cow;
use wavelift_mir::{AddressSpace, Flags, FuncId, SourceLoc};

/// An operand of a metadata tuple.
enum Item<'a> {
    Text(Cow<'a, str>),
    Integer(u64),
    Float(f32),
    /// Where a node, or a reference to one, is written.
    Node(usize),
    /// The address of the global with this name.
    Global(String),
    /// A constant of this type that is not a number.
    Other(TypeId),
}

impl Item<'_> {
    fn text(&self) -> Option<Cow<'_, str>> {
        match self {
            Item::Text(text) => Some(Cow::Borrowed(text)),
            Item::Integer(number) => Some(number.to_string().into()),
            _ => None,
        }
    }
}

type Items<'a> = SmallVec<[Item<'a>; 4]>;

fn joined(items: &[Item]) -> String {
    items.iter().filter_map(Item::text).collect::<Vec<_>>().join(",")
}

impl<'a> Reader<'a> {
    /// Skips `!7`, `!"text"`, `!{...}` or `!DIThing(...)`.
    #[inline]
    pub(super) fn skip_metadata(&mut self) -> Result {
        self.input.eat_word("distinct");
        self.input.expect(b'!')?;
        if self.input.peek().is_ascii_digit() {
            return self.input.number::<u32>().map(drop);
        }
        self.input.word();
        if !matches!(self.input.peek(), b'{' | b'(' | b'"') {
            return self.input.expected("metadata");
        }
        self.input.skip().map(drop)
    }

    /// Reads the tuple that is written or referred to here. Any other node has no items.
    fn tuple(&mut self, unit: &mut Unit) -> Result<Items<'a>> {
        self.input.eat_word("distinct");
        let start = self.input;
        self.input.expect(b'!')?;
        if self.input.peek().is_ascii_digit() {
            let number: u32 = self.input.number()?;
            return match self.nodes.get(&number) {
                Some(&position) => self.visit(position, |reader| reader.tuple(unit)),
                None => malformed(start.loc(), format!("!{number} is not defined")),
            };
        }
        let mut items = Items::new();
        if self.input.eat(b'{') {
            self.list(b'}', |reader| reader.item(unit).map(|item| items.push(item)))?;
        } else {
            self.input = start;
            self.skip_metadata()?;
        }
        Ok(items)
    }

    pub(super) fn first_text(&mut self, unit: &mut Unit) -> Result<Option<String>> {
        Ok(self.tuple(unit)?.first().and_then(Item::text).map(Cow::into_owned))
    }

    fn item(&mut self, unit: &mut Unit) -> Result<Item<'a>> {
        let position = self.input.position();
        if self.input.peek() == b'!' && self.input.peek_at(1) == b'"' {
            self.input.advance(1);
            return self.input.text_string().map(Item::Text);
        } else if self.input.peek() == b'!' {
            return self.skip_metadata().map(|()| Item::Node(position));
        } else if self.input.eat_word("null") {
            return Ok(Item::Other(TypeId::VOID));
        }
        let ty = self.ty(&mut unit.types)?;
        if self.input.peek() == b'@' {
            return Ok(Item::Global(self.input.name()?.text().into()));
        } else if unit.types[ty].class == Class::Pointer {
            // It may name a global that has not been read yet.
            return self.skip_operand().map(|()| Item::Other(ty));
        }
        Ok(match (self.constant(unit, ty)?.kind, unit.types[ty].class) {
            (ConstantKind::Bits(bits), Class::Int) => Item::Integer(bits),
            (ConstantKind::Bits(bits), Class::Float(Float::Single)) => {
                Item::Float(f32::from_bits(bits as u32))
            }
            _ => Item::Other(ty),
        })
    }

    /// Skips to the comma or bracket that ends an operand.
    pub(super) fn skip_operand(&mut self) -> Result {
        let mut open_vectors = 0usize;
        while open_vectors > 0 || !matches!(self.input.peek(), b',' | b')' | b'}') {
            match self.input.peek() {
                b'<' => open_vectors += 1,
                b'>' => open_vectors = open_vectors.saturating_sub(1),
                _ => {}
            }
            self.input.skip()?;
        }
        Ok(())
    }

    /// The tuples that the items of a tuple refer to.
    fn children(&mut self, unit: &mut Unit, items: &[Item]) -> Result<Vec<Items<'a>>> {
        let nodes = items.iter().filter_map(|item| {
            if let Item::Node(position) = item { Some(*position) } else { None }
        });
        nodes.map(|position| self.visit(position, |reader| reader.tuple(unit))).collect()
    }

    pub(super) fn named_metadata(&mut self, unit: &mut Unit, name: Name) -> Result {
        let name = name.text();
        if !matches!(&*name, "llvm.module.flags" | "opencl.ocl.version" | "llvm.printf.fmts") {
            return self.skip_metadata();
        }
        let items = self.tuple(unit)?;
        let is_format = |(key, _): &(&str, &str)| key.starts_with("llvm.printf.fmts.");
        let earlier_formats = unit.module.attributes.iter().filter(is_format).count();
        for (index, child) in self.children(unit, &items)?.iter().enumerate() {
            let attributes = &mut unit.module.attributes;
            match (&*name, &child[..]) {
                ("llvm.module.flags", [_, Item::Text(flag), value @ ..]) => {
                    attributes.set(flag, &joined(value))
                }
                ("opencl.ocl.version", version) if index == 0 => {
                    attributes.set(&name, &joined(version))
                }
                ("llvm.printf.fmts", [Item::Text(format)]) => {
                    attributes.set(&format!("{name}.{}", earlier_formats + index), format)
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The name of the attachment here. A name followed by `=` starts the next entity instead.
    #[inline]
    pub(super) fn attachment_name(&mut self) -> Option<&'a str> {
        let mut ahead = self.input;
        let name = if ahead.eat(b'!') { ahead.word() } else { return None };
        (!name.is_empty() && ahead.peek() != b'=').then(|| {
            self.input = ahead;
            name
        })
    }

    /// Reads the node of an attachment on a function.
    pub(super) fn function_attachment(
        &mut self,
        unit: &mut Unit,
        id: FuncId,
        name: &str,
    ) -> Result {
        if name == "dbg" {
            self.debug.functions.push((unit.module.functions[id].loc, self.input.position()));
        } else if name == "associated" {
            if let [Item::Global(global)] = &self.tuple(unit)?[..] {
                unit.module.functions[id].attributes.set(name, global);
            }
            return Ok(());
        }
        let per_argument = name.starts_with("kernel_arg_");
        if !per_argument
            && !matches!(
                name,
                "reqd_work_group_size"
                    | "work_group_size_hint"
                    | "vec_type_hint"
                    | "llvm.amdgcn.lds.kernel.id"
            )
        {
            return self.skip_metadata();
        }
        let items = self.tuple(unit)?;
        let function = &mut unit.module.functions[id];
        if per_argument {
            for (param, item) in function.params.iter_mut().zip(&items) {
                item.text().inspect(|text| param.attributes.set(name, text));
            }
        } else if let [Item::Other(ty), Item::Integer(signed)] = items[..] {
            function.attributes.set(name, &opencl_type_name(unit.types.name(ty), signed != 0));
        } else {
            function.attributes.set(name, &joined(&items));
        }
        Ok(())
    }

    /// Reads an attachment on an instruction, after its comma.
    #[inline]
    pub(super) fn annotation(
        &mut self,
        unit: &mut Unit,
        instruction: SourceLoc,
    ) -> Result<Option<Annotation>> {
        let annotation = match self.attachment_name() {
            None => return self.input.expected("metadata"),
            Some("dbg") => {
                self.debug.instructions.push((instruction, self.input.position()));
                None
            }
            Some("invariant.load") => Some(Annotation::Invariant),
            Some("nontemporal") => Some(Annotation::Nontemporal),
            Some("amdgpu.noclobber") => Some(Annotation::NoClobber),
            Some("amdgpu.no.remote.memory") => Some(Annotation::Atomic(Flags::DEVICE_MEMORY)),
            Some("amdgpu.no.fine.grained.memory") => {
                Some(Annotation::Atomic(Flags::COARSE_GRAINED))
            }
            Some("amdgpu.ignore.denormal.mode") => {
                Some(Annotation::Atomic(Flags::IGNORES_DENORMALS))
            }
            Some("fpmath") => {
                return Ok(match self.tuple(unit)?[..] {
                    [Item::Float(ulps)] => Some(Annotation::Accuracy(ulps)),
                    _ => None,
                });
            }
            Some("mmra") => return self.ordered_space(unit),
            Some(_) => None,
        };
        self.skip_metadata()?;
        Ok(annotation)
    }

    /// A fence's `!mmra` is one tag or a list of them. It may name the address spaces to order.
    fn ordered_space(&mut self, unit: &mut Unit) -> Result<Option<Annotation>> {
        let items = self.tuple(unit)?;
        let mut tags = self.children(unit, &items)?;
        tags.push(items);
        let mut spaces = tags.iter().filter_map(|tag| match &tag[..] {
            [Item::Text(key), Item::Text(space)] if key == "amdgpu-synchronize-as" => {
                Some(match &**space {
                    "local" => AddressSpace::LOCAL,
                    "global" => AddressSpace::GLOBAL,
                    _ => AddressSpace::FLAT,
                })
            }
            _ => None,
        });
        let first = spaces.next();
        Ok(first.filter(|&first| spaces.all(|space| space == first)).map(Annotation::Orders))
    }
}

/// `<4 x i32>` as `uint4`, which is how a code object's metadata spells `vec_type_hint`.
fn opencl_type_name(llvm: String, signed: bool) -> String {
    let (lanes, element) = llvm.trim_matches(['<', '>']).split_once(" x ").unwrap_or(("", &llvm));
    let integer = match element {
        "i8" => "char",
        "i16" => "short",
        "i32" => "int",
        "i64" => "long",
        "half" | "float" | "double" => return format!("{element}{lanes}"),
        odd if odd.starts_with('i') => odd,
        _ => return format!("unknown{lanes}"),
    };
    format!("{}{integer}{lanes}", if signed { "" } else { "u" })
}
