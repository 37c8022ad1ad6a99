#pragma once

#include <string>
#include <vector>

namespace heddle::codegen {

/// Links one object file into a shared object, in this process. It comes to need those of the
/// `libraries` that it uses. The caller holds no LlvmUse.
std::string link_shared_object(std::string_view object,
                               const std::vector<std::string> &libraries = {});

/// Held while LLVM is at work. lld resets LLVM's global options, so it waits until there is none.
class LlvmUse {
public:
  LlvmUse();
  LlvmUse(const LlvmUse &) = delete;
  ~LlvmUse();
};

} // namespace heddle::codegen
