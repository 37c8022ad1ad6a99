// coalesce-accesses: joins a thread's loads, or stores, of neighbouring elements into one access.
//
// Needs kernels. Leaves wide accesses of a power of two elements, up to the chip's widest. Loads
// move up to the first of them and stores down to the last, where nothing between conflicts.
//
//   load a = A[i]
//   store B[i] = a             =>    wide load a, b = A[i]
//   load b = A[add(i, 1)]            wide store B[i] = a, b
//   store B[add(i, 1)] = b
#include "Analysis/Linear.h"
#include "IR/Fold.h"
#include "IR/Loops.h"
#include "IR/Walk.h"
#include "Transforms/Gpu/KernelRewriter.h"

#include <list>
#include <map>
#include <set>

namespace heddle::ir {
namespace {

/// Keeps the search linear.
constexpr size_t max_open_rows = 16;

/// For each member of a wide access: that access if it takes the member's place, else nothing.
using Replacements = std::unordered_map<const Stmt *, std::optional<WideAccess>>;

/// Loads, or stores, whose indices differ only by a constant in the last one.
struct Row {
  Memory memory;
  const Exprs *indices; ///< Of the member that opened the row.
  bool stores;
  std::map<int64_t, const Stmt *> members; ///< By that constant.
  std::set<int64_t> overwritten;           ///< No later load of these may move up.

  std::optional<int64_t> offset_of(const Exprs &other) const {
    int64_t offset = 0;
    for (size_t d = 0; d < other.size(); ++d) {
      if (other[d].dtype() != i64) return std::nullopt;
      Linear distance = Linear::difference(other[d], (*indices)[d]);
      if (offset != 0 || !distance.terms.empty()) return std::nullopt;
      offset = distance.constant;
    }
    return offset;
  }
};

/// Finds the wide accesses among the statements of one block.
class RowFinder {
public:
  RowFinder(const std::unordered_set<Memory> &locals, int64_t widest_bytes, Replacements &found)
      : locals_(locals), widest_bytes_(widest_bytes), found_(found) {}

  void search(const Block &block) {
    for (const Stmt &stmt : block) {
      if (stmt.as<Load>() || stmt.as<Store>())
        for_each_access(stmt, [&](const Access &access) { visit_access(stmt, access); });
      else if (!rows_.empty() && !stmt.as<Let>())
        walk({stmt}, [&](const Stmt &inner) { visit_other(inner); });
    }
    close_if([](const Row &) { return true; });
  }

private:
  /// A local array should end up in registers, where width gains nothing.
  bool may_join(const Access &access) const {
    return !access.mask && !access.indices.empty() && access.indices[0].dtype() == i64 &&
           access.memory.type() != Type(boolean) && !locals_.contains(access.memory);
  }

  void visit_access(const Stmt &stmt, const Access &access) {
    bool stores = access.writes(), needs_row = may_join(access);
    close_if([&](Row &row) {
      if (row.memory != access.memory) return false;
      std::optional<int64_t> offset = row.offset_of(access.indices);
      if (!offset) return stores || row.stores;
      bool is_taken = row.members.contains(*offset);
      if (stores && !row.stores) row.overwritten.insert(*offset);
      if (needs_row && stores == row.stores && !is_taken && !row.overwritten.contains(*offset)) {
        row.members[*offset] = &stmt;
        needs_row = false;
      }
      return is_taken && row.stores;
    });
    if (!needs_row) return;
    Row row{access.memory, &access.indices, stores, {{0, &stmt}}};
    // The stores of an open row may yet move down past this load.
    for (const Row &open : rows_)
      if (!stores && open.stores && open.memory == row.memory)
        for (const auto &[offset, store] : open.members)
          row.overwritten.insert(
              int64_t(Bits(offset) - Bits(open.offset_of(access.indices).value_or(0))));
    rows_.push_back(std::move(row));
    if (rows_.size() > max_open_rows) {
      cut(rows_.front());
      rows_.pop_front();
    }
  }

  void visit_other(const Stmt &stmt) {
    Effects does = effects(stmt);
    bool closes_all = does.barrier || does.atomic || does.has_side_effects() || is_jump(stmt);
    close_if([&](const Row &row) {
      return closes_all || any_access(stmt, [&](const Access &access) {
               return access.memory == row.memory && (row.stores || access.writes());
             });
    });
  }

  template <class Test> void close_if(const Test &test) {
    rows_.remove_if([&](Row &row) {
      bool closes = test(row);
      if (closes) cut(row);
      return closes;
    });
  }

  /// Cuts a row into runs of consecutive elements.
  void cut(const Row &row) {
    size_t widest = std::max<int64_t>(widest_bytes_ / bytes(row.memory.type().element), 1);
    for (auto next = row.members.begin(); next != row.members.end();) {
      std::vector<const Stmt *> run;
      for (auto each = next; each != row.members.end() && run.size() < widest &&
                             Bits(each->first) - next->first == run.size();
           ++each)
        run.push_back(each->second);
      run.resize(std::bit_floor(run.size()));
      std::advance(next, run.size());
      if (run.size() > 1) join(row, run);
    }
  }

  void join(const Row &row, const std::vector<const Stmt *> &run) {
    // The statements of one block lie in memory in their order.
    auto site = row.stores ? std::ranges::max_element(run) : std::ranges::min_element(run);
    WideAccess wide{row.memory};
    for_each_access(**site, [&](const Access &access) { wide.indices = access.indices; });
    wide.indices.back() = wide.indices.back() - (site - run.begin());
    for (const Stmt *member : run) {
      if (row.stores)
        wide.values.push_back(member->get<Store>().value);
      else
        wide.variables.push_back(member->get<Load>().variable);
      found_[member] = std::nullopt;
    }
    found_[*site] = std::move(wide);
  }

  const std::unordered_set<Memory> &locals_;
  int64_t widest_bytes_;
  Replacements &found_;
  std::list<Row> rows_;
};

class BodyCoalescer final : public Rewriter {
public:
  BodyCoalescer(const Block &body, int64_t widest_bytes) {
    std::unordered_set<Memory> locals;
    walk(body, [&](const Stmt &stmt) {
      if (const auto *allocate = stmt.as<Allocate>(); allocate && allocate->scope == Scope::Local)
        locals.insert(allocate->memory);
    });
    RowFinder finder(locals, widest_bytes, replacements_);
    finder.search(body);
    walk(body, [&](const Stmt &stmt) {
      for_each_block(stmt, [&](const Block &inner) { finder.search(inner); });
    });
  }

private:
  void visit(const Stmt &stmt) override {
    auto found = replacements_.find(&stmt);
    if (found == replacements_.end()) return Rewriter::visit(stmt);
    if (const std::optional<WideAccess> &wide = found->second) emit(*wide);
  }

  Replacements replacements_;
};

class AccessCoalescer final : public KernelRewriter {
public:
  using KernelRewriter::KernelRewriter;

private:
  Launch rewrite_kernel(const Launch &given) override {
    Launch launch = given;
    launch.body = BodyCoalescer(given.body, chip_.costs.widest_access_bytes).rewrite(given.body);
    return launch;
  }
};

} // namespace

Function coalesce_accesses(const Function &function, PassContext &context) {
  return AccessCoalescer(context).rewrite(function);
}

} // namespace heddle::ir
