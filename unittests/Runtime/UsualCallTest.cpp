// UsualCall is a fast path in front of the full checks of a call. This compares the two on random
// calls, each of which is valid apart from a few random faults.
#include "Runtime/Call/CallChecker.h"
#include "Runtime/FarDevice.h"
#include "Runtime/Probe.h"
#include "Support/Scalars.h"

#include <gtest/gtest.h>

#include <random>

namespace heddle {
namespace {

class RandomCall {
public:
  explicit RandomCall(uint64_t seed) : random_(seed) {
    if (one_in(4)) std::swap(device, other_device_);
    for (int64_t left = pick({1, 1, 2, 2, 3, 4, one_in(4) ? 17 : 5}); left > 0; --left) {
      Parameter parameter = random_parameter();
      args.push_back(random_argument(parameter));
      signature.parameters.push_back(std::move(parameter));
    }
    if (args.size() > 1 && one_in(2)) signature.in_place = {{0, 1}};
  }

  detail::Signature signature{"random"};
  std::vector<Arg> args;
  Device device = Device::cpu();

private:
  bool one_in(uint64_t count) { return random_() % count == 0; }
  bool has_fault() { return one_in(30); }
  template <class T> T pick_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  int64_t pick(std::initializer_list<int64_t> choices) { return pick_of(choices); }

  DType random_type() { return pick_of({u8, i32, f32, f64}); }
  int64_t random_extent() {
    if (!one_in(12)) return pick({1, 2, 3, 5});
    // The product of `half` and `half + 1` wraps around to a valid count.
    constexpr int64_t half = int64_t(1) << 32;
    return pick({0, 101, 1 << 24, half, half + 1, max_size, max_size + 1});
  }

  Dimension random_dimension() {
    if (one_in(3)) return fixed(random_extent());
    if (!sizes_.empty() && has_fault()) {
      signature.derived_count = 1;
      return twice_n;
    }
    if (sizes_.empty() || one_in(3)) {
      signature.sizes.push_back({"size", pick({max_size, max_size, 100, 3})});
      sizes_.push_back(random_extent());
      return {Dimension::Kind::Size, std::ssize(sizes_) - 1};
    }
    return {Dimension::Kind::Size, int64_t(random_() % sizes_.size())};
  }

  Parameter random_parameter() {
    using Kind = Parameter::Kind;
    Parameter parameter{pick_of({Kind::Scalar, Kind::Input, Kind::Input, Kind::Output}), "p",
                        random_type(), pick_of({Layout::Dense, Layout::Rows, Layout::Strided})};
    if (parameter.kind != Kind::Scalar)
      for (int64_t rank = pick({0, 1, 1, 1, 2, 3}); rank > 0; --rank)
        parameter.shape.push_back(random_dimension());
    return parameter;
  }

  /// The address of an array of that many bytes. It is usually just after the last array.
  uint64_t random_address(uint64_t bytes) {
    uint64_t start = free_address_;
    free_address_ += (bytes + 7) / 8 * 8;
    if (!one_in(8)) return start;
    uint64_t top = uint64_t(1) << 63;
    return pick_of<uint64_t>({0, start - 8, start - 1, start + 1, start + 4, first_address,
                              top - bytes - 8, top - bytes, top, -uint64_t(8)});
  }

  /// Calls `make` with a null pointer to `type`'s C++ type.
  template <class Make> static Arg with_type(DType type, Make make) {
    if (type == u8) return make(static_cast<uint8_t *>(nullptr));
    if (type == i32) return make(static_cast<int32_t *>(nullptr));
    if (type == f32) return make(static_cast<float *>(nullptr));
    return make(static_cast<double *>(nullptr));
  }

  Arg random_argument(const Parameter &parameter) {
    DType type = has_fault() ? random_type() : parameter.dtype;
    if ((parameter.kind == Parameter::Kind::Scalar) != has_fault())
      return with_type(type, [&]<class T>(T *) { return Arg(T(random_() % 200)); });

    std::vector<int64_t> shape;
    for (const Dimension &dimension : parameter.shape) {
      int64_t extent = dimension.kind == Dimension::Kind::Constant ? dimension.value
                       : dimension.kind == Dimension::Kind::Size   ? sizes_[dimension.value]
                                                                   : 2 * sizes_[0];
      shape.push_back(has_fault() ? random_extent() : extent);
    }
    if (has_fault()) shape.resize(pick({0, 1, 2}), 1);

    std::vector<int64_t> strides(shape.size());
    uint64_t count = 1; // It may wrap around, as a careless check's would.
    for (size_t dim = shape.size(); dim-- > 0; count *= shape[dim])
      strides[dim] = has_fault() ? pick({0, -1, 1, 2, max_size + 1}) : int64_t(count);

    auto *data = reinterpret_cast<void *>(random_address(count * bytes(type)));
    bool is_const = parameter.kind == Parameter::Kind::Output ? one_in(10) : one_in(2);
    if (count < 1000 && one_in(shape.size() == 1 ? 3 : 10))
      return with_type(type, [&]<class T>(T *) {
        return is_const ? Arg(std::span(static_cast<const T *>(data), count))
                        : Arg(std::span(static_cast<T *>(data), count));
      });
    const Device &home = has_fault() ? other_device_ : device;
    return is_const ? TensorView::wrap(static_cast<const void *>(data), type, shape, home, strides)
                    : TensorView::wrap(data, type, shape, home, strides);
  }

  static constexpr uint64_t first_address = 4096;

  std::mt19937_64 random_;
  Device other_device_ = far_device();
  std::vector<int64_t> sizes_; ///< The value of each of the signature's sizes.
  uint64_t free_address_ = first_address;
};

TEST(UsualCall, AcceptsOnlyWhatTheFullChecksDoAndFillsInTheSameSlots) {
  constexpr int calls = 20'000;
  int accepted = 0;
  for (int seed = 0; seed < calls; ++seed) {
    RandomCall call(seed);
    detail::CallChecker checker(call.signature, call.device);
    detail::UsualCall usual(call.signature, detail::RuntimeAccess::driver(call.device).memory);
    // The two start out different, so that a slot that either leaves unwritten shows.
    Slots fast(checker.slot_count(), 0xfa57), full(checker.slot_count(), 0xf011);
    if (!usual.matches(call.args, fast.data())) continue;
    ++accepted;
    ASSERT_EQ(error_of([&] { checker.check_in_full(call.args, Recorder(), full.data(), {}); }),
              "no error")
        << "seed " << seed;
    // Only a call that works in place reads the slot of the pairs.
    if (!call.signature.in_place.empty()) fast.back() = 0;
    ASSERT_EQ(fast, full) << "seed " << seed;
  }
  EXPECT_GT(accepted, calls / 5);
  EXPECT_LT(accepted, calls * 4 / 5);
}

} // namespace
} // namespace heddle
