//! The text of a function's blocks, and the names of its values.

use super::{Printer, name, put};
use crate::Result;
use crate::bitcode::codes::body;
use crate::bitcode::function::Meaning;
use crate::bitcode::instruction::{Decoder, Instruction, Operand};
use crate::bitcode::metadata::Node;
use crate::bitcode::spelling::escaped;
use crate::bitcode::types::{Shape, Type};

pub(super) struct BodyPrinter<'s, 'p> {
    pub text: &'s mut Printer<'p>,
    /// Of the parameters, and of the results so far.
    types: Vec<Type>,
    /// Of all local values and blocks, since one may be used before it is defined.
    value_names: Vec<String>,
    block_names: Vec<String>,
    /// Whether each instruction starts a block, and whether it has a result.
    outline: Vec<(bool, bool)>,
}

fn is_instruction(code: u64) -> bool {
    !matches!(code, body::LOCATION | body::SAME_LOCATION | body::OPERAND_BUNDLE)
}

impl<'s, 'p> BodyPrinter<'s, 'p> {
    /// Names the values and blocks as far as the instructions can be decoded.
    pub fn new(text: &'s mut Printer<'p>, params: &[Type]) -> Self {
        let (scope, mut numbers) = (text.scope, 0u64..);
        let (function, types) = (scope.function, &scope.tables.types);
        let mut spell = |own: Option<&str>| {
            own.map_or_else(
                || numbers.next().unwrap_or_default().to_string(),
                |it| name(it.as_bytes()),
            )
        };
        let mut value_names: Vec<_> =
            (0..params.len()).map(|it| spell(function.value_name(it))).collect();
        let (mut block_names, mut outline, mut starts_block) = (Vec::new(), Vec::new(), true);
        for record in function.records.iter().filter(|record| is_instruction(record.code)) {
            let next = (scope.first_result() + value_names.len() - params.len()) as u64;
            let mut decoder =
                Decoder { fields: function.pool.fields(record), tables: scope.tables, next };
            let Ok(instruction) = decoder.decode(record.code) else { break };
            let ends_block = matches!(
                record.code,
                body::RETURN | body::BRANCH | body::SWITCH | body::UNREACHABLE
            );
            let has_result = match instruction {
                Instruction::Call(call) => types
                    .signature(call.signature, record.loc)
                    .is_ok_and(|it| types.shapes[it.0] != Shape::Void),
                Instruction::Store(..) | Instruction::Fence(_) => false,
                _ => !ends_block,
            };
            block_names.extend(starts_block.then(|| spell(function.block_name(block_names.len()))));
            value_names.extend(has_result.then(|| spell(function.value_name(value_names.len()))));
            outline.push((std::mem::replace(&mut starts_block, ends_block), has_result));
        }
        Self { text, types: params.into(), value_names, block_names, outline }
    }

    /// From the function's own attachments to the closing brace.
    pub fn blocks(&mut self) -> Result {
        let (scope, function) = (self.text.scope, self.text.scope.function);
        self.attachments(function.own_attachments(), "")?;
        self.text.out.text.push_str(" {");
        let mut attachments = function.attachments().peekable();
        let (mut instructions, mut blocks, mut location, mut bundles) =
            (0, 0, String::new(), Vec::new());
        for record in &function.records {
            let fields = function.pool.fields(record);
            if record.code == body::LOCATION {
                location = format!(
                    ", !dbg !DILocation(line: {}, column: {})",
                    fields.get(0),
                    fields.get(1)
                );
            }
            if record.code == body::OPERAND_BUNDLE {
                bundles.push(format!("{:?}()", scope.file.bundle_tag(fields.get(0), record.loc)?));
                continue;
            } else if !is_instruction(record.code) {
                self.text.out.text += &location;
                continue;
            }
            let (starts_block, has_result) =
                self.outline.get(instructions).copied().unwrap_or_default();
            if starts_block {
                put!(
                    self.text.out.text,
                    "{}\n{}:",
                    if blocks == 0 { "" } else { "\n" },
                    self.block_names[blocks]
                );
                blocks += 1;
            }
            self.text.out.text.push_str("\n  ");
            self.text.loc = record.loc;
            self.text.mark();
            if has_result {
                self.local(self.types.len());
                self.text.out.text.push_str(" = ");
            }
            let next = (scope.first_result() + self.types.len() - function.parameters) as u64;
            let result =
                self.instruction(record.code, &mut Decoder { fields, tables: scope.tables, next })?;
            self.types.extend(result.filter(|_| has_result));
            if !bundles.is_empty() {
                put!(self.text.out.text, " [ {} ]", std::mem::take(&mut bundles).join(", "));
            }
            while let Some((_, pairs)) = attachments.next_if(|it| it.0 == instructions as u64) {
                self.attachments(pairs, ",")?;
            }
            instructions += 1;
            self.text.check_growth()?;
        }
        self.text.out.text.push_str("\n}");
        Ok(())
    }

    fn attachments(&mut self, pairs: &[[u64; 2]], separator: &str) -> Result {
        for &[kind, node] in pairs {
            let kind = name(self.text.scope.file.metadata_kind(kind)?.as_bytes());
            put!(self.text.out.text, "{separator} !{kind} ");
            self.node(node)?;
        }
        Ok(())
    }

    pub fn node(&mut self, number: u64) -> Result {
        match self.text.scope.node(number, self.text.loc) {
            Ok((Node::String(range), _)) => {
                put!(
                    self.text.out.text,
                    "!\"{}\"",
                    escaped(&self.text.scope.file.bytes()[range.clone()])
                )
            }
            _ => put!(self.text.out.text, "!{number}"),
        }
        self.text.check_growth()
    }

    pub fn local(&mut self, index: usize) {
        put!(
            self.text.out.text,
            "%{}",
            self.value_names.get(index).map_or("<undefined>", |name| name)
        );
    }

    pub fn block(&mut self, number: u64) -> Result {
        let name = usize::try_from(number).ok().and_then(|index| self.block_names.get(index));
        put!(self.text.out.text, "%{}", name.map_or("<undefined>", |name| name));
        self.text.check_growth()
    }

    /// Writes a value without its type.
    pub fn value(&mut self, number: u64) -> Result {
        let Meaning::Local(index) = self.text.scope.meaning(number) else {
            return self.text.constant(number, 0);
        };
        self.local(index);
        self.text.check_growth()
    }

    pub fn type_of(&mut self, operand: Operand) -> Result<Type> {
        match (operand.ty, self.text.scope.meaning(operand.number)) {
            (Some(ty), _) => Ok(ty),
            (None, Meaning::Local(index)) if index < self.types.len() => Ok(self.types[index]),
            _ => self.text.constant_type(operand.number),
        }
    }
}
