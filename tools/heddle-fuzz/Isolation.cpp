#include "Isolation.h"

#include "Support/Fail.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

namespace heddle::fuzz {
namespace {

/// The sanitizers exit with 1.
constexpr int threw_status = 3;

[[noreturn]] void fail_to(const char *verb) {
  const char *reason = std::strerror(errno);
  fail({}, "cannot ", verb, ": ", reason);
}

} // namespace

std::shared_ptr<void> map_shared(size_t bytes) {
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail_to("map memory");
  return {memory, [bytes](void *mapping) { munmap(mapping, bytes); }};
}

void Child::allow_seconds(int seconds) {
  // The clock alone would blame a kernel for a busy machine.
  itimerval limit{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  alarm(seconds * 60);
}

std::optional<Failure> isolated(const std::function<void(Child &)> &work) {
  auto child = shared_with_children<Child>();
  std::fflush(nullptr);
  pid_t pid = fork();
  if (pid < 0) fail_to("start a process");
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    rlimit no_core_file{};
    setrlimit(RLIMIT_CORE, &no_core_file);
    try {
      work(*child);
    } catch (const std::exception &error) {
      child->message_.assign(std::string_view(error.what()));
      _exit(threw_status);
    }
    _exit(0);
  }

  int status = 0;
  while (waitpid(pid, &status, 0) < 0)
    if (errno != EINTR) fail_to("wait for a process");
  if (status == 0) return std::nullopt;

  using enum Failure::Kind;
  auto stage = child->stage_.as<std::string>();
  if (WIFEXITED(status) && WEXITSTATUS(status) == threw_status)
    return Failure{Error, stage, child->message_.as<std::string>()};
  if (WIFEXITED(status))
    return Failure{Crash, stage, concat("the process exited with status ", WEXITSTATUS(status))};
  if (WTERMSIG(status) == SIGPROF || WTERMSIG(status) == SIGALRM)
    return Failure{Hang, stage, "it ran out of time"};
  return Failure{Crash, stage, concat("the process was killed: ", strsignal(WTERMSIG(status)))};
}

} // namespace heddle::fuzz
