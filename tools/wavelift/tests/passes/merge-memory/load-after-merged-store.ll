; The first store comes down to the second, so the load that reads it must not go up to its neighbour.
; RUN: opt --mcpu gfx900 --passes legalize,merge-memory
; CHECK: G_LOAD...(load (s16)
; CHECK: G_STORE...(store (s64)
; CHECK: G_LOAD...(load (s16)
define i16 @f(ptr addrspace(1) %p, i32 %x, i32 %y) {
  %at2 = getelementptr i8, ptr addrspace(1) %p, i64 2
  %at4 = getelementptr i8, ptr addrspace(1) %p, i64 4
  %at8 = getelementptr i8, ptr addrspace(1) %p, i64 8
  store i32 %x, ptr addrspace(1) %at4
  %before = load i16, ptr addrspace(1) %at2
  store i32 %y, ptr addrspace(1) %at8
  %stored = load i16, ptr addrspace(1) %at4
  %sum = add i16 %before, %stored
  ret i16 %sum
}
