// Every test in this folder runs on every device and chip, through the public API.
#pragma once

#include "Errors.h"
#include "Staged.h"
#include "heddle/heddle.h"

#include <gmock/gmock.h>

namespace heddle {

using testing::AllOf;
using testing::HasSubstr;

using Ints = std::vector<int32_t>;
using Longs = std::vector<int64_t>;

inline constexpr Loop loop_kinds[] = {Loop::Serial, Loop::Vectorize, Loop::Parallel,
                                      Loop::Parallel | Loop::Vectorize};
std::string to_string(Loop);

/// The same numbers from `low` to `high`, inclusive, on every run.
Ints random_ints(int64_t count, int low, int high);

/// A device that this machine lacks skips its tests, and says why.
class Conformance : public testing::TestWithParam<std::string> {
public:
  static std::vector<std::string> device_names();
  static std::string suffix(const testing::TestParamInfo<std::string> &);

protected:
  void SetUp() override;

  const Device &device() const { return *device_; }
  bool on_check() const { return GetParam() == "check"; }
  bool on_gpu() const { return Chip::of(device().target()).is_gpu(); }
  bool on_opencl() const { return GetParam().starts_with("opencl"); }
  Staged compiled(IRBuilder &b, const CompileOptions &options = {}) const {
    return {b.finish(), device(), options};
  }
  /// Around each width of a vector and, for a Parallel loop, one that is worth threads.
  Longs extents(Loop) const;

  /// `X` and `out` have n elements, and `i` counts them.
  using Step =
      std::function<void(IRBuilder &b, const Buffer &X, const Buffer &out, const Value &i)>;
  using PlainStep = std::function<void(std::span<const int> x, std::span<int> out, int64_t i)>;
  /// Compares a loop of each kind with plain C++ at all `extents`. `X` holds numbers from 0 to 99,
  /// and `out` starts as -1. Both touch an unreadable page, at one end and then at the other.
  void expect_loop(const Step &, const PlainStep &) const;

private:
  std::optional<Device> device_;
};

#define CONFORMANCE_SUITE(Name)                                                                    \
  using Name = Conformance; /* NOLINT(bugprone-macro-parentheses) */                               \
  INSTANTIATE_TEST_SUITE_P(, Name, testing::ValuesIn(Conformance::device_names()),                 \
                           Conformance::suffix)

} // namespace heddle
