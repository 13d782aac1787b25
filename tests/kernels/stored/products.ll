; Lanes below %limit add %n products to a tile. The others keep what they loaded.
define amdgpu_kernel void @k(ptr addrspace(1) %tiles, i32 %n, i32 %limit) "amdgpu-flat-work-group-size"="1,64" {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <4 x float>, ptr addrspace(1) %tiles, i32 %id
  %old = load <4 x float>, ptr addrspace(1) %at
  %in = icmp ult i32 %id, %limit
  br i1 %in, label %loop, label %end
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %c = phi <4 x float> [%old, %entry], [%d, %loop]
  %d = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float 2.0, float 4.0, <4 x float> %c, i32 0, i32 0, i32 0)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %end
end:
  %new = phi <4 x float> [%old, %entry], [%d, %loop]
  store <4 x float> %new, ptr addrspace(1) %at
  ret void
}
