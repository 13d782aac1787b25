; A little of everything. It is not meant to be run.
source_filename = "tour.cl"
target datalayout = "e-p5:32:32-A5"
target triple = "amdgcn-amd-amdhsa"
module asm ""

$once = comdat any
%pair = type { i32, %inner }
%inner = type <{ i8, [2 x float] }>
%list = type { i32, %list* }
%hidden = type opaque

@table = internal unnamed_addr addrspace(4) constant [2 x %pair] [%pair { i32 1, %inner <{ i8 -2, [2 x float] [float 1.5, float 0x3FF0000000000000] }> }, %pair zeroinitializer], align 16
@text = private addrspace(4) constant [4 x i8] c"a;\22\00", section "strings"
@lds = addrspace(3) global [64 x i32] poison, align 4, !dbg !9
@outside = external addrspace(1) global %hidden
@pointer = addrspace(1) externally_initialized global ptr addrspacecast (ptr addrspace(4) getelementptr inbounds ([2 x %pair], ptr addrspace(4) @table, i64 0, i64 1) to ptr)
@wide = addrspace(1) global { i128, <3 x i1>, half } { i128 -3, <3 x i1> <i1 true, i1 false, i1 true>, half 0xH3C00 }
@other = alias i32 (i32, ptr addrspace(5)), ptr @helper
@llvm.used = appending global [1 x ptr] [ptr @helper], section "llvm.metadata"

define protected amdgpu_kernel void @kernel(ptr addrspace(1) noundef align 4 captures(none) %out, ptr addrspace(4) byref(%pair) align 8 %in, <2 x half> %"two halves", i32 %0) local_unnamed_addr #0 !kernel_arg_type !3 !reqd_work_group_size !4 !vec_type_hint !8 {
  %slot = alloca %pair, align 4, addrspace(5)
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %slot)
  %id = tail call noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x(), !dbg !9
    #dbg_value(i32 %id, !9, !DIExpression(DW_OP_plus, 1), !9)
  %whole = load %pair, ptr addrspace(4) %in, align 8, !invariant.load !{}
  %changed = insertvalue %pair %whole, float 2.0, 1, 1, 0
  store volatile %pair %changed, ptr addrspace(5) %slot
  switch i32 %id, label %loop [ i32 1, label %done
                                i32 2, label %done ]
loop:
  %i = phi i32 [ 0, %1 ], [ %next, %loop ]
  %v = phi nsz <2 x float> [ splat (float 1.0), %1 ], [ %shuffled, %loop ]
  %address = getelementptr inbounds nuw [64 x i32], ptr addrspace(3) @lds, i32 0, i32 %i
  %old = atomicrmw add ptr addrspace(3) %address, i32 1 syncscope("workgroup") acq_rel, align 4
  %swap = cmpxchg weak ptr addrspace(1) %out, i32 %old, i32 %0 syncscope("agent-one-as") release acquire
  %won = extractvalue { i32, i1 } %swap, 1
  fence syncscope("workgroup") release, !mmra !5
  %x = extractelement <2 x float> %v, i64 1
  %q = fdiv arcp float %x, 3.0, !fpmath !6
  %b = fptrunc float %q to bfloat
  %c = fmul bfloat %b, 0xR4000
  %d = fpext bfloat %c to float
  %inserted = insertelement <2 x float> %v, float %d, i32 %i
  %shuffled = shufflevector <2 x float> %inserted, <2 x float> poison, <2 x i32> <i32 1, i32 poison>
  %sum = call reassoc float @llvm.vector.reduce.fadd.v2f32(float -0.0, <2 x float> %v)
  %less = fcmp olt float %sum, 1.0e+3
  %step = select i1 %less, i32 1, i32 ptrtoint (ptr addrspace(3) @lds to i32)
  %next = add nuw nsw i32 %i, %step
  br i1 %won, label %done, label %loop, !llvm.loop !7
done:
  %n = phi i32 [ 7, %1 ], [ 7, %1 ], [ %next, %loop ]
  %r = call i32 @other(i32 inreg %n, ptr addrspace(5) byval(%pair) %slot) #1
  %checked = call { i32, i1 } @llvm.umul.with.overflow.i32(i32 %r, i32 %n)
  %part = call <2 x i32> @llvm.vector.extract.v2i32.v4i32(<4 x i32> zeroinitializer, i64 2)
  %order = call i8 @llvm.scmp.i8.i32(i32 %r, i32 %n)
  %tied = call i32 asm sideeffect "", "=v,0"(i32 %r)
  call void @llvm.memcpy.p1.p4.i64(ptr addrspace(1) align 4 %out, ptr addrspace(4) align 16 @table, i64 16, i1 false)
  store atomic i32 %tied, ptr addrspace(1) %out monotonic, align 4, !nontemporal !2
  ret void
}

define linkonce_odr hidden fastcc zeroext i32 @helper(i32 inreg %n, ptr addrspace(5) byval(%pair) %p) comdat($once) {
  %buffer = alloca i16, i32 %n
  %typed = bitcast i16* %buffer to %list*
  %bits = ptrtoint %list* %typed to i96
  %narrow = trunc nuw i96 %bits to i32
  %frozen = freeze i32 %narrow
  ret i32 %frozen
  uselistorder i32 %n, { 1, 0 }
}

define amdgpu_ps float @shader(ptr %target) personality ptr @helper {
  %v = invoke float @llvm.amdgcn.interp.mov(i32 0) to label %ok unwind label %pad
ok:
  indirectbr ptr %target, [ label %last ]
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr null
  resume { ptr, i32 } %caught
last:
  ret float %v
}

declare !dbg !9 i32 @printf(ptr, ...) nounwind "key"="value"
declare i32 @llvm.amdgcn.workitem.id.x() #1

attributes #0 = { convergent nounwind alignstack=8 "amdgpu-flat-work-group-size"="1,64" }
attributes #1 = { nounwind willreturn memory(none) }

!llvm.module.flags = !{!0}
!opencl.ocl.version = !{!1}
!llvm.printf.fmts = !{!10}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
!1 = !{i32 2, i32 0}
!2 = !{i32 1}
!3 = !{!"int*", !"pair", !"half2", !"int"}
!4 = !{i32 64, i32 1, i32 1}
!5 = !{!"amdgpu-synchronize-as", !"local"}
!6 = !{float 2.500000e+00}
!7 = distinct !{!7}
!8 = !{<4 x i32> poison, i32 0}
!9 = distinct !DILocation(line: 1, name: "a ) b", scope: !9)
!10 = !{!"1:1:4:%d\5Cn"}
