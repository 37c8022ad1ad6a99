#include "Runtime/CodePages.h"

#include "Runtime/Forks.h"
#include "Support/Fail.h"

#include <algorithm>
#include <cerrno>
#include <list>
#include <mutex>
#include <sys/mman.h>
#include <system_error>
#include <vector>

namespace heddle::detail {
namespace {

constexpr size_t code_page_bytes = 4096, pages_per_slab = 512;
constexpr int writable = PROT_READ | PROT_WRITE, executable = PROT_READ | PROT_EXEC;

[[noreturn]] void fail_to_map(int cause) {
  if (cause == ENOMEM) throw std::bad_alloc();
  fail({}, "cannot map the kernel's code: ", std::generic_category().message(cause));
}

/// One mapping, and which of its pages are in use.
class Slab {
public:
  explicit Slab(size_t pages)
      : is_used_(pages), free_(pages),
        start_(static_cast<char *>(
            mmap(nullptr, bytes(), writable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (start_ == MAP_FAILED) fail_to_map(errno);
    madvise(start_, bytes(), MADV_NOHUGEPAGE);
    // Linux merges two parts only if they share an anon_vma. The first write makes one, so it must
    // come while the mapping is whole.
    *static_cast<volatile char *>(start_) = 0;
    if (mprotect(start_, bytes(), executable) == 0) return;
    int cause = errno;
    munmap(start_, bytes());
    fail_to_map(cause);
  }
  Slab(const Slab &) = delete;
  ~Slab() { munmap(start_, bytes()); }

  bool holds(const char *page) const { return page >= start_ && page < start_ + bytes(); }
  bool is_empty() const { return free_ == is_used_.size(); }
  bool has_usual_size() const { return is_used_.size() == pages_per_slab; }

  /// The first run of `count` free pages, or null.
  char *take(size_t count) {
    if (free_ < count) return nullptr;
    auto run = std::search_n(is_used_.begin(), is_used_.end(), count, false);
    if (run == is_used_.end()) return nullptr;
    std::fill_n(run, count, true);
    free_ -= count;
    return start_ + (run - is_used_.begin()) * code_page_bytes;
  }

  void give_back(const char *first, size_t count) {
    std::fill_n(is_used_.begin() + (first - start_) / ptrdiff_t(code_page_bytes), count, false);
    free_ += count;
  }

private:
  size_t bytes() const { return is_used_.size() * code_page_bytes; }

  std::vector<bool> is_used_;
  size_t free_;
  char *start_;
};

/// Guarded by `fork_safe_mutex`. Never destroyed: a kernel may outlive any static object.
std::list<Slab> *slabs = nullptr;

char *take_pages(size_t count) {
  std::unique_lock lock(fork_safe_mutex());
  if (!slabs) slabs = new std::list<Slab>;
  for (Slab &slab : *slabs)
    if (char *pages = slab.take(count)) return pages;
  lock.unlock();

  std::list<Slab> fresh;
  char *pages = fresh.emplace_back(std::max(count, pages_per_slab)).take(count);
  lock.lock();
  slabs->splice(slabs->begin(), fresh);
  return pages;
}

void give_back_pages(const char *first, size_t count) {
  std::list<Slab> unmapped; // after the lock is released
  std::lock_guard lock(fork_safe_mutex());
  auto slab = std::ranges::find_if(*slabs, [&](const Slab &each) { return each.holds(first); });
  slab->give_back(first, count);
  // The last slab stays, so that compiling and dropping one kernel after another maps nothing.
  if (slab->is_empty() && (slabs->size() > 1 || !slab->has_usual_size()))
    unmapped.splice(unmapped.end(), *slabs, slab);
}

} // namespace

CodePages::CodePages(size_t bytes)
    : count_(std::max<size_t>((bytes + code_page_bytes - 1) / code_page_bytes, 1)),
      data_(take_pages(count_)) {
  if (mprotect(data_, count_ * code_page_bytes, writable) == 0) return;
  int cause = errno;
  release();
  fail_to_map(cause);
}

CodePages::~CodePages() { release(); }

void CodePages::seal() {
  if (mprotect(data_, count_ * code_page_bytes, executable) != 0) fail_to_map(errno);
  is_sealed_ = true;
}

void CodePages::release() {
  madvise(data_, count_ * code_page_bytes, MADV_DONTNEED);
  if (!is_sealed_) mprotect(data_, count_ * code_page_bytes, executable);
  give_back_pages(data_, count_);
}

} // namespace heddle::detail
