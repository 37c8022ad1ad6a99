#pragma once

#include "heddle/Support/Export.h"

#include <filesystem>
#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <vector>

namespace heddle {

namespace detail {
class ArtifactData;
struct RuntimeAccess;
} // namespace detail

/// The code that a function was compiled to, which `Kernel::load` runs without the compiler. It is
/// cheap to copy, and may outlive its Kernel.
class HEDDLE_API Artifact {
public:
  /// A damaged file is an Error. A whole one is trusted, as a shared library is.
  static Artifact open(const std::filesystem::path &,
                       std::source_location = std::source_location::current());
  static Artifact open(std::span<const std::byte>,
                       std::source_location = std::source_location::current());

  /// Replaces the file in one step, or leaves it as it was.
  void save(const std::filesystem::path &,
            std::source_location = std::source_location::current()) const;
  std::vector<std::byte> save() const;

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
