; Neighbouring loads become one, and so do neighbouring stores.
; RUN: opt --mcpu gfx900 --passes legalize,merge-memory
; CHECK: G_LOAD...(load (s64)
; CHECK-NOT: G_LOAD
; CHECK: G_STORE...(store (s64)
; CHECK-NOT: G_STORE
define void @swap(ptr addrspace(1) %p) {
  %q = getelementptr i8, ptr addrspace(1) %p, i64 4
  %a = load i32, ptr addrspace(1) %p
  %b = load i32, ptr addrspace(1) %q
  store i32 %b, ptr addrspace(1) %p
  store i32 %a, ptr addrspace(1) %q
  ret void
}
