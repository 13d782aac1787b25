//! Packs the rows as they are written into the tables that are read, when the crate is compiled.

use super::{
    COUNT, Column, Encoding, Feature, Flags, Op, OperandType, Row, SUBJECTS, Span, Timing,
};
use crate::isa::{Kind, Value};

/// A row as it is written.
pub(super) struct Spec {
    pub name: &'static str,
    pub entries: &'static [Entry],
    pub feature: Option<Feature>,
    pub encoding: Encoding,
    pub defs: &'static [OperandType],
    pub sources: &'static [OperandType],
    pub flags: Flags,
    pub swapped: Option<Op>,
    pub timing: Option<Timing>,
}

/// What an instruction is from one generation on.
pub(super) struct Entry {
    pub from: Column,
    pub opcode: Option<(Encoding, u16)>,
    pub mnemonic: Option<&'static str>,
}

/// Room for as much as a [`Span`] can reach. Only what is filled goes into the program.
struct Pool<T> {
    items: [T; 1 << 16],
    len: usize,
}

impl<T: Copy> Pool<T> {
    const fn add(&mut self, items: &[T]) -> Span {
        let span = Span { start: self.len as u16, len: items.len() as u8 };
        self.items.split_at_mut(self.len).1.split_at_mut(items.len()).0.copy_from_slice(items);
        self.len += items.len();
        span
    }

    const fn filled<const N: usize>(&self) -> [T; N] {
        *self.items.first_chunk().unwrap()
    }
}

/// A power of two, so that finding a row takes no check. The rows to spare repeat the first.
pub(in crate::isa) const ROOM: usize = COUNT.next_power_of_two();
const BUCKETS: usize = 2 * ROOM;

struct Tables {
    rows: [Row; ROOM],
    by_name: [Option<Op>; BUCKETS],
    names: Pool<u8>,
    operands: Pool<OperandType>,
}

const TABLES: &Tables = &{
    let mut names = Pool { items: [0; _], len: 0 };
    let mut operands = Pool { items: [super::notation::ZERO; _], len: 0 };
    let mut rows = [SUBJECTS[0][0].pack(&mut names, &mut operands); ROOM];
    let mut by_name = [None; BUCKETS];
    let (mut subjects, mut next) = (SUBJECTS, 0);
    while let [subject, later @ ..] = subjects {
        let mut specs = *subject;
        while let [spec, rest @ ..] = specs {
            rows[next] = spec.pack(&mut names, &mut operands);
            let mut bucket = bucket_of(spec.name);
            while by_name[bucket].is_some() {
                bucket = (bucket + 1) % BUCKETS;
            }
            by_name[bucket] = Some(Op(next as u16));
            (specs, next) = (rest, next + 1);
        }
        subjects = later;
    }
    Tables { rows, by_name, names, operands }
};

const fn bucket_of(name: &str) -> usize {
    let (mut bytes, mut hash) = (name.as_bytes(), 0u32);
    while let [byte, rest @ ..] = bytes {
        (bytes, hash) = (rest, (hash ^ *byte as u32).wrapping_mul(0x0100_0193));
    }
    (hash >> 8) as usize % BUCKETS
}

/// The few instructions among which is the one with this name, if there is one.
pub(in crate::isa) fn candidates(name: &str) -> impl Iterator<Item = Op> + use<> {
    static BY_NAME: [Option<Op>; BUCKETS] = TABLES.by_name;
    (bucket_of(name)..).map_while(|bucket| BY_NAME[bucket % BUCKETS])
}

pub(in crate::isa) static ROWS: [Row; ROOM] = TABLES.rows;
pub(in crate::isa) static OPERANDS: [OperandType; TABLES.operands.len] = TABLES.operands.filled();
pub(in crate::isa) const NAMES: &str = {
    static BYTES: [u8; TABLES.names.len] = TABLES.names.filled();
    match str::from_utf8(&BYTES) {
        Ok(names) => names,
        Err(_) => panic!("the names are identifiers"),
    }
};

impl Spec {
    const fn pack(&self, names: &mut Pool<u8>, operands: &mut Pool<OperandType>) -> Row {
        let (name, timing) = (names.add(self.name.as_bytes()), self.timing());
        let mut row = Row {
            flags: self.flags(timing),
            opcodes: [None; Column::COUNT],
            name,
            mnemonics: [name; Column::COUNT],
            defs: operands.add(self.defs),
            sources: operands.add(self.sources),
            feature: self.feature,
            encoding: self.encoding,
            swapped: self.swapped,
            timing,
            tied: None,
            halves: 0,
        };
        let mut entries = self.entries;
        while let [entry, later @ ..] = entries {
            let mnemonic =
                if let Some(it) = entry.mnemonic { names.add(it.as_bytes()) } else { name };
            let mut column = entry.from as usize;
            while column < Column::COUNT {
                (row.opcodes[column], row.mnemonics[column]) = (entry.opcode, mnemonic);
                column += 1;
            }
            entries = later;
        }
        let has_halves = self.encoding.is_valu() && !matches!(self.encoding, Encoding::Vop3p);
        let mut index = 0;
        while index < self.sources.len() {
            if let Some(0) = self.sources[index].tied_to {
                row.tied = Some(index as u8);
            } else if has_halves && is_half(self.sources[index]) {
                row.halves |= 1 << index;
            }
            index += 1;
        }
        if has_halves && matches!(self.defs, [def, ..] if is_half(*def)) {
            row.halves |= 1 << 3;
        }
        row
    }

    const fn flags(&self, timing: Timing) -> Flags {
        let mut flags = self.flags.union(match timing {
            Timing::Mfma(_) => Flags::MFMA.union(Flags::CROSS_LANE),
            Timing::Wmma(_) => Flags::WMMA.union(Flags::CROSS_LANE),
            _ => Flags::empty(),
        });
        if self.encoding.is_per_lane() && !flags.contains(Flags::IGNORES_EXEC) {
            flags = flags.union(Flags::READS_EXEC);
        }
        if flags.contains(Flags::ATOMIC) {
            flags = flags.union(Flags::MAY_LOAD).union(Flags::MAY_STORE);
        }
        flags
    }

    const fn timing(&self) -> Timing {
        if let Some(timing) = self.timing {
            return timing;
        }
        let doubles = self.takes(Value::F64);
        match self.encoding {
            Encoding::Smem => Timing::ScalarMemory,
            Encoding::Ds => Timing::Lds,
            encoding if encoding.is_vmem() => Timing::VectorMemory,
            encoding if encoding.is_salu() => {
                match self.takes(Value::F32) || self.takes(Value::F16) {
                    true => Timing::ScalarFloat,
                    false => Timing::Scalar,
                }
            }
            _ if self.flags.contains(Flags::TRANSCENDENTAL) && doubles => {
                Timing::DoubleTranscendental
            }
            _ if self.flags.contains(Flags::TRANSCENDENTAL) => Timing::Transcendental,
            _ if doubles => Timing::Double,
            _ if self.takes(Value::Int64) || self.takes(Value::Signed64) => Timing::Vector64,
            _ => Timing::Vector,
        }
    }

    const fn takes(&self, value: Value) -> bool {
        has_value(self.defs, value) || has_value(self.sources, value)
    }
}

const fn is_half(ty: OperandType) -> bool {
    ty.value.bits() == 16 && matches!(ty.kind, Kind::Any | Kind::Vector)
}

const fn has_value(types: &[OperandType], value: Value) -> bool {
    matches!(types, [first, rest @ ..]
        if first.value as u8 == value as u8 && !first.is_mask() || has_value(rest, value))
}
