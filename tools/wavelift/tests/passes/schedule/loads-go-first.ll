; A load goes up past work and past a store elsewhere, and stays behind a store that it may read.
; RUN: compile --mcpu gfx900
; CHECK: global_load_dword...v[0:1]
; CHECK: global_load_dword...v[2:3]
; CHECK: ds_write_b32
; CHECK: global_store_dword
; CHECK: global_load_dword
define i32 @f(ptr addrspace(1) %p, ptr addrspace(1) %q, ptr addrspace(1) %r, ptr addrspace(3) %l) {
  %a = load i32, ptr addrspace(1) %p
  %square = mul i32 %a, %a
  store i32 %square, ptr addrspace(3) %l
  %b = load i32, ptr addrspace(1) %q
  store i32 %b, ptr addrspace(1) %p
  %c = load i32, ptr addrspace(1) %r
  ret i32 %c
}
