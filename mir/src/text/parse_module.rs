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
    let directives = documents
        .next()
        .unwrap_or_default()
        .iter()
        .copied()
        .filter_map(|mut line| line.eat("#!").then_some(line));
    let names = parse_symbols(&mut module, directives)?;
    for document in documents {
        // The outline for llc is the one document that defines nothing.
        let Some(start) = document.iter().position(|line| line.sees("#! define")) else {
            match document.iter().find(|line| line.sees("body:")) {
                Some(body) => return body.error("the function has no `#! define` line"),
                None => continue,
            }
        };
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
        parse_body(function, &document[start + 1..], &names, syntax)?;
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
        VERSION => Ok(()),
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
        let kind = line.expect_word("`module`, `function` or `variable`", |word| {
            matches!(word, "module" | "function" | "variable").then_some(word)
        })?;
        if kind == "module" {
            module.attributes = line.attributes()?;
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
