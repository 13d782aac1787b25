; A kernel that LLVM has optimised may still load twice, or read a constant that linking supplies.
; RUN: compile --mcpu gfx900 --stop-after forward-stores
; CHECK: define @reloads
; CHECK: G_LOAD
; CHECK-NOT: G_LOAD
; CHECK: define @reads_a_constant
; CHECK-NOT: G_LOAD
@choice = internal addrspace(4) constant i32 7

define amdgpu_kernel void @reloads(ptr addrspace(1) %out, ptr addrspace(3) %in) local_unnamed_addr {
  %first = load i32, ptr addrspace(3) %in
  store i32 %first, ptr addrspace(1) %out
  %second = load i32, ptr addrspace(3) %in
  %next = getelementptr i32, ptr addrspace(1) %out, i64 1
  store i32 %second, ptr addrspace(1) %next
  ret void
}

define amdgpu_kernel void @reads_a_constant(ptr addrspace(1) %out) local_unnamed_addr {
  %value = load i32, ptr addrspace(4) @choice
  store i32 %value, ptr addrspace(1) %out
  ret void
}
