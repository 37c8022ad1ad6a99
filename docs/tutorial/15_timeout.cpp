// Lesson 15: a query with a timeout. A server runs what its users write, so it must be able to stop
// any kernel.
#include "lesson.h"

#include <chrono>
#include <condition_variable>
#include <thread>

using namespace heddle;
using namespace std::chrono_literals;

// For each employee, how many managers are above them:
//
//   WITH RECURSIVE chain(id, boss) AS (SELECT id, boss FROM staff UNION ALL
//     SELECT chain.id, staff.boss FROM chain JOIN staff ON staff.id = chain.boss)
//   SELECT id, count(boss) FROM chain GROUP BY id
static Function depths() {
  IRBuilder b("depths");
  Value n = b.size_var("n");
  Buffer boss = b.input("boss", i32, {n}), depth = b.output("depth", i32, {n});
  b.for_range(0, n, Loop::Parallel, [&](Value id) {
    Var above = b.var("above", i32, boss[id]), count = b.var("count", i32, 0);
    b.while_loop([&] { return above >= 0; },
                 [&] {
                   above = boss[above];
                   count += 1;
                 });
    depth[id] = count;
  });
  return b.finish();
}

// Asks for a stop when its time is up, unless it is destroyed first. A real server would have one
// timer thread for all its queries.
class Timeout {
public:
  explicit Timeout(std::chrono::milliseconds limit)
      : timer_([this, limit](const std::stop_token &dismissed) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(lock, dismissed, limit, [] { return false; });
          if (!dismissed.stop_requested()) source_.request_stop();
        }) {}

  std::stop_token token() const { return source_.get_token(); }

private:
  std::stop_source source_;
  std::jthread timer_;
};

int main(int argc, char **argv) {
  Device device = device_from(argc, argv);
  // Any kernel can be stopped. It takes no option.
  Kernel kernel = compile(depths(), device);
  Tensor depth = Tensor::empty(i32, {4}, device);

  auto query = [&](const std::vector<int32_t> &bosses, std::chrono::milliseconds limit) {
    BoundKernel bound = kernel.bind(Tensor::from(bosses, device), depth);
    Timeout timeout(limit);
    try {
      bound(timeout.token());
      std::printf("the last is at depth %d\n", depth.to_vector<int32_t>().back());
    } catch (const Cancelled &) { // It is an Error too, so catch it first.
      std::printf("timed out\n");
    } catch (const Error &error) {
      std::printf("%s\n", error.what());
    }
  };

  // Employees 1 and 2 manage each other, so their chains never end.
  query({-1, 2, 1, 2}, 50ms);
  // PRINTS: timed out

  query({-1, 0, 1, 7}, 1h);
  // PRINTS: error: {{.*}}'boss'

  // The kernel and the device are as good as before.
  query({-1, 0, 1, 2}, 1h);
  // PRINTS: the last is at depth 3

  // On a stream, `cancel` stops the running launch and those behind it. It does not wait.
  Stream stream = device.create_stream();
  kernel.launch(stream, Tensor::from(std::vector{1, 0, 0, 0}, device), depth);
  stream.cancel();
  try {
    stream.synchronize();
  } catch (const Cancelled &) {
    std::printf("the stream was cancelled\n");
  }
  // PRINTS: the stream was cancelled
}
