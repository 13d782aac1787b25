; half_roots-22.o is `llc-22 -mcpu=gfx1100 -filetype=obj` of this. It reads v1.h just after v_sqrt_f16 writes v1.l.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @roots(ptr addrspace(1) %io) #0 {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <2 x half>, ptr addrspace(1) %io, i32 %id
  %x = load <2 x half>, ptr addrspace(1) %at
  %r = call <2 x half> @llvm.sqrt.v2f16(<2 x half> %x)
  store <2 x half> %r, ptr addrspace(1) %at
  ret void
}
attributes #0 = { "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-queue-ptr" }
