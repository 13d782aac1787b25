//! The text of several files that are to be linked, some of which are bitcode.

use crate::bitcode::Bitcode;
use crate::text;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use wavelift_mir::Error;

/// One input of a link.
#[derive(Clone, Copy, Debug)]
pub enum File<'a> {
    Text(&'a str),
    Bitcode(&'a [u8]),
    /// Bitcode that gives only what the other files leave undefined, and exports none of it.
    Library(&'a [u8]),
}

/// The text of each file. Of any bitcode but the first file, what nothing can reach is left out.
///
/// # Errors
///
/// A file is malformed. The error has the file's index, and a byte offset in that file.
pub fn texts_of<'a>(files: &[File<'a>]) -> Result<Vec<Cow<'a, str>>, (usize, Error)> {
    let at = |index: usize| move |error: Box<Error>| (index, *error);
    let (mut modules, mut wanted) = (Vec::new(), Vec::<Cow<[u8]>>::new());
    // The first definition of each name that is in bitcode, or `None` if text has it.
    let mut exports = FxHashMap::<Cow<[u8]>, Option<(usize, usize)>>::default();
    let has_bitcode = files.iter().any(|file| !matches!(file, File::Text(_)));
    for (index, &file) in files.iter().enumerate() {
        modules.push(match file {
            File::Text(_) if !has_bitcode => None,
            File::Text(text) => {
                for (name, defined) in text::linked_names(text).map_err(at(index))? {
                    let name = Cow::Owned(name.into_bytes());
                    if defined { _ = exports.entry(name).or_default() } else { wanted.push(name) }
                }
                None
            }
            File::Bitcode(bytes) | File::Library(bytes) => {
                let mut module = Bitcode::read(bytes).map_err(at(index))?;
                for (name, global) in module.exports().filter(|_| files.len() > 1) {
                    exports.entry(name.into()).or_insert(Some((index, global)));
                }
                if let File::Bitcode(_) = file {
                    let names =
                        module.include(module.roots(index == 0), false).map_err(at(index))?;
                    wanted.extend(names.into_iter().map(Cow::Borrowed));
                }
                Some(module)
            }
        });
    }
    while let Some(name) = wanted.pop() {
        if let Some(&Some((index, global))) = exports.get(&name)
            && let Some(module) = &mut modules[index]
        {
            let internal = matches!(files[index], File::Library(_));
            let names = module.include(vec![global], internal).map_err(at(index))?;
            wanted.extend(names.into_iter().map(Cow::Borrowed));
        }
    }
    let text = |(index, module): (usize, Option<Bitcode>)| match (module, files[index]) {
        (Some(module), _) => module.into_text().map(Cow::Owned).map_err(at(index)),
        (None, File::Text(text)) => Ok(text.into()),
        (None, _) => Ok("".into()),
    };
    modules.into_iter().enumerate().map(text).collect()
}
