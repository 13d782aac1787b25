//! A program as unoptimised LLVM IR: every variable is a stack slot, and every pointer is flat.

use crate::program::*;
use std::fmt::Display;

pub fn kernel(statements: &[Statement], align: usize) -> String {
    let mut out = Printer { text: String::new(), names: 0, align };
    for (name, attribute) in [("inlined", ""), ("called", "noinline")] {
        out.line(format!(
            "define internal i32 @{name}(ptr %at, i32 %new) {attribute} {{
              %odd = trunc i32 %new to i1
              br i1 %odd, label %exchange, label %keep
            exchange:
              %old = load i32, ptr %at, align {align}
              store i32 %new, ptr %at, align {align}
              ret i32 %old
            keep:
              ret i32 %new
            }}"
        ));
    }
    out.prologue();
    out.statements(statements);
    for index in 0..VARIABLES {
        let value = out.value(&Value::Variable(index));
        let at = out.pointer(&Pointer::At(OUT, OBJECT_BYTES + 4 * index));
        out.line(format!("store i32 {value}, ptr {at}"));
    }
    out.text + "ret void\n}\n"
}

struct Printer {
    text: String,
    names: usize,
    align: usize,
}

impl Printer {
    fn line(&mut self, line: impl Display) {
        self.text += &format!("{line}\n");
    }

    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }

    fn define(&mut self, expression: impl Display) -> String {
        let name = format!("%{}", self.fresh());
        self.line(format!("{name} = {expression}"));
        name
    }

    /// Each object starts as a part of the lane's row of `in`, a word further on than the last.
    fn prologue(&mut self) {
        self.line(format!(
            "@lds = internal addrspace(3) global [64 x [{OBJECT_BYTES} x i8]] poison, align 4
            define amdgpu_kernel void @k(ptr noalias %out, ptr %in, i32 %n) {{
              %lane = call i32 @llvm.amdgcn.workitem.id.x()
              %row = getelementptr [16 x i32], ptr %in, i32 %lane
              %object4 = getelementptr [16 x i32], ptr %out, i32 %lane
              %lds = addrspacecast ptr addrspace(3) @lds to ptr
              %object5 = getelementptr [{OBJECT_BYTES} x i8], ptr %lds, i32 %lane
              %first = load i32, ptr %row"
        ));
        for object in 0..OBJECTS {
            if object < SLOTS {
                let slot =
                    self.define(format!("alloca [{OBJECT_BYTES} x i8], align 4, addrspace(5)"));
                self.line(format!(
                    "%object{object} = addrspacecast ptr addrspace(5) {slot} to ptr"
                ));
            }
            let from = self.define(format!("getelementptr i32, ptr %row, i32 {object}"));
            self.line(format!(
                "call void @llvm.memcpy.p0.p0.i32(ptr align 4 %object{object}, ptr align 4 {from}, i32 {OBJECT_BYTES}, i1 false)"
            ));
        }
        for (index, value) in ["%lane", "%n", "%first", "3"].iter().enumerate() {
            self.line(format!("%v{index} = alloca i32, addrspace(5)"));
            self.line(format!("store i32 {value}, ptr addrspace(5) %v{index}"));
        }
        for index in 0..POINTERS {
            self.line(format!("%p{index} = alloca ptr, addrspace(5)"));
            self.line(format!("%count{index} = alloca i32, addrspace(5)"));
            self.line(format!("store ptr %object0, ptr addrspace(5) %p{index}"));
        }
    }

    fn value(&mut self, value: &Value) -> String {
        let expression = match value {
            Value::Constant(constant) => return (*constant as i32).to_string(),
            Value::Variable(index) => format!("load i32, ptr addrspace(5) %v{index}"),
            Value::Binary((name, _), of) => {
                format!("{name} i32 {}, {}", self.value(&of[0]), self.value(&of[1]))
            }
            Value::Select(of) => {
                format!(
                    "select i1 {}, i32 {}, i32 {}",
                    self.condition(&of.0),
                    self.value(&of.1),
                    self.value(&of.2)
                )
            }
            Value::Load(pointer, bytes) => {
                let load = format!(
                    "load i{}, ptr {}, align {}",
                    8 * bytes,
                    self.pointer(pointer),
                    self.align
                );
                if *bytes == 4 {
                    load
                } else {
                    format!("sext i{} {} to i32", 8 * bytes, self.define(load))
                }
            }
        };
        self.define(expression)
    }

    fn narrow(&mut self, value: &Value, bytes: usize) -> String {
        let value = self.value(value);
        let value = if bytes == 4 {
            value
        } else {
            self.define(format!("trunc i32 {value} to i{}", 8 * bytes))
        };
        format!("i{} {value}", 8 * bytes)
    }

    fn condition(&mut self, condition: &Condition) -> String {
        let expression = match condition {
            Condition::Compare((name, _), a, b) => {
                format!("icmp {name} i32 {}, {}", self.value(a), self.value(b))
            }
            Condition::Both(of) => {
                format!("and i1 {}, {}", self.condition(&of[0]), self.condition(&of[1]))
            }
            Condition::Either(of) => {
                format!(
                    "select i1 {}, i1 true, i1 {}",
                    self.condition(&of[0]),
                    self.condition(&of[1])
                )
            }
        };
        self.define(expression)
    }

    fn low_two_bits(&mut self, value: &Value) -> String {
        let value = self.value(value);
        self.define(format!("and i32 {value}, 3"))
    }

    fn pointer(&mut self, pointer: &Pointer) -> String {
        let expression = match pointer {
            Pointer::At(object, offset) => {
                format!("getelementptr inbounds i8, ptr %object{object}, i64 {offset}")
            }
            Pointer::Indexed(object, index) => {
                format!(
                    "getelementptr inbounds i32, ptr %object{object}, i32 {}",
                    self.low_two_bits(index)
                )
            }
            Pointer::Variable(index) => format!("load ptr, ptr addrspace(5) %p{index}"),
            Pointer::Select(of) => {
                format!(
                    "select i1 {}, ptr {}, ptr {}",
                    self.condition(&of.0),
                    self.pointer(&of.1),
                    self.pointer(&of.2)
                )
            }
        };
        self.define(expression)
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let (align, label) = (self.align, self.fresh());
        let last = match statement {
            Statement::Assign(index, value) => {
                format!("store i32 {}, ptr addrspace(5) %v{index}", self.value(value))
            }
            Statement::Point(index, to) => {
                format!("store ptr {}, ptr addrspace(5) %p{index}", self.pointer(to))
            }
            Statement::Store(to, bytes, value) => {
                format!(
                    "store {}, ptr {}, align {align}",
                    self.narrow(value, *bytes),
                    self.pointer(to)
                )
            }
            Statement::Move(to, from, length) => {
                let [to, from] = [to, from]
                    .map(|pointer| format!("ptr align {align} {}", self.pointer(pointer)));
                format!("call void @llvm.memmove.p0.p0.i32({to}, {from}, i32 {length}, i1 false)")
            }
            Statement::Fill(to, value, length) => {
                let (to, byte) = (self.pointer(to), self.narrow(value, 1));
                format!(
                    "call void @llvm.memset.p0.i32(ptr align {align} {to}, {byte}, i32 {length}, i1 false)"
                )
            }
            Statement::Exchange { variable, at, inlined } => {
                let (at, new) = (self.pointer(at), self.value(&Value::Variable(*variable)));
                let callee = if *inlined { "inlined" } else { "called" };
                let old = self.define(format!("call i32 @{callee}(ptr {at}, i32 {new})"));
                format!("store i32 {old}, ptr addrspace(5) %v{variable}")
            }
            Statement::If(condition, arms) => {
                self.branch_on(condition, &format!("{label}.0"), &format!("{label}.1"));
                self.arms(&label, arms)
            }
            Statement::Switch(value, arms) => {
                let value = self.value(value);
                self.line(format!("switch i32 {value}, label %{label}.2 [i32 0, label %{label}.0  i32 1, label %{label}.1]"));
                self.arms(&label, arms)
            }
            Statement::Loop { trips, walker, object, body } => {
                let trips = self.low_two_bits(trips);
                self.line(format!(
                    "store ptr %object{object}, ptr addrspace(5) %p{walker}
                    store i32 0, ptr addrspace(5) %count{walker}
                    br label %{label}.body
                    {label}.body:"
                ));
                self.statements(body);
                self.latch(&label, *walker, &trips)
            }
        };
        self.line(last);
    }

    /// A conjunction here is two branches.
    fn branch_on(&mut self, condition: &Condition, if_true: &str, if_false: &str) {
        if let Condition::Both(parts) = condition {
            let second = self.fresh();
            self.branch_on(&parts[0], &second, if_false);
            self.line(format!("{second}:"));
            return self.branch_on(&parts[1], if_true, if_false);
        }
        let condition = self.condition(condition);
        self.line(format!("br i1 {condition}, label %{if_true}, label %{if_false}"));
    }

    fn arms(&mut self, label: &str, arms: &[Vec<Statement>]) -> String {
        for (index, arm) in arms.iter().enumerate() {
            self.line(format!("{label}.{index}:"));
            self.statements(arm);
            self.line(format!("br label %{label}"));
        }
        format!("{label}:")
    }

    fn latch(&self, label: &str, walker: usize, trips: &str) -> String {
        format!(
            "%{label}.at = load ptr, ptr addrspace(5) %p{walker}
            %{label}.on = getelementptr i32, ptr %{label}.at, i32 1
            store ptr %{label}.on, ptr addrspace(5) %p{walker}
            %{label}.count = load i32, ptr addrspace(5) %count{walker}
            %{label}.next = add nsw i32 %{label}.count, 1
            store i32 %{label}.next, ptr addrspace(5) %count{walker}
            %{label}.again = icmp slt i32 %{label}.count, {trips}
            br i1 %{label}.again, label %{label}.body, label %{label}
            {label}:"
        )
    }
}
