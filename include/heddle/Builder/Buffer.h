#pragma once

#include "heddle/Builder/Value.h"
#include "heddle/IR/Stmt.h"

#include <concepts>
#include <initializer_list>
#include <span>

namespace heddle {

namespace detail {
struct BufferState;
class Box;
} // namespace detail

namespace ir {
enum class AtomicOp;
} // namespace ir

/// One integer a dimension: `{rows, 4}`, or a `Values`.
class Extents {
public:
  Extents(std::initializer_list<Operand> list) : operands_(list) {}
  Extents(const Values &values, detail::Site site = detail::Site::current()) {
    for (const Value &value : values) operands_.emplace_back(value, site);
  }

private:
  friend class Buffer;
  friend class detail::Call;
  std::vector<Operand> operands_;
};

/// What `A[i]` gives. As a temporary it can be stored to. With a name, as in `auto x = A[i]`, it is
/// the Value that was read, and assigning rebinds it.
class HEDDLE_API Element : public Value {
public:
  Element(const Element &other, detail::Site site = detail::Site::current())
      : Value(other, site), array_(other.array_), indices_(other.indices_) {}

  void operator=(Value) &; // NOLINT(bugprone-derived-method-shadowing-base-method)

  void operator=(Operand x) && { store(x); }
  void operator=(const Element &other) && { store(Operand(other, site())); } // NOLINT: a store
  void operator+=(Operand x) && { update(ir::Op::Add, x); }
  void operator-=(Operand x) && { update(ir::Op::Sub, x); }
  void operator*=(Operand x) && { update(ir::Op::Mul, x); }
  void operator/=(Operand x) && { update(ir::Op::Div, x); }
  void operator%=(Operand x) && { update(ir::Op::Rem, x); }
  void operator&=(Operand x) && { update(ir::Op::And, x); }
  void operator|=(Operand x) && { update(ir::Op::Or, x); }
  void operator^=(Operand x) && { update(ir::Op::Xor, x); }
  void operator<<=(Operand x) && { update(ir::Op::Shl, x); }
  void operator>>=(Operand x) && { update(ir::Op::Shr, x); }

private:
  friend class Buffer;
  friend class IRBuilder;
  Element(Value loaded, std::shared_ptr<const detail::BufferState> array, ir::Exprs indices)
      : Value(std::move(loaded)), array_(std::move(array)), indices_(std::move(indices)) {}
  const detail::BufferState &place(detail::Call &) const;
  const detail::BufferState &target(detail::Call &) const;
  void store(const Operand &);
  void update(ir::Op, const Operand &);
  Value atomic(detail::Call, ir::AtomicOp, const Operand *value = nullptr,
               const Operand *expected = nullptr) const;

  std::shared_ptr<const detail::BufferState> array_;
  ir::Exprs indices_;
};

class Tile;

/// An array: an argument of the kernel, or an allocation. A copy names the same memory. Like a
/// Value, it may be used until the scope in which it was made or rebound closes.
class HEDDLE_API Buffer : public detail::Handle {
public:
  /// Empty; using it is an error.
  Buffer() noexcept : Handle(nullptr, {}) {}
  Buffer(const Buffer &other, detail::Site site = detail::Site::current()) noexcept
      : Handle(other, site), array_(other.array_) {}
  Buffer(Buffer &&other, detail::Site site = detail::Site::current()) noexcept
      : Handle(std::move(other), site), array_(other.array_) {} // NOLINT: `other` stays usable
  Buffer &operator=(Buffer other) &;

  /// An element. There is one index a dimension, of any integer type.
  Element operator[](Operand index) const { return element({&index, 1}, index.site()); }
  template <std::convertible_to<Operand>... More>
  Element operator()(Operand first, const More &...more) const {
    const Operand indices[] = {first, Operand(more, first.site())...};
    return element(indices, first.site());
  }
  Element at(const Values &indices, detail::Site site = detail::Site::current()) const {
    return element(Extents(indices, site).operands_, site);
  }

  /// The box of elements that starts at `origin`.
  Tile tile(Extents origin, Extents shape, detail::Site = detail::Site::current()) const;

  DType dtype(detail::Site = detail::Site::current()) const;
  /// The extents, each an i64.
  Values shape(detail::Site = detail::Site::current()) const;

private:
  friend class IRBuilder;
  friend class Tile;
  friend class detail::BuilderCore;
  Buffer(std::shared_ptr<const detail::BufferState> array, detail::BuilderState &owner,
         detail::Site site)
      : Handle(&owner, site), array_(std::move(array)) {}
  const detail::BufferState &use(detail::Call &) const;
  Element element(std::span<const Operand> indices, detail::Site) const;

  std::shared_ptr<const detail::BufferState> array_;
};

/// A box of a buffer's elements.
class HEDDLE_API Tile {
public:
  /// Empty; using it is an error.
  Tile() = default;
  /// The whole buffer.
  Tile(const Buffer &, detail::Site = detail::Site::current());

private:
  friend class Buffer;
  friend class IRBuilder;
  friend class detail::BuilderCore;
  detail::Box box(detail::Call &, std::string_view operation) const;

  // The buffer's handle is bound with the tile, so its checks cover the box too.
  Buffer buffer_;
  ir::Exprs origin_;
  ir::Exprs shape_;
};

} // namespace heddle
