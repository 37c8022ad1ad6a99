#include "StandIn/Fiber.h"

#include "StandIn/Refusal.h"

#include <sys/mman.h>

namespace stand_in {

namespace context = boost::context::detail;

constexpr uint64_t page = 4096;

Fiber::Fiber() {
  void *start = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  require(start != MAP_FAILED, Status::LaunchOutOfResources, "no room for a thread's stack");
  madvise(start, stack_bytes, MADV_NOHUGEPAGE);
  mprotect(start, page, PROT_NONE);
  stack_ = static_cast<char *>(start);
}

Fiber::~Fiber() { munmap(stack_, stack_bytes); }

void Fiber::reset(void (*body)()) {
  body_ = body;
  // Stacks that all start at one offset in their page would fight for a few lines of the cache.
  uint64_t size = stack_bytes - reinterpret_cast<uint64_t>(stack_) / stack_bytes % 32 * 64;
  self_ = context::make_fcontext(stack_ + size, size, [](context::transfer_t from) {
    auto *fiber = static_cast<Fiber *>(from.data);
    fiber->caller_ = from.fctx;
    fiber->body_();
  });
}

} // namespace stand_in
