// The accesses whose lanes lie at constant distances: whole moves, and shuffles that are known.
#include "Backends/Llvm/Emit/Access.h"

#include "IR/Make.h"

namespace heddle::codegen {

using namespace ir;

/// It reads the gaps between the lanes too, but nothing before the first or past the last.
VectorParts Access::load_shuffled(int spread) {
  Cover cover = access_.cover(spread);
  auto *run_type = llvm::FixedVectorType::get(element_type_, cover.width);
  auto run_at = [&](int64_t start) -> llvm::Value * {
    bool is_outside = cover.is_aligned &&
                      Bits(constant_int(address_.offset).value() + start) >= Bits(array_.max_count);
    return is_outside ? llvm::Constant::getNullValue(run_type) : read(run_type, element_at(start));
  };

  int lanes = cover.part_lanes, parts = lanes_ / lanes, segments = lanes / cover.segment_lanes;
  auto *source_type = llvm::FixedVectorType::get(element_type_, segments * cover.width);
  auto *result_type = llvm::FixedVectorType::get(element_type_, lanes * spread);
  // A signed element goes to the top of its wider lane, from where a shift extends it.
  int place = is_signed(array_.element) ? spread - 1 : 0;
  VectorParts loaded(access_.fields.size() * parts, llvm::Constant::getNullValue(result_type));

  for (const Cover::Band &band : cover.bands)
    for (int part = 0; part < parts; ++part)
      // Source k has the kth run of each segment, so that no shuffle leaves its segment.
      for (size_t k = 0; k < band.sources(); ++k) {
        auto start_in = [&](int segment) {
          const std::vector<int64_t> &starts = band.starts[part * segments + segment];
          return starts[std::min(k, starts.size() - 1)];
        };
        auto runs = llvm::map_to_vector<4>(llvm::seq(segments),
                                           [&](int segment) { return run_at(start_in(segment)); });
        llvm::Value *source = b_.join(runs, source_type);

        for (size_t f = band.first; f < band.end; ++f) {
          llvm::SmallVector<int, 32> picked(size_t(lanes) * spread, llvm::PoisonMaskElem);
          auto blended = llvm::to_vector<32>(llvm::seq(lanes * spread));
          for (int lane = 0; lane < lanes; ++lane) {
            int segment = lane / cover.segment_lanes;
            int64_t at =
                address_.pattern[part * lanes + lane] + access_.fields[f] - start_in(segment);
            if (at < 0 || at >= cover.width) continue;
            picked[lane * spread + place] = segment * cover.width + int(at);
            blended[lane * spread + place] += lanes * spread;
          }
          llvm::Value *&result = loaded[f * parts + part];
          result = b_.CreateShuffleVector(result, b_.CreateShuffleVector(source, picked), blended);
        }
      }
  if (spread == 1) return masked(loaded);
  return map_parts(loaded, [&](llvm::Value *part) {
    part = b_.CreateBitCast(part, llvm::FixedVectorType::get(b_.getIntNTy(bits_ * spread), lanes));
    return place == 0 ? part : b_.CreateAShr(part, place * bits_);
  });
}

llvm::SmallVector<VectorParts, 1> Access::load_widened(int width) {
  bool gains = is_shuffled_ && array_.is_stable() && is_integer(array_.element) && width > bits_ &&
               b_.chip.has.byte_permutes && address_.constant_stride() != 1 &&
               !access_.cover().is_aligned;
  return gains ? by_field(load_shuffled(width / bits_)) : llvm::SmallVector<VectorParts, 1>();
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
