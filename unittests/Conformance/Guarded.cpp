#include "Conformance/Guarded.h"

#include <cstring>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <system_error>
#include <unistd.h>

namespace heddle {

constexpr char canary = 0x5a;

GuardedBytes::GuardedBytes(size_t size, Edge edge) {
  size_t page = sysconf(_SC_PAGESIZE), open = (size / page + 1) * page, whole = open + 2 * page;
  void *start = mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  mapping_ = {static_cast<char *>(start), whole};
  std::span<char> usable = mapping_.subspan(page, open);
  if (mprotect(usable.data(), open, PROT_READ | PROT_WRITE) != 0)
    throw std::system_error(errno, std::generic_category(), "mprotect");
  bytes_ = edge == Edge::Start ? usable.first(size) : usable.last(size);
  slack_ = edge == Edge::Start ? usable.last(open - size) : usable.first(open - size);
  std::memset(slack_.data(), canary, slack_.size());
}

GuardedBytes::~GuardedBytes() {
  EXPECT_EQ(std::string_view(slack_.data(), slack_.size()).find_first_not_of(canary),
            std::string_view::npos)
      << "the kernel wrote outside an array";
  munmap(mapping_.data(), mapping_.size());
}

} // namespace heddle
