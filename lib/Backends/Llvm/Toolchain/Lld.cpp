#include "Backends/Llvm/Toolchain/Lld.h"

#include "Backends/Llvm/Toolchain/Failures.h"
#include "Backends/Llvm/Toolchain/Registry.h"
#include "Support/Fail.h"
#include "Support/MemoryFile.h"

#include <lld/Common/Driver.h>
#include <llvm/Support/Errno.h>

#include <fcntl.h>
#include <future>
#include <mutex>
#include <unistd.h>

LLD_HAS_DRIVER(elf)

/// lld begins by resetting LLVM's global options, which compiles on other threads are reading.
/// Nothing ever sets one, so the build links that call to this function instead.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void __wrap__ZN4llvm2cl25ResetAllOptionOccurrencesEv() {}

namespace heddle::codegen {
namespace {

/// lld keeps its state in globals.
std::mutex lld_mutex;

[[noreturn]] void fail_to_link(const std::string &cause) {
  fail({}, "cannot link the kernel: ", cause);
}

struct PipeEnd {
  ~PipeEnd() { close(number); }
  int number;
};

void run_lld(int input, int output, const std::vector<std::string> &more) {
  std::string from = concat("/proc/self/fd/", input), to = concat("/proc/self/fd/", output);
  std::vector arguments = {"ld.lld",      "-shared", "--no-undefined", "--threads=1",
                           "--as-needed", "-o",      to.c_str(),       from.c_str()};
  for (const std::string &argument : more) arguments.push_back(argument.c_str());

  register_all_targets();
  std::lock_guard lock(lld_mutex);
  std::string log;
  llvm::raw_string_ostream messages(log);
  lld::Result result = lld::lldMain(arguments, messages, messages, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0) fail_to_link(log);
}

} // namespace

std::string link_shared_object(std::string_view object, const std::vector<std::string> &arguments) {
  prepare_for_llvm();
  detail::MemoryFile input(object);
  // lld writes to a pipe. For a regular file, it would create a temporary one beside it.
  int ends[2];
  if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) fail_to_link(llvm::sys::StrError());
  PipeEnd source{ends[0]}, output{ends[1]};

  // On a thread of its own, lld also frees what it keeps for each thread.
  std::future<void> linking;
  try {
    linking =
        std::async(std::launch::async, [&] { run_lld(input.number(), output.number, arguments); });
  } catch (const std::system_error &error) {
    fail_to_link(concat("no thread can be started: ", error.what()));
  }
  // Waiting for the end of the file could hang, since a forked child would keep the pipe open.
  std::string linked;
  bool has_room = true;
  for (bool is_done = false; !is_done;) {
    is_done = linking.wait_for(std::chrono::microseconds(500)) == std::future_status::ready;
    char chunk[4096];
    for (ssize_t count = 0; (count = read(source.number, chunk, sizeof chunk)) > 0;) {
      try {
        if (has_room) linked.append(chunk, count);
      } catch (const std::bad_alloc &) {
        has_room = false; // lld would wait for ever if we stopped reading.
      }
    }
  }
  linking.get();
  if (!has_room) throw std::bad_alloc();
  return linked;
}

} // namespace heddle::codegen
