#pragma once

#include "Backends/OpenClC/Syntax.h"

#include <functional>
#include <unordered_set>

namespace heddle::codegen::clc {

/// The functions that a program defines ahead of its kernels. It has only those that are called.
class Helpers {
public:
  static bool has(std::string_view key);
  /// Calls a row of Helpers.def, for the type `$T`. `source` is the type `$S` of a conversion.
  Code call(std::string_view key, DType type, const std::vector<Code> &arguments,
            std::optional<DType> source = {});
  /// Adds the text that `write` gives, unless there is a function of that name already.
  void define(const std::string &name, const std::function<std::string()> &write);

  const std::string &text() const { return text_; }

private:
  /// Gives the function's name.
  std::string instantiate(std::string_view key, DType type, DType source);
  std::string expand(std::string_view pattern, DType type, DType source);

  std::unordered_set<std::string> defined_;
  std::string text_;
};

} // namespace heddle::codegen::clc
