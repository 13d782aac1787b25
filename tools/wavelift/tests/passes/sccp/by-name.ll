; Asked for by name, the pass looks at a pre-optimised kernel too.
; RUN: opt --mcpu gfx900 --passes sccp
; CHECK-NOT: G_UMIN
define amdgpu_kernel void @preoptimized(ptr addrspace(1) %out, i32 %x) local_unnamed_addr {
  %low = and i32 %x, 15
  %least = call i32 @llvm.umin.i32(i32 %low, i32 100)
  store i32 %least, ptr addrspace(1) %out
  ret void
}
