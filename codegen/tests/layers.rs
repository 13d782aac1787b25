//! A stage uses only itself and the floor, and the floor uses no stage.

use std::fs;
use std::path::{Path, PathBuf};

const FLOOR: [&str; 5] = ["options", "pass", "shared", "timings", "trace"];
const ABOVE: [&str; 8] =
    ["census", "driver", "lib", "migrate", "pipeline", "progress", "runner", "verify"];

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The modules of the crate that a file names, directly or as a member of `crate::{...}`.
fn named(text: &str) -> Vec<String> {
    let word = |text: &str| -> String {
        text.trim_start().chars().take_while(|c| c.is_ascii_lowercase() || *c == '_').collect()
    };
    let paths = text.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').map(word).collect(),
        None => vec![word(rest)],
    });
    paths.filter(|name| !name.is_empty()).collect()
}

#[test]
fn stages_do_not_reach_into_each_other() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut checked = 0;
    for file in files(&source) {
        let inner = file.strip_prefix(&source).unwrap().with_extension("");
        let own = inner.iter().next().unwrap().to_str().unwrap();
        if ABOVE.contains(&own) || inner.iter().any(|part| part == "tests") {
            continue;
        }
        for name in named(&fs::read_to_string(&file).unwrap()) {
            assert!(name == own || FLOOR.contains(&&*name), "{} uses {name}", inner.display());
            checked += 1;
        }
    }
    assert!(checked > 200, "only {checked} uses were found");
}
