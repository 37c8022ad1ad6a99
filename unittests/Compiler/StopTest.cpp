// Stopping a compile.
#include "Backends/Backend.h"
#include "Compiler/Cache.h"
#include "Compiler/Fixture.h"
#include "Support/Safepoint.h"
#include "Transforms/PassRunner.h"

#include <future>
#include <latch>
#include <malloc.h>
#include <thread>

namespace heddle {
namespace {

using Stop = InFolder;

/// Runs actions that are asked to stop at one of their safepoints.
class StopAt {
public:
  /// Gives the number of safepoints that `action` passed. It must throw if it reaches `number`.
  static int run(int number, const std::function<void()> &action) {
    source = {};
    passed = 0;
    last = number;
    bool is_cancelled = false;
    try {
      detail::SafepointScope scope({source.get_token(), count});
      action();
    } catch (const Cancelled &) {
      is_cancelled = true;
    }
    EXPECT_EQ(is_cancelled, source.stop_requested()) << number;
    return passed;
  }

private:
  static void count() {
    if (++passed == last) source.request_stop();
  }

  static inline std::stop_source source;
  static inline int passed = 0, last = 0;
};

Function lowered_for(const Function &function, const Target &target) {
  ir::PassContext context{.target = target};
  return ir::run_pipeline(function, codegen::pipeline_for(target), context);
}

TEST_F(Stop, ATokenThatIsAlreadyStoppedCompilesNothing) {
  compile(plus(1), Device::cpu());
  std::stop_source source;
  source.request_stop();
  CompileOptions options{.stop = source.get_token()};
  EXPECT_THROW(compile(plus(1), Device::cpu(), options), Cancelled);
  EXPECT_THROW(compile(plus(1), Device::open("check"), options), Cancelled);
  EXPECT_THROW(compile_for(plus(1), Target::parse("cuda:sm_90"), options), Cancelled);
}

TEST_F(Stop, TheTokenIsInNeitherTheKeyNorTheKernel) {
  std::stop_source source;
  Kernel kernel =
      compile(plus(1), Device::cpu(), {.cache_dir = folder, .stop = source.get_token()});
  source.request_stop();
  compile(plus(1), Device::cpu(), {.cache_dir = folder});
  EXPECT_EQ(files().size(), 1);
  EXPECT_THAT(Artifact::open(kernel.artifact().save()).assembly(), HasSubstr("heddle_entry"));
  EXPECT_EQ(apply(kernel, 1), 2);
}

TEST_F(Stop, NoLaterPassRunsAndOnPassIsLeftAlone) {
  std::stop_source source;
  int finished = 0;
  auto on_pass = [&](std::string_view, const Function &output) {
    source.request_stop();
    compile(parse(to_string(output)), Device::cpu());
    ++finished;
  };
  EXPECT_THROW(compile(plus(1), Device::cpu(), {.on_pass = on_pass, .stop = source.get_token()}),
               Cancelled);
  EXPECT_EQ(finished, 1);
}

TEST_F(Stop, APassEndsAtTheStatementWhereItIsStopped) {
  Function function = chain(100);
  auto lower = [&] { lowered_for(function, Target::host()); };
  int total = StopAt::run(0, lower);
  EXPECT_GT(total, 1000);
  for (int number = 1; number < total; number += total / 20)
    EXPECT_EQ(StopAt::run(number, lower), number);
}

TEST_F(Stop, LlvmStopsBetweenPassesAndLeaksNothing) {
  for (const char *name : {"cpu", "cuda:sm_90", "hip:gfx942"}) {
    Target target = Target::parse(name);
    codegen::Request request{lowered_for(plus(1), target), target};
    std::string code;
    auto generate = [&] {
      codegen::Objects objects = codegen::generate(request);
      code = objects.host + objects.image.bytes;
    };
    int total = StopAt::run(0, generate);
    std::string whole = code;
    // The passes that are skipped reach no safepoint.
    EXPECT_LT(StopAt::run(1, generate), total / 2) << name;
    EXPECT_LT(StopAt::run(total / 2, generate), total * 9 / 10) << name;
    // A stop replaces the pooled code generator, whose size depends on what it has done. So the
    // heap is measured in like states. A leak would be of a whole LLVMContext, each time.
    generate();
    size_t before = mallinfo2().uordblks;
    for (int number = total; number > 0; number -= 1 + total / 60) StopAt::run(number, generate);
    generate();
    EXPECT_EQ(code, whole) << name;
    EXPECT_LT(mallinfo2().uordblks, before + (256 << 10)) << name;
  }
}

TEST_F(Stop, ItReachesTheThreadThatALargeFunctionRunsOn) {
  // Host code this long would be cut into short functions.
  Target target = Target::parse("cuda:sm_90");
  codegen::Request request{lowered_for(chain(600), target), target};
  static const std::thread::id caller = std::this_thread::get_id();
  static std::stop_source source(std::nostopstate);
  source = {};
  detail::SafepointScope scope({source.get_token(), [] {
                                  if (std::this_thread::get_id() != caller) source.request_stop();
                                }});
  EXPECT_THROW(codegen::generate(request), Cancelled);
}

/// A thread that asks the cache for a key. If it gets to make the value, it holds on until `done`.
class Asker {
public:
  Asker(const std::string &key, const std::string &value, std::shared_future<void> done)
      : result(std::async(std::launch::async, [=, this] {
          detail::SafepointScope scope({source.get_token()});
          return detail::cached(key, {}, [&] {
            is_making.count_down();
            while (done.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready)
              safepoint();
            return value;
          });
        })) {}

  std::stop_source source;
  std::latch is_making{1};
  std::future<std::string> result;
};

TEST_F(Stop, OfThreadsThatShareACompileOnlyTheOneThatIsAskedStops) {
  std::promise<void> finish;
  std::shared_future<void> done = finish.get_future();
  Asker owner(folder, "the owner's", done);
  owner.is_making.wait();
  Asker quitter(folder, "the quitter's", done), heir(folder, "the heir's", done);

  quitter.source.request_stop();
  EXPECT_THROW(quitter.result.get(), Cancelled);
  EXPECT_FALSE(heir.is_making.try_wait());

  owner.source.request_stop();
  EXPECT_THROW(owner.result.get(), Cancelled);
  heir.is_making.wait();
  Asker last(folder, "the last one's", done);
  finish.set_value();
  EXPECT_EQ(heir.result.get(), "the heir's");
  EXPECT_EQ(last.result.get(), "the heir's");
}

TEST_F(Stop, PthreadCancelEndsOnlyTheThread) {
  Artifact artifact = compile_for(plus(3), Target::host(), {.debug_info = true});
  const std::function<void()> jobs[] = {
      [&] { compile(chain(601), Device::cpu(), {.cache_dir = folder}); },
      [&] { compile_for(plus(77), Target::parse("hip:gfx942")); },
      [&] { compile(plus(3), Device::cpu(), {.on_pass = [](auto &&...) { pause(); }}); },
      [&] { artifact.save(folder / "saved"); },
      [&] { Kernel::load(artifact, Device::cpu()); },
      [&] { Artifact::open(folder / "saved"); }};
  for (const std::function<void()> &job : jobs) {
    std::atomic<bool> has_returned = false;
    std::thread([&] {
      pthread_cancel(pthread_self());
      job();
      pthread_testcancel();
      has_returned = true;
    }).join();
    EXPECT_FALSE(has_returned);
  }
  // None has left a lock, or a claim on its kernel.
  EXPECT_TRUE(Child([] { return true; }).succeeds());
  compile(chain(601), Device::cpu(), {.cache_dir = folder});
  EXPECT_EQ(apply(Kernel::load(Artifact::open(artifact.save()), Device::cpu()), 1), 4);
}

} // namespace
} // namespace heddle
