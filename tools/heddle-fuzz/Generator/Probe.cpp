// A probe's array, its access and its loop.
#include "Generator/Probe.h"

#include "Transcript.h"

namespace heddle::fuzz {

void Generator::probe(Dice dice) {
  if (dice.bits() == 0) return;
  using Rights = Probe::Rights;
  Frame frame(*this);
  const KernelArray *shared = dice["shared"].find(arrays_, [&](const KernelArray &a) {
    return a.is_shared && !a.extents.empty() && !std::ranges::count(claims_, &a, &Claim::array);
  });
  Feature memory = choose(dice["memory"], {{Feature::ProbedInput, 5},
                                           {Feature::ProbedOutput, 5},
                                           {Feature::ProbedTable, 1},
                                           {Feature::ProbedLocal, 2},
                                           {Feature::ProbedGlobal, is_in_launch() ? 0 : 2},
                                           {Feature::ProbedShared, shared ? 20 : 0}});
  if (memory == Feature::ProbedShared) {
    bool may_write = shared->order == Order::Lockstep && is_writable(*shared);
    return Probe(*this, dice, *shared, dice["dimension"].below(std::ssize(shared->extents)),
                 may_write ? Rights::WriteInOrder : Rights::Read)
        .run();
  }

  DType type = some_type(dice["type"]);
  if (memory == Feature::ProbedTable) {
    int64_t count = dice["count"].pick({1, 2, 3, 8, 16, 17, 128, 255, 256});
    Shape shape{{{{Domain::Kind::Constant, count}}}};
    KernelArray array{dice.bits(), table(dice, type, count), shape, extents_of(shape), true, 0};
    return Probe(*this, dice, array, 0, Rights::Read).run();
  }

  bool is_argument = memory == Feature::ProbedInput || memory == Feature::ProbedOutput;
  // An allocation is initialised in each iteration, which takes time.
  int64_t room = std::max<int64_t>(max_work / work() / (is_argument ? 1 : 8), 2);
  Domain domain = some_domain(dice["domain"], room, memory == Feature::ProbedLocal);
  if (is_argument && !counters_.empty() && dice["of a loop"].below(3) != 0)
    domain = dice["loop"].find(counters_, [](const Counter &) { return true; })->domain;

  Shape shape;
  for (int64_t k = dice["rank"].pick({1, 1, 1, 2, 2, 3}); k > 1; --k) {
    bool is_sized = is_argument && short_.most < 10 && dice["sized"][k].one_in(2);
    shape.dimensions.push_back({is_sized ? short_ : Domain{Domain::Kind::Constant, k}});
  }
  int64_t d = dice["dimension"].between(0, std::ssize(shape.dimensions));
  shape.dimensions.insert(
      shape.dimensions.begin() + d,
      {domain, dice["scale"].pick({1, 1, 1, 1, 2, 3}), dice["pad"].pick({0, 0, 0, 1, 2})});
  shape.is_flat = shape.dimensions.size() > 1 && dice["flat"].one_in(4);

  if (memory == Feature::ProbedInput)
    return Probe(*this, dice, declare(dice, Parameter::Kind::Input, type, shape), d, Rights::Read)
        .run();
  if (memory == Feature::ProbedOutput)
    return Probe(*this, dice, declare(dice, Parameter::Kind::Output, type, shape), d,
                 level() == 0 ? Rights::Exclusive : Rights::Write)
        .run();
  Feature form = memory == Feature::ProbedLocal ? Feature::Local
                 : dice["varies"].one_in(3)     ? Feature::VaryingGlobal
                                                : Feature::Global;
  KernelArray array = allocation(dice, form, type, shape);
  Probe(*this, dice, array, d, Rights::Exclusive).run();
  if (Dice own = dice["live"]; own.bits() != 0) observe(own, read(own, locate(own, array)));
}

Generator::Probe::Probe(Generator &generator, Dice dice, const KernelArray &array, size_t dimension,
                        Rights rights)
    : g_(generator), b_(generator.b_), dice_(dice), array_(array), d_(dimension),
      dimension_(array.shape.dimensions[dimension]), access_(choose_access(rights)),
      is_serial_(access_ == Feature::ProbeUpdate ||
                 (access_ != Feature::ProbeLoad && rights == Rights::WriteInOrder)),
      extent_(array.extents[dimension]) {
  ++g_.hazards_;
  g_.coverage_.count(Feature::Probe);
  is_exact_ = dice["slips"].below(5) == 0;
  if (is_exact_) g_.coverage_.count(Feature::NoSlip);
  slip_ = is_exact_ ? constant(i64, 0) : g_.slip(dice["slip"]);
  bool slips_down = dice["down"].one_in(3);
  begin_ = slips_down ? -slip_ : constant(i64, 0);
  end_ = slips_down ? extent_ : extent_ + slip_;
}

Feature Generator::Probe::choose_access(Rights rights) {
  int writes = rights != Rights::Read;
  return g_.choose(dice_["access"], {{Feature::ProbeLoad, 2},
                                     {Feature::ProbeStore, 4 * writes},
                                     {Feature::ProbeAtomic, 2 * writes},
                                     {Feature::ProbeUpdate, rights == Rights::Exclusive}});
}

void Generator::Probe::run() {
  Frame frame(g_);
  Guards guards;
  for (size_t d = 0; d < array_.extents.size(); ++d)
    subscripts_.push_back(d == d_ ? extent_ : g_.subscript(dice_["other"][d], array_, d, guards));

  g_.when(guards, [&] {
    Frame inner(g_);
    int64_t room = std::max<int64_t>(max_work / g_.work(), 2);
    int64_t length = dimension_.extent(dimension_.domain.most);
    if (length <= 4 * room && dice_["walks"].below(5) >= 3) {
      g_.note_work(g_.work() * length, array_.shape);
      return walk(dice_["walk"]);
    }
    auto body = [&](const Counter &counter) {
      traced(dice_["trace"], [&] { pointwise(dice_["index"], counter); });
    };
    const Counter *open = dice_["counter"].find(
        g_.counters_, [&](const Counter &c) { return c.domain == dimension_.domain; });
    if (open && !dice_["own loop"].one_in(4)) return body(*open);
    // Over another domain, the sizes in the call decide whether the access overruns.
    bool fits = dimension_.domain.most <= room && !dice_["other domain"].one_in(8);
    loop(dice_["own"], fits ? dimension_.domain : g_.some_domain(dice_["over"], room), body);
  });
}

void Generator::Probe::loop(Dice dice, const Domain &domain,
                            const std::function<void(const Counter &)> &body) {
  own_loop_ = is_serial_ || dice["serial"].one_in(4) ? Loop::Serial : g_.loop_kind(dice, domain);
  g_.counted_loop(dice, domain, *own_loop_, [&](const Counter &counter) {
    g_.counters_.push_back(counter);
    g_.note_work(g_.work());
    body(counter);
  });
}

void Generator::Probe::traced(Dice dice, const Body &body) {
  Frame frame(g_);
  Var trace = b_.var("trace", i64, 0);
  trace_ = &trace;
  body();
  trace_ = nullptr;
  if (dice.bits() != 0) g_.observe(dice, trace);
}

void Generator::Probe::touch(const Value &index) {
  Value value = access(index);
  *trace_ = *trace_ * 3 + value + 1;
}

Value Generator::Probe::access(const Value &index) {
  Values subscripts;
  for (size_t d = 0; d < subscripts_.size(); ++d)
    subscripts.push_back(d != d_                ? subscripts_[d]
                         : array_.shape.is_flat ? cast(i64, index)
                                                : index);
  Values at = g_.flattened(array_, subscripts);
  if (!is_safe_) g_.risky_accesses_ += access_ == Feature::ProbeUpdate ? 2 : 1;

  // A check that is hoisted out of a loop must not overtake these.
  if (dice_["printed"].one_in(12)) b_.print("at {}", {index});
  if (dice_["required"].one_in(12))
    b_.require(cast(i64, index) != dice_["refused"].pick({1, 2, 6, 20}), requirement);

  const Buffer &buffer = array_.buffer;
  DType type = buffer.dtype();
  Value value = constant_of(type, any_value(dice_["value"], type));
  switch (access_) {
  case Feature::ProbeStore: buffer.at(at) = value; break;
  case Feature::ProbeUpdate:
    if (type == boolean)
      buffer.at(at) ^= value;
    else
      buffer.at(at) += value;
    break;
  case Feature::ProbeAtomic:
    if (is_integer(type))
      b_.atomic_add(buffer.at(at), value);
    else
      b_.atomic_max(buffer.at(at), value);
    break;
  default:
    if (!array_.is_input && dice_["atomically"].one_in(4))
      return g_.adapt(b_.atomic_load(buffer.at(at)), i64);
    return g_.adapt(buffer.at(at), i64);
  }
  return constant(i64, 0);
}

/// A new input whose values are made for the probe's dimension.
Buffer Generator::Probe::index_input(Dice dice, IndexData::Kind kind, DType type,
                                     const Dimension &length) {
  Buffer buffer = g_.declare(dice, Parameter::Kind::Input, type, {{length}}).buffer;
  g_.parameters_.back().index_data = {kind, dimension_};
  return buffer;
}

} // namespace heddle::fuzz
