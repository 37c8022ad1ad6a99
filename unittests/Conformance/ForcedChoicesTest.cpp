// Each choice of the CPU's planners gives the interpreter's results, and touches no byte outside an
// array. A copy of each chip forces the choice, so that the costs cannot hide it.
#include "Conformance/Guarded.h"
#include "Conformance/Suite.h"
#include "Transforms/PassRunner.h"

#include <cstring>
#include <deque>
#include <map>
#include <numeric>
#include <random>

namespace heddle {
namespace {

using enum Choice;

/// What an index is computed from, as Values or as C++ numbers.
template <class T> struct Position {
  T i;
  T last; ///< The last iteration that takes part.
  T key;  ///< Loaded. The keys are a permutation of the iterations that take part.
};

/// A form of address.
struct Form {
  Form(const char *name, auto formula, std::vector<Choice> choices, Longs fields = {0})
      : name(name), index(formula), plain_index(formula), choices(std::move(choices)),
        fields(std::move(fields)) {}

  const char *name;
  std::function<Value(const Position<Value> &)> index;
  std::function<int64_t(const Position<int64_t> &)> plain_index;
  std::vector<Choice> choices;
  Longs fields; ///< Each iteration moves the elements at these distances from its index.
};

struct Setting {
  bool is_masked = false;
  bool stores = true;    ///< False if several iterations have one index.
  bool is_local = false; ///< The stores go to a Local copy of the output.
  int64_t rounds = 0;    ///< Of an outer loop, each of which loads into a row of its own.
};

constexpr int64_t counts[] = {0, 1, 2, 3, 5, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 203};
/// The iterations at the end of a masked loop that take no part. Their indices are out of bounds.
constexpr int64_t idle_iterations = 3;

DType flag_type(DType type) { return type == f32 ? i32 : type == f64 ? i64 : type; }

/// For each field f: `loaded[f, i] = X[index + f]`, and `stored[index + f] = Y[f, i]`.
Function moves(const Form &form, const Setting &setting, DType type) {
  IRBuilder b("moves");
  Value n = b.size_var("n"), m = b.size_var("m"), last = b.scalar("last", i64);
  int64_t rows = std::max(std::ssize(form.fields), setting.rounds);
  Buffer keys = b.input("keys", i32, {n}), flags = b.input("flags", flag_type(type), {n});
  Buffer X = b.input("X", type, {m}), Y = b.input("Y", type, {rows, n});
  Buffer loaded = b.output("loaded", type, {rows, n}), stored = b.output("stored", type, {m});

  Buffer target = setting.is_local ? b.allocate("copy", type, {203}, Scope::Local) : stored;
  auto move_all = [&](const Value &first_row) {
    b.for_range(0, n, Loop::Vectorize, [&](Value i) {
      auto move = [&] {
        Value at = form.index({i, last, cast(i64, keys[i])});
        for (int64_t f = 0; f < std::ssize(form.fields); ++f) {
          loaded(first_row + f, i) = X[at + form.fields[f]];
          if (setting.stores) target[at + form.fields[f]] = Y(f, i);
        }
      };
      setting.is_masked ? void(b.if_scope(flags[i] != 0, move)) : move();
    });
  };
  if (setting.is_local) b.for_range(0, m, [&](Value j) { target[j] = stored[j]; });
  setting.rounds ? void(b.for_range(0, setting.rounds, move_all)) : move_all(constant(i64, 0));
  if (setting.is_local) b.for_range(0, m, [&](Value j) { stored[j] = target[j]; });
  return b.finish();
}

/// An array of any type, against a guard page.
class Array {
public:
  Array(DType type, const Longs &shape, Edge edge)
      : size_(std::accumulate(shape.begin(), shape.end(), bits(type) / 8, std::multiplies())),
        bytes_(size_, edge), view_(TensorView::wrap(bytes_.data(), type, shape, Device::cpu())) {}

  const TensorView &view() const { return view_; }
  std::string bytes() const { return {static_cast<const char *>(bytes_.data()), size_}; }
  void fill(const void *source) const { std::memcpy(bytes_.data(), source, size_); }

private:
  size_t size_;
  GuardedBytes bytes_;
  TensorView view_;
};

/// The arguments of one call of `moves`. `X` and `stored` end with the last element that is moved.
class Arguments {
public:
  Arguments(const Form &form, const Setting &setting, DType type, int64_t count, Edge edge)
      : last_(count - 1) {
    int64_t n = count + (setting.is_masked ? idle_iterations : 0), m = 0, width = bits(type) / 8;
    std::minstd_rand engine(count + 1);
    Ints keys(n, INT32_MIN);
    std::iota(keys.begin(), keys.begin() + count, 0);
    std::shuffle(keys.begin(), keys.begin() + count, engine);
    std::string flags(n * width, 0);
    for (int64_t i = 0; i < count; ++i) {
      // A stretch of 64 flags is full, half full or nearly empty.
      constexpr unsigned one_in[] = {1, 2, 16};
      if (setting.is_masked && i != last_ && engine() % one_in[(i / 64 + count) % 3] != 0) continue;
      flags[i * width] = 1;
      m = std::max(m, form.plain_index({i, last_, keys[i]}) + form.fields.back() + 1);
    }

    int64_t rows = std::max(std::ssize(form.fields), setting.rounds);
    arrays_.emplace_back(i32, Longs{n}, edge).fill(keys.data());
    arrays_.emplace_back(flag_type(type), Longs{n}, edge).fill(flags.data());
    arrays_.emplace_back(type, Longs{m}, edge).fill(noise(0));
    arrays_.emplace_back(type, Longs{rows, n}, edge).fill(noise(1));
    arrays_.emplace_back(type, Longs{rows, n}, edge);
    arrays_.emplace_back(type, Longs{m}, edge);
  }

  /// The bytes of both outputs.
  std::string results_of(const Kernel &kernel) const {
    const Array &loaded = arrays_[4], &stored = arrays_[5];
    loaded.fill(noise(2));
    stored.fill(noise(3));
    kernel(last_, arrays_[0].view(), arrays_[1].view(), arrays_[2].view(), arrays_[3].view(),
           loaded.view(), stored.view());
    return loaded.bytes() + stored.bytes();
  }

private:
  /// The same bytes on every run. They have no bit 6, so that no float is a NaN.
  static const char *noise(int which) {
    static const std::string bytes = [] {
      std::minstd_rand engine;
      std::string all(1 << 16, 0);
      for (char &byte : all) byte = char(engine() & 0xbf);
      return all;
    }();
    return bytes.data() + 1001 * which;
  }

  int64_t last_;
  std::deque<Array> arrays_;
};

class ForcedChoices : public testing::TestWithParam<std::tuple<const char *, DType>> {
protected:
  void SetUp() override {
    if (!base.runs_on(Chip::of(Target::host()))) GTEST_SKIP() << "this CPU cannot run the code";
  }

  /// Tries each of the form's choices that applies on this chip.
  void compare(const Form &form, const Setting &setting) {
    Function function = moves(form, setting, type);
    std::vector<std::pair<Choice, Kernel>> kernels;
    for (Choice choice : form.choices) {
      ir::PassContext context{.target = forcing(choice)};
      ir::run_pipeline(function, ir::cpu_pipeline(), context);
      if (!context.choices.contains(choice)) continue;
      taken_.add(choice);
      kernels.emplace_back(choice,
                           Kernel::load(compile_for(function, context.target), Device::cpu()));
    }
    if (kernels.empty()) return;

    Kernel reference = compile(function, Device::open("check"));
    for (int64_t count : counts) {
      std::string want;
      for (Edge edge : {Edge::End, Edge::Start}) {
        Arguments arguments(form, setting, type, count, edge);
        if (edge == Edge::End) want = arguments.results_of(reference);
        for (const auto &[choice, kernel] : kernels)
          ASSERT_TRUE(arguments.results_of(kernel) == want)
              << name_of(choice) << " for " << form.name << (setting.is_masked ? ", masked" : "")
              << ", in " << count << " iterations";
      }
    }
  }

  void expect_taken(Choice choice, bool is_possible = true) const {
    EXPECT_EQ(taken_.contains(choice), is_possible) << name_of(choice);
  }

  const Chip &base = Chip::of(Target::parse(std::get<0>(GetParam())));
  const DType type = std::get<1>(GetParam());
  const bool is_narrow = bits(type) < 32;

private:
  static std::string_view name_of(Choice choice) { return detail::choice_names[int(choice)]; }

  /// A way to access memory is tried in a masked tail too.
  Target forcing(Choice choice) const {
    // A chip must outlive what the back end keeps for it.
    static auto &kept = *new std::map<std::pair<const Chip *, Choice>, Chip>;
    auto [place, is_new] = kept.try_emplace({&base, choice}, base);
    if (is_new) place->second.costs.forced.add(choice);
    if (is_new && choice <= LaneLoop) place->second.costs.forced.add(MaskedTail);
    return place->second.target();
  }

  ChoiceSet taken_;
};

INSTANTIATE_TEST_SUITE_P(, ForcedChoices,
                         testing::Combine(testing::Values("cpu:x86-64", "cpu:x86-64-v2",
                                                          "cpu:x86-64-v3", "cpu:x86-64-v4", "cpu"),
                                          testing::Values(u8, i16, f32, i64)),
                         [](const auto &info) {
                           return Conformance::suffix({std::get<0>(info.param), 0}) + '_' +
                                  std::string(to_string(std::get<1>(info.param)));
                         });

constexpr auto adjacent = [](const auto &at) { return at.i; };
constexpr auto every(int64_t stride) {
  return [stride](const auto &at) { return at.i * stride; };
}

TEST_P(ForcedChoices, MoveEvenlySpacedLanes) {
  auto falling = [](const auto &at) { return at.last - at.i; };
  auto repeating = [](const auto &at) { return at.i * 3 >> 2; };
  auto by_call = [](const auto &at) { return at.i * ((at.last & 2) + 1); };
  compare({"adjacent lanes", adjacent, {WholeMoves, MaskedMoves}}, {.is_masked = true});
  compare({"adjacent lanes", adjacent, {PrefixStores}}, {});
  compare({"a local array", adjacent, {BlendedStores}}, {.is_masked = true, .is_local = true});
  compare({"falling lanes", falling, {WholeMoves}}, {});
  compare({"falling lanes", falling, {MaskedMoves, Shuffles}}, {.is_masked = true});
  compare({"a stride of 1 or 3", by_call, {WholeMoves, Gather}}, {});
  compare({"a stride of 2", every(2), {Shuffles, MaskedMoves}}, {});
  compare({"a fixed pattern", repeating, {Shuffles}}, {.stores = false});
  compare({"a stride of 19", every(19), {ScalarMoves}}, {});
  for (Choice choice : {WholeMoves, BlendedStores, PrefixStores, Shuffles, ScalarMoves})
    expect_taken(choice);
  expect_taken(MaskedMoves, is_narrow ? base.has.narrow_masked_moves : base.has.masked_moves);
}

TEST_P(ForcedChoices, MoveTheFieldsOfRecords) {
  compare({"whole records", every(3), {Shuffles, PrefixStores}, {0, 1, 2}}, {});
  compare({"whole records", every(2), {Shuffles, MaskedMoves}, {0, 1}}, {.is_masked = true});
  compare({"parts of records", every(5), {ScalarMoves}, {0, 1, 3}}, {});
  for (Choice choice : {Shuffles, PrefixStores, ScalarMoves}) expect_taken(choice);
}

TEST_P(ForcedChoices, MoveScatteredLanes) {
  auto keyed = [](const auto &at) { return at.key; };
  auto few_keys = [](const auto &at) { return at.key & 31; };
  auto flipped = [](const auto &at) { return at.i ^ (at.last & 21); };
  // The lanes that wrap round fit no window.
  auto slow = [](const auto &at) { return (at.i * 5 + (at.last & 3)) / 7 % 101; };
  for (bool is_masked : {false, true}) {
    compare({"loaded indices", keyed, {Gather, is_masked ? ScalarMoves : LaneLoop}}, {is_masked});
    compare({"a butterfly", flipped, {Flip}}, {is_masked});
    compare({"small indices", few_keys, {Table}}, {is_masked, false});
    compare({"a resampling", slow, {Window}}, {is_masked, false});
  }
  for (Choice choice : {ScalarMoves, LaneLoop}) expect_taken(choice);
  if (!is_narrow) expect_taken(Gather, base.has.gathers);
  expect_taken(Flip, base.can_permute(bits(type)));
  for (Choice choice : {Table, Window})
    expect_taken(choice, base.can_permute(bits(type)) || (base.has.byte_permutes && type != i64));
}

TEST_P(ForcedChoices, ShapeALoop) {
  std::vector shapes = {ScalarLoop, NarrowLoop,     MaskedTail,
                        ScalarTail, OverlappedTail, ScalarIfShort};
  compare({"adjacent lanes", adjacent, shapes}, {});
  compare({"adjacent lanes", adjacent, {SerialArm}}, {.is_masked = true});
  compare({"rows", adjacent, {Jam}}, {.stores = false, .rounds = 5});
  shapes.insert(shapes.end(), {SerialArm, Jam});
  for (Choice choice : shapes) expect_taken(choice);
}

} // namespace
} // namespace heddle
