#include "Runtime/Drivers/Gpu/GpuLog.h"

#include "Support/DeviceLog.h"
#include "Support/Fail.h"

#include <algorithm>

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

} // namespace

void GpuLog::Snapshot::check() const {
  if (!words || words[ptrdiff_t(flag_word)] == 0) return;
  const FailureSite &site = site_of(*writers, words[DeviceLog::failure]);
  fail(site.location, logged_failure({words.get(), snapshot_words}, site.text));
}

LogTicket GpuLog::open(const GpuScope &scope, const Sites &sites, bool is_captured) {
  if (!memory_) {
    Gpu::DeferReleases defer;
    Resource memory = scope.gpu.allocate(DeviceLog::words * word_bytes, {});
    if (!memory) scope.refuse("there is no memory left for the log of a require or a print");
    // This clears on another queue, since a graph may be capturing this one.
    scope.gpu.clear(memory.get(), DeviceLog::lines * word_bytes, {});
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
  if (used_words_ == page_words) start_page(scope);
  uint64_t *words = static_cast<uint64_t *>(pages_.back().get()) + used_words_;
  used_words_ += snapshot_words;
  commands_.copy(scope, {Transfer::Kind::ToHost, words, word(0), snapshot_words * word_bytes});
  return {{pages_.back(), words}, writers_, flag_word};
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
  if (!writers_) return;
  std::vector<uint64_t> header = read(scope, 0, DeviceLog::lines);
  uint64_t failure = header[DeviceLog::failure], used = header[DeviceLog::used];
  std::vector<Sites> writers = *writers_;
  if (!is_in_graph_) writers_ = nullptr;
  if (failure == 0 && used == 0) return;
  // The read also waits for the clear, so the log may be freed afterwards.
  commands_.clear(scope, word(0), DeviceLog::lines * word_bytes);
  std::vector<uint64_t> lines =
      read(scope, DeviceLog::lines, std::min(used, DeviceLog::words - DeviceLog::lines));

  write_logged_lines(
      lines, used, [&](uint64_t site) -> std::string_view { return site_of(writers, site).text; });
  if (failure == 0) return;
  const FailureSite &site = site_of(writers, failure);
  fail(site.location, logged_failure(header, site.text));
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
