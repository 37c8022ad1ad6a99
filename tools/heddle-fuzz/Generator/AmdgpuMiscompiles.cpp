// The shapes that lib/Backends/Llvm/Amdgpu/AmdgpuWorkarounds.cpp keeps from LLVM.
#include "Generator/Miscompiles.h"

#include <bit>
#include <cmath>

namespace heddle::fuzz {
namespace {

void add_byte_shapes(std::vector<Miscompile> &list) {
  list.push_back({"byte-dot-product", {u8, u8, u8, u8}, {{3, 5, 200, 100}}, [](const Values &x) {
                    Value first = cast(i32, x[0]) * cast(i32, x[1]);
                    return first + ((cast(i32, x[2]) * cast(i32, x[3])) >> 8);
                  }});
  list.push_back({"byte-dot-product",
                  {i8, i8, i8, i8, i64},
                  {{3, 5, 7, 9, Bits(1) << 40}},
                  [](const Values &x) {
                    Value first = x[4] + cast(i64, x[0]) * cast(i64, x[1]);
                    return first + cast(i64, x[2]) * cast(i64, x[3]);
                  }});
  list.push_back({"byte-permute", {i32, i32}, {{0x80010203, 0x04050607}}, [](const Values &x) {
                    return (x[0] >> 24) | (x[1] & -256);
                  }});
  list.push_back({"sub-dword-operand", {i32, i32}, {{0x8000, 1}}, [](const Values &x) {
                    return cast(i32, cast(u16, cast(i16, x[0]) >> 8)) + x[1];
                  }});
}

void add_word_shapes(std::vector<Miscompile> &list) {
  list.push_back({"or-with-ones", {u32, u64}, {{1, 2}}, [](const Values &x) {
                    Value ones = ~cast(u64, x[0]);
                    return (x[1] | ones) + ones;
                  }});
  list.push_back({"carry-out", {u32, u32, u32, u32}, {{0xffffffff, 1, 0, 0}}, [](const Values &x) {
                    Value sum = x[0] + x[1];
                    Value total = sum + cast(u32, x[2] + x[3] < x[2]);
                    return cast(u32, total < sum) + total;
                  }});
  list.push_back({"short-division", {u32, u32}, {{0xe3170d00, 0xc3200}}, [](const Values &x) {
                    return (x[0] >> 8) / (x[1] >> 8);
                  }});
  list.push_back({"short-division", {i32, u16}, {{0x7ffff500, 0x1d}}, [](const Values &x) {
                    return cast(u64, x[0] >> 8) / (cast(u64, x[1]) | 1);
                  }});
  list.push_back(
      {"short-product", {u64, u64, u64}, {{0x7f000003, 0x7f000005, 1}}, [](const Values &x) {
         return (x[0] & 0xffffff) * (x[1] & 0xffffff) + x[2];
       }});
}

void add_float_shapes(std::vector<Miscompile> &list) {
  list.push_back(
      {"zero-minus", {f32, f32}, {{0, std::bit_cast<uint32_t>(1.f)}}, [](const Values &x) {
         return x[1] / (0 - x[0]);
       }});
  list.push_back(
      {"zero-minus", {f16, f16}, {{0, 0x3c00}}, [](const Values &x) { return x[1] * (0 - x[0]); }});
  for (auto [type, nan] : {std::pair<DType, Bits>{f32, std::bit_cast<uint32_t>(NAN)},
                           {f64, std::bit_cast<uint64_t>(double(NAN))}})
    list.push_back({"select-comparand", {type, type}, {{nan, 0}}, [](const Values &x) {
                      return select((x[0] < 2.5) | (x[0] > 2.5), x[1], 2.5);
                    }});
}

/// The lanes leave the inner loop at different times, each with its own power of 3.
Value nested_powers(IRBuilder &b, const Values &x, const Body &) {
  Var last = b.var("last", u32, x[0]);
  b.for_range(0, cast(i64, x[1] & 3) + 1, [&](const Value &) {
    Value limit = last & 255;
    Var power = b.var("power", u32, 1);
    b.while_loop([] { return constant(boolean, true); },
                 [&] {
                   power *= 3;
                   // LLVM learns that this is 0 only after it has chosen a vector register for the
                   // sum.
                   Value before = last, zero = (before / 3) ^ (mulhi(before, 0xaaaaaaab) >> 1);
                   last = power + zero;
                   b.if_scope(limit < power, [&] { b.break_loop(); });
                 });
  });
  return last;
}

} // namespace

void add_amdgpu_miscompiles(std::vector<Miscompile> &list) {
  add_byte_shapes(list);
  add_word_shapes(list);
  add_float_shapes(list);
  list.push_back({"divergent-loop-exit", {u32, u32}, {{1, 1}, {100, 1}}, {}, nested_powers});
}

} // namespace heddle::fuzz
