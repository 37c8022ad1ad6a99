// Tensors to and from other libraries, with no copy.
#include "Runtime/Dlpack.h"

#include "Runtime/Access.h"
#include "Runtime/Drivers/Driver.h"
#include "Runtime/Forks.h"
#include "Runtime/History.h"
#include "Runtime/Shapes.h"
#include "Support/Fail.h"
#include "Support/Limits.h"
#include "Support/Scalars.h"
#include "heddle/Runtime/Tensor.h"

#include <algorithm>
#include <dlpack/dlpack.h>
#include <map>

namespace heddle {
namespace {

using detail::AddressRange;
using detail::History;
using detail::location_of;

DLDataType exported(DType type) {
  constexpr uint8_t codes[] = {
#define HEDDLE_DTYPE(name, kind, Host, dlpack, ...) dlpack,
#include "heddle/Support/DTypes.def"
  };
  return {codes[size_t(type)], uint8_t(bits(type)), 1};
}

DType imported(DLDataType given, std::source_location at) {
  for (DType type : all_dtypes)
    if (auto [code, bits, lanes] = exported(type);
        code == given.code && bits == given.bits && lanes == given.lanes)
      return type;
  fail(location_of(at), "no DType matches DLPack's type of code ", int(given.code), " with ",
       int(given.bits), " bits and ", int(given.lanes), " lanes");
}

Device imported(const DLDevice &given, const void *data, std::source_location at) {
  for (detail::Platform *platform : detail::platforms())
    if (std::optional<std::string> name = platform->device_for(given, data))
      return Device::open(*name, {}, at);
  fail(location_of(at), "no driver takes DLPack's device type ", int(given.device_type));
}

/// The histories of all memory that is shared with other libraries. One array may be imported
/// twice, or exported and then imported, and each of its Tensors has to know of the work on the
/// others.
class SharedHistories {
public:
  static SharedHistories &instance() {
    static auto *shared = new SharedHistories; // tensors may be imported while the process exits
    return *shared;
  }

  /// The histories that overlap `range`, and new ones for the gaps between them.
  std::vector<std::shared_ptr<History>> cover(AddressRange range) {
    std::vector<std::shared_ptr<History>> parts;
    std::lock_guard lock(detail::fork_safe_mutex());
    uint64_t covered = range.begin;
    auto fill_up_to = [&](uint64_t end) {
      if (covered < end)
        insert(parts.emplace_back(std::make_shared<History>(AddressRange{covered, end})));
    };
    for (const auto &known : find_live(range, parts)) {
      fill_up_to(known.begin);
      covered = known.end;
    }
    fill_up_to(range.end);
    return parts;
  }

  /// Adds an exported tensor's history. Any other entry in its range is for freed memory, and goes.
  void publish(const std::shared_ptr<History> &history) {
    auto [begin, end] = history->range;
    if (begin == end) return;
    std::lock_guard lock(detail::fork_safe_mutex());
    auto stale = by_end_.upper_bound(begin);
    while (stale != by_end_.end() && stale->second.begin < end) stale = by_end_.erase(stale);
    insert(history);
  }

private:
  struct Known {
    uint64_t begin;
    std::weak_ptr<History> history;
  };

  /// Adds the live histories that overlap `range` to `found`, and gives their ranges in order.
  std::vector<AddressRange> find_live(AddressRange range,
                                      std::vector<std::shared_ptr<History>> &found) {
    std::vector<AddressRange> ranges;
    auto next = by_end_.upper_bound(range.begin);
    while (next != by_end_.end() && next->second.begin < range.end) {
      if (auto history = next->second.history.lock()) {
        ranges.push_back(found.emplace_back(std::move(history))->range);
        ++next;
      } else {
        next = by_end_.erase(next);
      }
    }
    return ranges;
  }

  void insert(const std::shared_ptr<History> &history) {
    if (by_end_.size() >= sweep_at_) {
      std::erase_if(by_end_, [](const auto &known) { return known.second.history.expired(); });
      sweep_at_ = 2 * by_end_.size() + 16;
    }
    by_end_[history->range.end] = {history->range.begin, history};
  }

  std::map<uint64_t, Known> by_end_; ///< No two ranges overlap.
  size_t sweep_at_ = 0;              ///< The size at which the dead ones are next removed.
};

/// Built while the library loads, so that no forked child finds it half built.
[[maybe_unused]] const auto &loaded_histories = SharedHistories::instance();

/// This thread's outermost PostponedDeleters, if it has one.
thread_local detail::PostponedDeleters *postponing = nullptr;

} // namespace

detail::PostponedDeleters::PostponedDeleters() {
  if (!postponing) postponing = this;
}

detail::PostponedDeleters::~PostponedDeleters() {
  if (postponing != this) return;
  postponing = nullptr;
  for (DLManagedTensor *tensor : tensors_) tensor->deleter(tensor);
}

void detail::PostponedDeleters::release(DLManagedTensor *tensor) {
  if (!tensor->deleter) return;
  bool is_postponed = postponing && !attempt([&] { postponing->tensors_.push_back(tensor); });
  if (!is_postponed) tensor->deleter(tensor);
}

Tensor Tensor::from_dlpack(DLManagedTensor *managed, std::source_location at) {
  if (!managed) fail(location_of(at), "the DLManagedTensor is null");
  const DLTensor &given = managed->dl_tensor;
  if (given.ndim < 0 || given.ndim > max_rank)
    fail(location_of(at), "the rank is ", given.ndim, ", but must be from 0 to ", max_rank);
  if (given.ndim > 0 && !given.shape) fail(location_of(at), "the DLTensor's shape is null");
  std::vector<int64_t> shape(given.shape, given.shape + given.ndim), strides;
  if (given.strides) strides.assign(given.strides, given.strides + given.ndim);
  if (!given.data && std::ranges::count(shape, 0) == 0)
    fail(location_of(at), "the DLTensor's data is null");

  DType type = imported(given.dtype, at);
  return share({given.data, int64_t(given.byte_offset)}, type, std::move(shape),
               imported(given.device, given.data, at), std::move(strides), managed, at);
}

Tensor Tensor::from_native(const NativeBuffer &origin, DType type, std::vector<int64_t> shape,
                           const Device &device, std::vector<int64_t> strides,
                           std::source_location at) {
  if (!origin.handle && std::ranges::count(shape, 0) == 0)
    fail(location_of(at), "the buffer's handle is null");
  return share(origin, type, std::move(shape), device, std::move(strides), nullptr, at);
}

Tensor Tensor::share(const NativeBuffer &origin, DType type, std::vector<int64_t> shape,
                     const Device &device, std::vector<int64_t> strides, DLManagedTensor *owner,
                     std::source_location at) {
  detail::ImportedBuffer buffer;
  void *data = nullptr;
  if (origin.handle) {
    const detail::AddressSpace &space = detail::RuntimeAccess::driver(device).memory;
    buffer = space.import_buffer(origin.handle, at);
    if (buffer.bytes && (origin.offset < 0 || origin.offset > *buffer.bytes))
      fail(location_of(at), "the offset ", origin.offset, " is outside a buffer of ", *buffer.bytes,
           " bytes");
    data = static_cast<char *>(buffer.start.get()) + origin.offset;
  }
  TensorView view = TensorView::wrap(data, type, std::move(shape), device, std::move(strides), at);
  view.writable_ = !buffer.is_read_only;
  if (!detail::product(view.shape(), bytes(view.dtype())))
    fail(location_of(at), "the shape ", detail::braced(view.shape()), " has more than 2^63 bytes");
  AddressRange range = detail::range_of(view, at);
  // It may be a part of a larger one, which is all that `wrap` knows.
  if (auto start = reinterpret_cast<uint64_t>(buffer.start.get());
      buffer.bytes && range.begin != range.end &&
      !AddressRange{start, start + *buffer.bytes}.contains(range))
    fail(location_of(at), "the array leaves its buffer of ", *buffer.bytes, " bytes");
  auto histories = SharedHistories::instance().cover(range);
  auto release = [kept = std::move(buffer.start)](DLManagedTensor *tensor) {
    if (tensor) detail::PostponedDeleters::release(tensor);
  };
  return adopt(std::move(view), {{owner, std::move(release)}, std::move(histories)});
}

NativeBuffer Tensor::native(std::source_location at) const {
  for (const auto &history : view_->storage_->histories)
    SharedHistories::instance().publish(history);
  return view_->space_->export_buffer(data(), at);
}

DLManagedTensor *Tensor::to_dlpack(std::source_location at) const {
  // The consumer may write to it, so running readers count too.
  view_->storage_->wait(detail::Use::Update, at);
  auto [handle, offset] = native(at);
  DLTensor header{handle,
                  view_->space_->dlpack_device(),
                  int(view_->shape().size()),
                  exported(dtype()),
                  nullptr,
                  nullptr,
                  uint64_t(offset)};
  struct Export {
    Tensor tensor;
    std::vector<int64_t> shape, strides;
    DLManagedTensor managed;
  };
  auto *own = new Export{*this, view_->shape(), view_->strides(), {header, nullptr, nullptr}};
  own->managed.dl_tensor.shape = own->shape.data();
  own->managed.dl_tensor.strides = own->strides.data();
  own->managed.manager_ctx = own;
  own->managed.deleter = [](DLManagedTensor *self) {
    delete static_cast<Export *>(self->manager_ctx);
  };
  return &own->managed;
}

} // namespace heddle
