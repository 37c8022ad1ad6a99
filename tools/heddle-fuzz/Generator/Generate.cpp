// A kernel's outline: its few types and domains, its parameters and its calls.
#include "Generator/Generate.h"

#include "Generator/Tiles.h"
#include "Generator/Vectors/Vectors.h"
#include "Support/Text.h"
#include "Transforms/Pipeline.h"

namespace heddle::fuzz {
namespace {

using Kind = Parameter::Kind;

/// Of a long call: enough for most loops to be split over threads.
constexpr int64_t long_call_work = 50'000;

bool has_launches(Kernels kernels) {
  return kernels == Kernels::Threads || kernels == Kernels::Tiles;
}

std::string some_passes(Dice dice, bool may_overrun) {
  if (!dice["any"].one_in(4)) return "";
  // Any other pass may take an overrun for undefined.
  std::string names(may_overrun ? bounds_pass : "");
  for (int64_t k = dice["count"].between(1, 6); k > 0; --k)
    names += concat(names.empty() ? "" : ",", dice[k].pick(ir::all_passes()).name);
  return names;
}

} // namespace

Generator::Generator(Dice dice, Kernels kernels, Coverage &coverage, bool unfolded,
                     bool has_hazards)
    : dice_(dice), kernels_(kernels), coverage_(coverage), unfolded_(unfolded),
      insert_barriers_(!has_launches(kernels) || !dice["own barriers"].one_in(8)), b_("fuzz"),
      style_(choose(
          dice["style"],
          {{Feature::Mixed, 2},
           {Feature::Elementwise, kernels == Kernels::Loops},
           {Feature::Branchy, kernels == Kernels::Loops ? 1 : 3 * (kernels == Kernels::Threads)}})),
      plainness_(has_launches(kernels)      ? 12
                 : style_ == Feature::Mixed ? 1
                                            : 8),
      short_{Domain::Kind::ShortSize,
             style_ == Feature::Branchy ? 33 : dice["short"].pick({3, 5, 9, 9, 33})},
      long_{Domain::Kind::LongSize, long_extent},
      small_{Domain::Kind::Constant, dice["small"].pick({1, 2, 2, 3, 3, 4, 4, 5, 8})},
      large_{Domain::Kind::Constant, awkward_extent(dice["large"], long_extent)} {
  if (kernels == Kernels::Vectors) short_.most = std::min<int64_t>(short_.most, 9);
  // Mostly beside a whole number of warps.
  if (kernels == Kernels::Threads)
    large_.most =
        dice["large"].pick({2, 5, 8, 16, 31, 32, 32, 33, 40, 63, 64, 64, 65, 96, 100, 128});
  // With few types values meet more often, and narrow ones get many lanes.
  for (int64_t k = dice["types"].pick({1, 1, 2, 2, 3}); k > 0; --k)
    palette_.push_back(dice["palette"][k].pick(
        {i32, i64, f32, f64, u8, i8, i16, u16, u32, u64, boolean, i32, i64, f32, f32, f16, bf16}));
  if (style_ == Feature::Elementwise && dice["floats"].one_in(3))
    palette_[0] = dice["float"].pick({f32, f32, f64, f64, f16, bf16});
  if (has_hazards) {
    max_hazards_ = dice["hazards"].pick({1, 1, 1, 2, 3});
    has_strays_ = dice["strays"].one_in(4);
  }
}

Function Generator::build() {
  std::optional<int64_t> maximum = dice_["maximum"].pick<std::optional<int64_t>>(
      {{}, {}, long_extent, longest_extent, INT32_MAX});
  long_limit_ = std::min(maximum.value_or(longest_extent), longest_extent);
  long_size_.emplace(b_.size_var("n", maximum));
  bool is_bounded = dice_["bounded"].one_in(3);
  short_size_.emplace(b_.size_var("m", is_bounded ? std::optional(short_.most) : std::nullopt));
  arguments_.push_back({1, *long_size_});
  arguments_.push_back({2, *short_size_});

  // A size must be a whole dimension of something.
  for (Domain domain : {long_, short_}) {
    Dice dice = dice_["sized"][int(domain.kind)];
    Kind kind = dice["output"].one_in(3) ? Kind::Output : Kind::Input;
    arrays_.push_back(declare(dice, kind, some_type(dice["type"]), {{{domain}}}));
  }
  if (kernels_ == Kernels::Vectors) {
    Vectors(*this, dice_["body"]).add();
    return b_.finish();
  }
  for (int k = 0; k < 2; ++k) {
    if (Dice dice = dice_["array"][k]; dice["present"].one_in(2)) {
      Kind kind = dice["output"].one_in(2) ? Kind::Output : Kind::Input;
      arrays_.push_back(
          declare(dice, kind, some_type(dice["type"]), some_shape(dice["shape"], max_work)));
    }
    if (Dice dice = dice_["scalar"][k]; dice["present"].one_in(2)) {
      DType type = some_type(dice["type"]);
      arguments_.push_back({dice.bits(), b_.scalar(concat('k', parameters_.size()), type)});
      parameters_.push_back({Kind::Scalar, type, {}, {}, dice["data"]});
    }
  }
  int size = dice_["size"].pick({2, 2, 3, 3, 3, 4, 4, 5, 6, 9});
  if (kernels_ == Kernels::Threads)
    host_code(dice_["body"]);
  else if (kernels_ == Kernels::Tiles)
    Tiles(*this).launch(dice_["body"]);
  else if (style_ == Feature::Mixed)
    block(dice_["body"], size);
  else
    for_loop(dice_["body"], style_ == Feature::Branchy ? size + 2 : 4);
  if (lacks_hazard()) probe(dice_["probe"]);
  if (Dice own = dice_["miscompiled"]; kernels_ == Kernels::Loops && own["present"].one_in(5))
    miscompiled_loop(own);
  if (Dice own = dice_["widening"]; kernels_ == Kernels::Loops && own["present"].one_in(5))
    widening_sum(own);
  if (Dice own = dice_["division"]; kernels_ == Kernels::Loops && own["present"].one_in(8))
    invariant_division(own);
  if (Dice own = dice_["extremes"]; kernels_ == Kernels::Loops && own["present"].one_in(6))
    bounded_extremes(own);
  if (Dice own = dice_["position"]; kernels_ == Kernels::Loops && own["present"].one_in(12))
    best_position(own);
  return b_.finish();
}

std::vector<Call> Generator::make_calls() const {
  std::vector<Call> calls;
  auto add_call = [&](int number, int64_t long_size, int64_t short_size) {
    Call &call = calls.emplace_back(Call{.is_long = long_size > long_extent});
    for (const Parameter &parameter : parameters_)
      call.arguments.push_back(
          make_argument(parameter, number, {short_size, long_size}, coverage_));
  };
  Dice dice = dice_["calls"];
  if (Dice tiny = dice["tiny"]; tiny.bits() != 0)
    add_call(0, awkward_extent(tiny["n"], 17), awkward_extent(tiny["m"], short_.most));
  if (Dice usual = dice["usual"]; usual.bits() != 0 || calls.empty())
    add_call(1, awkward_extent(usual["n"], long_extent - 4) + usual["more"].pick({0, 0, 0, 0, 4}),
             usual["m"].between(1, short_.most));
  int64_t longest = std::min(long_limit_, long_call_work / long_weight_);
  if (Dice last = dice["long"]; last["present"].one_in(12) && longest > long_extent)
    add_call(2, longest - last["n"].below(long_extent), short_.most);
  return calls;
}

Feature Generator::choose(Dice dice, std::initializer_list<Choice> choices) {
  int total = 0;
  for (const Choice &choice : choices) total += choice.weight;
  const Choice *chosen = choices.begin();
  for (int64_t rest = dice.below(total); rest >= chosen->weight; ++chosen) rest -= chosen->weight;
  coverage_.count(chosen->feature);
  return chosen->feature;
}

DType Generator::some_type(Dice dice, bool integer) const {
  DType type =
      dice["stranger"].one_in(10) ? dice["any"].pick(all_dtypes) : dice["own"].pick(palette_);
  if (!integer || is_integer(type)) return type;
  return dice["integer"].pick({i64, i32, i32, u8, i8, i16, u16, u32, u64});
}

/// Of at most `room` numbers.
Domain Generator::some_domain(Dice dice, int64_t room, bool constant) const {
  std::vector<Domain> domains;
  for (Domain domain : {long_, small_, short_, large_, long_, small_, long_, long_})
    if (domain.most <= room && (domain.is_constant() || !constant)) domains.push_back(domain);
  return domains.empty() ? Domain{Domain::Kind::Constant, std::min<int64_t>(room, 2)}
                         : dice.pick(domains);
}

/// Of about `room` elements at most.
Shape Generator::some_shape(Dice dice, int64_t room, bool constant) const {
  Shape shape;
  for (int64_t d = dice["rank"].pick({1, 1, 1, 1, 2, 2, 2, 3, 0}); d > 0; --d) {
    Dice own = dice[d];
    int64_t scale = room >= 4 * shape.max_elements() ? own["scale"].pick({1, 1, 1, 2, 3, 4}) : 1;
    int64_t left = std::max<int64_t>(room / shape.max_elements() / scale, 1);
    shape.dimensions.push_back(
        {some_domain(own["domain"], left, constant), scale, own["pad"].pick({0, 0, 0, 1, 2})});
  }
  dice["order"].shuffle(shape.dimensions);
  shape.is_flat = shape.dimensions.size() > 1 && dice["flat"].one_in(4);
  return shape;
}

Value Generator::extent_of(const Domain &domain) const {
  if (domain.is_constant()) return constant(i64, domain.most);
  return domain == long_ ? *long_size_ : *short_size_;
}

Values Generator::extents_of(const Shape &shape) const {
  Values extents;
  for (const auto &[domain, scale, pad] : shape.dimensions)
    extents.push_back(extent_of(domain) * scale + pad);
  return extents;
}

Generator::KernelArray Generator::declare(Dice dice, Kind kind, DType type, const Shape &shape) {
  Feature form =
      choose(dice["layout"],
             {{Feature::Dense, 4 * plainness_}, {Feature::Rows, 1}, {Feature::Strided, 1}});
  Layout layout = form == Feature::Dense  ? Layout::Dense
                  : form == Feature::Rows ? Layout::Rows
                                          : Layout::Strided;
  std::string name = concat(kind == Kind::Output ? "out" : "in", parameters_.size());
  parameters_.push_back({kind, type, shape, layout, dice["data"]});
  note_work(shape.max_elements(), shape);

  Values extents = extents_of(shape), declared = buffer_extents(shape, extents);
  Buffer buffer = kind == Kind::Output ? b_.output(name, type, declared, layout)
                                       : b_.input(name, type, declared, layout);
  return {dice.bits(), buffer, shape, extents, kind != Kind::Output, 0};
}

/// Notes a cost that grows with the dimensions of `shape`, and with the open loops.
void Generator::note_work(int64_t work, const Shape &shape) {
  if (std::ranges::count(shape.dimensions, long_, &Dimension::domain) ||
      std::ranges::count(counters_, long_, &Counter::domain))
    long_weight_ = std::max(long_weight_, work / long_extent);
}

Values buffer_extents(const Shape &shape, const Values &extents) {
  if (!shape.is_flat) return extents;
  Value count = extents[0];
  for (size_t d = 1; d < extents.size(); ++d) count = count * extents[d];
  return {count};
}

Case generate(Script &script, Kernels kernels, Coverage &coverage, BadIndices bad_indices) {
  Script copy = script;
  Dice dice(script);
  bool has_hazards = bad_indices == BadIndices::All ||
                     (bad_indices == BadIndices::Some && dice["bad indices"].one_in(8));
  if (has_hazards) coverage.count(Feature::HazardKernel);

  Coverage unused;
  std::optional<Function> unfolded;
  // A vector kernel hides no operands.
  if (kernels != Kernels::Vectors)
    unfolded = Generator(Dice(copy), kernels, unused, true, has_hazards).build();
  Generator generator(dice, kernels, coverage, false, has_hazards);
  bool wide_warps = has_launches(kernels) && dice["wide warps"].one_in(3);
  return {.function = generator.build(),
          .unfolded = unfolded,
          .contract = !dice["contract"].one_in(3),
          .insert_barriers = generator.inserts_barriers(),
          .warp_size = wide_warps ? max_warp_size : min_warp_size,
          .risky_accesses = generator.risky_accesses(),
          .passes = some_passes(dice["passes"], generator.risky_accesses() > 0),
          .chip = ChipVariant::roll(dice["chip"]),
          .calls = generator.make_calls()};
}

} // namespace heddle::fuzz
