; sum[i] = a[i] + b[i], for i below n.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @vector_add(ptr addrspace(1) %sum, ptr addrspace(1) %a, ptr addrspace(1) %b, i32 %n) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 64
  %i = add i32 %first, %lane
  %in.range = icmp ult i32 %i, %n
  br i1 %in.range, label %add, label %done

add:
  %index = zext i32 %i to i64
  %a.at = getelementptr inbounds float, ptr addrspace(1) %a, i64 %index
  %b.at = getelementptr inbounds float, ptr addrspace(1) %b, i64 %index
  %sum.at = getelementptr inbounds float, ptr addrspace(1) %sum, i64 %index
  %x = load float, ptr addrspace(1) %a.at
  %y = load float, ptr addrspace(1) %b.at
  %z = fadd float %x, %y
  store float %z, ptr addrspace(1) %sum.at
  br label %done

done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="64,64" "target-cpu"="gfx900" }
