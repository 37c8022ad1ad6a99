// The accesses whose lanes lie at constant distances: whole moves, and shuffles that are known.
#include "Backends/Llvm/Emit/Access.h"

namespace heddle::codegen {

using namespace ir;

/// It reads the gaps between the lanes too, but nothing before the first or past the last.
VectorParts Access::load_shuffled() {
  Cover cover = access_.cover();
  auto *run_type = llvm::FixedVectorType::get(element_type_, cover.width);
  auto run_at = [&](int64_t start) -> llvm::Value * {
    bool is_outside = cover.is_aligned &&
                      Bits(constant_int(address_.offset).value() + start) >= Bits(array_.max_count);
    return is_outside ? llvm::Constant::getNullValue(run_type) : read(run_type, element_at(start));
  };

  int parts = access_.parts(), segments = part_lanes_ / cover.segment_lanes;
  VectorParts loaded(access_.fields.size() * parts);
  for (int part = 0; part < parts; ++part) {
    auto starts = llvm::ArrayRef(cover.starts).slice(size_t(part) * segments, segments);
    // Source k has the kth run of each segment, so that no shuffle leaves its segment.
    for (size_t k = 0; llvm::any_of(starts, [&](auto &own) { return k < own.size(); }); ++k) {
      auto start_in = [&](int segment) {
        return starts[segment][std::min(k, starts[segment].size() - 1)];
      };
      auto runs = llvm::map_to_vector<4>(llvm::seq(segments),
                                         [&](int segment) { return run_at(start_in(segment)); });
      llvm::Value *source =
          b_.join(runs, llvm::FixedVectorType::get(element_type_, segments * cover.width));

      for (auto [f, field] : llvm::enumerate(access_.fields)) {
        llvm::SmallVector<int, 32> picked, blended;
        for (int lane = 0; lane < part_lanes_; ++lane) {
          int segment = lane / cover.segment_lanes;
          int64_t at = address_.pattern[part * part_lanes_ + lane] + field - start_in(segment);
          bool is_here = at >= 0 && at < cover.width;
          picked.push_back(is_here ? segment * cover.width + int(at) : llvm::PoisonMaskElem);
          blended.push_back(is_here ? part_lanes_ + lane : lane);
        }
        if (llvm::count(picked, llvm::PoisonMaskElem) == part_lanes_) continue;
        llvm::Value *&result = loaded[f * parts + part],
                    *some = b_.CreateShuffleVector(source, picked);
        result = result ? b_.CreateShuffleVector(result, some, blended) : some;
      }
    }
  }
  return masked(loaded);
}

/// The lanes' records touch. A field that is not stored is masked off.
VectorParts Access::store_interleaved(const VectorParts &values, bool masked) {
  int parts = access_.parts();
  int64_t first = access_.fields.front(), stride = address_.constant_stride().value();
  llvm::SmallVector<VectorParts, 4> fields(stride,
                                           VectorParts(parts, llvm::PoisonValue::get(part_type_)));
  llvm::SmallVector<VectorParts, 4> masks(stride, b_.splat_mask(b_.getFalse(), bits_, lanes_));
  for (auto [i, field] : llvm::enumerate(access_.fields)) {
    fields[field - first] = VectorParts(llvm::ArrayRef(values).slice(i * parts, parts));
    masks[field - first] = mask_.empty() ? b_.splat_mask(b_.getTrue(), bits_, lanes_) : mask_;
  }
  VectorParts conditions = masked ? b_.interleave(masks) : VectorParts();
  for (auto [i, part] : llvm::enumerate(b_.interleave(fields)))
    write(part, element_at(first + int64_t(i) * part_lanes_),
          masked ? b_.to_condition(conditions[i]) : nullptr);
  return {};
}

} // namespace heddle::codegen
