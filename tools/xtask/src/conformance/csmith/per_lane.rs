//! Rewrites a Csmith program so that each lane has its own globals, in a struct that every function
//! is handed.

use std::fmt::Write;

use crate::context::Result;

/// The definition of a global variable.
struct Global<'a> {
    ty: &'a str,
    name: &'a str,
    /// As in `[2][3]`.
    dimensions: &'a str,
    value: &'a str,
}

impl<'a> Global<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (head, value) = line.strip_prefix("static ")?.split_once(" = ")?;
        let (ty, declarator) = head.split_at(head.rfind("g_")?);
        let (name, dimensions) =
            declarator.split_at(declarator.find('[').unwrap_or(declarator.len()));
        Some(Self { ty, name, dimensions, value: value.trim_end().strip_suffix(';')? })
    }

    fn is_integer(&self) -> bool {
        self.dimensions.is_empty()
            && !self.ty.contains("const")
            && self.ty.trim_end().ends_with("_t")
    }
}

pub(super) fn rewrite(source: &str) -> Result<String> {
    let split = |text: &'_ str, at| text.find(at).ok_or(format!("Csmith wrote no `{at}`"));
    let source = without_comments(source).replace("#include \"csmith.h\"", "");
    let (program, main) = source.split_at(split(&source, "int main (void)")?);
    let (mut types, mut globals, mut functions) = (String::new(), Vec::new(), String::new());
    for line in program.lines() {
        match Global::parse(line) {
            Some(global) => globals.push(global),
            None if functions.is_empty() && !line.contains("func_") => writeln!(types, "{line}")?,
            None => writeln!(functions, "{}", handing_on_globals(line))?,
        }
    }
    let (mut members, mut macros, mut start) = (String::new(), String::new(), String::new());
    for (index, global @ Global { ty, name, dimensions, value }) in globals.iter().enumerate() {
        writeln!(members, "    {ty} m{name}{dimensions};")?;
        writeln!(macros, "#define {name} (G->m{name})")?;
        let value = match global.is_integer() {
            true => &*format!("({value}) ^ change(lane, {index})"),
            false => value,
        };
        let copy = format!("__builtin_memcpy((void *)&{name}, (void *)&t, sizeof t)");
        writeln!(start, "    {{ {ty} t{dimensions} = {value}; {copy}; }}")?;
    }
    let run_and_sum = main[split(main, "func_1();")?..split(main, "platform_main_end")?].lines();
    let run_and_sum = run_and_sum.filter(|line| !line.contains("if (print_hash_value)"));
    let run_and_sum: Vec<String> = run_and_sum.map(handing_on_globals).collect();
    Ok(format!(
        "{}{types}struct Globals {{\n    char first;\n{members}}};\n{macros}{functions}\
         static uint64_t program(struct Globals *G, uint32_t lane) {{\n    uint64_t sum = 1;\n    \
         int i, j, k;\n{start}{}\n    return sum;\n}}\n{}",
        include_str!("prelude.h"),
        run_and_sum.join("\n"),
        include_str!("entries.h"),
    ))
}

fn without_comments(source: &str) -> String {
    let mut pieces = source.split("/*");
    let first = pieces.next();
    first.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1))).collect()
}

/// Gives each function that a line declares or calls a first parameter or argument.
fn handing_on_globals(line: &str) -> String {
    let first = if line.starts_with("static ") { "struct Globals *G" } else { "G" };
    let mut pieces = line.split("func_");
    let mut rewritten = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        // The names of the safe operations have `func_` in them too.
        let call = piece.split_once('(').filter(|(number, _)| number.parse::<u32>().is_ok());
        let Some((number, rest)) = call else {
            rewritten += &format!("func_{piece}");
            continue;
        };
        let rest = if rest.starts_with("void)") { &rest["void".len()..] } else { rest };
        let comma = if rest.starts_with(')') { "" } else { ", " };
        rewritten += &format!("func_{number}({first}{comma}{rest}");
    }
    rewritten
}
