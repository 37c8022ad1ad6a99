#include "Conformance/Suite.h"

#include "Conformance/Guarded.h"

#include <algorithm>
#include <random>

namespace heddle {
namespace {

constexpr std::string_view chips[] = {"cpu:x86-64", "cpu:x86-64-v2", "cpu:x86-64-v3",
                                      "cpu:x86-64-v4"};

} // namespace

std::string to_string(Loop kind) {
  std::string text = "loop";
  if ((kind | Loop::Parallel) == kind) text += " parallel";
  if ((kind | Loop::Vectorize) == kind) text += " vectorize";
  if ((kind | Loop::Unroll) == kind) text += " unroll";
  return text;
}

Ints random_ints(int64_t count, int low, int high) {
  std::minstd_rand engine(count + 1);
  Ints numbers(count);
  for (int &number : numbers) number = low + int(engine() % (high - low + 1));
  return numbers;
}

std::vector<std::string> Conformance::device_names() {
  std::vector<std::string> names(std::begin(chips), std::end(chips));
  // Each suite asks, and each search for a missing driver takes milliseconds.
  static const std::vector<Device> devices = Device::available();
  for (const Device &device : devices) names.push_back(device.name());
  return names;
}

std::string Conformance::suffix(const testing::TestParamInfo<std::string> &info) {
  std::string name = info.param;
  std::ranges::replace_if(name, [](char c) { return !std::isalnum(c); }, '_');
  return name;
}

void Conformance::SetUp() {
  std::string reason = error_of([&] { device_ = Device::open(GetParam()); });
  if (reason.find("this machine cannot run") != std::string::npos) GTEST_SKIP() << reason;
  ASSERT_TRUE(device_) << reason;
}

Longs Conformance::extents(Loop kind) const {
  Longs all = {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 256, 1031};
  if ((kind | Loop::Parallel) == kind && !on_check()) all.push_back(100'003);
  return all;
}

void Conformance::expect_loop(const Step &step, const PlainStep &plain) const {
  for (Loop kind : loop_kinds) {
    IRBuilder b("loop");
    Value size = b.size_var("n");
    Buffer X = b.input("X", i32, {size}), out = b.output("out", i32, {size});
    b.for_range(0, size, kind, [&](Value i) { step(b, X, out, i); });
    Staged kernel = compiled(b);

    for (int64_t n : extents(kind)) {
      Ints x = random_ints(n, 0, 99), blank(n, -1), want = blank;
      for (int64_t i = 0; i < n; ++i) plain(x, want, i);
      for (Edge edge : {Edge::End, Edge::Start}) {
        Guarded in(x, edge), got(blank, edge);
        kernel(in.span(), got.span());
        ASSERT_EQ(got.to_vector(), want) << to_string(kind) << ", n = " << n;
      }
    }
  }
}

} // namespace heddle
