// The hazards of a tile kernel: probes of its tiles, and tile operations that may overhang them.
#include "Generator/Probe.h"
#include "Generator/Tiles.h"

namespace heddle::fuzz {

void Generator::Tiles::hazard(Dice dice) {
  if (dice.bits() == 0) return;
  // A tile of global memory may overhang.
  const Sheet *sheet =
      dice["sheet"].find(sheets_, [](const Sheet &s) { return !s.block && !s.shape.empty(); });
  int has_sheet = sheet != nullptr;
  Feature form = g_.choose(dice["form"], {{Feature::ProbeInForEach, 1},
                                          {Feature::TileInForEach, 3 * has_sheet},
                                          {Feature::TileInThread, 2 * has_sheet},
                                          {Feature::LongForEach, 2 * has_sheet},
                                          {Feature::OverhangingTile, 5 * has_sheet}});
  if (form == Feature::ProbeInForEach || !sheet)
    return for_each(dice, some_shape(dice["shape"]), false,
                    [&](const Indices &) { g_.probe(dice["probe"]); });

  size_t d = dice["dimension"].below(std::ssize(sheet->shape));
  if (form == Feature::OverhangingTile) return overhang(dice, *sheet, d);
  if (form == Feature::LongForEach) return long_for_each(dice, *sheet, d);

  KernelArray array{.key = sheet->key, .buffer = sheet->buffer, .extents = sheet->buffer.shape()};
  for (int64_t length : sheet->shape)
    array.shape.dimensions.push_back({{Domain::Kind::Constant, length}});
  auto probe = [&] { Probe(g_, dice["probe"], array, d, Probe::Rights::WriteInOrder).run(); };
  if (form == Feature::TileInForEach)
    return for_each(dice, sheet->shape, false, [&](const Indices &) { probe(); });

  if (!is_fenced_) b_.barrier();
  Frame frame(g_);
  enter(dice, thread_->value, thread_->length);
  probe();
  is_fenced_ = false;
}

/// A tile operation on a box that touches an end of dimension `d`, or passes it.
void Generator::Tiles::overhang(Dice dice, const Sheet &sheet, size_t d) {
  ++g_.hazards_;
  ++g_.risky_accesses_;
  // The builder refuses an overhang that it can prove, so the slip goes through a Var.
  Value slip = b_.var("slip", i64, g_.slip(dice["slip"]));
  if (dice["huge"].one_in(8)) slip = slip * huge_index(dice["by"]);

  Lengths lengths = sheet.shape;
  if (dice["part"].one_in(2)) lengths[d] = dice["length"].between(1, lengths[d]);
  Values origin, extents;
  for (size_t k = 0; k < lengths.size(); ++k) {
    origin.push_back(k != d                   ? constant(i64, 0)
                     : dice["down"].one_in(3) ? -slip
                                              : slip + (sheet.shape[d] - lengths[d]));
    extents.push_back(constant(i64, lengths[k]));
  }
  Tile box = sheet.buffer.tile(origin, extents);
  DType type = sheet.buffer.dtype();
  using enum Parameter::Kind;
  switch (dice["operation"].below(4)) {
  case 1: b_.copy(box, window(dice["window"], Output, type, lengths).tile); break;
  case 2: b_.copy(window(dice["window"], Input, type, lengths).tile, box); break;
  case 3: {
    int dim = int(dice["dim"].below(std::ssize(lengths)));
    lengths.erase(lengths.begin() + dim);
    b_.reduce(Reduce::Max, box, window(dice["window"], Output, type, lengths).tile, {.dim = dim});
    break;
  }
  default: b_.fill(box, constant_of(type, any_value(dice["value"], type)));
  }
  is_fenced_ = true;
}

/// A for_each that may be longer than the tile. Its indices are plain, as those of a fragment in
/// registers must be.
void Generator::Tiles::long_for_each(Dice dice, const Sheet &sheet, size_t d) {
  ++g_.hazards_;
  ++g_.risky_accesses_;
  Values extents;
  for (int64_t length : sheet.shape) extents.push_back(constant(i64, length));
  extents[d] = extents[d] + g_.slip(dice["slip"]);
  DType type = sheet.buffer.dtype();
  for_each_of(extents, [&](const Values &at) {
    sheet.at(at) = constant_of(type, any_value(dice["value"], type));
  });
}

} // namespace heddle::fuzz
