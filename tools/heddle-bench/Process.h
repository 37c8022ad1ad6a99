#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace heddle::bench {

/// `name` itself if it has a slash, or else the first on PATH. Nothing if it cannot be run.
std::optional<std::filesystem::path> find_program(const std::string &name);

/// Runs a program, with no shell, and waits for it. Its failure is an exception.
void run_program(const std::filesystem::path &, const std::vector<std::string> &arguments);
/// The same, giving what it wrote to its standard error.
std::string messages_of(const std::filesystem::path &, const std::vector<std::string> &arguments);

/// A running program that answers each line of its input with a line.
class Dialogue {
public:
  Dialogue(const std::filesystem::path &, const std::vector<std::string> &arguments);
  Dialogue(const Dialogue &) = delete;
  ~Dialogue();

  /// If the program has ended, that is an exception.
  std::string ask(const std::string &line);

private:
  std::filesystem::path program_;
  int questions_[2], answers_[2]; ///< Pipes, each as its read end and its write end.
  int child_ = 0;
};

} // namespace heddle::bench
