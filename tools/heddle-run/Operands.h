// What the command line says of each of a kernel's sizes and parameters.
#pragma once

#include "ArrayFile.h"
#include "Options.h"

#include "Runtime/Abi/Signature.h"

namespace heddle::run {

using detail::Signature;

struct Size {
  std::string name; ///< As the command line has it: namesakes have a suffix.
  int64_t maximum;
  std::optional<int64_t> value;
  std::string origin; ///< Where the value is from, for messages.
};

struct Operand {
  std::string name;
  const Signature::Parameter &parameter;
  /// What it holds before the run. A number is an array of rank 0.
  std::optional<ArrayFile> start;
  std::optional<ArrayFile> golden;
  std::vector<std::string> destinations;
  Shape shape;

  bool is_scalar() const { return parameter.kind == Signature::Parameter::Kind::Scalar; }
  bool is_output() const { return parameter.kind == Signature::Parameter::Kind::Output; }
  /// "input A: f32[n, 64]"
  std::string declaration() const;
};

struct Call {
  std::vector<Size> sizes;
  std::vector<Operand> operands;
};

/// Reads the numbers and the files. Each scalar and input gets a `start`; no operand has a shape.
Call read_call(const Signature &, const Options &);

} // namespace heddle::run
