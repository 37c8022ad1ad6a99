#include "Backends/Llvm/Emit/CoalescedAccesses.h"

#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Walk.h"

#include <algorithm>
#include <list>
#include <map>
#include <set>

namespace heddle::codegen {

using namespace ir;

namespace {

constexpr int widest_bytes = 16;
/// Keeps the search linear.
constexpr size_t max_open_rows = 16;

/// Loads, or stores, whose indices differ only by a constant in the last one.
struct Row {
  const Stmt *first;
  std::map<int64_t, const Stmt *> members; ///< By that constant.
  std::set<int64_t> overwritten;           ///< No later load of these may move up.

  const Memory &memory() const { return *accessed_memory(*first); }
  bool stores() const { return first->as<Store>(); }

  std::optional<int64_t> offset_of(const Stmt &access) const {
    const Exprs &own = *accessed_indices(*first), &other = *accessed_indices(access);
    int64_t offset = 0;
    for (size_t d = 0; d < own.size(); ++d) {
      Linear distance = Linear::difference(other[d], own[d]);
      if (offset != 0 || !distance.terms.empty()) return std::nullopt;
      offset = distance.constant;
    }
    return offset;
  }
};

bool may_join(const Stmt &stmt) {
  const Expr &mask = stmt.as<Load>() ? stmt.get<Load>().mask : stmt.get<Store>().mask;
  return !mask && !accessed_indices(stmt)->empty() &&
         accessed_memory(stmt)->type() != Type(boolean);
}

class RunFinder {
public:
  explicit RunFinder(const Block &block) {
    for (const Stmt &stmt : block) {
      if (stmt.as<Load>() || stmt.as<Store>())
        visit_access(stmt);
      else if (!rows_.empty() && !stmt.as<Let>())
        walk({stmt}, [&](const Stmt &inner) { visit_other(inner); });
    }
    close_if([](const Row &) { return true; });
  }

  CoalescedAccesses runs;

private:
  void visit_access(const Stmt &stmt) {
    bool stores = stmt.as<Store>(), waits = may_join(stmt);
    close_if([&](Row &row) {
      if (row.memory() != *accessed_memory(stmt)) return false;
      std::optional<int64_t> offset = row.offset_of(stmt);
      if (!offset) return stores || row.stores();
      bool is_taken = row.members.contains(*offset);
      if (stores && !row.stores()) row.overwritten.insert(*offset);
      if (waits && stores == row.stores() && !is_taken && !row.overwritten.contains(*offset)) {
        row.members[*offset] = &stmt;
        waits = false;
      }
      return is_taken && row.stores();
    });
    if (!waits) return;
    Row row{&stmt, {{0, &stmt}}};
    // The stores of an open row may yet move down past this load.
    for (const Row &open : rows_)
      if (!stores && open.stores() && open.memory() == row.memory())
        for (const auto &[offset, store] : open.members)
          row.overwritten.insert(int64_t(Bits(offset) - Bits(open.offset_of(stmt).value_or(0))));
    rows_.push_back(std::move(row));
    if (rows_.size() > max_open_rows)
      close_if(
          [&](const Row &row) { return &row == &rows_.front() && rows_.size() > max_open_rows; });
  }

  void visit_other(const Stmt &stmt) {
    const Memory *memory = accessed_memory(stmt);
    bool parts_all =
        stmt.as<Barrier>() || stmt.as<Atomic>() || is_jump(stmt) || has_side_effects(stmt);
    close_if([&](const Row &row) {
      return parts_all || (memory && row.memory() == *memory && (row.stores() || !stmt.as<Load>()));
    });
  }

  template <class Test> void close_if(const Test &test) {
    for (auto row = rows_.begin(); row != rows_.end();) {
      if (!test(*row)) {
        ++row;
        continue;
      }
      cut_into_runs(*row);
      row = rows_.erase(row);
    }
  }

  void cut_into_runs(const Row &row) {
    size_t widest = widest_bytes / bytes(row.memory().type().element);
    for (auto next = row.members.begin(); next != row.members.end();) {
      CoalescedAccess run;
      for (auto each = next; each != row.members.end() && run.members.size() < widest &&
                             Bits(each->first) - next->first == run.members.size();
           ++each)
        run.members.push_back(each->second);
      run.members.resize(std::bit_floor(run.members.size()));
      std::advance(next, run.members.size());
      if (run.members.size() == 1) continue;

      // Statements of one block lie in order.
      auto site = row.stores() ? std::ranges::max_element(run.members)
                               : std::ranges::min_element(run.members);
      run.site = *site;
      run.indices = *accessed_indices(*run.site);
      run.indices.back() = run.indices.back() - (site - run.members.begin());
      auto shared = std::make_shared<const CoalescedAccess>(std::move(run));
      for (const Stmt *member : shared->members) runs[member] = shared;
    }
  }

  std::list<Row> rows_;
};

} // namespace

CoalescedAccesses find_coalesced_accesses(const Block &block) { return RunFinder(block).runs; }

} // namespace heddle::codegen
