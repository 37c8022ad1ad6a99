// Emits expressions, each at its first use in a block.
#pragma once

#include "Analysis/Alignments.h"
#include "Analysis/Ranges.h"
#include "Backends/Llvm/Emit/FloatFacts.h"
#include "Backends/Llvm/Emit/VectorParts.h"
#include "Support/ScopedMap.h"

namespace heddle::codegen {

class ExprEmitter {
public:
  ExprEmitter(PartBuilder &builder, ir::Ranges &ranges, FloatFacts &floats,
              ir::Alignments &alignments)
      : b_(builder), ranges_(ranges), floats_(floats), alignments_(alignments) {}

  /// A mask has whatever width comes cheapest.
  VectorParts value(const ir::Expr &);
  llvm::Value *scalar(const ir::Expr &e) { return value(e)[0]; }
  /// A boolean, cut like a vector of elements this wide.
  VectorParts mask(const ir::Expr &, int bits);
  /// `max(total, term)`, of floats, but with the terms in any lanes.
  VectorParts regrouped_max(const ir::Expr &total, const ir::Expr &term);

  void bind(const ir::Expr &variable, VectorParts parts) {
    values_.set(variable, std::move(parts));
  }
  /// Binds the variable, and remembers what it stands for.
  void bind(const ir::Let &);
  /// Offers the variable's value in wider lanes, for its casts. The widest comes last.
  void bind_widened(const ir::Expr &variable, int bits, VectorParts);
  /// A new variable for a scalar that exists only in LLVM's terms.
  ir::Expr name(llvm::Value *, DType);
  /// What a Let of this function bound `e` to; else `e`.
  const ir::Expr &definition(const ir::Expr &e) const;
  ir::Range range(const ir::Expr &);
  ir::Ranges &ranges() { return ranges_; }
  ir::Alignments &alignments() { return alignments_; }

  /// The variable of the innermost loop, if that is hidden from LLVM's strength reduction.
  ir::Expr hidden_counter;
  /// True inside an outermost loop that has few iterations and no inner loop.
  bool runs_seldom = false;
  /// If true, a gather by scalar loads is a call of a function that all of its kind share.
  bool outlines_gathers = false;

  /// Forgets what was emitted during its life, which the code after it may not have run.
  class Scope : ScopedMap<ir::Expr, VectorParts>::Scope {
  public:
    explicit Scope(ExprEmitter &emitter)
        : ScopedMap<ir::Expr, VectorParts>::Scope(emitter.values_) {}
  };

private:
  VectorParts emit(const ir::Expr &);
  ir::Expr in_narrow_lanes(const ir::Expr &);
  VectorParts emit_lanewise(const ir::Expr &);
  VectorParts emit_float_extreme(const ir::Expr &);
  VectorParts emit_logic(const ir::Expr &);
  VectorParts join_by_width(const ir::Expr &, int bits);
  VectorParts emit_select(const ir::Expr &);
  VectorParts emit_blend(const ir::Expr &);
  VectorParts emit_conversion(const ir::Expr &);
  VectorParts emit_ramp(const ir::Expr &);
  llvm::Value *emit_reduction(const ir::Expr &);
  llvm::Value *apply(ir::Op, DType, llvm::ArrayRef<llvm::Value *> operands, ir::Range last);

  PartBuilder &b_;
  ir::Ranges &ranges_;
  FloatFacts &floats_;
  ir::Alignments &alignments_;
  ScopedMap<ir::Expr, VectorParts> values_;
  std::unordered_map<ir::Expr, ir::Expr> definitions_;
  std::unordered_map<ir::Expr, ir::Exprs> widened_; ///< Variables that hold the same numbers.
};

} // namespace heddle::codegen
