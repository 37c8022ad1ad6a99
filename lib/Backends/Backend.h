// The interface of a back end, and the table that gives each family of chips its back end.
// docs/internals/backends.md says how to add one.
#pragma once

#include "Runtime/Abi/NativeCode.h"
#include "Target/Chip.h"
#include "Transforms/Pipeline.h"

#include <functional>

namespace heddle::codegen {

struct Request {
  Function function; ///< The output of the back end's pipeline.
  Target target;
  bool debug_info = false; ///< For the host's code.
  /// Names of the target's workarounds to turn off, for tests. No cache key includes them.
  std::vector<std::string> without_workarounds = {};
};

/// Is offered each form that the code takes, with a suffix for a file of it, such as "ll". It is
/// empty unless the user has asked for a dump.
using Observer =
    std::function<void(std::string_view suffix, const std::function<std::string()> &make)>;

enum class Listing { LlvmIr, Assembly };

/// A back end has no state, and any number of threads may call it at once.
class Backend {
public:
  /// The passes that take any valid function to the form that this back end compiles.
  virtual ir::Pipeline pipeline() const = 0;

  /// Whatever the code depends on besides the function, the options, the chip and this build of
  /// Heddle, such as the version of an outside compiler. It becomes part of the cache key.
  virtual std::string cache_key(const Chip &) const { return {}; }

  /// What a device needs to run the code. It is an Error if the target itself lacks something.
  virtual detail::Requirements requirements(const Request &request) const {
    return Chip::of(request.target).requirements();
  }

  /// Translates the function's kernels, of which there is at least one, into the image that the
  /// family's driver loads. A kernel that the back end cannot translate is an Error.
  virtual std::string compile_kernels(const Request &, const Observer &) const = 0;

  /// Compiles the code again, for a person to read: a device's kernels, or all of a CPU's code.
  /// The result is empty if the back end has no such form.
  virtual std::string listing(const Request &, Listing) const = 0;

protected:
  ~Backend() = default;
};

const Backend &backend_for(const Target &);
inline ir::Pipeline pipeline_for(const Target &target) { return backend_for(target).pipeline(); }

/// Adds a row to the table, for a back end that is not in the library. No thread may be compiling.
void register_backend(const Family &, const Backend &);

struct Objects {
  std::string host; ///< An object file, for HostCode.h to link.
  detail::DeviceImage image;
  std::vector<detail::FailureSite> sites;
  detail::Requirements requirements;
};

/// Compiles the host's code, and has the target's back end compile the kernels that it launches.
Objects generate(const Request &, const Observer & = {});

} // namespace heddle::codegen
