#include "Transcript.h"

#include "IR/Interface.h"
#include "IR/Rewrite.h"
#include "IR/Walk.h"
#include "Support/Fail.h"
#include "Support/MemoryFile.h"

#include <algorithm>
#include <fstream>
#include <unistd.h>

namespace heddle::fuzz {
namespace {

using namespace ir;

bool calls_host(const Stmt &stmt) { return stmt.as<CallOut>() && stmt.get<CallOut>().function; }

class EchoInliner final : public Rewriter {
  Expr visit(const Expr &e) override { return e; }

  void visit(const Stmt &stmt) override {
    if (!calls_host(stmt)) return Rewriter::visit(stmt);
    const CallOut &call = stmt.get<CallOut>();
    emit(CallOut{.values = call.values, .format = "echo {}"});
    emit(Let{call.variable, call.values[0]});
  }
};

/// Takes over stdout while it lives.
class Capture {
public:
  Capture() : file_({}), terminal_(dup(STDOUT_FILENO)) { redirect(file_.number()); }
  Capture(const Capture &) = delete;
  ~Capture() {
    redirect(terminal_);
    close(terminal_);
  }

  std::vector<std::string> lines() const {
    std::ignore = std::fflush(stdout);
    std::vector<std::string> all;
    std::ifstream in(concat("/proc/self/fd/", file_.number()));
    for (std::string line; std::getline(in, line);) all.push_back(line);
    return all;
  }

private:
  static void redirect(int to) {
    std::ignore = std::fflush(stdout);
    dup2(to, STDOUT_FILENO);
  }

  detail::MemoryFile file_;
  int terminal_;
};

} // namespace

Function with_echoes(const Function &function) {
  auto interface = std::make_shared<Interface>(*function.interface());
  walk(function.body(), [&](const Stmt &stmt) {
    if (!calls_host(stmt)) return;
    const auto &[variable, values, number, format] = stmt.get<CallOut>();
    if (!variable || values.size() != 1 || values[0].type() != variable.type())
      fail(stmt.location(), "a case's call_host must take one value, and give one of its type");
    interface->host_functions[number.value_or(0)] = with_type(variable.dtype(), []<class T>(T) {
      return detail::HostFunction{detail::invoke_host<T, T>, reinterpret_cast<void (*)()>(echo<T>)};
    });
  });
  return {std::move(interface), function.body()};
}

Function without_host_calls(const Function &function) {
  auto interface = std::make_shared<Interface>(*function.interface());
  interface->host_functions.clear();
  return {std::move(interface), EchoInliner().rewrite(function.body())};
}

Transcript Transcript::of(const std::function<void()> &run, bool may_print) {
  std::optional<Capture> capture;
  if (may_print) capture.emplace();
  Transcript transcript;
  try {
    run();
  } catch (const Error &error) {
    transcript.has_failed = std::string_view(error.what()).ends_with(requirement);
    transcript.overrun = Overrun::parse(error.what());
    if (!transcript.has_failed && !transcript.overrun) throw;
  }
  if (capture) transcript.lines = capture->lines();
  std::ranges::sort(transcript.lines);
  return transcript;
}

} // namespace heddle::fuzz
