// Atomics on an argument that calls from several threads share.
#include "Compiler/Fixture.h"

#include <thread>

namespace heddle {
namespace {

constexpr int64_t threads = 4, rounds = 30'000;

/// Each of the threads calls the kernel with its own number. The first runs it on "cpu", and the
/// others on "check".
void call_together(const Function &function, const Tensor &shared, std::vector<Tensor> &own) {
  Kernel native = compile(function, Device::cpu()),
         checked = compile(function, Device::open("check"));
  std::vector<std::jthread> callers;
  callers.reserve(threads);
  for (int64_t number = 0; number < threads; ++number)
    callers.emplace_back(
        [&, number] { (number == 0 ? native : checked)(number, shared, own[number]); });
}

/// The sum of what `round` gives in all rounds of all threads, which share one cell of `type`.
int64_t total_of(DType type,
                 const std::function<Value(IRBuilder &, const Buffer &cell, const Value &thread,
                                           const Value &i)> &round) {
  IRBuilder b("together");
  Value thread = b.scalar("thread", i64);
  Buffer cell = b.output("cell", type, {1}), sum = b.output("sum", i64, {1});
  b.for_range(0, rounds, [&](Value i) { sum[0] += cast(i64, round(b, cell, thread, i)); });
  std::vector<Tensor> sums;
  sums.reserve(threads);
  for (int64_t i = 0; i < threads; ++i) sums.push_back(Tensor::zeros(i64, {1}, Device::cpu()));
  call_together(b.finish(), Tensor::zeros(type, {1}, Device::cpu()), sums);
  int64_t total = 0;
  for (const Tensor &part : sums) total += part.to_vector<int64_t>()[0];
  return total;
}

TEST(SharedAtomics, NoAdditionIsLost) {
  constexpr int64_t count = threads * rounds;
  for (DType type : {u8, u16, i32, i64, f32, f64}) {
    int64_t want = 0;
    for (int64_t ticket = 0; ticket < count; ++ticket)
      want += bits(type) < 32 ? ticket % (1 << bits(type)) : ticket;
    auto take_ticket = [](IRBuilder &b, const Buffer &cell, auto &...) {
      return b.atomic_add(cell[0], 1);
    };
    EXPECT_EQ(total_of(type, take_ticket), want) << to_string(type);
  }
}

TEST(SharedAtomics, EachThreadKeepsItsOwnBit) {
  auto mistakes = [](IRBuilder &b, const Buffer &cell, const Value &thread, auto &) {
    Value bit = cast(cell.dtype(), 1 << thread);
    Value was_set = b.atomic_or(cell[0], bit) & bit;
    Value was_cleared = ~b.atomic_xor(cell[0], bit) & bit;
    Value was_set_again = b.atomic_and(cell[0], ~bit) & bit;
    return (was_set | was_cleared | was_set_again) != 0;
  };
  for (DType type : {i8, i16, u32, u64}) EXPECT_EQ(total_of(type, mistakes), 0) << to_string(type);
}

TEST(SharedAtomics, ALockHasOneHolder) {
  for (DType type : {boolean, u8, f16, bf16, i32, f64}) {
    // A holder finds the lock still taken when it lets go.
    auto mistakes = [&](IRBuilder &b, const Buffer &cell, auto &, const Value &i) {
      Value free = constant(type, 0), taken = constant(type, 1);
      Value before = b.if_then_else(
          i % 2 == 0, [&] { return b.atomic_cas(cell[0], free, taken); },
          [&] { return b.atomic_max(cell[0], taken); });
      return b.if_then_else(
          before == taken, [] { return false; },
          [&] {
            return b.if_then_else(
                i % 3 == 0, [&] { return b.atomic_exchange(cell[0], free) == free; },
                [&] { return b.atomic_min(cell[0], free) == free; });
          });
    };
    EXPECT_EQ(total_of(type, mistakes), 0) << to_string(type);
  }
}

} // namespace
} // namespace heddle
