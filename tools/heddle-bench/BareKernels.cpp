#include "BareOrc.h"

namespace heddle::bench {
namespace {

/// Puts the number of lanes for each '#'.
std::string with_lanes(std::string_view text, int lanes) {
  std::string result, number = std::to_string(lanes);
  for (char letter : text) letter == '#' ? result += number : result += letter;
  return result;
}

} // namespace

/// One vector an iteration, and a masked tail.
std::string bare_add(int lanes) {
  return with_lanes(R"(
define void @kernel(ptr noalias %a, ptr noalias %b, ptr noalias %c, i64 %n) nounwind {
entry:
  %whole = and i64 %n, -#
  br label %test
test:
  %i = phi i64 [0, %entry], [%next, %body]
  %pa = getelementptr float, ptr %a, i64 %i
  %pb = getelementptr float, ptr %b, i64 %i
  %pc = getelementptr float, ptr %c, i64 %i
  %more = icmp slt i64 %i, %whole
  br i1 %more, label %body, label %tail
body:
  %x = load <# x float>, ptr %pa, align 4
  %y = load <# x float>, ptr %pb, align 4
  %sum = fadd <# x float> %x, %y
  store <# x float> %sum, ptr %pc, align 4
  %next = add i64 %i, #
  br label %test
tail:
  %left = sub i64 %n, %i
  %count = trunc i64 %left to i32
  %on = call <# x i1> @llvm.get.active.lane.mask(i32 0, i32 %count)
  %tx = call <# x float> @llvm.masked.load(ptr align 4 %pa, <# x i1> %on, <# x float> poison)
  %ty = call <# x float> @llvm.masked.load(ptr align 4 %pb, <# x i1> %on, <# x float> poison)
  %tsum = fadd <# x float> %tx, %ty
  call void @llvm.masked.store(<# x float> %tsum, ptr align 4 %pc, <# x i1> %on)
  ret void
})",
                    lanes);
}

/// One masked body, four vectors wide: narrower code compiles sooner, but runs at half the speed.
std::string bare_escape_time(int lanes) {
  return with_lanes(R"(
define void @kernel(float %c_re, float %c_im, ptr noalias %steps, i32 %rows, i32 %cols) nounwind {
entry:
  %c_re.1 = insertelement <1 x float> poison, float %c_re, i32 0
  %c_re.v = shufflevector <1 x float> %c_re.1, <1 x float> poison, <# x i32> zeroinitializer
  %c_im.1 = insertelement <1 x float> poison, float %c_im, i32 0
  %c_im.v = shufflevector <1 x float> %c_im.1, <1 x float> poison, <# x i32> zeroinitializer
  %cols.1 = insertelement <1 x i32> poison, i32 %cols, i32 0
  %cols.v = shufflevector <1 x i32> %cols.1, <1 x i32> poison, <# x i32> zeroinitializer
  %width = sitofp i32 %cols to float
  %width.v = sitofp <# x i32> %cols.v to <# x float>
  %lane = call <# x i32> @llvm.stepvector()
  br label %row_test
row_test:
  %row = phi i32 [0, %entry], [%next_row, %col_test]
  %next_row = add i32 %row, 1
  %more_rows = icmp slt i32 %row, %rows
  br i1 %more_rows, label %row_body, label %done
row_body:
  %y.0 = sitofp i32 %row to float
  %y.1 = fdiv float %y.0, %width
  %y.2 = fsub float %y.1, 1.0
  %y.3 = fmul float %y.2, 2.0
  %y.4 = insertelement <1 x float> poison, float %y.3, i32 0
  %re0 = shufflevector <1 x float> %y.4, <1 x float> poison, <# x i32> zeroinitializer
  %start = mul i32 %row, %cols
  %line = getelementptr i32, ptr %steps, i32 %start
  br label %col_test
col_test:
  %col = phi i32 [0, %row_body], [%next_col, %store]
  %more_cols = icmp slt i32 %col, %cols
  br i1 %more_cols, label %col_body, label %row_test
col_body:
  %col.1 = insertelement <1 x i32> poison, i32 %col, i32 0
  %col.v = shufflevector <1 x i32> %col.1, <1 x i32> poison, <# x i32> zeroinitializer
  %x.0 = add <# x i32> %col.v, %lane
  %inside = icmp slt <# x i32> %x.0, %cols.v
  %x.1 = sitofp <# x i32> %x.0 to <# x float>
  %x.2 = fdiv <# x float> %x.1, %width.v
  %x.3 = fsub <# x float> %x.2, splat (float 0.5)
  %im0 = fmul <# x float> %x.3, splat (float 2.0)
  br label %test
test:
  %re = phi <# x float> [%re0, %col_body], [%next_re, %step]
  %im = phi <# x float> [%im0, %col_body], [%next_im, %step]
  %n = phi <# x i32> [zeroinitializer, %col_body], [%next_n, %step]
  %was_on = phi <# x i1> [%inside, %col_body], [%on, %step]
  %re2 = fmul contract <# x float> %re, %re
  %im2 = fmul contract <# x float> %im, %im
  %norm = fadd contract <# x float> %re2, %im2
  %near = fcmp olt <# x float> %norm, splat (float 400.0)
  %young = icmp slt <# x i32> %n, splat (i32 50)
  %goes_on = and <# x i1> %near, %young
  %on = and <# x i1> %was_on, %goes_on
  %any = call i1 @llvm.vector.reduce.or(<# x i1> %on)
  br i1 %any, label %step, label %store
step:
  %square = fsub contract <# x float> %re2, %im2
  %next_re = fadd <# x float> %square, %c_re.v
  %twice = fadd <# x float> %re, %re
  %cross = fmul contract <# x float> %twice, %im
  %next_im = fadd contract <# x float> %cross, %c_im.v
  %one = zext <# x i1> %on to <# x i32>
  %next_n = add <# x i32> %n, %one
  br label %test
store:
  %cell = getelementptr i32, ptr %line, i32 %col
  call void @llvm.masked.store(<# x i32> %n, ptr align 4 %cell, <# x i1> %inside)
  %next_col = add i32 %col, #
  br label %col_test
done:
  ret void
})",
                    4 * lanes);
}

} // namespace heddle::bench
