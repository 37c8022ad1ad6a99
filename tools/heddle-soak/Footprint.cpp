#include "Footprint.h"

#include "Support/Fail.h"

#include <filesystem>
#include <fstream>
#include <malloc.h>
#include <thread>
#include <utility>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#include <sanitizer/allocator_interface.h>
#endif

namespace heddle::soak {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/// A sanitizer maps memory for each thread and each size of block that it has seen.
constexpr int64_t spare_mappings = 4000;
size_t heap_bytes() { return __sanitizer_get_current_allocated_bytes(); }
#else
/// The C library keeps arenas, and the stacks of threads that have ended.
constexpr int64_t spare_mappings = 128;
size_t heap_bytes() {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}
#endif

int64_t entries_in(const char *folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

} // namespace

Footprint Footprint::now() {
  Footprint footprint{int64_t(heap_bytes() >> 10), 0, 0, entries_in("/proc/self/fd"),
                      entries_in("/proc/self/task")};
  std::ifstream maps("/proc/self/smaps");
  bool is_code = false;
  for (std::string line; std::getline(maps, line);) {
    if (line.starts_with("Rss:")) {
      ++footprint.mappings;
      if (std::exchange(is_code, false)) footprint.code_kib += std::stoll(line.substr(4));
    }
    is_code |= line.ends_with(" r-xp 00000000 00:00 0 ");
  }
  return footprint;
}

void Footprint::check_against(const Footprint &start) const {
  auto check = [](const char *what, int64_t before, int64_t after, int64_t spare) {
    if (after > before + spare) fail({}, "a leak of ", what, ": from ", before, " to ", after);
  };
  // The pool of LLVM's code generators may not be full after the first round.
  check("KiB of heap", start.heap_kib, heap_kib, 16 << 10);
  check("KiB of code", start.code_kib, code_kib, 16);
  check("mappings", start.mappings, mappings, spare_mappings);
  check("descriptors", start.descriptors, descriptors, 0);
  // Workers start when a loop first needs them.
  check("threads", start.threads, threads, std::thread::hardware_concurrency());
}

std::string Footprint::text() const {
  return concat(heap_kib, " KiB of heap, ", code_kib, " KiB of code, ", mappings, " mappings, ",
                descriptors, " descriptors, ", threads, " threads");
}

} // namespace heddle::soak
