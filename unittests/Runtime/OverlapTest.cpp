// The exact tests of overlap, against brute force.
#include "Runtime/Call/Overlap.h"
#include "Runtime/Probe.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

namespace heddle::detail {
namespace {

struct View {
  uint64_t address, element_bytes;
  std::vector<int64_t> shape, strides;

  Footprint footprint() const {
    return {*range_of(address, int64_t(element_bytes), shape, strides.data()), element_bytes, shape,
            strides.data()};
  }

  /// Each byte of each element.
  std::vector<uint64_t> bytes() const {
    std::vector<uint64_t> all;
    all.reserve(element_bytes);
    for (uint64_t byte = 0; byte < element_bytes; ++byte) all.push_back(address + byte);
    for (size_t dim = 0; dim < shape.size(); ++dim)
      for (size_t count = all.size(), k = count; k < count * shape[dim]; ++k)
        all.push_back(all[k - count] + strides[dim] * element_bytes);
    return all;
  }
};

View random_view(std::mt19937 &random) {
  uint64_t size = 1 << random() % 4;
  View view{4096 + random() % 64 / size * size, size};
  for (size_t rank = random() % 4; rank > 0; --rank) {
    view.shape.push_back(1 + int64_t(random() % 4));
    view.strides.push_back(int64_t(random() % 31) - 15);
  }
  return view;
}

Answer answer(bool yes) { return yes ? Answer::Yes : Answer::No; }

TEST(Overlap, AgreesWithBruteForce) {
  std::mt19937 random(1);
  int interleaved = 0, shared = 0, repeating = 0;
  for (int trial = 0; trial < 10'000; ++trial) {
    View a = random_view(random), b = random_view(random);
    std::vector<uint64_t> listed = a.bytes();
    std::set<uint64_t> own(listed.begin(), listed.end());
    bool shares = std::ranges::any_of(b.bytes(), [&](uint64_t at) { return own.contains(at); });
    bool repeats = own.size() < listed.size();
    ASSERT_EQ(share_memory(a.footprint(), b.footprint()), answer(shares)) << trial;
    ASSERT_EQ(repeats_elements(a.footprint()), answer(repeats)) << trial;
    interleaved += !shares && a.footprint().range.overlaps(b.footprint().range);
    shared += shares;
    repeating += repeats;
  }
  EXPECT_THAT((std::vector{interleaved, shared, repeating}), testing::Each(testing::Gt(500)));
}

TEST(Overlap, TheLengthOfASliceCostsNothing) {
  constexpr int64_t big = 100'000'000, pitch = 6 * big + 1;
  auto shares = [](const View &a, const View &b) {
    return share_memory(a.footprint(), b.footprint());
  };
  // Every second row on the left of a matrix, and every third on its right.
  View left{8, 4, {big, big}, {2 * pitch, 3}}, right{8 + 12 * big, 4, {big, big}, {3 * pitch, 2}};
  EXPECT_EQ(shares(left, right), Answer::No);
  right.address -= 12;
  EXPECT_EQ(shares(left, right), Answer::Yes);
  // Fields of different sizes.
  EXPECT_EQ(shares({8, 4, {big}, {4}}, {13, 1, {big}, {24}}), Answer::No);
  EXPECT_EQ(shares({8, 4, {big}, {4}}, {19, 1, {big}, {24}}), Answer::Yes);
}

TEST(Overlap, ACallThatIsTooHardToDecideIsRefused) {
  // A subset-sum problem with no solution in sight.
  std::mt19937_64 random(1);
  std::vector<int64_t> shape(max_rank, 2), strides[2];
  for (auto &own : strides)
    for (int dim = 0; dim < max_rank; ++dim)
      own.push_back(int64_t((1ULL << 46) + (random() >> 18)));
  auto *start = reinterpret_cast<float *>(4096);
  std::vector<Dimension> twos(max_rank, fixed(2));
  Probe probe{output("Y", twos, Layout::Strided), input("X", twos, Layout::Strided)};
  EXPECT_THAT(
      probe.refusal(view_of(start, shape, strides[0]), view_of(start + 1, shape, strides[1])),
      testing::HasSubstr("a search of 10000 steps could not decide"));
}

} // namespace
} // namespace heddle::detail
