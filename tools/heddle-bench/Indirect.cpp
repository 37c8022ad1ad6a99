// Kernels whose indices come from data, so that their bounds checks are hard to remove. Each is the
// plain way to write its work. The data fits an L2 cache of 512 KiB, so that no wait for memory
// hides a check.
#include "BoundsChecks.h"
#include "Kernels.h"
#include "Rows.h"
#include "Tensors.h"
#include "heddle/heddle.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace heddle::bench {
namespace {

using Integers = std::vector<int32_t>;
using Text = std::vector<uint8_t>;

/// Whole numbers from 0 to `end - 1`. As floats, their sums are exact in any order.
template <class T = int32_t> std::vector<T> draws(size_t count, unsigned end) {
  return random_numbers<T>({int64_t(count)}, end).template to_vector<T>();
}

/// Where each of `count` runs begins, and where the last ends. A run is shorter than `limit`.
Integers random_offsets(size_t count, unsigned limit) {
  Integers offsets = draws(count + 1, limit);
  offsets[0] = 0;
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

template <class T> Tensor on_host(const std::vector<T> &values) {
  return Tensor::from(values, Device::cpu());
}

/// The kernel takes the inputs and then an output, in which it must leave `wanted`.
void race_twins(Bench &bench, std::string title, const Function &function, std::vector<Arg> args,
                const Tensor &wanted) {
  Race race = race_to_match(std::move(title), wanted);
  args.emplace_back(wanted);
  enter_kernel(bench, race, function, args);
  bench.run(race, {ahead_of({unchecked_twin("Heddle")}, min_speed_with_checks)});
}

void race_gather(Bench &bench) {
  IRBuilder b("gather");
  Value m = b.size_var("m"), n = b.size_var("n");
  Buffer table = b.input("table", f32, {m}), index = b.input("index", i32, {n});
  Buffer out = b.output("out", f32, {n});
  b.for_range(0, n, all_lanes_and_cores, [&](Value i) { out[i] = table[index[i]]; });

  std::vector<float> values = draws<float>(4096, 1000), wanted;
  Integers places = draws(16384, 4096);
  for (int32_t place : places) wanted.push_back(values[place]);
  race_twins(bench, "gather, 16,384 of 4,096 floats", b.finish(),
             {on_host(values), on_host(places)}, on_host(wanted));
}

void race_embedding(Bench &bench) {
  IRBuilder b("embedding");
  Value words = b.size_var("words"), width = b.size_var("width"), n = b.size_var("n");
  Buffer table = b.input("table", f32, {words, width}), tokens = b.input("tokens", i32, {n});
  Buffer out = b.output("out", f32, {n, width});
  b.for_range(0, n, Loop::Parallel, [&](Value i) {
    b.for_range(0, width, Loop::Vectorize, [&](Value k) { out(i, k) = table(tokens[i], k); });
  });

  constexpr int64_t rows = 512, cols = 32, count = 1024;
  Tensor vectors = random_numbers<float>({rows, cols}, 1000);
  Tensor wanted = Tensor::empty(f32, {count, cols}, bench.device);
  Integers chosen = draws(count, rows);
  for (int64_t i = 0; i < count; ++i)
    std::copy_n(data<float>(vectors) + chosen[i] * cols, cols, data<float>(wanted) + i * cols);
  race_twins(bench, "embedding lookup, 1,024 rows of 32 floats", b.finish(),
             {vectors, on_host(chosen)}, wanted);
}

void race_group_by(Bench &bench) {
  IRBuilder b("group_by");
  Value n = b.size_var("n"), groups = b.size_var("groups");
  Buffer key = b.input("key", i32, {n}), count = b.output("count", i32, {groups});
  b.for_range(0, groups, Loop::Vectorize, [&](Value group) { count[group] = 0; });
  b.for_range(0, n, [&](Value i) { count[key[i]] += 1; });

  Integers keys = draws(32768, 1000), wanted(1000);
  for (int32_t each : keys) ++wanted[each];
  race_twins(bench, "group by, 32,768 keys in 1,000 groups", b.finish(), {on_host(keys)},
             on_host(wanted));
}

void race_sparse_product(Bench &bench, Loop inner, const std::string &title) {
  IRBuilder b("sparse_product");
  Value rows = b.size_var("rows"), cols = b.size_var("cols"), entries = b.size_var("entries");
  Buffer start = b.input("start", i32, {rows + 1}), column = b.input("column", i32, {entries});
  Buffer entry = b.input("entry", f32, {entries}), x = b.input("x", f32, {cols});
  Buffer y = b.output("y", f32, {rows});
  b.for_range(0, rows, Loop::Parallel, [&](Value row) {
    y[row] = b.reduce(Reduce::Sum, start[row], start[row + 1], inner,
                      [&](Value k) { return entry[k] * x[column[k]]; });
  });

  Integers starts = random_offsets(1024, 41), columns = draws(starts.back(), 2048);
  std::vector<float> matrix = draws<float>(starts.back(), 10), vector = draws<float>(2048, 11);
  std::vector<float> wanted(1024);
  for (size_t row = 0; row < wanted.size(); ++row)
    for (int32_t k = starts[row]; k < starts[row + 1]; ++k)
      wanted[row] += matrix[k] * vector[columns[k]];
  race_twins(bench, title + ", 1,024 rows of about 20", b.finish(),
             {on_host(starts), on_host(columns), on_host(matrix), on_host(vector)},
             on_host(wanted));
}

/// Linear probing. The slots are a power of two, and key 0 marks an empty one.
void race_hash_insert(Bench &bench) {
  constexpr uint32_t factor = 2654435761;
  IRBuilder b("hash_insert");
  Value n = b.size_var("n"), slots = b.size_var("slots");
  Buffer keys = b.input("keys", u32, {n}), table = b.output("table", u32, {slots});
  b.for_range(0, slots, Loop::Vectorize, [&](Value slot) { table[slot] = 0; });
  b.for_range(0, n, [&](Value i) {
    Value key = keys[i];
    Var slot = b.var("slot", i64, cast(i64, key * factor >> 8) & (slots - 1));
    b.while_loop([&] { return all(table[slot] != 0, table[slot] != key); },
                 [&] { slot = (slot + 1) & (slots - 1); });
    table[slot] = key;
  });

  std::vector<uint32_t> given(8192), wanted(16384);
  std::ranges::generate(given, std::minstd_rand(1));
  for (uint32_t key : given) {
    size_t slot = (key * factor >> 8) % wanted.size();
    while (wanted[slot] != 0 && wanted[slot] != key) slot = (slot + 1) % wanted.size();
    wanted[slot] = key;
  }
  race_twins(bench, "hash insert, 8,192 keys in 16,384 slots", b.finish(), {on_host(given)},
             on_host(wanted));
}

/// A node's children are neighbours, and a leaf's first child is -1.
void race_tree_walk(Bench &bench) {
  IRBuilder b("tree_walk");
  Value nodes = b.size_var("nodes"), n = b.size_var("n"), features = b.size_var("features");
  Buffer child = b.input("child", i32, {nodes}), feature = b.input("feature", i32, {nodes});
  Buffer threshold = b.input("threshold", f32, {nodes}), X = b.input("X", f32, {n, features});
  Buffer leaf = b.output("leaf", i32, {n});
  b.for_range(0, n, all_lanes_and_cores, [&](Value i) {
    Var node = b.var("node", i32, 0);
    b.while_loop([&] { return child[node] >= 0; },
                 [&] { node = child[node] + cast(i32, X(i, feature[node]) > threshold[node]); });
    leaf[i] = node;
  });

  constexpr int32_t size = 2047;
  constexpr int64_t rows = 2048, cols = 16;
  Integers children(size, -1), tested = draws(size, cols), wanted(rows);
  for (int32_t node = 0; node < size / 2; ++node) children[node] = 2 * node + 1;
  std::vector<float> limits = draws<float>(size, 99);
  Tensor samples = random_numbers<float>({rows, cols}, 100);
  for (int64_t i = 0; i < rows; ++i)
    for (int32_t &node = wanted[i]; children[node] >= 0;)
      node = children[node] + (data<float>(samples)[i * cols + tested[node]] > limits[node]);
  race_twins(bench, "decision tree, 2,048 walks of depth 10", b.finish(),
             {on_host(children), on_host(tested), on_host(limits), samples}, on_host(wanted));
}

void race_delimiter_scan(Bench &bench) {
  IRBuilder b("delimiter_scan");
  Value bytes = b.size_var("bytes"), lines = b.size_var("lines");
  Buffer text = b.input("text", u8, {bytes}), ends = b.output("ends", i32, {lines});
  Var at = b.var("at", i64, 0);
  b.for_range(0, lines, [&](Value line) {
    b.while_loop([&] { return text[at] != uint8_t('\n'); }, [&] { at += 1; });
    ends[line] = cast(i32, at);
    at += 1;
  });

  Text written;
  Integers wanted;
  for (int32_t length : draws(2048, 81)) {
    written.insert(written.end(), length, 'x');
    wanted.push_back(int32_t(written.size()));
    written.push_back('\n');
  }
  race_twins(bench, "delimiter scan, 2,048 lines of about 40 bytes", b.finish(), {on_host(written)},
             on_host(wanted));
}

/// Where the pattern first stands in each string, or -1.
void race_substring(Bench &bench) {
  IRBuilder b("substring");
  Value n = b.size_var("n"), bytes = b.size_var("bytes"), length = b.size_var("length");
  Buffer start = b.input("start", i32, {n + 1}), text = b.input("text", u8, {bytes});
  Buffer pattern = b.input("pattern", u8, {length}), found = b.output("found", i32, {n});
  b.for_range(0, n, Loop::Parallel, [&](Value i) {
    found[i] = -1;
    b.for_range(start[i], start[i + 1] - length + 1, [&](Value at) {
      Var matches = b.var("matches", boolean, true);
      b.for_range(0, length, [&](Value k) {
        b.if_scope(text[at + k] != pattern[k], [&] {
          matches = false;
          b.break_loop();
        });
      });
      b.if_scope(matches, [&] {
        found[i] = cast(i32, at) - start[i];
        b.break_loop();
      });
    });
  });

  Integers starts = random_offsets(2048, 65), wanted;
  Text letters = draws<uint8_t>(starts.back(), 11), sought = {3, 1, 4};
  for (size_t i = 0; i + 1 < starts.size(); ++i) {
    auto first = letters.begin() + starts[i], last = letters.begin() + starts[i + 1];
    auto match = std::search(first, last, sought.begin(), sought.end());
    wanted.push_back(match == last ? -1 : int32_t(match - first));
  }
  race_twins(bench, "substring match, 2,048 strings of about 32 bytes", b.finish(),
             {on_host(starts), on_host(letters), on_host(sought)}, on_host(wanted));
}

void race_filter(Bench &bench) {
  IRBuilder b("filter");
  Value limit = b.scalar("limit", i32), n = b.size_var("n");
  Buffer X = b.input("X", i32, {n}), out = b.output("out", i32, {n});
  Var count = b.var("count", i64, 0);
  b.for_range(0, n, [&](Value i) {
    Value x = X[i];
    b.if_scope(x < limit, [&] {
      out[count] = x;
      count += 1;
    });
  });

  // Most pass, so that mispredicted branches do not hide the checks. The race fills the rest of the
  // output with -1.
  constexpr int32_t percent = 95;
  Integers values = draws(16384, 100), wanted(values.size(), -1);
  std::ranges::copy_if(values, wanted.begin(), [](int32_t x) { return x < percent; });
  race_twins(bench, "serial filter, 95% of 16,384 i32s", b.finish(), {percent, on_host(values)},
             on_host(wanted));
}

void race_flat_stencil(Bench &bench) {
  IRBuilder b("flat_stencil");
  Value width = b.scalar("width", i64), height = b.scalar("height", i64), n = b.size_var("n");
  Buffer U = b.input("U", i32, {n}), L = b.output("L", i32, {n});
  b.for_range(1, height - 1, Loop::Parallel, [&](Value y) {
    b.for_range(1, width - 1, Loop::Vectorize, [&](Value x) {
      Value at = y * width + x;
      L[at] = U[at - width] + U[at + width] + U[at - 1] + U[at + 1] - 4 * U[at];
    });
  });

  // The race fills the border with -1.
  constexpr int64_t cols = 130, rows = 128;
  Integers u = draws(rows * cols, 100), wanted(u.size(), -1);
  for (int64_t y = 1; y < rows - 1; ++y)
    for (int64_t at = y * cols + 1; at < (y + 1) * cols - 1; ++at)
      wanted[at] = u[at - cols] + u[at + cols] + u[at - 1] + u[at + 1] - 4 * u[at];
  race_twins(bench, "flat stencil, 128 x 130 i32s", b.finish(), {cols, rows, on_host(u)},
             on_host(wanted));
}

} // namespace

void indirect_row(Bench &bench) {
  race_gather(bench);
  race_embedding(bench);
  race_group_by(bench);
  race_sparse_product(bench, Loop::Serial, "sparse product");
  race_sparse_product(bench, Loop::Vectorize, "sparse product in lanes");
  race_hash_insert(bench);
  race_tree_walk(bench);
  race_delimiter_scan(bench);
  race_substring(bench);
  race_filter(bench);
  race_flat_stencil(bench);
}

} // namespace heddle::bench
