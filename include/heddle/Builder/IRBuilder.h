#pragma once

#include "heddle/Builder/Buffer.h"
#include "heddle/Builder/Operations.h"
#include "heddle/Builder/Var.h"
#include "heddle/IR/Function.h"
#include "heddle/Support/HostFunction.h"
#include "heddle/Support/Layout.h"

#include <functional>

namespace heddle {

/// How `IRBuilder::reduce` and `warp_reduce` combine their terms.
enum class Reduce { Sum, Product, Min, Max, And, Or };

/// The author's own way to combine one value, or several at once. `combine` must be pure,
/// associative and commutative, and `identity` must change nothing; it also gives the types.
struct Reducer {
  Values identity;
  std::function<Values(const Values &, const Values &)> combine;

  /// The terms are a value of this type and its i64 index. The result is the first NaN, or else the
  /// first greatest value; "first" means with the least index.
  HEDDLE_API static Reducer argmax(DType);
  /// The same for the least value.
  HEDDLE_API static Reducer argmin(DType);
};

struct ReduceOptions {
  int dim = 0; ///< The dimension of the source that is combined away.
};

struct CopyOptions {
  /// What is copied where the source overhangs a global buffer; 0 unless given.
  std::optional<Operand> pad = {};
};

// The builder calls each of these once, at once, and records what it does.
using Body = std::function<void()>;
using Lazy = std::function<Operand()>;
using LoopBody = std::function<void(Value)>;
using LoopTerm = std::function<Operand(Value)>;

/// What `if_scope` gives, so that an `else_scope` can follow it directly.
class HEDDLE_API Else {
public:
  void else_scope(const Body &, detail::Site = detail::Site::current()) &&;

private:
  friend class IRBuilder;
  std::shared_ptr<const detail::Region> region_;
  std::optional<ir::Stmt> branch_;
};

/// Builds one kernel. Statements are added in the order in which the C++ runs.
///
///     IRBuilder b("scale");
///     Value n = b.size_var("n");
///     Buffer X = b.output("X", f32, {n});
///     b.for_range(0, n, Loop::Vectorize, [&](Value i) { X[i] *= 2; });
///     Function scale = b.finish();
///
/// A misuse is an Error at the caller's line. If a body throws, its scope, branch or loop is left
/// out, and building may go on. A builder serves one thread at a time.
class HEDDLE_API IRBuilder {
  using Site = detail::Site;

public:
  explicit IRBuilder(std::string_view name, Site = Site::current());
  IRBuilder(const IRBuilder &) = delete;
  IRBuilder &operator=(const IRBuilder &) = delete;
  ~IRBuilder();

  /// Ends the builder, and with it all of its handles.
  Function finish(Site = Site::current());

  // ---- Parameters. A kernel's arguments are its scalars, inputs and outputs, as declared.

  /// An i64 that each call reads off its arguments, so it must be a whole dimension of one. A call
  /// in which it exceeds `maximum` is refused.
  Value size_var(std::string_view name, std::optional<int64_t> maximum = {},
                 Site = Site::current());
  Value scalar(std::string_view name, DType, Site = Site::current());
  /// The extents may use only constants, sizes and scalars.
  Buffer input(std::string_view name, DType, Extents, Layout = Layout::Dense,
               Site = Site::current());
  /// An output may be read too.
  Buffer output(std::string_view name, DType, Extents, Layout = Layout::Dense,
                Site = Site::current());

  // ---- Memory. It lasts to the end of the scope that makes it.

  /// Dense and uninitialised. Shared memory and fragments can be used only in a launch.
  Buffer allocate(std::string_view name, DType, Extents, Scope, Site = Site::current());
  Var var(std::string_view name, DType, Operand initial);
  /// A read-only buffer of rank 1. The elements are copied, and become part of the kernel.
  template <Scalar T>
  Buffer table(std::string_view name, const std::vector<T> &elements, Site site = Site::current()) {
    if constexpr (std::is_same_v<T, bool>)
      return table_of_bytes(name, boolean, std::string(elements.begin(), elements.end()), site);
    else
      return table_of_bytes(
          name, dtype_of<T>,
          {reinterpret_cast<const char *>(elements.data()), elements.size() * sizeof(T)}, site);
  }
  /// A hint that the tile will be read soon. It may lie out of bounds.
  void prefetch(const Tile &, Site = Site::current());

  // ---- Control flow

  void scope(const Body &, Site = Site::current());
  Else if_scope(Operand condition, const Body &);
  /// Runs only the arm that the condition picks, and gives its value.
  Value if_then_else(Operand condition, const Lazy &if_true, const Lazy &if_false);

  /// Counts an i64 from `begin` towards `end`, which it leaves out. The bounds and the step, of
  /// either sign, are read once.
  void for_range(Operand begin, Operand end, const LoopBody &);
  void for_range(Operand begin, Operand end, Loop, const LoopBody &);
  void for_range(Operand begin, Operand end, Operand step, const LoopBody &);
  void for_range(Operand begin, Operand end, Operand step, Loop, const LoopBody &);
  void while_loop(const Lazy &condition, const Body &, Site = Site::current());
  template <std::convertible_to<Operand> T> void while_loop(const T &, const Body &) {
    static_assert(detail::never<T>, "The condition is read anew for each iteration, so it must be "
                                    "a callable: b.while_loop([&] { return x < n; }, ...)");
  }
  /// Leaves the innermost loop, which may not be Parallel or Vectorize.
  void break_loop(Site = Site::current());
  void continue_loop(Site = Site::current());

  /// Combines the term of each index in [begin, end), in the terms' own type.
  Value reduce(Reduce, Operand begin, Operand end, Loop, const LoopTerm &);
  Values reduce(const Reducer &, Operand begin, Operand end, Loop,
                const std::function<Values(Value)> &);
  /// Writes the indices in [begin, end) that `keep` passes to the start of `out`, in order, and
  /// gives their count. It asks `keep` once for each. The call fails if `out` is too short.
  Value compact(Operand begin, Operand end, Loop, const Buffer &out, const LoopTerm &keep);

  /// Blames what the body adds, and its errors, on a place in the caller's own source, such as a
  /// query. It is not a scope.
  void at_location(std::string_view file, int line, const Body &, Site = Site::current());

  // ---- The world outside. Each acts once for each thread or iteration that reaches it.

  /// Unless the condition holds, the thread or iteration does nothing further, and the call throws
  /// an Error with this message.
  void require(Operand condition, std::string_view message);
  /// Writes a line to stdout, with a value in place of each "{}".
  void print(std::string_view format, const std::vector<Operand> &values = {},
             Site = Site::current());
  /// Gives `function(context, arguments...)`, or an empty Value if that is void. It may run on
  /// several threads at once, and what it throws reaches the kernel's caller. Not for GPUs.
  template <class Result, class... Args>
  Value call_host(Result (*function)(void *, Args...), void *context,
                  const std::vector<Operand> &arguments = {}, Site site = Site::current()) {
    static_assert((Scalar<Args> && ...) && (Scalar<Result> || std::is_void_v<Result>),
                  "After its context, a host function takes and gives only numbers, by value");
    std::optional<DType> result;
    if constexpr (Scalar<Result>) result = dtype_of<Result>;
    return call_untyped(
        {detail::invoke_host<Result, Args...>, reinterpret_cast<void (*)()>(function), context},
        result, {dtype_of<Args>...}, arguments, site);
  }

  // ---- Threads

  /// The index, an i64, on one axis of a launch. The first call in a scope opens the launch, which
  /// lasts to the end of that scope. Later ones add axes, with only pure expressions and `allocate`
  /// between them.
  Value thread_axis(Axis, Operand extent);
  /// Waits for the block's other threads. Shared memory needs none: the compiler adds them.
  void barrier(Site = Site::current());

  /// An i64 that the device fixes. It may size a Shared buffer.
  Value warp_size(Site = Site::current());
  /// The thread's place in its warp.
  Value lane(Site = Site::current());

  // These cover the lanes of a warp that reach them together.

  /// A u64 with the bit of each lane in which the condition holds.
  Value ballot(Operand condition);
  /// What another lane passes, or the caller's own value if that lane is missing or inactive.
  Value shuffle(Operand, Operand lane);
  Value shuffle_up(Operand, Operand delta);   ///< From `lane() - delta`.
  Value shuffle_down(Operand, Operand delta); ///< From `lane() + delta`.
  Value shuffle_xor(Operand, Operand mask);   ///< From `lane() ^ mask`.
  Value warp_reduce(Reduce, Operand);
  Values warp_reduce(const Reducer &, const Values &, Site = Site::current());

  // ---- Tiles. All threads of a block do each of these together, as if between two barriers.

  /// The two have one shape, extents of 1 aside. It converts as `cast` does.
  void copy(const Tile &from, const Tile &to, const CopyOptions & = {}, Site = Site::current());
  void fill(const Tile &, Operand);
  /// Runs the body once for each place in a box. The iterations must be independent.
  void for_each(Extents, const std::function<void(Value)> &, Site = Site::current());
  void for_each(Extents, const std::function<void(Value, Value)> &, Site = Site::current());
  void for_each(Extents, const std::function<void(Value, Value, Value)> &, Site = Site::current());
  /// Overwrites `to`, which has the shape of `from` without that dimension.
  void reduce(Reduce, const Tile &from, const Tile &to, const ReduceOptions &,
              Site = Site::current());
  void reduce(const Reducer &, const Tile &from, const Tile &to, const ReduceOptions &,
              Site = Site::current());

  // ---- Atomics, as in `b.atomic_add(A[i], 1)`. Each is relaxed, and gives the old value.

  Value atomic_add(Element &&, Operand);
  Value atomic_min(Element &&, Operand);
  Value atomic_max(Element &&, Operand);
  Value atomic_and(Element &&, Operand);
  Value atomic_or(Element &&, Operand);
  Value atomic_xor(Element &&, Operand);
  Value atomic_exchange(Element &&, Operand);
  Value atomic_load(Element &&, Site = Site::current());
  /// Stores `desired` if the element has the bits of `expected`.
  Value atomic_cas(Element &&, Operand expected, Operand desired);

private:
  friend class detail::BuilderCore;
  Buffer table_of_bytes(std::string_view name, DType, std::string_view bytes, Site);
  Value call_untyped(const detail::HostFunction &, std::optional<DType> result,
                     std::initializer_list<DType> parameters, const std::vector<Operand> &, Site);

  std::unique_ptr<detail::BuilderState> state_;
};

} // namespace heddle
