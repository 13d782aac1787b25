//! NumPy's `.npy` files, as raw bytes with a type and a shape.

use npyz::{DType, Endianness, NpyHeader, Order};
use wavelift_emulator::Element;

const MAGIC: &[u8] = b"\x93NUMPY";

/// Whether a file is an array, whatever it is called.
pub(super) fn is_array(file: &[u8]) -> bool {
    file.starts_with(MAGIC)
}

/// Whether a file is what `numpy.savez` writes: a zip file whose first member is an array.
pub(super) fn is_archive(file: &[u8]) -> bool {
    let Some((header @ [b'P', b'K', 3, 4, ..], rest)) = file.split_first_chunk::<30>() else {
        return false;
    };
    let name_bytes = u16::from_le_bytes([header[26], header[27]]);
    rest.get(..name_bytes.into()).is_some_and(|name| name.ends_with(b".npy"))
}

/// What a file says about its bytes.
#[derive(Clone)]
pub(super) struct Layout {
    /// The type, as a Python literal.
    descr: String,
    shape: Vec<u64>,
}

impl Layout {
    /// A one-dimensional array that fills so many bytes.
    pub(super) fn flat(element: Option<Element>, bytes: usize) -> Self {
        let (name, size) = element.map_or(("u".into(), 1), |it| (it.to_string(), it.bytes()));
        Self { descr: format!("'<{}{size}'", &name[..1]), shape: vec![(bytes / size) as u64] }
    }

    /// The file that holds `data`.
    pub(super) fn file(&self, data: &[u8]) -> Vec<u8> {
        // Version 3 has room for a header of any length, in UTF-8.
        const VERSION: &[u8] = &[3, 0];
        const DATA_ALIGN: usize = 64;
        let shape: String = self.shape.iter().map(|size| format!("{size},")).collect();
        let fields =
            format!("{{'descr': {}, 'fortran_order': False, 'shape': ({shape})}}", self.descr);
        let start = MAGIC.len() + VERSION.len() + size_of::<u32>();
        let length = (start + fields.len() + 1).next_multiple_of(DATA_ALIGN) - start;
        let header = format!("{fields}{}\n", " ".repeat(length - fields.len() - 1));
        [MAGIC, VERSION, &(length as u32).to_le_bytes(), header.as_bytes(), data].concat()
    }
}

/// Splits a file into its layout and its data.
pub(super) fn parse(mut file: &[u8]) -> Result<(Layout, &[u8]), String> {
    let header =
        NpyHeader::from_reader(&mut file).map_err(|error| format!("not a .npy file: {error}"))?;
    let (dtype, shape) = (header.dtype(), header.shape().to_vec());
    if header.order() == Order::Fortran && shape.len() > 1 {
        return Err("the array is in Fortran order; save it in C order".into());
    }
    if is_big_endian(&dtype) {
        return Err("the array is big-endian; save it little-endian".into());
    }
    let element = dtype.num_bytes().map(|bytes| bytes as u64);
    if shape.iter().fold(element, |size, &count| size?.checked_mul(count))
        != Some(file.len() as u64)
    {
        return Err("the data does not match the array's type and shape".into());
    }
    Ok((Layout { descr: dtype.descr(), shape }, file))
}

fn is_big_endian(dtype: &DType) -> bool {
    match dtype {
        DType::Plain(ty) => ty.endianness() == Endianness::Big,
        DType::Array(_, element) => is_big_endian(element),
        DType::Record(fields) => fields.iter().any(|field| is_big_endian(&field.dtype)),
    }
}
