//! Random structured programs over a few small objects, and what one lane of them computes.

use fastrand::Rng;

/// Objects 0 to 3 are stack slots. The last two of those are only ever named at constant offsets.
pub const OBJECTS: usize = 6;
pub const SLOTS: usize = 4;
pub const OUT: usize = 4;
pub const OBJECT_BYTES: usize = 40;
pub const VARIABLES: usize = 4;
/// Two that statements assign, and one that walks in each level of loop.
pub const POINTERS: usize = 2 + MAX_DEPTH;
const MAX_DEPTH: usize = 3;

type Binary = (&'static str, fn(u32, u32) -> u32);
type Comparison = (&'static str, fn(u32, u32) -> bool);

const ON_ANY: [Binary; 6] = [
    ("add", u32::wrapping_add),
    ("sub", u32::wrapping_sub),
    ("mul", u32::wrapping_mul),
    ("and", |a, b| a & b),
    ("or", |a, b| a | b),
    ("xor", |a, b| a ^ b),
];
/// The second operand is a small positive constant.
const ON_SMALL: [Binary; 7] = [
    ("and", |a, b| a & b),
    ("shl", |a, b| a << b),
    ("lshr", |a, b| a >> b),
    ("ashr", |a, b| (a as i32 >> b) as u32),
    ("urem", |a, b| a % b),
    ("sdiv", |a, b| (a as i32 / b as i32) as u32),
    ("srem", |a, b| (a as i32 % b as i32) as u32),
];
const COMPARISONS: [Comparison; 6] = [
    ("eq", |a, b| a == b),
    ("ne", |a, b| a != b),
    ("ult", |a, b| a < b),
    ("uge", |a, b| a >= b),
    ("slt", |a, b| (a as i32) < b as i32),
    ("sgt", |a, b| a as i32 > b as i32),
];

pub enum Value {
    Constant(u32),
    Variable(usize),
    Binary(Binary, Box<[Value; 2]>),
    Select(Box<(Condition, Value, Value)>),
    /// Of so many bytes, sign-extended.
    Load(Box<Pointer>, usize),
}

pub enum Condition {
    Compare(Comparison, Value, Value),
    Both(Box<[Condition; 2]>),
    Either(Box<[Condition; 2]>),
}

pub enum Pointer {
    At(usize, usize),
    /// The word of an object that the low two bits of the value choose.
    Indexed(usize, Value),
    Variable(usize),
    Select(Box<(Condition, Pointer, Pointer)>),
}

pub enum Statement {
    Assign(usize, Value),
    Point(usize, Pointer),
    Store(Pointer, usize, Value),
    Move(Pointer, Pointer, usize),
    Fill(Pointer, Value, usize),
    /// Exchanges a variable with a word in memory if it is odd, in a function that is inlined or not.
    Exchange {
        variable: usize,
        at: Pointer,
        inlined: bool,
    },
    If(Condition, [Vec<Statement>; 2]),
    /// Its arms are for 0, for 1, and for anything else.
    Switch(Value, [Vec<Statement>; 3]),
    /// Runs one to four times, while a pointer variable walks along an object.
    Loop {
        trips: Value,
        walker: usize,
        object: usize,
        body: Vec<Statement>,
    },
}

pub struct Generator {
    random: Rng,
    /// Offsets are multiples of it.
    pub align: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), align: if seed.is_multiple_of(4) { 1 } else { 4 } }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn value(&mut self, size: u32) -> Value {
        let less = size.saturating_sub(1);
        match self.random.u32(..if size == 0 { 4 } else { 11 }) {
            0 => Value::Constant(self.random.i32(-2..9) as u32),
            1..4 => Value::Variable(self.random.usize(..VARIABLES)),
            4 | 5 => {
                Value::Binary(self.pick(&ON_ANY), Box::new([self.value(less), self.value(less)]))
            }
            6 | 7 => {
                let small = Value::Constant(self.random.u32(1..9));
                Value::Binary(self.pick(&ON_SMALL), Box::new([self.value(less), small]))
            }
            8 => {
                Value::Select(Box::new((self.condition(less), self.value(less), self.value(less))))
            }
            _ => Value::Load(Box::new(self.pointer(less, true)), self.pick(&[1, 2, 4, 4])),
        }
    }

    fn condition(&mut self, size: u32) -> Condition {
        let less = size.saturating_sub(1);
        match self.random.u32(..5) {
            0 if size > 0 => {
                Condition::Both(Box::new([self.condition(less), self.condition(less)]))
            }
            1 if size > 0 => {
                Condition::Either(Box::new([self.condition(less), self.condition(less)]))
            }
            _ => Condition::Compare(self.pick(&COMPARISONS), self.value(less), self.value(0)),
        }
    }

    fn mixed_object(&mut self) -> usize {
        self.pick(&[0, 0, 1, 1, OUT, OUT + 1])
    }

    fn pointer(&mut self, size: u32, used_at_once: bool) -> Pointer {
        let offset = self.random.usize(..=12) / self.align * self.align;
        match self.random.u32(..10) {
            0..3 if used_at_once => Pointer::At(self.pick(&[2, 3]), offset),
            3 => Pointer::Variable(self.random.usize(..POINTERS)),
            4 => Pointer::Indexed(self.mixed_object(), self.value(0)),
            5 if size > 0 => {
                let [a, b] = [(); 2].map(|()| self.pointer(size - 1, false));
                Pointer::Select(Box::new((self.condition(0), a, b)))
            }
            _ => Pointer::At(self.mixed_object(), offset),
        }
    }

    pub fn statements(&mut self, depth: usize) -> Vec<Statement> {
        let count = if depth == 0 { 10 } else { self.random.usize(..4) };
        (0..count).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> Statement {
        let (variable, length) = (self.random.usize(..VARIABLES), self.random.usize(..=16));
        match self.random.u32(..if depth == MAX_DEPTH { 12 } else { 17 }) {
            0..5 => Statement::Assign(variable, self.value(2)),
            5 => Statement::Point(self.random.usize(..2), self.pointer(1, false)),
            6..9 => {
                Statement::Store(self.pointer(1, true), self.pick(&[1, 2, 4, 4]), self.value(1))
            }
            9 => Statement::Move(self.pointer(1, true), self.pointer(1, true), length),
            10 => Statement::Fill(self.pointer(1, true), self.value(0), length),
            11 => {
                let inlined = self.random.u32(..4) != 0;
                Statement::Exchange { variable, at: self.pointer(1, inlined), inlined }
            }
            12..15 => {
                Statement::If(self.condition(1), [(); 2].map(|()| self.statements(depth + 1)))
            }
            15 => Statement::Switch(self.value(1), [(); 3].map(|()| self.statements(depth + 1))),
            _ => Statement::Loop {
                trips: self.value(0),
                walker: 2 + depth,
                object: self.mixed_object(),
                body: self.statements(depth + 1),
            },
        }
    }
}

/// The state of one lane. A pointer is an index into `memory`.
pub struct Lane {
    pub memory: Vec<u8>,
    pub variables: [u32; VARIABLES],
    pub pointers: [usize; POINTERS],
}

impl Lane {
    fn load(&self, at: usize, bytes: usize) -> u32 {
        let word = self.memory[at..at + bytes]
            .iter()
            .fold(0, |low: u32, &high| low >> 8 | u32::from(high) << 24);
        (word as i32 >> (32 - 8 * bytes)) as u32
    }

    fn store(&mut self, at: usize, bytes: usize, value: u32) {
        self.memory[at..at + bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
    }

    fn value(&self, value: &Value) -> u32 {
        match value {
            Value::Constant(constant) => *constant,
            Value::Variable(index) => self.variables[*index],
            Value::Binary((_, apply), of) => apply(self.value(&of[0]), self.value(&of[1])),
            Value::Select(of) => self.value(if self.holds(&of.0) { &of.1 } else { &of.2 }),
            Value::Load(pointer, bytes) => self.load(self.address(pointer), *bytes),
        }
    }

    fn holds(&self, condition: &Condition) -> bool {
        match condition {
            Condition::Compare((_, compare), a, b) => compare(self.value(a), self.value(b)),
            Condition::Both(parts) => parts.iter().all(|part| self.holds(part)),
            Condition::Either(parts) => parts.iter().any(|part| self.holds(part)),
        }
    }

    fn address(&self, pointer: &Pointer) -> usize {
        match pointer {
            Pointer::At(object, offset) => object * OBJECT_BYTES + offset,
            Pointer::Indexed(object, index) => {
                object * OBJECT_BYTES + 4 * (self.value(index) as usize & 3)
            }
            Pointer::Variable(index) => self.pointers[*index],
            Pointer::Select(of) => self.address(if self.holds(&of.0) { &of.1 } else { &of.2 }),
        }
    }

    pub fn run(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.step(statement));
    }

    fn step(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(index, value) => self.variables[*index] = self.value(value),
            Statement::Point(index, pointer) => self.pointers[*index] = self.address(pointer),
            Statement::Store(to, bytes, value) => {
                self.store(self.address(to), *bytes, self.value(value))
            }
            Statement::Move(to, from, length) => {
                let (to, from) = (self.address(to), self.address(from));
                self.memory.copy_within(from..from + length, to);
            }
            Statement::Fill(to, value, length) => {
                let (to, byte) = (self.address(to), self.value(value) as u8);
                self.memory[to..to + length].fill(byte);
            }
            Statement::Exchange { variable, at, .. } => {
                let (at, new) = (self.address(at), self.variables[*variable]);
                if new % 2 == 1 {
                    self.variables[*variable] = self.load(at, 4);
                    self.store(at, 4, new);
                }
            }
            Statement::If(condition, arms) => self.run(&arms[usize::from(!self.holds(condition))]),
            Statement::Switch(value, arms) => self.run(&arms[self.value(value).min(2) as usize]),
            Statement::Loop { trips, walker, object, body } => {
                let trips = self.value(trips) & 3;
                self.pointers[*walker] = object * OBJECT_BYTES;
                for _ in 0..=trips {
                    self.run(body);
                    self.pointers[*walker] += 4;
                }
            }
        }
    }
}
