// lower-log: turns a kernel's requires and prints into writes to a log in the device's memory.
//
// Needs kernels. Leaves none of the two in a kernel, and gives a log to each kernel that had one.
// The host does not wait to see whether a launch failed. So each kernel that may follow one that
// can fail gets a log too, and starts by exiting if an earlier launch has failed.
// Support/DeviceLog.h has the layout.
//
//                              log log, first_site, ticket may_stop
//                              site "bad index"
//                              ...
//   require ok           =>    if not(likely(ok)) {
//     else "bad index"           atomic compare_exchange log[failure], first_site expected 0
//                                store log[stopped_by] = ticket
//                                exit
//                              }
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Threads.h"
#include "IR/Walk.h"
#include "Support/DeviceLog.h"
#include "Support/Fail.h"
#include "Transforms/Gpu/KernelRewriter.h"

#include <utility>

namespace heddle::ir {
namespace {

using detail::DeviceLog;

/// The value's bits, extended with zeros.
Expr as_word(const Expr &value) {
  if (value.dtype() == boolean) return cast(i64, value);
  int width = bytes(value.dtype());
  return cast(i64, bitcast(width == 1 ? u8 : width == 2 ? u16 : width == 4 ? u32 : u64, value));
}

class LogWriter final : public Rewriter {
public:
  explicit LogWriter(KernelLog &log) : log_(log) {}

  Block lower(const Block &body, const Location &launch) {
    return build([&] {
      if (log_.may_stop) emit_at(launch, [&] { exit_if_stopped(); });
      splice(body);
    });
  }

private:
  void visit(const Stmt &stmt) override {
    if (const auto *require = stmt.as<Require>()) return lower(*require);
    if (const auto *print = stmt.as<CallOut>(); print && !is_poll(*print)) return lower(*print);
    Rewriter::visit(stmt);
  }

  /// A failure in this same launch does not count, so all threads of a block get one answer.
  void exit_if_stopped() {
    Expr stopped_by = emit_load(log_.words, word(DeviceLog::stopped_by));
    unless(eq(stopped_by, 0) | eq(stopped_by, log_.ticket), [&] { emit(Exit()); });
  }

  void lower(const Require &require) {
    unless(require.condition, [&] {
      Expr earlier = require.is_bounds_check ? make_variable("earlier", i64) : Expr();
      emit(Atomic{.op = AtomicOp::CompareExchange,
                  .variable = earlier,
                  .memory = log_.words,
                  .indices = word(DeviceLog::failure),
                  .value = add_site(require.message),
                  .expected = index_constant(0)});
      if (earlier) emit(If{eq(earlier, 0), build([&] { log_access(require.values); })});
      emit(Store{log_.words, word(DeviceLog::stopped_by), log_.ticket});
      if (!require.is_deferred) emit(Exit());
    });
  }

  void log_access(const Exprs &values) {
    int64_t rank = std::ssize(values) / 2;
    if (rank > max_rank)
      fail(location(), "this array has rank ", rank, "; the limit is ", max_rank);
    emit(Store{log_.words, word(DeviceLog::rank), index_constant(rank)});
    for (size_t i = 0; i < values.size(); ++i)
      emit(Store{log_.words, word(DeviceLog::access + i), values[i]});
  }

  void lower(const CallOut &print) {
    Exprs line = {add_site(print.format), index_constant(std::ssize(print.values))};
    for (const Expr &value : print.values) {
      line.push_back(index_constant(int64_t(value.dtype())));
      line.push_back(as_word(shallow(value)));
    }
    Expr start = make_variable("start", i64);
    emit(Atomic{AtomicOp::Add, start, log_.words, word(DeviceLog::used),
                index_constant(std::ssize(line))});
    emit(If{lt(cast(u64, start), DeviceLog::room), build([&] {
              int64_t next = DeviceLog::lines;
              for (const Expr &value : line) emit(Store{log_.words, {start + next++}, value});
            })});
  }

  void unless(const Expr &condition, const Body &emit_rare_case) {
    emit(If{~fold(Op::Likely, {shallow(condition)}), build(emit_rare_case)});
  }

  /// Returns the number by which the host knows the new site.
  Expr add_site(const std::string &text) {
    log_.sites.push_back({location(), text});
    return log_.first_site + (std::ssize(log_.sites) - 1);
  }

  static Exprs word(uint64_t index) { return {index_constant(int64_t(index))}; }

  KernelLog &log_;
};

bool is_failing_launch(const Stmt &stmt) {
  auto ends_thread = [](const Stmt &inner) { return inner.as<Require>() || inner.as<Exit>(); };
  return is_launch(stmt) && any_stmt(stmt.get<Launch>().body, ends_thread);
}

class LogLowerer final : public KernelRewriter {
public:
  using KernelRewriter::KernelRewriter;

private:
  void visit(const Stmt &stmt) override {
    if (const auto *branch = stmt.as<If>()) {
      bool before = may_stop_;
      Block then_body = rewrite(branch->then_body);
      bool after_then = std::exchange(may_stop_, before);
      emit(If{branch->condition, std::move(then_body), rewrite(branch->else_body)});
      may_stop_ |= after_then;
      return;
    }
    // A loop's later iterations follow all of its launches.
    if (is_loop(stmt) || is_launch(stmt))
      may_stop_ = may_stop_ || any_stmt({stmt}, is_failing_launch);
    KernelRewriter::visit(stmt);
  }

  Launch rewrite_kernel(const Launch &given) override {
    KernelSignature kernel = signature_of(given);
    if (kernel.log || !(may_stop_ || effects(given.body).has_side_effects())) return given;
    KernelLog log{make_memory("log", i64, 1), make_variable("first_site", i64),
                  make_variable("ticket", i64), may_stop_};
    Launch launch = given;
    launch.body = LogWriter(log).lower(given.body, location());
    kernel.log = std::move(log);
    launch.kernel = std::move(kernel);
    return launch;
  }

  bool may_stop_ = false; ///< A kernel that can fail may have been launched by now.
};

} // namespace

Function lower_log(const Function &function, PassContext &context) {
  return LogLowerer(context).rewrite(function);
}

} // namespace heddle::ir
