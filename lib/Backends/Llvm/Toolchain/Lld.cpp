#include "Backends/Llvm/Toolchain/Lld.h"

#include "Backends/Llvm/Toolchain/Failures.h"
#include "Support/Fail.h"
#include "Support/MemoryFile.h"

#include <lld/Common/Driver.h>
#include <llvm/Support/Errno.h>

#include <fcntl.h>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <unistd.h>

LLD_HAS_DRIVER(elf)

namespace heddle::codegen {
namespace {

std::shared_mutex llvm_mutex;
/// A link holds this while it waits, or a steady flow of compiles would keep it out for ever.
std::mutex turnstile;

[[noreturn]] void fail_to_link(const std::string &cause) {
  fail({}, "cannot link the kernel: ", cause);
}

struct PipeEnd {
  ~PipeEnd() { close(number); }
  int number;
};

void run_lld(int input, int output, const std::vector<std::string> &libraries) {
  std::string from = concat("/proc/self/fd/", input), to = concat("/proc/self/fd/", output);
  std::vector arguments = {"ld.lld",      "-shared", "--no-undefined", "--threads=1",
                           "--as-needed", "-o",      to.c_str(),       from.c_str()};
  for (const std::string &library : libraries) arguments.push_back(library.c_str());

  std::lock_guard queue(turnstile);
  std::lock_guard alone(llvm_mutex);
  std::string log;
  llvm::raw_string_ostream messages(log);
  lld::Result result = lld::lldMain(arguments, messages, messages, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0) fail_to_link(log);
}

} // namespace

LlvmUse::LlvmUse() {
  check_headroom();
  install_failure_handlers();
  std::lock_guard queue(turnstile);
  llvm_mutex.lock_shared();
}

LlvmUse::~LlvmUse() { llvm_mutex.unlock_shared(); }

std::string link_shared_object(std::string_view object, const std::vector<std::string> &libraries) {
  check_headroom();
  install_failure_handlers();
  detail::MemoryFile input(object);
  // lld writes to a pipe. For a regular file, it would create a temporary one beside it.
  int ends[2];
  if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) fail_to_link(llvm::sys::StrError());
  PipeEnd source{ends[0]}, output{ends[1]};

  // On a thread of its own, lld also frees what it keeps for each thread.
  std::future<void> linking;
  try {
    linking =
        std::async(std::launch::async, [&] { run_lld(input.number(), output.number, libraries); });
  } catch (const std::system_error &error) {
    fail_to_link(error.what());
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
