// Lesson 6: finding the races in a thread kernel with the "check" device, and mending them.
#include <heddle/heddle.h>

#include <iostream>

using namespace heddle;

struct Mends {
  bool shared_atomic = false;
  bool global_atomic = false;
  bool barriers = false;
};

// Each block of 64 threads counts its keys in shared memory, and then adds to the totals.
static Function histogram(Mends mends) {
  IRBuilder b("histogram");
  Buffer keys = b.input("keys", u8, {128}), totals = b.output("totals", i32, {4});
  Value block = b.thread_axis(Axis::BlockX, 2), t = b.thread_axis(Axis::ThreadX, 64);
  Buffer bins = b.allocate("bins", i32, {4}, Scope::Shared);

  b.if_scope(t < 4, [&] { bins[t] = 0; });
  if (mends.barriers) b.barrier();

  Value key = keys[block * 64 + t];
  if (mends.shared_atomic)
    b.atomic_add(bins[key], 1);
  else
    bins[key] += 1;
  // Lockstep does not help here: threads with one key all read 0, and all store 1.
  // PRINTS: 6_finding_races.cpp:[[@LINE-2]]: error: {{.*}}race{{.*}}'bins'
  if (mends.barriers) b.barrier();

  b.if_scope(t < 4, [&] {
    if (mends.global_atomic)
      b.atomic_add(totals[t], bins[t]);
    else
      totals[t] += bins[t];
    // Each thread of a block has its own total, but nothing orders the two blocks.
    // PRINTS: 6_finding_races.cpp:[[@LINE-2]]: error: {{.*}}race{{.*}}'totals'
  });
  return b.finish();
}

static void check(Mends mends, const CompileOptions &options = {}) {
  std::vector<uint8_t> keys(128);
  for (int i = 0; i < 128; ++i) keys[i] = i % 5 % 4;
  std::vector<int32_t> totals(4);
  try {
    compile(histogram(mends), Device::open("check"), options)(keys, totals);
    std::cout << "totals:";
    for (int32_t total : totals) std::cout << ' ' << total;
    std::cout << "\n\n";
  } catch (const Error &error) {
    std::cout << error.what() << "\n\n";
  }
}

int main() {
  // "check" stops at the first race, and gives the line and the thread of both accesses.
  check({});
  check({.shared_atomic = true});
  check({.shared_atomic = true, .global_atomic = true});
  // PRINTS: totals: 51 26 26 25

  // If you place the barriers yourself, "check" goes by yours alone. One thread now counts into a
  // bin that another may not have cleared yet.
  check({.shared_atomic = true, .global_atomic = true}, {.insert_barriers = false});
  // PRINTS: error: {{.*}}race{{.*}}'bins'
  check({.shared_atomic = true, .global_atomic = true, .barriers = true},
        {.insert_barriers = false});
  // PRINTS: totals: 51 26 26 25
}
