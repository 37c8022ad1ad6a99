#include "Compiler/Describe.h"

#include "IR/Make.h"
#include "IR/Text/Print.h"
#include "Transforms/InPlace/InPlace.h"

#include <unordered_map>

namespace heddle::detail {

Signature describe(const Function &function, const ir::Interface &lowered) {
  const ir::Interface &written = *function.interface();
  using Kind = Signature::Parameter::Kind;
  using Dimension = Signature::Dimension;
  Signature signature{lowered.name, lowered.location};
  std::unordered_map<ir::Expr, int64_t> size_numbers;
  for (const ir::Size &size : lowered.sizes) {
    size_numbers.emplace(size.variable, signature.sizes.size());
    signature.sizes.push_back({size.variable.name(), size.maximum});
  }
  auto dimension = [&](const ir::Expr &extent, const std::string &text) -> Dimension {
    if (ir::is_constant(extent)) return {Dimension::Kind::Constant, int64_t(extent.bits()), text};
    if (auto size = size_numbers.find(extent); size != size_numbers.end())
      return {Dimension::Kind::Size, size->second, text};
    return {Dimension::Kind::Derived, signature.derived_count++, text};
  };

  for (size_t i = 0; i < lowered.parameters.size(); ++i) {
    const auto &[kind, variable, memory, plain, layout, location, checked] = lowered.parameters[i];
    const ir::Exprs &extents = lowered.parameters[i].extents_to_check();
    if (kind == ir::Parameter::Kind::Scalar) {
      signature.parameters.push_back(
          {Kind::Scalar, variable.name(), variable.dtype(), layout, {}, location});
      continue;
    }
    std::vector<Dimension> shape(extents.size());
    for (size_t d = 0; d < shape.size(); ++d)
      shape[d] = dimension(extents[d], to_string(written.parameters[i].extents[d]));
    signature.parameters.push_back({kind == ir::Parameter::Kind::Input ? Kind::Input : Kind::Output,
                                    memory.name(), memory.type().element, layout, std::move(shape),
                                    location});
  }
  for (auto [input, output] : ir::find_in_place_pairs(function, Signature::max_in_place_pairs))
    signature.in_place.push_back({int64_t(input), int64_t(output)});
  return signature;
}

Function in_place_form(const Function &function, const Signature &signature) {
  std::vector<ir::InPlacePair> pairs;
  pairs.reserve(signature.in_place.size());
  for (auto [input, output] : signature.in_place) pairs.push_back({size_t(input), size_t(output)});
  return ir::in_place_form(function, pairs);
}

} // namespace heddle::detail
