; ModuleID = 'heddle'
source_filename = "heddle"
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@shared = internal addrspace(3) global [16 x i8] undef, align 16

; Function Attrs: convergent nounwind
define ptx_kernel void @heddle_kernel_0(ptr addrspace(1) noalias readonly %0, ptr addrspace(1) %1, ptr addrspace(1) %2, ptr addrspace(1) %3, i64 %4, i64 %5) #0 {
entry:
  %6 = call range(i32 0, 4) i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %7 = zext nneg i32 %6 to i64
  %8 = getelementptr i8, ptr addrspace(1) %3, i64 8
  %9 = load i64, ptr addrspace(1) %8, align 8
  %10 = icmp eq i64 %9, 0
  %11 = icmp eq i64 %9, %5
  %12 = or i1 %10, %11
  br i1 %12, label %ok, label %common.ret, !prof !0

common.ret:                                       ; preds = %ok1, %then3, %entry, %leave2
  ret void

ok:                                               ; preds = %entry
  %13 = call range(i32 0, 2147483647) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %14 = zext nneg i32 %13 to i64
  %15 = shl nuw nsw i64 %14, 2
  %16 = or disjoint i64 %15, %7
  %17 = getelementptr i32, ptr addrspace(1) %0, i64 %16
  %18 = load i32, ptr addrspace(1) %17, align 4, !tbaa !1
  %19 = icmp slt i32 %18, 0
  %20 = call i1 @llvm.nvvm.barrier.cta.red.or.aligned.all(i32 0, i1 %19)
  br i1 %20, label %leave2, label %ok1, !prof !4

leave2:                                           ; preds = %ok
  %21 = add i64 %4, 1
  %22 = cmpxchg ptr addrspace(1) %3, i64 0, i64 %21 syncscope("device") monotonic monotonic, align 8
  store i64 %5, ptr addrspace(1) %8, align 8
  br label %common.ret

ok1:                                              ; preds = %ok
  %23 = getelementptr i32, ptr addrspace(3) @shared, i64 %7
  store i32 %18, ptr addrspace(3) %23, align 4, !tbaa !1
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %24 = xor i32 %6, 3
  %25 = zext nneg i32 %24 to i64
  %26 = getelementptr i32, ptr addrspace(3) @shared, i64 %25
  %27 = load i32, ptr addrspace(3) %26, align 4, !tbaa !1
  %28 = getelementptr i32, ptr addrspace(1) %1, i64 %16
  store i32 %27, ptr addrspace(1) %28, align 4, !tbaa !5
  %29 = add nuw nsw i32 %6, 2
  %30 = icmp samesign ult i32 %6, 2
  %31 = select i1 %30, i32 %29, i32 %6
  %32 = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 15, i32 %18, i32 %31, i32 31)
  %33 = select i1 %30, i32 %32, i32 0
  %34 = add i32 %18, %33
  %35 = add nuw nsw i32 %6, 1
  %.not = icmp eq i32 %6, 3
  %narrow = select i1 %.not, i32 3, i32 %35
  %36 = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 15, i32 %34, i32 %narrow, i32 31)
  %37 = select i1 %.not, i32 0, i32 %36
  %38 = add i32 %34, %37
  %39 = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 15, i32 %38, i32 0, i32 31)
  %40 = icmp eq i32 %6, 0
  br i1 %40, label %then3, label %common.ret

then3:                                            ; preds = %ok1
  %41 = atomicrmw add ptr addrspace(1) %2, i32 %39 syncscope("device") monotonic, align 4
  br label %common.ret
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 2147483647) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x() #1

; Function Attrs: convergent nocallback nounwind
declare i1 @llvm.nvvm.barrier.cta.red.or.aligned.all(i32, i1) #2

; Function Attrs: convergent nocallback nounwind
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32) #2

; Function Attrs: convergent nocallback nounwind memory(inaccessiblemem: readwrite)
declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32) #3

attributes #0 = { convergent nounwind "nvvm.reqntid"="4,1,1" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nounwind }
attributes #3 = { convergent nocallback nounwind memory(inaccessiblemem: readwrite) }

!0 = !{!"branch_weights", i32 1048575, i32 1}
!1 = !{!2, !2, i64 0}
!2 = !{!"0", !3, i64 0}
!3 = !{!"arrays"}
!4 = !{!"branch_weights", i32 1, i32 1048575}
!5 = !{!6, !6, i64 0}
!6 = !{!"1", !3, i64 0}
