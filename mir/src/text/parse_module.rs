//! Reads a module's symbols, and hands each function's document to the body parser.

use super::cursor::Cursor;
use super::parse_body::{SymbolNames, parse_body, symbol_named};
use super::{CONVENTIONS, LINKAGES, MAGIC, STAGES, TargetSyntax, VERSION, VISIBILITIES};
use crate::{
    AddressSpace, Error, Initializer, Module, SourceLoc, Symbol, SymbolData, SymbolKind, Variable,
    verify,
};

/// Reads what [`super::print`] writes, and verifies all of it but the target instructions.
pub fn parse(text: &str, syntax: &dyn TargetSyntax) -> Result<Module, Error> {
    let lines: Vec<Cursor> = Cursor::lines(text).collect();
    let mut module = Module::default();
    let Some(&first) = lines.first() else { return Ok(module) };
    check_version(first)?;
    let mut documents = lines.split(|line| line.sees("---"));
    let header = documents.next().unwrap_or_default();
    let names = parse_symbols(&mut module, header.iter().copied().filter(|it| !it.is_comment()))?;
    let mut marks_ends = false;
    for document in documents {
        let end = document.iter().position(|line| line.sees("...")).unwrap_or(document.len());
        let (document, after) = document.split_at(end);
        // Allocated code that has lost its last lines can still look whole.
        if let ([.., last], [], true) = (document, after, marks_ends) {
            return last.error("the file ends in the middle of a function, without `...`");
        }
        marks_ends |= !after.is_empty();
        if let Some(stray) = after.iter().skip(1).find(|line| !line.is_comment()) {
            return stray.error("expected `---`, which starts the next function");
        }
        // The outline for llc is the one document that defines nothing.
        let is_ours = |line: &Cursor| line.sees("#!") || line.sees("body:");
        let Some(start) = document.iter().position(is_ours) else { continue };
        if !document[start].sees("#! define") {
            return document[start].error("the function has no `#! define` line");
        }
        let mut line = document[start];
        line.expect("#! define")?;
        let at = line;
        let id = module.symbols[symbol_named(&mut line, &names)?].function();
        let Some(function) =
            id.map(|id| &mut module.functions[id]).filter(|function| function.is_declaration())
        else {
            return at.error("expected a function that has no body yet");
        };
        function.loc = at.loc();
        function.stage = line.one_of("a stage", &STAGES)?;
        line.expect_end()?;
        parse_body(function, &mut module.debug, &document[start + 1..], &names, syntax)?;
        verify(function, &module.symbols)?;
    }
    let mismatched = |symbol: &&SymbolData| {
        symbol.function().is_some_and(|id| module.functions[id].is_declaration() == symbol.defined)
    };
    match module.symbols.values().find(mismatched) {
        Some(symbol) => {
            Err(Error::new(symbol.loc, "a function has a body exactly if it is `defined`"))
        }
        None => Ok(module),
    }
}

fn check_version(mut line: Cursor) -> Result<(), Error> {
    line.expect(MAGIC)?;
    let at = line;
    match line.number()? {
        VERSION => line.expect_end(),
        version => at.error(format!(
            "this is version {version} of the MIR format, and this Wavelift reads version {VERSION}"
        )),
    }
}

fn parse_symbols<'t>(
    module: &mut Module,
    directives: impl Iterator<Item = Cursor<'t>>,
) -> Result<SymbolNames, Error> {
    let mut names = SymbolNames::default();
    // An initialiser may name a later symbol, so all names are read first.
    let mut rests = Vec::new();
    for mut line in directives {
        line.expect("#!")?;
        let kind = line.expect_word("`module`, `file`, `function` or `variable`", |word| {
            matches!(word, "module" | "file" | "function" | "variable").then_some(word)
        })?;
        if kind == "module" {
            line.attributes()?.iter().for_each(|(name, value)| module.attributes.set(name, value));
            continue;
        } else if kind == "file" {
            let (at, number) = (line, module.debug.files.len());
            if module.debug.file("", &line.name()?) as usize != number {
                return at.error("the file is already declared");
            }
            line.expect_end()?;
            continue;
        }
        let at = line;
        line.expect("@")?;
        let name = line.name()?;
        let symbol = declare(module, &name, kind == "function", at.loc());
        if names.insert(name, symbol).is_some() {
            return at.error("the symbol is already declared");
        }
        rests.push((symbol, line));
    }
    for (symbol, mut line) in rests {
        let data = &mut module.symbols[symbol];
        data.linkage = line.one_of("a linkage", &LINKAGES)?;
        data.visibility = line.one_of("a visibility", &VISIBILITIES)?;
        data.defined = line.eat_keyword("defined");
        data.used = line.eat_keyword("used");
        data.section = line.eat_keyword("section").then(|| line.name()).transpose()?;
        if data.variable().is_some() && !data.defined && line.eat_keyword("alias") {
            data.alias = Some((symbol_named(&mut line, &names)?, line.number()?));
        }
        match &mut data.kind {
            SymbolKind::Variable(variable) => *variable = parse_variable(line, &names)?,
            SymbolKind::Function(id) => {
                let function = &mut module.functions[*id];
                function.convention = line.one_of("a calling convention", &CONVENTIONS)?;
                function.returns = line.list(Cursor::ty)?;
                function.attributes = line.attributes()?;
            }
        }
    }
    Ok(names)
}

fn declare(module: &mut Module, name: &str, is_function: bool, loc: SourceLoc) -> Symbol {
    let symbol = module.symbols.next_key();
    if is_function {
        module.declare_function(name);
    } else {
        module.symbols.push(SymbolData::new(
            name,
            SymbolKind::Variable(Variable::new(AddressSpace::GLOBAL, 0, 1)),
        ));
    }
    module.symbols[symbol].loc = loc;
    symbol
}

fn parse_variable(mut line: Cursor, names: &SymbolNames) -> Result<Variable, Error> {
    let mut variable = Variable::new(
        AddressSpace(line.field("addrspace")?),
        line.field("size")?,
        line.alignment()?,
    );
    variable.constant = line.eat_keyword("constant");
    variable.host_writes = line.eat_keyword("externally_initialized");
    if line.eat_keyword("bytes") {
        let at = line;
        let hex = line.name()?;
        let byte = |start| {
            hex.get(start..start + 2).and_then(|digits| u8::from_str_radix(digits, 16).ok())
        };
        let Some(bytes) = (0..hex.len()).step_by(2).map(byte).collect() else {
            return at.error("expected bytes in hexadecimal");
        };
        let mut initializer = Initializer { bytes, addresses: Vec::new() };
        while line.eat_keyword("address") {
            initializer.addresses.push((
                line.number()?,
                symbol_named(&mut line, names)?,
                line.number()?,
            ));
        }
        let ends = initializer.addresses.iter().map(|&(offset, ..)| offset.saturating_add(8));
        if ends.chain([initializer.bytes.len() as u64]).any(|end| end > variable.size) {
            return at.error("the initialiser is larger than the variable");
        }
        variable.initializer = Some(initializer);
    }
    line.expect_end()?;
    Ok(variable)
}
