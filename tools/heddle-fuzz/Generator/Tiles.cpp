// A tile kernel's outline: its launch, its memory, and what stands between tile operations.
#include "Generator/Tiles.h"

#include <functional>
#include <numeric>

namespace heddle::fuzz {
namespace {

int64_t count_of(const std::vector<int64_t> &shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t(1), std::multiplies());
}

} // namespace

Element Generator::Tiles::Sheet::at(const Values &indices) const {
  Values all;
  if (block) all.push_back(*block);
  for (const Value &index : indices) all.push_back(index);
  return buffer.at(all);
}

Tile Generator::Tiles::Sheet::box(const Lengths &origin, const Lengths &lengths) const {
  Values first, extents;
  if (block) {
    first.push_back(*block);
    extents.push_back(constant(i64, 1));
  }
  for (size_t d = 0; d < shape.size(); ++d) {
    first.push_back(constant(i64, origin[d]));
    extents.push_back(constant(i64, lengths[d]));
  }
  return buffer.tile(first, extents);
}

Tile Generator::Tiles::Sheet::part(Dice dice, const Lengths &lengths) const {
  Lengths origin;
  for (size_t d = 0; d < shape.size(); ++d)
    origin.push_back(dice[d].between(0, shape[d] - lengths[d]));
  return box(origin, lengths);
}

Values Generator::Tiles::values_of(const Indices &indices) {
  Values values;
  for (const Index &index : indices) values.push_back(index.value);
  return values;
}

void Generator::Tiles::launch(Dice dice) {
  g_.long_limit_ = long_extent;
  Domain blocks{Domain::Kind::Constant, dice["blocks"].pick({1, 1, 1, 2, 2, 3})};
  if (g_.short_.most <= 3 && dice["sized grid"].one_in(2)) blocks = g_.short_;

  int64_t room = (dice["large"].one_in(6) ? 4096 : 600) / blocks.most;
  for (int64_t d = dice["rank"].pick({1, 2, 2, 2, 2, 3}); d > 0; --d) {
    Dice own = dice["length"][d];
    int64_t length = own["odd"].one_in(2) ? awkward_extent(own["awkward"], room)
                                          : own["even"].pick({2, 4, 8, 16, 24, 32, 64, 128, 512});
    lengths_.push_back(
        std::clamp<int64_t>(length, 1, d > 1 ? std::max<int64_t>(room / 2, 1) : room));
    room /= lengths_.back();
  }
  dice["order"].shuffle(lengths_);

  Frame frame(g_);
  Value block_index = b_.thread_axis(Axis::BlockX, g_.extent_of(blocks));
  g_.counters_.push_back({dice.bits(), block_index, blocks, Loop::Parallel, true, false});
  open_threads(dice["threads"]);
  block(dice["body"], dice["size"].pick({2, 3, 3, 4, 4, 5, 6, 8}));
}

void Generator::Tiles::open_threads(Dice dice) {
  Feature form = g_.choose(dice["form"], {{Feature::EvenThreads, 5},
                                          {Feature::OddThreads, 4},
                                          {Feature::PlaneOfThreads, 1},
                                          {Feature::ThreadsFromCall, 1}});
  int64_t most = form == Feature::EvenThreads ? dice["even"].pick({32, 64, 64, 128, 128, 256, 4, 1})
                                              : dice["odd"].pick({3, 7, 31, 33, 48, 65, 96, 100});
  Value count = constant(i64, most);
  if (form == Feature::ThreadsFromCall) count = max(count - (g_.extent_of(g_.long_) & 7), 1);
  Value number = b_.thread_axis(Axis::ThreadX, count);
  if (form == Feature::PlaneOfThreads) {
    int64_t rows = dice["rows"].between(2, 3);
    number = number + b_.thread_axis(Axis::ThreadY, rows) * most;
    most *= rows;
  }
  thread_.emplace(Index{number, most});
}

void Generator::Tiles::block(Dice dice, int size) {
  Frame frame(g_);
  Frame::Mark<Sheet> mark(sheets_);
  for (int k = 0, left = size; left > 0; ++k) {
    int share = dice["compound"][k].one_in(4) ? dice["share"][k].between(1, left) : 1;
    statement(dice[k], share);
    left -= share;
    if (Dice own = dice["hazard"][k];
        g_.wants_probe(own["present"]) || (left == 0 && g_.lacks_hazard()))
      hazard(own);
  }
  for (size_t i = mark.first; i < sheets_.size(); ++i)
    if (Dice own = dice["live"][sheets_[i].key];
        own.below(4) != 0 || (own.bits() != 0 && i + 1 == sheets_.size()))
      copy_out(own, sheets_[i]);
}

void Generator::Tiles::statement(Dice dice, int size) {
  if (dice.bits() == 0) return;
  const Sheet *old = some_sheet(dice["old"]), *other = some_sheet(dice["other"], old);
  int simple = size == 1 || !old, on_old = size == 1 && old, compound = size > 1 && old;
  Feature form =
      g_.choose(dice["form"], {{Feature::CopyIn, (old ? 3 : 20) * simple},
                               {Feature::Fill, simple},
                               {Feature::ComputeNew, (old ? 5 : 2) * simple},
                               {Feature::ComputeOld, old ? 4 : 0},
                               {Feature::CopyBetween, 3 * on_old},
                               {Feature::TileReduce, 8 * on_old},
                               {Feature::ThreadReads, on_old},
                               {Feature::ThreadWrites, on_old},
                               {Feature::TilesInLoop, g_.counters_.size() < 2 ? 4 * compound : 0},
                               {Feature::TilesInBranch, 2 * compound}});
  auto add_sheet = [&](const Lengths &shape, const std::function<void(const Sheet &)> &initialise) {
    Sheet sheet = allocate(dice, g_.some_type(dice["type"]), shape);
    initialise(sheet);
    sheets_.push_back(std::move(sheet));
  };
  bool reuses = old && dice["reuses"].one_in(3);
  switch (form) {
  case Feature::CopyIn:
    if (reuses) return copy_in(dice, *old);
    return add_sheet(some_shape(dice["shape"]), [&](const Sheet &sheet) { copy_in(dice, sheet); });
  case Feature::Fill:
    if (reuses) return fill_part(dice, *old);
    return add_sheet(some_shape(dice["shape"]), [&](const Sheet &sheet) {
      b_.fill(sheet.whole(), g_.expression(dice["value"], sheet.buffer.dtype(), 1));
    });
  case Feature::ComputeNew:
    return add_sheet(some_shape(dice["shape"]),
                     [&](const Sheet &sheet) { compute(dice, sheet, true, 0); });
  case Feature::ComputeOld: return compute(dice, *old, false, size - 1);
  case Feature::CopyBetween:
    if (other && reuses) return copy_between(dice, *old, *other);
    return add_sheet(old->shape, [&](const Sheet &sheet) { b_.copy(old->whole(), sheet.whole()); });
  case Feature::TileReduce: return reduce(dice, *old);
  case Feature::TilesInLoop: {
    int64_t rounds = dice["rounds"].between(2, 3);
    Value end = constant(i64, rounds);
    if (dice["computed"].one_in(2)) end = min(end, g_.extent_of(g_.short_));
    b_.for_range(0, end, dice["unroll"].one_in(4) ? Loop::Unroll : Loop::Serial, [&](Value i) {
      Frame frame(g_);
      enter(dice, i, rounds, Loop::Serial);
      is_fenced_ = false;
      block(dice["body"], size - 1);
    });
    break;
  }
  case Feature::TilesInBranch:
    b_.if_scope(g_.condition(dice["condition"]), [&] { block(dice["body"], size - 1); });
    break;
  default: thread_statement(dice, *old, form);
  }
  is_fenced_ = false;
}

void Generator::Tiles::thread_statement(Dice dice, const Sheet &sheet, Feature form) {
  bool is_in_lockstep = g_.insert_barriers_ && !sheet.block;
  if (!is_fenced_ && !is_in_lockstep) b_.barrier();

  Frame frame(g_);
  enter(dice, thread_->value, thread_->length);
  int64_t count = count_of(sheet.shape);
  Value rest = (thread_->value + dice["from"].below(count)) % count;
  Values indices;
  for (int64_t length : sheet.shape) {
    indices.push_back(rest % length);
    rest = rest / length;
  }
  if (form == Feature::ThreadReads) return g_.observe(dice["observe"], sheet.at(indices));
  Value value = g_.expression(dice["value"], sheet.buffer.dtype(), 1);
  b_.if_scope(thread_->value < count, [&] { sheet.at(indices) = value; });
}

Generator::Tiles::Lengths Generator::Tiles::some_shape(Dice dice) const {
  Lengths shape = lengths_;
  if (dice["fewer"].one_in(4)) shape.erase(shape.begin() + dice["drop"].below(std::ssize(shape)));
  if (dice["transposed"].one_in(8)) dice["order"].shuffle(shape);
  if (shape.size() < 3 && dice["unit"].one_in(6))
    shape.insert(shape.begin() + dice["where"].between(0, std::ssize(shape)), 1);
  return shape;
}

Generator::Tiles::Sheet Generator::Tiles::allocate(Dice dice, DType type, const Lengths &shape) {
  Feature form = g_.choose(dice["scope"], {{Feature::FragmentTile, 12},
                                           {Feature::SharedTile, 4},
                                           {Feature::SharedDynTile, 1},
                                           {Feature::GlobalTile, 1}});
  // A GPU's block must have room for all of them, wherever they end up.
  int64_t size = count_of(shape) * bytes(type);
  if (shared_bytes_ + size > 40'000) form = Feature::GlobalTile;
  if (form != Feature::GlobalTile) shared_bytes_ += size;

  Sheet sheet{.key = dice.bits(), .shape = shape};
  Values extents;
  if (form == Feature::GlobalTile) {
    sheet.block.emplace(g_.counters_[0].position);
    extents.push_back(g_.extent_of(g_.counters_[0].domain));
  }
  for (int64_t length : shape) {
    Value extent = constant(i64, length);
    extents.push_back(form == Feature::SharedDynTile && extents.empty()
                          ? extent + (g_.extent_of(g_.short_) & 1)
                          : extent);
  }
  constexpr Scope scopes[] = {Scope::Fragment, Scope::Shared, Scope::SharedDyn, Scope::Global};
  sheet.buffer = b_.allocate("T", type, extents, scopes[int(form) - int(Feature::FragmentTile)]);
  // A hazard may reach the spare row.
  if (form == Feature::SharedDynTile && g_.max_hazards_ > 0)
    b_.fill(sheet.buffer, constant_of(type, 0));
  return sheet;
}

const Generator::Tiles::Sheet *Generator::Tiles::some_sheet(Dice dice, const Sheet *but) const {
  return dice.find(sheets_, [&](const Sheet &sheet) { return &sheet != but; });
}

void Generator::Tiles::enter(Dice dice, const Value &position, int64_t length, Loop kind) {
  g_.counters_.push_back({dice.bits(), position, {Domain::Kind::Constant, length}, kind});
  g_.counters_.back().takes_jumps = false;
}

} // namespace heddle::fuzz
