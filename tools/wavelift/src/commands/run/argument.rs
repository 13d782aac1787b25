//! One `--arg`: where its bytes come from, and where they go after the run.

use std::path::{Path, PathBuf};

use wavelift_emulator::{Arg, Element, Image};

use super::npy::{self, Layout};
use crate::commands::input;
use crate::commands::output;
use crate::error::Result;

#[derive(Clone)]
enum Origin {
    Spelled(Arg),
    File(PathBuf),
}

#[derive(Clone)]
pub(super) struct Argument {
    origin: Origin,
    /// The type of a buffer's elements, if the spelling names one.
    element: Option<Element>,
    destination: Option<PathBuf>,
    /// The image whose texels the buffer holds.
    image: Option<Image>,
}

impl Argument {
    pub(super) fn parse(text: &str) -> std::result::Result<Self, String> {
        let file = |source: &str, destination| Self {
            origin: Origin::File(source.into()),
            element: None,
            destination,
            image: None,
        };
        let (kind, rest) = text.split_once(':').unwrap_or_default();
        match (kind, rest.split_once(':').filter(|(a, b)| !a.is_empty() && !b.is_empty())) {
            ("inout" | "out", Some((_, destination))) if ends_in(destination.as_ref(), ".npz") => {
                Err("a buffer is one array, not a NumPy archive; end its name in .npy".into())
            }
            ("image", _) => {
                let (image, texels) = Image::split(rest).map_err(|error| error.to_string())?;
                match Self::parse(texels)? {
                    buffer @ Self {
                        origin: Origin::File(_) | Origin::Spelled(Arg::Buffer(_)),
                        image: None,
                        ..
                    } => Ok(Self { image: Some(image), ..buffer }),
                    _ => Err("the texels of an image are a buffer".into()),
                }
            }
            ("in", _) if !rest.is_empty() => Ok(file(rest, None)),
            ("inout", Some((source, destination))) => Ok(file(source, Some(destination.into()))),
            ("out", Some((size, destination))) => {
                let buffer = if size.ends_with(']') { size.into() } else { format!("u8[{size}]") };
                Ok(Self { destination: Some(destination.into()), ..Self::spelled(&buffer)? })
            }
            ("in" | "inout" | "out", _) => {
                Err("expected in:FILE, out:BYTES:FILE or inout:SRC:DST".into())
            }
            _ => Self::spelled(text),
        }
    }

    fn spelled(text: &str) -> std::result::Result<Self, String> {
        let arg = text.parse::<Arg>().map_err(|error| error.to_string())?;
        let element = text.split_once('[').and_then(|(element, _)| element.parse().ok());
        Ok(Self { origin: Origin::Spelled(arg), element, destination: None, image: None })
    }

    /// The argument, and its layout if it comes from a NumPy array.
    pub(super) fn load(&self) -> Result<(Arg, Option<Layout>)> {
        Ok(match (self.contents()?, &self.image) {
            ((Arg::Buffer(texels), layout), Some(image)) => {
                (Arg::Image(image.clone(), texels), layout)
            }
            (plain, _) => plain,
        })
    }

    fn contents(&self) -> Result<(Arg, Option<Layout>)> {
        let path = match &self.origin {
            Origin::Spelled(arg) => return Ok((arg.clone(), None)),
            Origin::File(path) => path,
        };
        let file = input::read(path)?;
        if npy::is_archive(file.bytes) || ends_in(path, ".npz") {
            Err(file.error("a NumPy archive is not one array; save the array with numpy.save"))
        } else if npy::is_array(file.bytes) || ends_in(path, ".npy") {
            let (layout, data) = npy::parse(file.bytes).map_err(|cause| file.error(cause))?;
            Ok((Arg::Buffer(data.into()), Some(layout)))
        } else {
            Ok((Arg::Buffer(file.bytes.to_vec()), None))
        }
    }

    /// A destination is an array if it is named like one: as NumPy names them, or as its source is.
    fn writes_array(&self, destination: &Path, source_is_array: bool) -> bool {
        let is_alike = matches!(&self.origin, Origin::File(source) if source.extension() == destination.extension());
        ends_in(destination, ".npy") || source_is_array && is_alike
    }

    /// Writes or prints what the kernel left in argument number `index`.
    pub(super) fn deliver(&self, index: usize, bytes: &[u8], layout: Option<Layout>) -> Result {
        match (&self.destination, self.element) {
            (Some(path), element) if self.writes_array(path, layout.is_some()) => {
                let layout = layout.unwrap_or_else(|| Layout::flat(element, bytes.len()));
                output::write(path, &layout.file(bytes))
            }
            (Some(path), _) => output::write(path, bytes),
            (None, Some(element)) => {
                let values: Vec<String> = element.decode(bytes).collect();
                output::print(format!("arg{index}: {}\n", values.join(" ")))
            }
            (None, None) => Ok(()),
        }
    }
}

/// In capitals or not.
fn ends_in(path: &Path, suffix: &str) -> bool {
    path.as_os_str().as_encoded_bytes().to_ascii_lowercase().ends_with(suffix.as_bytes())
}
