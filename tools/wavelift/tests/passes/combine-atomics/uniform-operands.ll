; One lane adds for the whole wave, unless lanes left a loop with different operands.
; RUN: opt --mcpu gfx900 --passes combine-atomics
; CHECK: define @uniform
; CHECK: ballot
; CHECK: G_CTPOP
; CHECK: G_ATOMICRMW_ADD
; CHECK: define @temporal
; CHECK-NOT: ballot
define amdgpu_kernel void @uniform(ptr addrspace(1) %p, i32 %n) {
  atomicrmw add ptr addrspace(1) %p, i32 %n monotonic
  ret void
}

define amdgpu_kernel void @temporal(ptr addrspace(1) %p) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %tid
  br i1 %more, label %loop, label %done
done:
  atomicrmw add ptr addrspace(1) %p, i32 %i monotonic
  ret void
}
