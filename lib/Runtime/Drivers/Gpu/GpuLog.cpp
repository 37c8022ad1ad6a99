#include "Runtime/Drivers/Gpu/GpuLog.h"

#include "Runtime/Stop.h"
#include "Support/DeviceLog.h"
#include "Support/Fail.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace heddle::detail {
namespace {

constexpr size_t word_bytes = sizeof(uint64_t);
/// The words that tell of a failure come first in the log.
constexpr size_t snapshot_words = DeviceLog::stopped_by + 1, page_words = 2048 * snapshot_words;
static_assert(DeviceLog::failure < snapshot_words && DeviceLog::used >= snapshot_words);

const FailureSite &site_of(const std::vector<GpuLog::Sites> &writers, uint64_t number) {
  uint64_t writer = (number >> 32) - 1, site = uint32_t(number);
  if (writer >= writers.size() || site >= writers[writer]->size())
    fail({}, "a kernel without bounds checks has overwritten its stream's log");
  return (*writers[writer])[site];
}

[[noreturn]] void throw_failure(std::span<const uint64_t> words, const FailureSite &site) {
  if (site.text == cancelled_message) throw cancelled();
  fail(site.location, logged_failure(words, site.text));
}

} // namespace

/// A word of pinned memory that is set when a token is stopped. It is never cleared, since queued
/// launches may have yet to see it. Later work gets a new one.
class GpuLog::StopFlag {
public:
  StopFlag(std::shared_ptr<uint64_t[]> pinned, const std::stop_token &stop)
      : stop(stop), words_(std::move(pinned)) {
    words_[0] = 0;
    words_[1] = reinterpret_cast<uintptr_t>(words_.get());
    on_stop_.emplace(stop, [this] { std::atomic_ref<uint64_t>(words_[0]).store(1); });
  }

  /// A pinned word that holds the flag's address, for a copy to the log.
  const uint64_t *address() const { return &words_[1]; }

  bool is_on(const Resource &page) const {
    return !page.owner_before(words_) && !words_.owner_before(page);
  }

  const std::stop_token stop;

private:
  std::shared_ptr<uint64_t[]> words_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

void GpuLog::Snapshot::check() const {
  if (!words || words[ptrdiff_t(flag_word)] == 0) return;
  throw_failure({words.get(), snapshot_words}, site_of(*writers, words[DeviceLog::failure]));
}

LogTicket GpuLog::open(const GpuScope &scope, const Sites &sites, bool is_captured) {
  if (!memory_) {
    Gpu::DeferReleases defer;
    Resource memory = scope.gpu.allocate(DeviceLog::words * word_bytes, {});
    if (!memory) scope.refuse("there is no memory left for the log of a require or a print");
    // This clears on another queue, since a graph may be capturing this one.
    scope.gpu.clear(memory.get(), DeviceLog::lines * word_bytes, {});
    scope.gpu.clear(static_cast<uint64_t *>(memory.get()) + DeviceLog::stop_flag, word_bytes, {});
    start_page(scope);
    memory_ = std::move(memory);
  }
  is_in_graph_ |= is_captured;
  if (!writers_) writers_ = std::make_shared<const std::vector<Sites>>();
  auto writer = uint64_t(std::ranges::find(*writers_, sites) - writers_->begin());
  if (writer == writers_->size()) {
    auto more = std::make_shared<std::vector<Sites>>(*writers_);
    more->push_back(sites);
    writers_ = std::move(more);
  }
  return {word(DeviceLog::failure), (writer + 1) << 32, 0};
}

std::shared_ptr<const void> GpuLog::watch(const GpuScope &scope, const std::stop_token &stop) {
  if (!scope.gpu.sees_pinned_memory()) return nullptr;
  // A flag moves on with the snapshots, so that its old page can be used again.
  if (stop_flag_ && stop_flag_->stop == stop && stop_flag_->is_on(pages_.back())) return nullptr;
  auto flag = std::make_shared<const StopFlag>(take_pinned_words(scope), stop);
  commands_.copy(
      scope, {Transfer::Kind::FromHost, word(DeviceLog::stop_flag), flag->address(), word_bytes});
  return std::exchange(stop_flag_, std::move(flag));
}

void GpuLog::begin_call(const GpuScope &scope) const {
  // A graph's runs have no snapshots of their own, so their first failure stays until `collect`.
  size_t first = is_in_graph_ ? DeviceLog::stopped_by : DeviceLog::rank;
  commands_.clear(scope, word(first), int64_t((snapshot_words - first) * word_bytes));
}

GpuLog::Snapshot GpuLog::snapshot_call(const GpuScope &scope) {
  return snapshot(scope, DeviceLog::stopped_by);
}

GpuLog::Snapshot GpuLog::snapshot_graphs(const GpuScope &scope) {
  return is_in_graph_ ? snapshot(scope, DeviceLog::failure) : Snapshot();
}

GpuLog::Snapshot GpuLog::snapshot(const GpuScope &scope, size_t flag_word) {
  if (!writers_) return {};
  std::shared_ptr<uint64_t[]> words = take_pinned_words(scope);
  commands_.copy(scope,
                 {Transfer::Kind::ToHost, words.get(), word(0), snapshot_words * word_bytes});
  return {std::move(words), writers_, flag_word};
}

std::shared_ptr<uint64_t[]> GpuLog::take_pinned_words(const GpuScope &scope) {
  if (used_words_ == page_words) start_page(scope);
  uint64_t *words = static_cast<uint64_t *>(pages_.back().get()) + used_words_;
  used_words_ += snapshot_words;
  return {pages_.back(), words};
}

void GpuLog::start_page(const GpuScope &scope) {
  auto idle = std::ranges::find(pages_, 1, &Resource::use_count);
  if (idle != pages_.end()) {
    std::swap(*idle, pages_.back());
  } else {
    Gpu::DeferReleases defer;
    Resource page = scope.gpu.allocate_pinned(page_words * word_bytes, {});
    if (!page) scope.refuse("there is no pinned memory left for the log of a require or a print");
    pages_.push_back(std::move(page));
  }
  used_words_ = 0;
}

bool GpuLog::has_stopped(const GpuScope &scope) const {
  return read(scope, DeviceLog::stopped_by, 1)[0] != 0;
}

void GpuLog::collect(const GpuScope &scope) {
  // A graph's runs use whichever flag the log has, so one that is set must not stay.
  if (stop_flag_ && stop_flag_->stop.stop_requested()) {
    commands_.clear(scope, word(DeviceLog::stop_flag), word_bytes);
    commands_.finish(scope);
    stop_flag_ = nullptr;
  }
  if (!writers_) return;
  std::vector<uint64_t> header = read(scope, 0, DeviceLog::lines);
  uint64_t failure = header[DeviceLog::failure], used = header[DeviceLog::used];
  std::vector<Sites> writers = *writers_;
  if (!is_in_graph_) writers_ = nullptr;
  if (failure == 0 && used == 0) return;
  // The read also waits for the clear, so the log may be freed afterwards.
  commands_.clear(scope, word(0), DeviceLog::lines * word_bytes);
  std::vector<uint64_t> lines =
      read(scope, DeviceLog::lines, std::min(used, DeviceLog::stop_flag - DeviceLog::lines));

  write_logged_lines(
      lines, used, [&](uint64_t site) -> std::string_view { return site_of(writers, site).text; });
  if (failure != 0) throw_failure(header, site_of(writers, failure));
}

std::vector<uint64_t> GpuLog::read(const GpuScope &scope, size_t first, size_t count) const {
  std::vector<uint64_t> words(count);
  if (count != 0)
    commands_.copy(
        scope, {Transfer::Kind::ToHost, words.data(), word(first), int64_t(count * word_bytes)});
  commands_.finish(scope);
  return words;
}

} // namespace heddle::detail
