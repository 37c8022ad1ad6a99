#pragma once

#include <string>

namespace heddle::codegen {

/// Links one object file into a shared object, in this process. The caller holds no LlvmUse.
std::string link_shared_object(std::string_view object);

/// Held while LLVM is at work. lld resets LLVM's global options, so it waits until there is none.
class LlvmUse {
public:
  LlvmUse();
  LlvmUse(const LlvmUse &) = delete;
  ~LlvmUse();
};

} // namespace heddle::codegen
