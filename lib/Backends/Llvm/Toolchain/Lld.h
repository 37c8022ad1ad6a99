#pragma once

#include <string>
#include <vector>

namespace heddle::codegen {

/// Links one object file into a shared object, in this process. The result depends on those of the
/// `libraries` whose symbols it uses. The caller must not hold an LlvmUse.
std::string link_shared_object(std::string_view object,
                               const std::vector<std::string> &libraries = {});

/// A shared lock that is held while LLVM is in use. lld resets LLVM's global options, so it takes
/// the same lock exclusively.
class LlvmUse {
public:
  LlvmUse();
  LlvmUse(const LlvmUse &) = delete;
  ~LlvmUse();
};

} // namespace heddle::codegen
