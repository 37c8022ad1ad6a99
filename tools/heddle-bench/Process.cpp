#include "Process.h"

#include "Support/Fail.h"
#include "Support/Files.h"
#include "TempFolder.h"

#include <fcntl.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>
#include <unistd.h>

namespace heddle::bench {
namespace {

namespace fs = std::filesystem;

/// The files for a child's standard input, output and error. It inherits a stream that has none.
using Redirects = std::array<std::optional<llvm::StringRef>, 3>;

int start(const fs::path &program, const std::vector<std::string> &arguments,
          const Redirects &redirects) {
  std::vector<llvm::StringRef> argv = {program.native()};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  std::string error;
  int child = llvm::sys::ExecuteNoWait(argv[0], argv, std::nullopt, redirects, 0, &error).Pid;
  if (child == 0) fail({}, "cannot run ", program.native(), ": ", error);
  return child;
}

bool succeeds(int child) {
  llvm::sys::ProcessInfo process;
  process.Pid = process.Process = child;
  return llvm::sys::Wait(process, std::nullopt).ReturnCode == 0;
}

} // namespace

std::optional<fs::path> find_program(const std::string &name) {
  if (name.empty()) return std::nullopt;
  llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(name);
  if (!path || !llvm::sys::fs::can_execute(*path)) return std::nullopt;
  return *path;
}

void run_program(const fs::path &program, const std::vector<std::string> &arguments) {
  if (!succeeds(start(program, arguments, {}))) fail({}, program.native(), " failed");
}

std::string messages_of(const fs::path &program, const std::vector<std::string> &arguments) {
  TempFolder temp;
  std::string log = temp.new_file(".log");
  bool succeeded = succeeds(start(program, arguments, {std::nullopt, std::nullopt, log}));
  std::string messages = detail::read_file(log);
  if (!succeeded) fail({}, program.native(), " failed:\n", messages);
  return messages;
}

Dialogue::Dialogue(const fs::path &program, const std::vector<std::string> &arguments)
    : program_(program) {
  if (pipe2(questions_, O_CLOEXEC) != 0 || pipe2(answers_, O_CLOEXEC) != 0)
    fail({}, "cannot make a pipe: ", std::generic_category().message(errno));
  std::string input = concat("/dev/fd/", questions_[0]), output = concat("/dev/fd/", answers_[1]);
  child_ = start(program, arguments, {input, output, std::nullopt});
  // If the child ends, a read now sees the end of the file. The other pipe keeps both ends here, so
  // a write raises no SIGPIPE.
  close(answers_[1]);
}

Dialogue::~Dialogue() {
  for (int end : {questions_[0], questions_[1], answers_[0]}) close(end);
  succeeds(child_);
}

std::string Dialogue::ask(const std::string &line) {
  std::string question = line + '\n', answer;
  if (write(questions_[1], question.data(), question.size()) == std::ssize(question))
    for (char next = 0; read(answers_[0], &next, 1) == 1; answer += next)
      if (next == '\n') return answer;
  fail({}, program_.native(), " gave no answer to ", quote(line));
}

} // namespace heddle::bench
