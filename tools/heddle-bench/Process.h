#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace heddle::bench {

/// `name` itself if it has a slash, or else the first on PATH. Nothing if it cannot be run.
std::optional<std::filesystem::path> find_program(const std::string &name);

/// Runs a program, with no shell, and waits for it. Its failure is an exception.
void run_program(const std::filesystem::path &, std::vector<std::string> arguments);
/// The same, giving what it wrote to its standard error.
std::string messages_of(const std::filesystem::path &, std::vector<std::string> arguments);

} // namespace heddle::bench
