#include "Process.h"

#include "Workshop.h"

#include <cstdlib>
#include <fcntl.h>
#include <spawn.h>
#include <sstream>
#include <sys/socket.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace heddle::bench {
namespace {

namespace fs = std::filesystem;

struct FileActions : posix_spawn_file_actions_t {
  FileActions() { posix_spawn_file_actions_init(this); }
  FileActions(const FileActions &) = delete;
  ~FileActions() { posix_spawn_file_actions_destroy(this); }
};

pid_t spawn(const fs::path &program, std::vector<std::string> arguments,
            const FileActions &actions) {
  arguments.insert(arguments.begin(), program);
  std::vector<char *> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();

  pid_t child = 0;
  if (int error = posix_spawn(&child, program.c_str(), &actions, nullptr, argv.data(), environ))
    throw std::system_error(error, std::generic_category(), "cannot run " + program.string());
  return child;
}

bool succeeds(pid_t child) {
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
  if (!succeeds(spawn(program, std::move(arguments), {})))
    throw std::runtime_error(program.string() + " failed");
}

std::string messages_of(const fs::path &program, std::vector<std::string> arguments) {
  Workshop workshop;
  std::string log = workshop.new_file(".log");
  FileActions actions;
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY, 0);
  if (!succeeds(spawn(program, std::move(arguments), actions)))
    throw std::runtime_error(program.string() + " failed:\n" + read_file(log));
  return read_file(log);
}

Dialogue::Dialogue(const fs::path &program, std::vector<std::string> arguments)
    : program_(program) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pair of sockets");
  FileActions actions;
  for (int stream : {STDIN_FILENO, STDOUT_FILENO})
    posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  socket_ = ends[0];
  child_ = spawn(program, std::move(arguments), actions);
  close(ends[1]);
}

Dialogue::~Dialogue() {
  close(socket_);
  succeeds(child_);
}

std::string Dialogue::ask(const std::string &line) {
  std::string question = line + '\n', answer;
  send(socket_, question.data(), question.size(), MSG_NOSIGNAL);
  for (char next = 0; next != '\n'; answer += next)
    if (read(socket_, &next, 1) != 1)
      throw std::runtime_error(program_.string() + " gave no answer to '" + line + "'");
  answer.pop_back();
  return answer;
}

} // namespace heddle::bench
