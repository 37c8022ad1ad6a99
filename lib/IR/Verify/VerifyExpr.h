// The half of the verifier that knows expressions, and which variables are visible.
#pragma once

#include "IR/Nodes.h"
#include "Support/Fail.h"

#include <memory_resource>
#include <unordered_map>

namespace heddle::ir {

class ExprVerifier {
public:
  /// What a use must know of an expression. With this, a shared node is checked only once, however
  /// many blocks use it.
  struct Facts {
    int block = 0; ///< The innermost block that declares one of its variables.
    bool has_vectors = false;
    /// The reduction cell whose unfinished value it depends on, if any.
    const MemoryNode *partial = nullptr;
  };

  /// Faults are reported at `where`, which must live until the next call.
  void move_to(const Location &where) { where_ = &where; }
  const Location &where() const { return *where_; }
  /// Out of line, so that messages take no room in the frames of a deep walk.
  template <class... Parts> [[noreturn, gnu::noinline]] void refuse(const Parts &...parts) const {
    fail(*where_, parts...);
  }

  /// Blocks are numbered as they open, so of two open ones the inner has the greater number.
  int open_block();
  void close_block(int block) { open_[block] = false; }
  bool is_open(int block) const { return open_[block]; }

  void check_lanes(Type) const;
  void declare(const Expr &variable, Type expected, int block, const MemoryNode *partial = nullptr);
  /// Checks an expression that is evaluated here.
  Facts use(const Expr &);
  [[noreturn]] void refuse_partial(const MemoryNode &cell) const;

private:
  Facts facts_of(const Expr &);
  void check_operation(const Expr &) const;
  [[noreturn]] void refuse_invisible(const Expr &) const;

  const Location *where_ = nullptr;
  std::vector<bool> open_ = {true};
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<const ExprNode *, Facts> facts_{&arena_};
};

} // namespace heddle::ir
