// All use of ORC. Each kernel is a library of its own, so that it can be removed alone.
#include "Backends/HostCode.h"
#include "Backends/Llvm/Emit/Sleef.h"
#include "Backends/Llvm/Toolchain/Lld.h"
#include "Runtime/Forks.h"
#include "Support/Fail.h"

#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>

#include <cmath>
#include <cstring>
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <mutex>

namespace heddle::codegen {
namespace {

namespace orc = llvm::orc;

template <class T> T checked(llvm::Expected<T> result) {
  if (!result) fail({}, "cannot link the kernel: ", llvm::toString(result.takeError()));
  return std::move(*result);
}

/// All that generated code may import: SLEEF, and what LLVM calls where a chip lacks the
/// instruction.
orc::SymbolMap imports(orc::ExecutionSession &session) {
  orc::SymbolMap symbols;
  auto add = [&](const std::string &name, auto *function) {
    symbols[session.intern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                     llvm::JITSymbolFlags::Exported};
  };
  auto add_math = [&]<class... T>(const std::string &name, float (*narrow)(T...),
                                  double (*wide)(std::common_type_t<T, double>...)) {
    add(name + "f", narrow);
    add(name, wide);
  };
  add("memcpy", std::memcpy);
  add("memmove", std::memmove);
  add("memset", std::memset);

  add_math("fma", fmaf, ::fma);
  add_math("fmod", fmodf, ::fmod);

  for (const SleefFunction &function : sleef_functions()) add(function.symbol, function.address);
  return symbols;
}

class Linker {
public:
  Linker()
      : session_(checked(orc::SelfExecutorProcessControl::Create())), layer_(session_),
        imports_(session_.createBareJITDylib("imports")) {
    session_.setErrorReporter([this](llvm::Error error) { log_ = toString(std::move(error)); });
    llvm::cantFail(imports_.define(orc::absoluteSymbols(imports(session_))));
  }

  /// Gives nothing once an exception has passed through ORC, which may have left its lock held.
  std::optional<detail::HostCode> link(std::string_view object) {
    detail::HostCode code{};
    std::lock_guard lock(mutex_);
    if (is_broken_) return std::nullopt;
    is_broken_ = true;
    orc::JITDylib &library = session_.createBareJITDylib(std::to_string(libraries_++));
    code.owner = {&library, [this](orc::JITDylib *dropped) { remove(*dropped); }};
    library.addToLinkOrder(imports_);
    check(layer_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));

    orc::SymbolStringPtr entry = session_.intern(detail::entry_symbol);
    orc::SymbolStringPtr derive = session_.intern(detail::derive_symbol);
    orc::SymbolLookupSet wanted(entry);
    wanted.add(derive, orc::SymbolLookupFlags::WeaklyReferencedSymbol);
    auto symbols = session_.lookup(orc::makeJITDylibSearchOrder(&library), std::move(wanted));
    check(symbols.takeError());
    is_broken_ = false;
    code.entry = symbols->lookup(entry).toPtr<detail::EntryFunction>();
    code.derive = symbols->lookup(derive).toPtr<detail::DeriveFunction>();
    return code;
  }

private:
  void check(llvm::Error error) {
    if (!error) return;
    is_broken_ = false;
    // What ORC reported on the way is the cause; what it returns only says that a lookup failed.
    std::string message = toString(std::move(error));
    fail({}, "cannot link the kernel: ", log_.empty() ? message : std::exchange(log_, {}));
  }

  void remove(orc::JITDylib &library) noexcept {
    detail::ForkGuard guard;
    std::lock_guard lock(mutex_);
    try {
      if (!is_broken_) llvm::consumeError(session_.removeJITDylib(library));
    } catch (...) {
      is_broken_ = true;
    }
  }

  /// Links run one at a time. Otherwise ORC may let one thread finish another's link, and that
  /// library could not be removed until it had.
  std::recursive_mutex mutex_;
  bool is_broken_ = false;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer layer_;
  orc::JITDylib &imports_;
  uint64_t libraries_ = 0;
  std::string log_;
};

} // namespace

detail::HostCode link(std::string_view object) {
  LlvmUse in_use;
  static std::mutex mutex;
  // Never destroyed: a kernel may outlive any static object.
  static Linker *linker = nullptr;
  std::lock_guard lock(mutex);
  for (;; linker = nullptr) {
    if (!linker) linker = new Linker;
    if (auto code = linker->link(object)) return std::move(*code);
  }
}

std::string link_for_loading(std::string_view object) {
  // The libraries of this process that define what generated code may import.
  std::vector<std::string> paths;
  // A sanitizer has a memcpy of its own, so another function finds the C library.
  for (auto *function : {reinterpret_cast<void *>(sleef_functions()[0].address),
                         reinterpret_cast<void *>(static_cast<double (*)(double, double)>(::fmod)),
                         reinterpret_cast<void *>(gnu_get_libc_version)}) {
    Dl_info library{};
    if (dladdr(function, &library) == 0) internal_error("an imported function is in no library");
    paths.emplace_back(library.dli_fname);
  }
  return link_shared_object(object, paths);
}

} // namespace heddle::codegen
