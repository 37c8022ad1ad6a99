#pragma once

#include "heddle/Support/Export.h"

#include <memory>
#include <string>
#include <vector>

namespace heddle {

namespace detail {
struct ArtifactData;
struct RuntimeAccess;
} // namespace detail

/// The code that a function was compiled to. It is cheap to copy, and may outlive its Kernel.
class HEDDLE_API Artifact {
public:
  std::string assembly() const;
  /// The optimised LLVM IR that the assembly comes from.
  std::string llvm_ir() const;
  /// What the compiler chose that costs speed, each at the line that caused it.
  std::vector<std::string> remarks() const;

private:
  friend struct detail::RuntimeAccess;
  explicit Artifact(std::shared_ptr<const detail::ArtifactData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::ArtifactData> data_;
};

} // namespace heddle
