; Of the kernels that LLVM has optimised, only those with new facts are looked at.
; RUN: compile --mcpu gfx900 --stop-after sccp
; CHECK: define @preoptimized
; CHECK: G_UMIN
; CHECK: define @unmarked
; CHECK-NOT: G_UMIN
; CHECK: define @calls
; CHECK-NOT: G_UMIN
; CHECK: define @has_a_slot
; CHECK-NOT: G_UMIN
define amdgpu_kernel void @preoptimized(ptr addrspace(1) %out, i32 %x) local_unnamed_addr {
  %low = and i32 %x, 15
  %least = call i32 @llvm.umin.i32(i32 %low, i32 100)
  store i32 %least, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @unmarked(ptr addrspace(1) %out, i32 %x) {
  %low = and i32 %x, 15
  %least = call i32 @llvm.umin.i32(i32 %low, i32 100)
  store i32 %least, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @calls(ptr addrspace(1) %out, i32 %x) local_unnamed_addr {
  %low = call i32 @low_bits(i32 %x)
  %least = call i32 @llvm.umin.i32(i32 %low, i32 100)
  store i32 %least, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @has_a_slot(ptr addrspace(1) %out, i32 %x) local_unnamed_addr {
  %slot = alloca i32, addrspace(5)
  %low = and i32 %x, 15
  store i32 %low, ptr addrspace(5) %slot
  %back = load i32, ptr addrspace(5) %slot
  %least = call i32 @llvm.umin.i32(i32 %back, i32 100)
  store i32 %least, ptr addrspace(1) %out
  ret void
}

define internal i32 @low_bits(i32 %x) {
  %low = and i32 %x, 15
  ret i32 %low
}
