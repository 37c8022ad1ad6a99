// The time from a request to stop a call until the call has returned.
#include "Rows.h"
#include "Support/Fail.h"
#include "heddle/heddle.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>

namespace heddle::bench {
namespace {

/// Each runs for years over a table that is too large for the cache.
struct EndlessShape {
  const char *name;
  void (*emit)(IRBuilder &, Buffer table, Buffer out);
};

constexpr int64_t endless_steps = int64_t(1) << 60, endless_table = 1 << 24;

Value scattered(Value i) { return (i * 2654435761) & (endless_table - 1); }

const EndlessShape endless_shapes[] = {
    {"a while loop",
     [](IRBuilder &b, Buffer table, Buffer out) {
       b.while_loop([&] { return table[0] == 0; }, [&] { out[0] += 1; });
     }},
    {"a chain of cache misses",
     [](IRBuilder &b, Buffer table, Buffer out) {
       b.for_range(0, endless_steps, [&](Value i) { out[0] = table[scattered(i + out[0])]; });
     }},
    {"a parallel vector loop of gathers",
     [](IRBuilder &b, Buffer table, Buffer out) {
       out[0] = b.reduce(Reduce::Sum, 0, endless_steps, Loop::Parallel | Loop::Vectorize,
                         [&](Value i) -> Value { return table[scattered(i)]; });
     }},
    {"twelve nested short loops",
     [](IRBuilder &b, Buffer table, Buffer out) {
       std::function<void(int)> nest = [&](int depth) {
         b.for_range(0, 30, [&](Value i) {
           if (depth == 1)
             out[0] = out[0] * 3 + table[i];
           else
             nest(depth - 1);
         });
       };
       nest(12);
     }},
};

double milliseconds_to_stop(const BoundKernel &kernel) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point returned;
  std::jthread caller([&](const std::stop_token &stop) {
    try {
      kernel(stop);
    } catch (const Cancelled &) {
      returned = Clock::now();
    }
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  Clock::time_point asked = Clock::now();
  caller.request_stop();
  caller.join();
  if (returned < asked) fail({}, "an endless kernel has ended by itself");
  return std::chrono::duration<double, std::milli>(returned - asked).count();
}

} // namespace

void stop_row(Bench &bench) {
  Tensor table = Tensor::from(std::vector<int32_t>(endless_table), bench.device);
  Tensor out = Tensor::zeros(i32, {1}, bench.device);
  for (const Device &device : {Device::open(bench.device.name()), Device::open("check")}) {
    std::string title = concat("from a request to stop to the call's return, on ", device.name());
    std::printf("%s\n", title.c_str());
    double worst = 0;
    for (const EndlessShape &shape : endless_shapes) {
      IRBuilder b("endless");
      Buffer input = b.input("table", i32, {endless_table});
      shape.emit(b, input, b.output("out", i32, {1}));
      BoundKernel kernel = compile(b.finish(), device).bind(table, out);
      std::vector<double> times(bench.rounds);
      std::ranges::generate(times, [&] { return milliseconds_to_stop(kernel); });
      std::ranges::sort(times);
      std::printf("  %-36s median %.3f ms, worst %.3f ms\n", shape.name, times[times.size() / 2],
                  times.back());
      worst = std::max(worst, times.back());
    }
    bench.report.add({title, "the worst of four endless kernels", worst, 10, true, " ms"});
  }
}

} // namespace heddle::bench
