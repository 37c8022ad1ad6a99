#pragma once

#include "Errors.h"
#include "heddle/heddle.h"

#include <gmock/gmock.h>

#include <fstream>
#include <sys/wait.h>
#include <unistd.h>

namespace heddle {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Ints = std::vector<int32_t>;
namespace fs = std::filesystem;

/// out[i] = x[i] + k
inline Function plus(int k, std::string_view name = "plus") {
  IRBuilder b(name);
  Value n = b.size_var("n");
  Buffer x = b.input("x", i32, {n}), out = b.output("out", i32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) { out[i] = x[i] + k; });
  return b.finish();
}

/// `length` statements, each of which needs the one before.
inline Function chain(int length) {
  IRBuilder b("chain");
  Buffer out = b.output("out", i32, {length + 1});
  for (int i = 0; i < length; ++i) out[i + 1] = out[i] * 3 + out[i + 1];
  return b.finish();
}

inline int apply(const Kernel &kernel, int x) {
  Ints out(1);
  kernel(Ints{x}, out);
  return out[0];
}

/// A forked process, which succeeds if `action` gives true in good time.
class Child {
public:
  explicit Child(const std::function<bool()> &action) : id_(fork()) {
    if (id_ != 0) return;
    alarm(120);
    try {
      _exit(action() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }

  bool succeeds() const {
    int status = -1;
    return waitpid(id_, &status, 0) == id_ && status == 0;
  }

private:
  pid_t id_;
};

class InFolder : public testing::Test {
protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  std::vector<fs::path> files() const { return {fs::directory_iterator(folder), {}}; }
  static std::string read(const fs::path &path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator(file), {}};
  }
  static void write(const fs::path &path, std::string_view bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
  }

  // With the test's name, since the cache in memory outlives a test.
  const fs::path folder = fs::path(testing::TempDir()) /
                          ("heddle-" + std::to_string(getpid()) + '-' +
                           testing::UnitTest::GetInstance()->current_test_info()->name());
};

} // namespace heddle
