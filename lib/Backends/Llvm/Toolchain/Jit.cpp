// Links the host's code into this process. Each link is a call of LLVM's JITLink that shares
// nothing with any other, so none waits for another, and the result is only pages of memory.
#include "Backends/HostCode.h"
#include "Backends/Llvm/Emit/Sleef.h"
#include "Backends/Llvm/Toolchain/Failures.h"
#include "Backends/Llvm/Toolchain/Lld.h"
#include "Runtime/CodePages.h"
#include "Support/Fail.h"

#include <llvm/ExecutionEngine/JITLink/JITLink.h>

#include <cmath>
#include <cstring>
#include <dlfcn.h>
#include <gnu/libc-version.h>

namespace heddle::codegen {
namespace {

namespace jitlink = llvm::jitlink;
using llvm::orc::ExecutorAddr;

/// All that generated code may import: SLEEF, and what LLVM calls where a chip lacks the
/// instruction. Any other name gives null.
ExecutorAddr find_import(llvm::StringRef name) {
  if (name == "memcpy") return ExecutorAddr::fromPtr(std::memcpy);
  if (name == "memmove") return ExecutorAddr::fromPtr(std::memmove);
  if (name == "memset") return ExecutorAddr::fromPtr(std::memset);
  if (name == "fmaf") return ExecutorAddr::fromPtr(fmaf);
  if (name == "fmodf") return ExecutorAddr::fromPtr(fmodf);
  if (name == "fma") return ExecutorAddr::fromPtr<double(double, double, double)>(::fma);
  if (name == "fmod") return ExecutorAddr::fromPtr<double(double, double)>(::fmod);
  for (const SleefFunction &function : sleef_functions())
    if (name == function.symbol) return ExecutorAddr::fromPtr(function.address);
  return {};
}

/// Lays all the segments of one object end to end in one run of CodePages.
class PackedMemory final : public jitlink::JITLinkMemoryManager {
public:
  std::shared_ptr<detail::CodePages> pages;

private:
  /// The pages are sealed after the link, and freed by their owner, so nothing is left to do here.
  struct Allocation final : InFlightAlloc {
    void abandon(OnAbandonedFunction then) override { then(llvm::Error::success()); }
    void finalize(OnFinalizedFunction then) override { then(FinalizedAlloc()); }
  };

  void allocate(const jitlink::JITLinkDylib *, jitlink::LinkGraph &graph,
                OnAllocatedFunction then) override {
    jitlink::BasicLayout layout(graph);
    uint64_t size = 0;
    for (auto &[group, segment] : layout.segments()) {
      segment.Addr = ExecutorAddr(llvm::alignTo(size, segment.Alignment));
      size = segment.Addr.getValue() + segment.ContentSize + segment.ZeroFillSize;
    }
    pages = std::make_shared<detail::CodePages>(size);
    std::memset(pages->data(), 0, size);
    for (auto &[group, segment] : layout.segments()) {
      segment.WorkingMem = pages->data() + segment.Addr.getValue();
      segment.Addr = ExecutorAddr::fromPtr(segment.WorkingMem);
    }
    if (llvm::Error error = layout.apply()) return then(std::move(error));
    then(std::make_unique<Allocation>());
  }

  void deallocate(std::vector<FinalizedAlloc>, OnDeallocatedFunction then) override {
    then(llvm::Error::success());
  }
};

struct LinkResult {
  PackedMemory memory;
  detail::HostCode code{};
  std::string failure;
};

/// Answers JITLink's questions. It answers each at once, so the link is over when JITLink returns.
class LinkContext final : public jitlink::JITLinkContext {
public:
  explicit LinkContext(LinkResult &result) : JITLinkContext(nullptr), result_(result) {}

private:
  jitlink::JITLinkMemoryManager &getMemoryManager() override { return result_.memory; }

  void lookup(const LookupMap &wanted,
              std::unique_ptr<jitlink::JITLinkAsyncLookupContinuation> then) override {
    jitlink::AsyncLookupResult found;
    for (const auto &[name, flags] : wanted) {
      ExecutorAddr address = find_import(*name);
      if (!address) return then->run(llvm::createStringError("it imports " + *name));
      found[name] = {address, llvm::JITSymbolFlags::Exported};
    }
    then->run(std::move(found));
  }

  llvm::Error notifyResolved(jitlink::LinkGraph &graph) override {
    for (const jitlink::Symbol *symbol : graph.defined_symbols()) {
      if (!symbol->hasName()) continue;
      if (*symbol->getName() == detail::entry_symbol)
        result_.code.entry = symbol->getAddress().toPtr<detail::EntryFunction>();
      if (*symbol->getName() == detail::derive_symbol)
        result_.code.derive = symbol->getAddress().toPtr<detail::DeriveFunction>();
    }
    return result_.code.entry ? llvm::Error::success() : llvm::createStringError("it has no entry");
  }

  void notifyFinalized(jitlink::JITLinkMemoryManager::FinalizedAlloc) override {}
  void notifyFailed(llvm::Error error) override { result_.failure = toString(std::move(error)); }

  LinkResult &result_;
};

} // namespace

detail::HostCode link(std::string_view object) {
  prepare_for_llvm();
  LinkResult result;
  // JITLink drops the graph while its own frames still hold names from this pool.
  LeakOnUnwind<std::shared_ptr<llvm::orc::SymbolStringPool>> names;
  *names = std::make_shared<llvm::orc::SymbolStringPool>();
  auto graph = jitlink::createLinkGraphFromObject({object, "kernel"}, *names);
  if (graph)
    jitlink::link(std::move(*graph), std::make_unique<LinkContext>(result));
  else
    result.failure = toString(graph.takeError());
  if (!result.failure.empty()) fail({}, "cannot link the kernel: ", result.failure);
  result.memory.pages->seal();
  result.code.owner = std::move(result.memory.pages);
  return std::move(result.code);
}

std::string link_for_loading(std::string_view object) {
  // Each segment would take a page of its own, and CodePages protect them all alike.
  std::vector<std::string> arguments = {"--no-rosegment", "-znorelro"};
  // The libraries of this process that define what generated code may import. A sanitizer has a
  // memcpy of its own, so another function finds the C library.
  for (auto *function : {reinterpret_cast<void *>(sleef_functions()[0].address),
                         reinterpret_cast<void *>(static_cast<double (*)(double, double)>(::fmod)),
                         reinterpret_cast<void *>(gnu_get_libc_version)}) {
    Dl_info library{};
    if (dladdr(function, &library) == 0) internal_error("an imported function is in no library");
    arguments.emplace_back(library.dli_fname);
  }
  return link_shared_object(object, arguments);
}

} // namespace heddle::codegen
