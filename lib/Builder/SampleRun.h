#pragma once

#include "IR/Interface.h"
#include "Support/Scalars.h"

#include <unordered_map>
#include <unordered_set>

namespace heddle::detail {

/// Evaluates finished IR with made-up arguments, through the first iteration of each loop and the
/// first thread of each launch. It is conservative: what it reports does happen in that call, and
/// it reports nothing where a value is unknown.
class SampleRun {
public:
  SampleRun(const ir::Interface &, const ir::Block &body);

  bool reaches(const ir::Stmt &stmt) const { return reached_.contains(&stmt); }
  /// True if this For is reached and has a second iteration.
  bool repeats(const ir::Stmt &loop) const { return repeating_.contains(&loop); }

private:
  using Sample = std::optional<Bits>;

  /// These give false if a jump may skip what follows.
  bool run(const ir::Block &);
  bool run(const ir::Stmt &);
  bool run(const ir::If &);

  void run_first_iteration(const ir::Stmt &, const ir::For &);
  void run_first_thread(const ir::Launch &);
  void forget_what_it_writes(const ir::Block &);
  Sample load(const ir::Load &);
  Sample sample(const ir::Expr &);

  std::unordered_map<ir::Expr, Sample> samples_;
  std::unordered_map<ir::Memory, Sample> cells_;
  std::unordered_set<ir::Memory> inputs_;
  std::unordered_set<const ir::Stmt *> reached_, repeating_;
};

} // namespace heddle::detail
