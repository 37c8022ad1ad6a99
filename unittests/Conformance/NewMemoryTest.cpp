// A read of memory that was never written is a bug, but it shows nothing of the process's.
#include "Conformance/Suite.h"

#include <functional>

namespace heddle {
namespace {

constexpr int32_t secret = 0x5ec7e7;
constexpr int64_t length = 1024;

class NewMemoryConformance : public Conformance {
protected:
  /// Makes a kernel that copies an allocation to `out`. It stores `value` to each element whose
  /// index is below `count`.
  using Body =
      std::function<void(IRBuilder &b, const Buffer &out, const Value &count, const Value &value)>;

  /// One call leaves the secret in the heap, the stack or shared memory. The next gets the same
  /// memory, and writes only its first element. A stand-in for a GPU poisons new memory instead.
  void expect_no_secret(const Body &body, const CompileOptions &options = {}) const {
    IRBuilder b("leak");
    Buffer out = b.output("out", i32, {length});
    Value count = b.scalar("count", i64), value = b.scalar("value", i32);
    body(b, out, count, value);
    Staged kernel = compiled(b, options);
    Ints got(length);
    kernel(got, length, secret);
    EXPECT_THAT(got, testing::Each(secret));
    if (on_check()) {
      EXPECT_THAT(error_of([&] { kernel(got, 1, 7); }), HasSubstr("uninitialised"));
      return;
    }
    kernel(got, 1, 7);
    EXPECT_THAT(got, AllOf(testing::Contains(7), testing::Each(testing::AnyOf(0, 7))));
  }
};

using NewMemory = NewMemoryConformance;
INSTANTIATE_TEST_SUITE_P(, NewMemory, testing::ValuesIn(Conformance::device_names()),
                         Conformance::suffix);

TEST_P(NewMemory, OutsideALaunch) {
  for (Scope scope : {Scope::Global, Scope::Local})
    for (Loop kind : {Loop::Serial, Loop::Parallel | Loop::Vectorize})
      expect_no_secret([&](IRBuilder &b, const Buffer &out, Value count, Value value) {
        Buffer T = b.allocate("T", i32, {length}, scope);
        b.for_range(0, count, kind, [&](Value i) { T[i] = value; });
        b.for_range(0, length, kind, [&](Value i) { out[i] = T[length - 1 - i]; });
      });
}

TEST_P(NewMemory, OfEachIteration) {
  for (Scope scope : {Scope::Global, Scope::Local})
    for (Loop kind : loop_kinds)
      expect_no_secret([&](IRBuilder &b, const Buffer &out, Value count, Value value) {
        b.for_range(0, 8, kind, [&](Value row) {
          Buffer T = b.allocate("T", i32, {2, 64}, scope);
          b.for_range(0, min(count, 128), [&](Value i) { T(i / 64, i % 64) = value; });
          b.for_range(0, 128, [&](Value i) { out[row * 128 + i] = T(i % 2, i / 2); });
        });
      });
}

TEST_P(NewMemory, OfABlock) {
  for (Scope scope : {Scope::Shared, Scope::SharedDyn, Scope::Fragment})
    for (bool insert_barriers : {true, false})
      expect_no_secret(
          [&](IRBuilder &b, const Buffer &out, Value count, Value value) {
            Value block = b.thread_axis(Axis::BlockX, 4), t = b.thread_axis(Axis::ThreadX, 256);
            Buffer S = b.allocate("S", i32, {256}, scope);
            b.if_scope(t < count, [&] { S[t] = value; });
            b.barrier();
            out[block * 256 + t] = S[255 - t];
          },
          {.insert_barriers = insert_barriers});
}

TEST_P(NewMemory, OfAThread) {
  expect_no_secret([](IRBuilder &b, const Buffer &out, Value count, Value value) {
    Value t = b.thread_axis(Axis::ThreadX, 64);
    Buffer T = b.allocate("T", i32, {16}, Scope::Local);
    b.for_range(0, min(count, 16), [&](Value i) { T[i] = value; });
    b.barrier();
    b.for_range(0, 16, [&](Value i) { out[t * 16 + i] = T[(i + t) % 16]; });
  });
}

TEST_P(NewMemory, OfAFragmentInRegisters) {
  expect_no_secret([](IRBuilder &b, const Buffer &out, Value count, Value value) {
    b.thread_axis(Axis::ThreadX, 64);
    Buffer F = b.allocate("F", i32, {length}, Scope::Fragment);
    b.for_each({length}, [&](Value i) { b.if_scope(i < count, [&] { F[i] = value; }); });
    b.copy(F, out);
  });
}

TEST_P(NewMemory, UnderAnAtomic) {
  expect_no_secret([](IRBuilder &b, const Buffer &out, Value count, Value value) {
    Buffer T = b.allocate("T", i32, {length}, Scope::Global);
    b.for_range(0, count, [&](Value i) { T[i] = value; });
    b.for_range(0, length, Loop::Parallel, [&](Value i) { out[i] = b.atomic_add(T[i], 0); });
  });
}

// Every element is written, but a reader may get there first.
TEST_P(NewMemory, InARace) {
  for (Scope scope : {Scope::Global, Scope::Shared}) {
    IRBuilder b("race");
    Buffer out = b.output("out", i32, {256});
    Value value = b.scalar("value", i32), t = b.thread_axis(Axis::ThreadX, 256);
    Buffer T = b.allocate("T", i32, {256}, scope);
    T[t] = value;
    out[t] = T[255 - t];
    Staged kernel = compiled(b, {.insert_barriers = false});
    Ints got(256);
    if (on_check()) {
      EXPECT_THAT(error_of([&] { kernel(got, 7); }), HasSubstr("race"));
      continue;
    }
    kernel(got, secret);
    kernel(got, 7);
    EXPECT_THAT(got, testing::Each(testing::AnyOf(0, 7)));
  }
}

TEST_P(NewMemory, TheTemporariesOfCompactAreNotCleared) {
  IRBuilder b("positive");
  Value n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), out = b.output("out", i64, {n});
  b.compact(0, n, Loop::Parallel | Loop::Vectorize, out, [&](Value i) { return X[i] > 0; });
  EXPECT_THAT(compiled(b).remarks(), testing::Each(testing::Not(HasSubstr("is cleared"))));
}

} // namespace
} // namespace heddle
