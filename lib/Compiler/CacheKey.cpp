#include "Compiler/CacheKey.h"

#include "Backends/Backend.h"
#include "Backends/Digest.h"
#include "IR/Interface.h"
#include "IR/Walk.h"
#include "Runtime/Artifact/Format.h"
#include "Runtime/Forks.h"
#include "Support/Fail.h"

#include <algorithm>
#include <link.h>

namespace heddle::detail {
namespace {

void for_each_location(Compiled &compiled, const std::function<void(Location &)> &action) {
  action(compiled.signature.location);
  for (Signature::Parameter &parameter : compiled.signature.parameters) action(parameter.location);
  for (FailureSite &site : compiled.sites) action(site.location);
  for (DeviceImage::Kernel &kernel : compiled.image.kernels) action(kernel.location);
}

/// The ELF notes of the library or program that holds `code`. They include its build ID.
std::string notes_around(const void *code) {
  struct Search {
    uintptr_t address;
    std::vector<std::string_view> found = std::vector<std::string_view>(16);
  } search{reinterpret_cast<uintptr_t>(code)};
  auto visit = [](dl_phdr_info *object, size_t, void *context) -> int {
    auto &[address, found] = *static_cast<Search *>(context);
    std::span segments(object->dlpi_phdr, object->dlpi_phnum);
    auto holds_it = [&](const ElfW(Phdr) & segment) {
      return address - object->dlpi_addr - segment.p_vaddr < segment.p_memsz;
    };
    if (std::ranges::none_of(segments, holds_it)) return false;
    auto next = found.begin();
    for (const ElfW(Phdr) &segment : segments)
      if (segment.p_type == PT_NOTE && next != found.end())
        *next++ = {reinterpret_cast<const char *>(object->dlpi_addr + segment.p_vaddr),
                   segment.p_memsz};
    return true;
  };
  dl_iterate_phdr(visit, &search);
  std::string notes;
  for (std::string_view part : search.found) notes += part;
  return notes;
}

/// Identifies the builds of the compiler and of the runtime, which may be separate libraries.
const std::string &build_identity() {
  static const std::string &identity =
      *new std::string(notes_around(reinterpret_cast<const void *>(&for_each_location)) +
                       notes_around(&Chip::of(Target::host())));
  return identity;
}

/// Read while the library loads. A forked child may find the lock of `dl_iterate_phdr` held by a
/// thread of its parent's, such as a profiler's: glibc does not reset it.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
[[maybe_unused]] const std::string &loaded_identity = build_identity();

std::string backend_key(const Chip &chip) {
  ForkGuard guard;
  return codegen::backend_for(chip.target()).cache_key(chip);
}

} // namespace

LocationTable::LocationTable(const Function &function) {
  auto add = [&](const Location &at) {
    auto [entry, is_new] = numbers_.try_emplace(name_of(at), distinct_.size());
    if (is_new) distinct_.push_back(at);
    pattern_.push_back(entry->second);
  };
  add({});
  const ir::Interface &interface = *function.interface();
  add(interface.location);
  for (const ir::Size &size : interface.sizes) add(size.location);
  for (const ir::Parameter &parameter : interface.parameters) add(parameter.location);
  for (const ir::Table &table : interface.tables) add(table.location);
  walk(function.body(), [&](const ir::Stmt &stmt) {
    add(stmt.location());
    const auto *launch = stmt.as<ir::Launch>();
    if (launch && launch->kernel && launch->kernel->log)
      for (const ir::KernelLog::Site &site : launch->kernel->log->sites) add(site.location);
  });
}

void LocationTable::take_out_of(Compiled &compiled) const {
  for_each_location(compiled, [&](Location &at) {
    auto number = numbers_.find(name_of(at));
    if (number == numbers_.end()) internal_error("a pass has made up the location ", at);
    at = Location("", number->second);
  });
}

void LocationTable::put_into(Compiled &compiled) const {
  for_each_location(compiled, [&](Location &at) { at = distinct_.at(at.line()); });
}

std::string cache_key(const Function &function, const LocationTable &locations,
                      const Target &target, const CompileOptions &options) {
  Encoder out;
  out.put(build_identity());

  const Chip &chip = Chip::of(target);
  out.put(chip.fingerprint());
  out.put(backend_key(chip));

  // This stops compiling when an option is added.
  const auto &[contract, fast_math, insert_barriers, cpu_warp_size, debug_info, cache_dir, on_pass,
               bounds_checks, stop] = options;
  for (int option : {int(contract), int(fast_math), int(insert_barriers), cpu_warp_size,
                     int(debug_info), int(bounds_checks)})
    out.put(option);

  // A large table would take long to print.
  auto interface = std::make_shared<ir::Interface>(*function.interface());
  for (ir::Table &table : interface->tables)
    out.put(*std::exchange(table.bytes, std::make_shared<const std::string>()));
  out.put(to_string(Function(std::move(interface), function.body())));
  for (int number : locations.pattern()) out.put(number);
  // The lines are then in the code itself.
  if (debug_info)
    for (const Location &at : locations.distinct())
      out.put(concat(at.file(), ':', at.line(), ':', at.column()));
  return codegen::digest(out.bytes());
}

} // namespace heddle::detail
