#pragma once

#include <array>
#include <csignal>

namespace heddle::detail::cl {

/// Undoes what a driver does to the process's signal handlers while this lives. PoCL's would take
/// over SIGINT and SIGSEGV, and let the application's own divisions by zero pass silently.
class KeepSignalHandlers {
public:
  KeepSignalHandlers() {
    for (int number = 1; number <= SIGSYS; ++number) sigaction(number, nullptr, &saved_[number]);
  }
  KeepSignalHandlers(const KeepSignalHandlers &) = delete;
  ~KeepSignalHandlers() {
    for (int number = 1; number <= SIGSYS; ++number)
      if (struct sigaction now{};
          sigaction(number, nullptr, &now) == 0 && now.sa_handler != saved_[number].sa_handler)
        sigaction(number, &saved_[number], nullptr);
  }

private:
  std::array<struct sigaction, SIGSYS + 1> saved_{};
};

} // namespace heddle::detail::cl
