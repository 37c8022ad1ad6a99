// With one pair, each load of the input becomes a load of the output. With more, the call chooses:
//
//   x = X[i]   =>   if in_place & 1: cell = Y[i]
//                   else:            cell = X[i]
//                   x = cell
#include "IR/Fold.h"
#include "IR/Interface.h"
#include "IR/Rewrite.h"
#include "Transforms/InPlace/InPlace.h"

#include <unordered_map>

namespace heddle::ir {
namespace {

class LoadRedirector final : public Rewriter {
public:
  LoadRedirector(const Interface &interface, std::span<const InPlacePair> pairs, const Expr &bits)
      : has_one_pair_(pairs.size() == 1) {
    for (size_t k = 0; k < pairs.size(); ++k)
      aliases_[interface.parameters[pairs[k].input].memory].push_back(
          {interface.parameters[pairs[k].output].memory,
           ne(bits & make_constant(u64, uint64_t(1) << k), 0)});
  }

private:
  struct Alias {
    Memory output;
    Expr is_chosen;
  };

  void visit(const Stmt &stmt) override {
    const auto *load = stmt.as<Load>();
    auto aliases = load ? aliases_.find(load->memory) : aliases_.end();
    if (aliases == aliases_.end()) return Rewriter::visit(stmt);
    if (has_one_pair_)
      return emit(Load{load->variable, aliases->second[0].output, load->indices, load->mask});

    Memory cell = emit_cell(load->memory.name(), int_constant(load->variable.type(), 0));
    emit_choice(*load, aliases->second, cell);
    emit(Load{load->variable, cell});
  }

  void emit_choice(const Load &load, std::span<const Alias> aliases, const Memory &cell) {
    auto read = [&](const Memory &array) {
      Expr value = make_variable(load.variable.name(), load.variable.type());
      emit(Load{value, array, load.indices, load.mask});
      emit(Store{cell, {}, value});
    };
    if (aliases.empty()) return read(load.memory);
    emit(If{aliases[0].is_chosen, build([&] { read(aliases[0].output); }),
            build([&] { emit_choice(load, aliases.subspan(1), cell); })});
  }

  bool has_one_pair_;
  std::unordered_map<Memory, std::vector<Alias>> aliases_;
};

} // namespace

Function in_place_form(const Function &function, std::span<const InPlacePair> pairs) {
  auto interface = std::make_shared<Interface>(*function.interface());
  Expr bits = make_variable("in_place", u64);
  interface->parameters.push_back(
      {.kind = Parameter::Kind::Scalar, .variable = bits, .location = interface->location});
  Block body = LoadRedirector(*interface, pairs, bits).rewrite(function).body();
  return {std::move(interface), std::move(body)};
}

} // namespace heddle::ir
