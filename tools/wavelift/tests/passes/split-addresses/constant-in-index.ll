; A constant comes out of an index that cannot wrap, and stays in one that can.
; RUN: compile --mcpu gfx900
; CHECK: exact:
; CHECK: global_load_dword...offset:12
; CHECK: wrapping:
; CHECK-NOT: offset:12
define i32 @exact(ptr addrspace(1) %p, i32 %i) {
  %index = add nsw i32 %i, 3
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %index
  %x = load i32, ptr addrspace(1) %at
  ret i32 %x
}

define i32 @wrapping(ptr addrspace(1) %p, i32 %i) {
  %index = add i32 %i, 3
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %index
  %x = load i32, ptr addrspace(1) %at
  ret i32 %x
}
