#include "Runtime/Drivers/Gpu/CommandQueue.h"

#include <chrono>

namespace heddle::detail {
namespace {

class BlockingFence final : public Fence {
public:
  explicit BlockingFence(CommandQueue &queue) : queue_(queue) {}

  void record(const GpuScope &scope) override {
    queue_.finish(scope);
    time_ = std::chrono::steady_clock::now();
  }
  bool is_reached(const GpuScope &) const override { return true; }
  void wait(const GpuScope &) const override {}
  void hold_back(const GpuScope &, CommandQueue &) const override {}
  double seconds_since(const GpuScope &, const Fence &start) const override {
    auto from = static_cast<const BlockingFence &>(start).time_;
    return std::chrono::duration<double>(time_ - from).count();
  }

private:
  CommandQueue &queue_;
  std::chrono::steady_clock::time_point time_;
};

} // namespace

std::shared_ptr<Fence> CommandQueue::create_fence(const GpuScope &, bool) {
  return std::make_shared<BlockingFence>(*this);
}

} // namespace heddle::detail
