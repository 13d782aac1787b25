//! ROCm's device libraries, and the small modules that tell them what they are compiled for.
//!
//! A file is read when a name is first looked for in it, and is then kept with all that has been
//! translated of it.

use crate::error::{Error, Result};
use crate::source::bitcode_error;
use std::collections::HashMap;
use std::fmt;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use wavelift_amdgpu::Target;
use wavelift_frontend::Bitcode;

pub(crate) struct DeviceLibs {
    pub folder: PathBuf,
    /// By the stem of each file that has been found. Where one is missing, a later search looks again.
    files: Mutex<HashMap<String, Option<Library>>>,
}

#[derive(Clone)]
pub(crate) struct Library {
    pub path: Arc<str>,
    pub bitcode: Arc<Bitcode<'static>>,
}

/// The files for one target, in the order that they are searched.
pub(crate) struct Search<'l> {
    libs: &'l DeviceLibs,
    files: Vec<File>,
}

struct File {
    stem: String,
    /// How its names start, by ROCm's convention. Such a name is looked for here first.
    prefix: &'static str,
    required: bool,
}

impl DeviceLibs {
    pub fn new(folder: PathBuf) -> Arc<Self> {
        Arc::new(Self { folder, files: Mutex::default() })
    }

    /// Reads nothing, but fails if a file that every release has is missing.
    #[inline(never)]
    pub fn search(&self, target: &Target, code_object_version: u8) -> Result<Search<'_>> {
        let waves = if target.wave_size() == 64 { "on" } else { "off" };
        let required = [
            ("ocml".to_owned(), "__ocml"),
            ("ockl".to_owned(), "__ockl"),
            (format!("oclc_isa_version_{}", target.name().trim_start_matches("gfx")), "__oclc_ISA"),
            (format!("oclc_wavefrontsize64_{waves}"), "__oclc_wavefront"),
            (format!("oclc_abi_version_{code_object_version}00"), "__oclc_ABI"),
        ];
        // Which of these exist depends on the release. They choose the exact forms of the maths.
        let optional = [
            ("oclc_finite_only_off", "__oclc_finite"),
            ("oclc_unsafe_math_off", "__oclc_unsafe"),
            ("oclc_daz_opt_off", "__oclc_daz"),
            ("oclc_correctly_rounded_sqrt_on", "__oclc_correctly"),
            ("opencl", "_Z"),
        ];
        let mut found = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        for (stem, _) in &required {
            if !found.contains_key(stem) {
                std::fs::metadata(self.path(stem))
                    .map_err(|error| self.unreadable(stem, &error))?;
                found.insert(stem.clone(), None);
            }
        }
        let required = required.map(|(stem, prefix)| File { stem, prefix, required: true });
        let optional =
            optional.map(|(stem, prefix)| File { stem: stem.into(), prefix, required: false });
        Ok(Search { libs: self, files: required.into_iter().chain(optional).collect() })
    }

    fn path(&self, stem: &str) -> PathBuf {
        self.folder.join(format!("{stem}.bc"))
    }

    fn unreadable(&self, stem: &str, error: &std::io::Error) -> Error {
        let path = self.path(stem);
        Error::input(format_args!("cannot read the device library {}: {error}", path.display()))
    }

    /// `None` if the file is optional and missing.
    fn open(&self, File { stem, required, .. }: &File) -> Result<Option<Library>> {
        let mut found = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Some(library)) = found.get(stem) {
            return Ok(Some(library.clone()));
        }
        let bytes = match std::fs::read(self.path(stem)) {
            Err(error) if !required && error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| self.unreadable(stem, &error))?,
        };
        let path: Arc<str> = self.path(stem).display().to_string().into();
        let bitcode = Bitcode::open_library(bytes).map_err(|error| bitcode_error(&path, error))?;
        let library = Library { path, bitcode: bitcode.into() };
        found.insert(stem.clone(), Some(library.clone()));
        Ok(Some(library))
    }
}

impl Search<'_> {
    /// The first library that defines a name.
    pub fn defining(&self, name: &str) -> Result<Option<Library>> {
        for likely in [true, false] {
            for file in self.files.iter().filter(|file| name.starts_with(file.prefix) == likely) {
                if let Some(library) = self.libs.open(file)?.filter(|it| it.bitcode.defines(name)) {
                    return Ok(Some(library));
                }
            }
        }
        Ok(None)
    }
}

impl fmt::Debug for DeviceLibs {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.fmt(out)
    }
}
