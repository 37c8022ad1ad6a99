// gdb watches a list of object files in this process, and perf reads a file of address ranges.
#include "Backends/HostCode.h"

#include "Backends/Llvm/Emit/DebugInfo.h"
#include "Runtime/Forks.h"
#include "Support/Fail.h"
#include "Support/Files.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h>
#include <llvm/Object/ELF.h>

#include <mutex>
#include <unistd.h>

// LLVM defines them, and nothing else in this copy of it uses them.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" jit_descriptor __jit_debug_descriptor;
extern "C" void __jit_debug_register_code();
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace heddle::codegen {
namespace {

using Elf = llvm::object::ELF64LEFile;

std::mutex list_mutex;

class KnownToGdb {
public:
  KnownToGdb(std::string object, std::shared_ptr<void> code)
      : object_(std::move(object)), code_(std::move(code)) {
    std::lock_guard lock(list_mutex);
    entry_ = {__jit_debug_descriptor.first_entry, nullptr, object_.data(), object_.size()};
    if (entry_.next_entry) entry_.next_entry->prev_entry = &entry_;
    __jit_debug_descriptor.first_entry = &entry_;
    tell(JIT_REGISTER_FN);
  }
  KnownToGdb(const KnownToGdb &) = delete;

  ~KnownToGdb() {
    detail::ForkGuard guard;
    std::lock_guard lock(list_mutex);
    jit_code_entry *before = entry_.prev_entry, *after = entry_.next_entry;
    (before ? before->next_entry : __jit_debug_descriptor.first_entry) = after;
    if (after) after->prev_entry = before;
    tell(JIT_UNREGISTER_FN);
  }

private:
  void tell(jit_actions_t action) {
    __jit_debug_descriptor.action_flag = action;
    __jit_debug_descriptor.relevant_entry = &entry_;
    __jit_debug_register_code();
  }

  std::string object_;
  std::shared_ptr<void> code_;
  jit_code_entry entry_{};
};

/// perf fixes the file's name. If it cannot be written, the kernel runs as well without it.
void append_to_perf_map(std::string_view lines) {
  try {
    detail::append_to_private_file(concat("/tmp/perf-", getpid(), ".map"), lines);
  } catch (const Error &) {
    return;
  }
}

} // namespace

void register_with_debuggers(detail::HostCode &code, std::string_view object,
                             std::string_view kernel_name) {
  std::string copy(object);
  Elf elf = llvm::cantFail(Elf::create(copy));
  auto sections = llvm::cantFail(elf.sections());
  const auto *table = llvm::find_if(
      sections, [](const auto &section) { return section.sh_type == llvm::ELF::SHT_SYMTAB; });
  auto symbols = llvm::cantFail(elf.symbols(table));
  llvm::StringRef names = llvm::cantFail(elf.getStringTableForSymtab(*table));
  const auto *entry = llvm::find_if(symbols, [&](const auto &symbol) {
    return llvm::cantFail(symbol.getName(names)) == detail::entry_symbol;
  });

  // All functions are in one section, which the linker moves whole. gdb needs no other.
  uint64_t start = reinterpret_cast<uintptr_t>(code.entry) - entry->st_value;
  for (auto [number, section] : llvm::enumerate(sections)) {
    auto &in_copy = const_cast<Elf::Elf_Shdr &>(section);
    if (number == entry->st_shndx)
      in_copy.sh_addr = start;
    else
      in_copy.sh_flags = section.sh_flags & ~uint64_t(llvm::ELF::SHF_ALLOC);
  }
  std::string ranges;
  for (const auto &symbol : symbols)
    if (symbol.getType() == llvm::ELF::STT_FUNC)
      ranges +=
          concat(llvm::utohexstr(start + symbol.st_value, true), ' ',
                 llvm::utohexstr(symbol.st_size, true), ' ', name_for_tools(kernel_name), '\n');
  append_to_perf_map(ranges);
  code.owner = std::make_shared<KnownToGdb>(std::move(copy), std::move(code.owner));
}

} // namespace heddle::codegen
