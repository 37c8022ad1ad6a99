// The way in to this layer. It shows no LLVM.
#pragma once

#include "Runtime/Abi/NativeCode.h"
#include "Target/Chip.h"
#include "heddle/IR/Function.h"

#include <functional>

namespace heddle::codegen {

struct Request {
  Function function; ///< The output of the target's pipeline.
  Target target;
  bool debug_info = false; ///< For the host's code.
  /// Names of the target's workarounds to turn off, for tests. No cache key includes them.
  std::vector<std::string> without_workarounds = {};
};

struct Objects {
  std::string host; ///< An object file.
  detail::DeviceImage image;
  std::vector<detail::FailureSite> sites;
};

/// Sees each form that the code takes, with a suffix for a file of it, such as "device.ll".
using Observer = std::function<void(std::string_view suffix, std::string_view bytes)>;

Objects generate(const Request &, const Observer & = {});
/// Links the host's object into this process.
detail::HostCode link(std::string_view object);
/// Makes a shared object of it, for Kernel::load.
std::string link_for_loading(std::string_view object);

/// These compile anew, to the same code. For a GPU they give the device's code, not the host's.
std::string llvm_ir(const Request &);
std::string assembly(const Request &);

/// The processor whose timings guide the host's code.
std::string_view tuned_for(const Chip &);
/// A cryptographic hash, in hexadecimal.
std::string digest(std::string_view bytes);

} // namespace heddle::codegen
