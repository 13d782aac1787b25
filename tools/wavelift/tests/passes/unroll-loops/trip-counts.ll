; A short loop goes. A long one is unrolled by a divisor of its trip count, here 2 times 1,009.
; RUN: opt --mcpu gfx900 --passes unroll-loops
; CHECK: define @short
; CHECK-NOT: G_PHI
; CHECK: G_STORE
; CHECK: G_STORE
; CHECK: G_STORE
; CHECK-NOT: G_BRCOND
; CHECK: define @long
; CHECK: G_PHI
; CHECK: G_STORE
; CHECK: G_STORE
; CHECK-NOT: G_STORE
; CHECK: G_BRCOND
define void @short(ptr addrspace(1) %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr addrspace(1) %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @long(ptr addrspace(1) %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr addrspace(1) %p
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 2018
  br i1 %more, label %loop, label %done
done:
  ret void
}
