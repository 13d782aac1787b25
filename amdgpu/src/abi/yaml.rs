//! Prints the metadata tree as the YAML that LLVM's assembler reads back to the same tree.

use std::fmt::Write;

use rmpv::Value;

pub(super) fn document(tree: &Value) -> String {
    let mut out = String::from("---\n");
    block(&mut out, tree, 0);
    out + "...\n"
}

/// Prints a map or list whose first line is already indented by `indent`.
fn block(out: &mut String, node: &Value, indent: usize) {
    let start_line = |out: &mut String, index: usize| {
        out.extend(std::iter::repeat_n(' ', if index == 0 { 0 } else { indent }));
    };
    match node {
        Value::Map(entries) => {
            for (index, (key, value)) in entries.iter().enumerate() {
                start_line(out, index);
                out.push_str(key.as_str().unwrap_or_default());
                if value.as_array().is_some_and(|items| !items.is_empty()) {
                    out.push_str(":\n");
                    out.extend(std::iter::repeat_n(' ', indent + 2));
                } else {
                    out.push_str(": ");
                }
                block(out, value, indent + 2);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                start_line(out, index);
                out.push_str("- ");
                block(out, item, indent + 2);
            }
        }
        Value::String(text) => string(out, text.as_str().unwrap_or_default()),
        other => _ = writeln!(out, "{other}"),
    }
}

/// The assembler guesses a scalar's type from its text even inside quotes, so anything but an
/// ordinary word is tagged as well as quoted.
fn string(out: &mut String, text: &str) {
    if is_ordinary_word(text) {
        _ = writeln!(out, "{text}");
        return;
    }
    out.push_str("!str \"");
    for c in text.chars() {
        _ = match c {
            '"' | '\\' => write!(out, "\\{c}"),
            ' '..='~' => write!(out, "{c}"),
            '\0'..='\u{ffff}' => write!(out, "\\u{:04x}", u32::from(c)),
            _ => write!(out, "\\U{:08x}", u32::from(c)),
        };
    }
    out.push_str("\"\n");
}

fn is_ordinary_word(text: &str) -> bool {
    const OTHER_TYPES: [&str; 12] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"];
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"_.-".contains(&c))
        && !OTHER_TYPES.iter().any(|word| word.eq_ignore_ascii_case(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_data() {
        let names = ["out", "No", "12", "a: b ; \"c\"\n.end_amdgpu_metadata", "é", ""];
        let list = Value::Array(names.map(Value::from).to_vec());
        let expected = r#"---
names:
  - out
  - !str "No"
  - !str "12"
  - !str "a: b ; \"c\"\u000a.end_amdgpu_metadata"
  - !str "\u00e9"
  - !str ""
...
"#;
        assert_eq!(document(&Value::Map(vec![("names".into(), list)])), expected);
    }
}
