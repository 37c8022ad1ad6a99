// A thread kernel's outline: launches, their axes, and the host code around them. An axis is a
// Counter like a Parallel loop's, so all that may stand in such a loop may stand in a launch.
#include "Generator/Generator.h"

#include "IR/Threads.h"

namespace heddle::fuzz {

struct Generator::PlannedAxis {
  Axis axis;
  Domain domain;
  Dice dice;

  bool is_of_threads() const { return axis >= Axis::ThreadX; }
  bool is_whole() const { return !dice["computed"].one_in(5); }
};

void Generator::host_code(Dice dice) {
  Frame frame(*this);
  if (Dice own = dice["variable"]; own["present"].one_in(4)) declare_variable(own);
  if (Dice own = dice["allocation"]; own["present"].one_in(8)) allocate(own);
  int launches = dice["launches"].pick({1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3});
  for (int k = 0; k < launches; ++k) {
    if (k > 0) coverage_.count(Feature::LaterLaunch);
    phase(dice[k], std::max(dice["size"][k].pick({2, 2, 3, 3, 3, 4, 4, 5, 7}) / launches, 2));
  }
  for (size_t i = frame.arrays.first; i < arrays_.size(); ++i)
    if (Dice own = dice["live"][arrays_[i].key]; own.bits() != 0 && arrays_[i].is_allocated)
      observe(own["observe"], read(own, locate(own, arrays_[i])));
}

/// A launch, and what the host does around it.
void Generator::phase(Dice dice, int size) {
  if (dice.bits() == 0) return;
  Feature form =
      choose(dice["form"],
             {{Feature::Launch, 12}, {Feature::LaunchInLoop, 2}, {Feature::LaunchInBranch, 1}});
  Domain rounds{Domain::Kind::Constant,
                form == Feature::LaunchInLoop ? dice["rounds"].between(2, 3) : 1};
  std::vector<PlannedAxis> axes = plan_axes(dice["axes"], max_work / rounds.most);

  // With an element for each thread, this can take results to the next launch.
  if (Dice own = dice["board"]; own["present"].one_in(2)) {
    Shape shape{.is_flat = axes.size() > 1 && own["flat"].one_in(4)};
    for (const PlannedAxis &axis : axes) shape.dimensions.push_back({axis.domain});
    arrays_.push_back(declare(own, Parameter::Kind::Output, some_type(own["type"]), shape));
  }

  Body body = [&] {
    Frame frame(*this);
    if (Dice own = dice["host"]; own["present"].one_in(8)) block(own, own["size"].between(1, 2));
    launch(dice["launch"], size, axes);
  };
  if (form == Feature::Launch) return body();
  if (form == Feature::LaunchInBranch) {
    b_.if_scope(any(condition(dice["condition"]), extent_of(long_) > 17), body);
    return;
  }
  Value end = dice["computed"].one_in(2) ? min(extent_of(short_), rounds.most) : extent_of(rounds);
  b_.for_range(0, end, dice["unroll"].one_in(4) ? Loop::Unroll : Loop::Serial, [&](Value i) {
    Frame frame(*this);
    counters_.push_back({dice.bits(), i, rounds, Loop::Serial, true});
    body();
  });
}

/// Those of blocks come first. Together they have at most `room` numbers.
std::vector<Generator::PlannedAxis> Generator::plan_axes(Dice dice, int64_t room) {
  auto fixed = [](int64_t extent) { return Domain{Domain::Kind::Constant, extent}; };
  // Most launches leave room for loops.
  bool is_large = dice["large"].one_in(style_ == Feature::Branchy ? 20 : 5);
  if (!is_large) room /= style_ == Feature::Branchy ? 12 : 5;

  std::vector<PlannedAxis> axes;
  auto add = [&](Dice own, int count, const Axis(&names)[3], std::vector<Domain> domains) {
    std::vector<Axis> order(std::begin(names), std::end(names));
    if (own["any order"].one_in(4)) own["order"].shuffle(order);
    std::sort(order.begin(), order.begin() + count);
    for (int k = 0; k < count; ++k) {
      // NVIDIA's limit.
      int64_t most = order[k] == Axis::ThreadZ ? std::min<int64_t>(room, 64) : room;
      std::erase_if(domains, [&](const Domain &domain) { return domain.most > most; });
      Domain domain = domains.empty() ? fixed(1) : own[k]["domain"].pick(domains);
      room /= std::max<int64_t>(domain.most, 1);
      axes.push_back({order[k], domain, own[k]});
      // Only the one axis of a grid may grow with a long call.
      if (domain == long_ && (count > 1 || order[k] >= Axis::ThreadX)) long_limit_ = long_extent;
    }
  };

  int blocks = dice["blocks"]["count"].pick({0, 0, 1, 1, 1, 1, 1, 1, 2, 3});
  std::vector grid = {fixed(2), fixed(2), fixed(1), fixed(3)};
  if (blocks == 1) grid.insert(grid.end(), {small_, short_.most < 10 ? short_ : small_});
  if (is_large) grid.insert(grid.end(), {long_, long_});
  add(dice["blocks"], blocks, ir::block_axes, grid);

  room = std::min(room, max_block_threads);
  Dice own = dice["threads"];
  int threads =
      own["count"].pick({1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3, blocks > 0 ? 0 : 1});
  Domain awkward = fixed(awkward_extent(own["awkward"], room));
  add(own, threads, ir::thread_axes,
      threads == 1 ? std::vector{large_, large_, large_, short_, short_, long_, awkward, awkward,
                                 fixed(is_large ? max_block_threads : 64)}
                   : std::vector{fixed(2), fixed(3), fixed(4), fixed(8), fixed(11), fixed(16),
                                 small_, short_, fixed(1)});
  return axes;
}

/// The domain's extent, or less.
Value Generator::axis_extent(const PlannedAxis &planned) {
  Dice dice = planned.dice["extent"];
  Value whole = extent_of(planned.domain);
  coverage_.count(Feature(int(Feature::BlockX) + int(planned.axis)));
  if (planned.is_whole()) {
    coverage_.count(planned.domain.is_constant() ? Feature::ConstantExtent : Feature::SizeExtent);
    return whole;
  }
  coverage_.count(Feature::ComputedExtent);
  if (dice["by size"].one_in(2)) return min(whole, extent_of(long_));
  return max(whole - (arithmetic(dice["less"], i64, 1) & dice["by"].pick({1, 1, 3, 7})), 0);
}

void Generator::launch(Dice dice, int size, const std::vector<PlannedAxis> &axes) {
  Values extents;
  std::vector<size_t> order;
  for (const PlannedAxis &axis : axes) {
    order.push_back(extents.size());
    extents.push_back(axis_extent(axis));
  }
  dice["order"].shuffle(order);

  b_.scope([&] {
    Frame frame(*this);
    Values indices(axes.size());
    for (size_t k : order) indices[k] = b_.thread_axis(axes[k].axis, extents[k]);

    Counter first{dice.bits(), constant(i64, 0), {Domain::Kind::Constant, 1}, Loop::Parallel};
    Launch open{first, first, constant(i64, 1)};
    Value blocks = constant(i64, 1);
    for (size_t k = 0; k < axes.size(); ++k) {
      bool of_threads = axes[k].is_of_threads();
      Counter counter{axes[k].dice.bits(), indices[k], axes[k].domain, Loop::Parallel, !of_threads};
      counter.takes_jumps = false;
      claim_arrays(axes[k].dice["claims"], counter);
      counters_.push_back(counter);
      if (of_threads) open.thread_axes.push_back(counter);

      Counter &number = of_threads ? open.thread : open.block;
      Value &count = of_threads ? open.threads : blocks;
      number.position = number.position + indices[k] * count;
      number.domain =
          number.domain == first.domain
              ? counter.domain
              : Domain{Domain::Kind::Constant, number.domain.most * counter.domain.most};
      count = count * extents[k];
      if (of_threads && !axes[k].is_whole()) open.fills_domains = false;
    }
    // Beside another axis, a size makes the number's domain a mere bound.
    for (const Counter &axis : open.thread_axes)
      if (!axis.domain.is_constant() && open.thread_axes.size() > 1) open.fills_domains = false;
    open.axes = axes.size();
    note_work(work());
    launch_.emplace(open);
    launch_body(dice, size);
    launch_.reset();
  });
}

void Generator::launch_body(Dice dice, int size) {
  size_t first = arrays_.size();
  for (int k = dice["arrays"].pick({0, 1, 1, 1, 1, 1, 1, 1, 2, 2}); k > 0; --k)
    declare_common(dice["common"][k]);
  if (style_ == Feature::Branchy && insert_barriers_)
    divergent_body(dice["body"], 2 * size);
  else
    block(dice["body"], size);
  if (lacks_hazard()) probe(dice["probe"]);
  for (size_t i = first; i < arrays_.size(); ++i)
    if (Dice own = dice["live"][arrays_[i].key]; own.bits() != 0)
      observe(own["observe"], read(own, locate(own, arrays_[i])));
}

} // namespace heddle::fuzz
