// Builds one random kernel. Its functions are split over the files of this folder, by topic.
//
// Two rules keep a seed's kernel the same under any C++ compiler, and folded or not: no C++
// expression makes two calls that declare things, and no choice depends on whether a Value folded.
#pragma once

#include "Generator/Operations.h"
#include "Generator/Shapes.h"
#include "heddle/Builder/IRBuilder.h"

#include <deque>

namespace heddle::fuzz {

/// What to declare a buffer with, given the extents of its shape.
Values buffer_extents(const Shape &, const Values &extents);

/// The features stand in the order of Reduce.
inline Reduce combiner_of(Feature how) { return Reduce(int(how) - int(Feature::Sum)); }

class Generator {
public:
  Generator(Dice, Kernels, Coverage &, bool unfolded, bool has_hazards);

  Function build();
  /// For the function that was built.
  std::vector<Call> make_calls() const;
  bool inserts_barriers() const { return insert_barriers_; }
  int risky_accesses() const { return risky_accesses_; }

private:
  // Each thing in scope has a key for Dice::find.

  struct Known {
    uint64_t key;
    Value value;
  };

  struct Variable {
    uint64_t key;
    std::unique_ptr<Var> var;
    int level; ///< How many independent loops stand around it.
  };

  /// An open loop, or an axis of the open launch.
  struct Counter {
    uint64_t key;
    Value position; ///< In the domain, and another in each iteration.
    Domain domain;
    Loop kind;
    bool is_uniform = false; ///< The threads that reach a statement together agree on the position.
    bool takes_jumps = true;
    std::optional<Value> bound_test; ///< The loop's variable, compared with one of its bounds.
  };

  /// What keeps the threads of a block from racing on an array.
  enum class Order { Claims, Lockstep, Barriers };

  /// An array of the kernel that is being generated, and what decides how it may be accessed.
  struct KernelArray {
    uint64_t key;
    Buffer buffer;
    Shape shape;
    Values extents; ///< One for each of the shape's dimensions.
    bool is_input;
    int level;
    bool is_allocated = false;
    std::optional<Value> is_set; ///< Of one that is not always initialised.

    Order order = Order::Claims;
    bool is_shared = false;
    /// For each dimension of a common array, the index that spreads the threads over it, if any.
    std::vector<std::optional<Counter>> owners;

    bool is_common() const { return order != Order::Claims; }
    bool has_owner(size_t dimension) const { return is_common() && owners[dimension]; }
  };

  struct Launch {
    Counter block, thread; ///< Their numbers, with x counting fastest.
    Value threads;         ///< How many a block has.
    std::vector<Counter> thread_axes;
    size_t axes = 0;
    bool fills_domains = true; ///< There is a thread for each number of their domains.
    bool is_together = true;   ///< All threads of a block reach this statement, or none.
  };

  /// What must hold for an access to be in bounds.
  using Guards = Values;

  /// In one dimension of an array, the `scale` subscripts that this iteration of an independent
  /// loop has to itself. Without a claim, the whole loop only reads the array.
  struct Claim {
    const KernelArray *array;
    size_t dimension;
    Value first;
    Guards guards;
  };

  struct Place {
    Buffer buffer;
    Values indices;
    Guards guards;
  };

  struct Record {
    Buffer buffer;
    Values row;

    Element operator[](const Value &field) const {
      Values indices = row;
      indices.push_back(field);
      return buffer.at(indices);
    }
  };

  /// Forgets, at its end, all that came into scope during its life.
  class Frame;
  class Probe;
  class Tiles;
  class Vectors;

  struct Choice {
    Feature feature;
    int weight;
  };

  // Generate.cpp
  Feature choose(Dice, std::initializer_list<Choice>);
  DType some_type(Dice, bool integer = false) const;
  Domain some_domain(Dice, int64_t room, bool constant = false) const;
  Shape some_shape(Dice, int64_t room, bool constant = false) const;
  Value extent_of(const Domain &) const;
  Values extents_of(const Shape &) const;
  KernelArray declare(Dice, Parameter::Kind, DType, const Shape &);
  void note_work(int64_t work, const Shape & = {});

  // Expressions.cpp
  Value expression(Dice, DType, int depth = 2);
  Value casts(Dice, DType, int depth);
  Value bounded(Dice);
  Value condition(Dice);
  Value arithmetic(Dice, DType, int depth = 2);
  Value leaf(Dice, DType);
  Value operation(Dice, DType, int depth);
  Value apply(ir::Op, DType result, Values operands, bool second_spelling = false);
  Value adapt(const Value &, DType);
  Value remember(Dice, const Value &);

  // Patterns.cpp
  struct Theme;
  Value tangle(Dice, DType);
  Value variation(Dice, const Theme &, DType, int depth);
  Value rule_instance(Dice, DType);
  Value comparison(Dice, const Value &, const Value &);
  Value retest(Dice, DType);
  Value bit_test(Dice);
  void twin(Dice, ir::Op, DType result, Values operands);

  // Accesses.cpp
  Value load(Dice, DType);
  void store(Dice, const KernelArray &);
  void store_same_value(Dice);
  Record declare_record(Dice, int64_t length);
  void update_row(Dice);
  void store_record(Dice);
  void prefetch(Dice);
  void observe(Dice, const Value &);
  void allocate(Dice);
  KernelArray allocation(Dice, Feature form, DType, const Shape &);
  void allocate_unset(Dice);
  void initialise(Dice, const KernelArray &, const Values &subscripts);
  Value read(Dice, const Place &);
  Place declare_per_iteration(Dice, Parameter::Kind, DType);
  void when(const Guards &, const Body &);

  // Subscripts.cpp
  Place locate(Dice, const KernelArray &);
  Values indices(Dice, const KernelArray &, const Values &subscripts);
  Values flattened(const KernelArray &, const Values &subscripts);
  Value subscript(Dice, const KernelArray &, size_t dimension, Guards &);
  Value own_subscript(Dice, const Dimension &, const Counter &, Guards &);
  Value within(Dice, const Dimension &, const Value &first);
  Value confine(Dice, const Value &, const Value &extent);
  void claim_arrays(Dice, const Counter &);
  bool is_writable(const KernelArray &) const;

  // Statements.cpp
  /// With a type, it ends in an expression and gives that.
  Value block(Dice, int size, std::optional<DType> = {});
  void statement(Dice, int size);
  void ordinary_statement(Dice, int size);
  void keep(Dice, const Value &);
  void declare_variable(Dice);
  void assign(Dice, Var &);
  void jump(Dice, int size, Feature);
  Value choice(Dice, DType, int size);

  // Loops.cpp
  /// Positions in a domain, from `first` up to `last`, which is left out. The loop's variable is
  /// the position plus `origin`.
  struct Range {
    Value origin, first, last;
  };
  Loop loop_kind(Dice, const Domain &);
  Range range(Dice, const Domain &);
  Value iteration(Dice, int size, const Counter &, std::optional<DType> = {});
  void for_loop(Dice, int size);
  void counted_loop(Dice, const Domain &, Loop, const std::function<void(const Counter &)> &);
  void while_loop(Dice, int size);
  Value reduction(Dice, int size);
  /// The term is handed its position, which is the index less `origin`.
  Value reduce(Dice, DType, const Value &first, const Value &last, Loop, const Value &origin,
               const std::function<Value(const Value &)> &term);
  Feature some_reduction(Dice, DType);
  bool takes_own_reducer(Dice);
  Value order_free(Dice, Feature how, const Value &term, const Value &position);
  int64_t work() const;
  int level() const;
  /// Then all threads would share a Global allocation.
  bool is_in_launch() const { return launch_ || kernels_ == Kernels::Tiles; }
  size_t loop_depth() const { return counters_.size() - (launch_ ? launch_->axes : 0); }

  // Atomics.cpp
  void atomic(Dice, const KernelArray *);
  KernelArray declare_tally(Dice, DType);

  // Effects.cpp
  void reach_out(Dice);
  Buffer table(Dice, DType, int64_t count);
  Value look_up(Dice, DType);
  Value compaction(Dice, int size);

  // Hazards.cpp
  bool wants_probe(Dice) const;
  bool lacks_hazard() const { return hazards_ == 0 && max_hazards_ > 0; }
  Value slip(Dice);
  void stray(Dice, const KernelArray &, Values &indices);

  // Probe.cpp
  void probe(Dice);

  // Miscompiles.cpp
  void miscompiled_loop(Dice);

  // Each of these has a file of its own, and adds a loop with its own arguments.
  void widening_sum(Dice);
  void invariant_division(Dice);
  void bounded_extremes(Dice);
  void best_position(Dice);

  // Launches.cpp
  struct PlannedAxis;
  void host_code(Dice);
  void phase(Dice, int size);
  std::vector<PlannedAxis> plan_axes(Dice, int64_t room);
  Value axis_extent(const PlannedAxis &);
  void launch(Dice, int size, const std::vector<PlannedAxis> &);
  void launch_body(Dice, int size);

  // Threads.cpp
  bool thread_statement(Dice, int size);
  void uniform_loop(Dice, int size);
  Value uniform(Dice);
  Value uniform_condition(Dice);
  Value thread_condition(Dice);
  Value warp_operation(Dice, DType, int depth);

  // Divergence.cpp
  void divergent_body(Dice, int size);
  void divergent_block(Dice, int size, Var &trace);
  void divergent_statement(Dice, int size, Var &trace);
  void divergent_loop(Dice, Feature form, const Body &);
  Value parting(Dice, const Var &trace);

  // Common.cpp
  void declare_common(Dice);
  void initialise_together(Dice, const KernelArray &, bool fits_threads);
  Value thread_subscript(Dice, const KernelArray &, size_t dimension, bool is_own, Guards &);
  Place locate_own(Dice, const KernelArray &);
  void ordered(const KernelArray &, const Body &write);
  void store_common(Dice, const KernelArray &);
  void store_common_constant(Dice, const KernelArray &);

  Dice dice_;
  Kernels kernels_;
  Coverage &coverage_;
  bool unfolded_;
  bool insert_barriers_;
  IRBuilder b_;

  /// A fault in one corner hides among all the others, so half the kernels keep to one: arithmetic
  /// on whole arrays, or control flow in lanes.
  Feature style_;
  /// Multiplies the odds of the plainest subscripts, ranges and layouts.
  int plainness_;
  std::vector<DType> palette_;
  Domain short_, long_, small_, large_;
  std::optional<Value> short_size_, long_size_;
  int64_t long_limit_ = 0;
  /// The most iterations or elements that there are for each number of the long domain.
  int64_t long_weight_ = 1;
  std::vector<Parameter> parameters_;
  std::optional<Launch> launch_;

  int hazards_ = 0, max_hazards_ = 0;
  bool has_strays_ = false; ///< Instead of probes.
  int risky_accesses_ = 0;

  // Deques, because a thing must stay where it is while more come into scope.
  std::deque<Known> arguments_, values_;
  std::deque<Known> results_; ///< To be stored to outputs where their scope ends.
  std::deque<Variable> variables_;
  std::deque<KernelArray> arrays_;
  std::deque<Counter> counters_;
  std::deque<Claim> claims_;
};

class Generator::Frame {
public:
  explicit Frame(Generator &generator)
      : values(generator.values_), results(generator.results_), variables(generator.variables_),
        arrays(generator.arrays_), counters(generator.counters_), claims(generator.claims_) {}

  template <class T> struct Mark {
    explicit Mark(std::deque<T> &list) : list(list), first(list.size()) {}
    Mark(const Mark &) = delete;
    ~Mark() {
      while (list.size() > first) list.pop_back();
    }
    std::deque<T> &list;
    size_t first; ///< Of those that the frame added.
  };

  Mark<Known> values, results;
  Mark<Variable> variables;
  Mark<KernelArray> arrays;
  Mark<Counter> counters;
  Mark<Claim> claims;
};

/// `place = value`, or one of the compound assignments that the type has.
template <class Target>
void assign_to(Dice dice, Target &&place, const Value &value, Coverage &coverage) {
  DType type = value.dtype();
  int64_t form = dice["compound"].one_in(2)
                     ? dice["operator"].between(is_float(type) ? 4 : 1, type == boolean ? 3 : 7)
                     : 0;
  if (form > 0) coverage.count(Feature::Update);
  switch (form) {
  case 1: return std::forward<Target>(place) ^= value;
  case 2: return std::forward<Target>(place) |= value;
  case 3: return std::forward<Target>(place) &= value;
  case 4:
  case 5: return std::forward<Target>(place) += value;
  case 6: return std::forward<Target>(place) -= value;
  case 7: return std::forward<Target>(place) *= value;
  default: return std::forward<Target>(place) = Operand(value);
  }
}

} // namespace heddle::fuzz
