#include "Process.h"

#include "Workshop.h"

#include <cstdlib>
#include <fcntl.h>
#include <memory>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace heddle::bench {
namespace {

namespace fs = std::filesystem;

bool succeeds(const fs::path &program, std::vector<std::string> arguments,
              const posix_spawn_file_actions_t *actions) {
  arguments.insert(arguments.begin(), program);
  std::vector<char *> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  pid_t child = 0;
  if (int error = posix_spawn(&child, program.c_str(), actions, nullptr, argv.data(), environ))
    throw std::system_error(error, std::generic_category(), "cannot run " + program.string());
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

} // namespace

std::optional<fs::path> find_program(const std::string &name) {
  auto can_run = [](const fs::path &path) {
    return access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path);
  };
  if (name.find('/') != std::string::npos)
    return can_run(name) ? std::optional<fs::path>(name) : std::nullopt;

  const char *search = std::getenv("PATH");
  std::istringstream folders(search ? search : "");
  for (std::string folder; std::getline(folders, folder, ':');)
    if (fs::path path = fs::path(folder) / name; can_run(path)) return path;
  return std::nullopt;
}

void run_program(const fs::path &program, std::vector<std::string> arguments) {
  if (!succeeds(program, std::move(arguments), nullptr))
    throw std::runtime_error(program.string() + " failed");
}

std::string messages_of(const fs::path &program, std::vector<std::string> arguments) {
  Workshop workshop;
  std::string log = workshop.new_file(".log");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::shared_ptr<void> owner(&actions, posix_spawn_file_actions_destroy);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY, 0);
  if (!succeeds(program, std::move(arguments), &actions))
    throw std::runtime_error(program.string() + " failed:\n" + read_file(log));
  return read_file(log);
}

} // namespace heddle::bench
