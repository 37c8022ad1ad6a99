#include "Shapes/Shapes.h"

#include "heddle/Builder/IRBuilder.h"

#include <numeric>

namespace heddle::bench {

/// A kernel that is being built.
struct Draft {
  Draft(std::string_view name, int size, Setting setting)
      : b(name), setting(setting), rows(b.size_var("rows")), X(b.output("X", u32, {rows})),
        bytes(b.input("bytes", u8, {b.size_var("m")})),
        fields(b.output("fields", u8, {rows, size})) {}

  /// A loop or a launch in which `body` changes the element of X in each row.
  void each_row(const std::function<void(Var &x, const Value &i)> &body) {
    auto row = [&](const Value &i) {
      Var x = b.var("x", u32, X[i]);
      body(x, i);
      X[i] = x;
    };
    if (setting != Setting::Threads) return b.for_range(0, rows, loop_kind(), row);
    b.scope([&] {
      Value block = b.thread_axis(Axis::BlockX, rows / block_threads);
      row(block * block_threads + b.thread_axis(Axis::ThreadX, block_threads));
    });
  }

  /// One loop or launch whose body has `count` steps.
  void steps(int count, const std::function<void(Var &x, int k)> &step) {
    each_row([&](Var &x, const Value &) {
      for (int k = 0; k < count; ++k) step(x, k);
    });
  }

  Value byte_at(const Value &index) const { return cast(u32, bytes[index & 255]); }
  Loop loop_kind() const {
    return setting == Setting::Serial ? Loop::Serial : Loop::Parallel | Loop::Vectorize;
  }

  static constexpr int block_threads = 64;
  IRBuilder b;
  Setting setting;
  Value rows;
  Buffer X, bytes, fields;
};

namespace {

Value mixed(const Value &x, int k) { return (x ^ k) * 3; }

// ---- Long bodies

void steps(Draft &d, int n) {
  d.steps(n, [](Var &x, int k) { x = mixed(x, k); });
}

void squarings(Draft &d, int n) {
  d.steps(n, [](Var &x, int) { x = x * x + 2; });
}

void live_values(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    Values all;
    for (int k = 0; k < n; ++k) {
      x = mixed(x, k);
      all.emplace_back(x);
    }
    for (int k = n; k-- > 0;) x = x * 5 + all[k];
  });
}

void variables(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    std::vector<Var> all;
    all.reserve(n);
    for (int k = 0; k < n; ++k) all.push_back(d.b.var("v", u32, x + k));
    d.b.for_range(0, x & 3, [&](const Value &) {
      for (int k = 0; k < n; ++k) all[k] = all[k] * 3 + all[(k + 1) % n];
    });
    for (const Var &v : all) x = x * 5 + v;
  });
}

void in_list(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    Value found = x == 1;
    for (int k = 0; k < n; ++k) found = found | (x == k * k + 7);
    x = cast(u32, found);
  });
}

void selects(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    Value chosen = x;
    for (int k = 0; k < n; ++k) chosen = select(x == k * 3, x * k + 1, chosen);
    x = chosen;
  });
}

void divisions(Draft &d, int n) {
  d.steps(n, [&](Var &x, int k) { x += x / (cast(u32, d.rows) + k); });
}

void math_calls(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    Var y = d.b.var("y", f32, cast(f32, x & 7));
    for (int k = 0; k < n; k += 2) y = sin(pow(abs(y) + 1.0f, 0.5f + 0.001f * float(k)));
    x = cast(u32, y > 2.0f);
  });
}

// ---- Memory

void stored_fields(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &i) {
    for (int k = 0; k < n; ++k) d.fields(i, k) = cast(u8, x + k);
  });
}

void loaded_fields(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &i) {
    for (int k = 0; k < n; ++k) x = x * 3 + cast(u32, d.fields(i, k));
  });
}

void gathers(Draft &d, int n) {
  d.steps(n, [&](Var &x, int k) { x = x * 3 + d.byte_at(x + k); });
}

void masked_gathers(Draft &d, int n) {
  d.steps(n, [&](Var &x, int k) { d.b.if_scope((x & 1) == 0, [&] { x += d.byte_at(x + k); }); });
}

void atomics(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &i) {
    for (int k = 0; k < n; ++k) x += cast(u32, d.b.atomic_add(d.fields(i, k), cast(u8, x)));
  });
}

void local_arrays(Draft &d, int n) {
  d.steps(n, [&](Var &x, int k) {
    Buffer cells = d.b.allocate("cells", u32, {4}, Scope::Local);
    for (int j = 0; j < 4; ++j) cells[j] = x + j * k;
    x = cells[x & 3];
  });
}

void long_local_array(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    Buffer cells = d.b.allocate("cells", u32, {n}, Scope::Local);
    d.b.for_range(0, n, [&](const Value &k) { cells[k] = x + cast(u32, k); });
    d.b.for_range(0, n, [&](const Value &k) { x = x * 3 + cells[k]; });
  });
}

/// Every index is a constant, so the elements are n variables.
void unrolled_local_array(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    Buffer cells = d.b.allocate("cells", u32, {n}, Scope::Local);
    for (int k = 0; k < n; ++k) cells[k] = x + k;
    d.b.for_range(0, x & 3, [&](const Value &) {
      for (int k = 0; k < n; ++k) cells[k] += cells[(k + 1) % n];
    });
    for (int k = 0; k < n; ++k) x = x * 5 + cells[k];
  });
}

void heap_arrays(Draft &d, int n) {
  for (int k = 0; k < n; ++k) {
    Buffer copy = d.b.allocate("copy", u32, {d.rows}, Scope::Global);
    d.each_row([&](Var &x, const Value &i) { copy[i] = mixed(x, k); });
    d.each_row([&](Var &x, const Value &i) { x += copy[d.rows - 1 - i]; });
  }
}

void table_kilobytes(Draft &d, int n) {
  std::vector<uint32_t> elements(size_t(n) * 256);
  std::iota(elements.begin(), elements.end(), 0x12345678U);
  Buffer table = d.b.table("table", elements);
  d.each_row([&](Var &x, const Value &) { x = table[x % uint32_t(elements.size())]; });
}

void tables(Draft &d, int n) {
  d.steps(n, [&](Var &x, int k) {
    std::vector<uint32_t> elements(8);
    std::iota(elements.begin(), elements.end(), uint32_t(k) * 77);
    x += d.b.table("table", elements)[x & 7];
  });
}

// ---- Control flow

void requirements(Draft &d, int n) {
  d.steps(n, [&](Var &x, int k) {
    x = mixed(x, k);
    d.b.require(x != 0x7654321 + k, "a value is out of range");
  });
}

void prints(Draft &d, int n) {
  d.steps(n,
          [&](Var &x, int k) { d.b.if_scope(x == 0x7654321 + k, [&] { d.b.print("{}", {x}); }); });
}

void branches(Draft &d, int n) {
  d.steps(n, [&](Var &x, int k) {
    d.b.if_scope((x & 2) == 0, [&] { x = mixed(x, k); }).else_scope([&] { x += k; });
  });
}

void case_arms(Draft &d, int n) {
  d.b.for_range(0, d.rows, d.loop_kind(), [&](const Value &i) {
    Value x = d.X[i];
    for (int k = 0; k < n; ++k)
      d.b.if_scope(x == k * 3, [&] {
        d.X[i] = x * k + 1;
        d.b.continue_loop();
      });
    d.X[i] = 0;
  });
}

/// A sum of n terms, as a balanced tree, that n branches use.
void shared_expression(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    Value first = x;
    std::function<Value(int, int)> tree = [&](int begin, int end) {
      int middle = (begin + end) / 2;
      return middle == begin ? first >> begin % 32 ^ begin
                             : tree(begin, middle) * 3 + tree(middle, end);
    };
    Value shared = tree(0, n);
    for (int k = 0; k < n; ++k)
      d.b.if_scope(d.byte_at(first + k) < 9, [&] { x += d.byte_at(shared + k); });
  });
}

void breaks(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    d.b.for_range(0, d.rows, [&](const Value &) {
      for (int k = 0; k < n; ++k) {
        x = mixed(x, k);
        d.b.if_scope((x & 1023) == 5, [&] { d.b.break_loop(); });
      }
    });
  });
}

void else_ifs(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    std::function<void(int)> from = [&](int k) {
      if (k == n) return;
      d.b.if_scope(x == k * 3, [&] { x = x * k + 1; }).else_scope([&] { from(k + 1); });
    };
    from(0);
  });
}

void if_then_elses(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    std::function<Value(int)> from = [&](int k) -> Value {
      if (k == n) return x;
      return d.b.if_then_else(
          d.byte_at(x + k) == k % 256, [&] { return x * k + 1; }, [&] { return from(k + 1); });
    };
    x = from(0);
  });
}

void nested_branches(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    std::function<void(int)> from = [&](int k) {
      if (k == n) return;
      x += d.byte_at(x);
      d.b.if_scope((x & 63) != k % 64, [&] { from(k + 1); });
      x = mixed(x, k);
    };
    from(0);
  });
}

// ---- Loops

void loops(Draft &d, int n) {
  for (int k = 0; k < n; ++k) d.each_row([&](Var &x, const Value &) { x = mixed(x, k); });
}

/// Each loop counts from a sum that the loops before it have made longer.
void dependent_loops(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &i) {
    for (int k = 0; k < n; ++k) {
      Value start = x;
      d.b.for_range(0, min(d.rows, n), [&](const Value &j) {
        d.fields(i, j) = cast(u8, (start + cast(u32, j)) >> 3);
      });
      x += cast(u32, d.fields(i, k));
    }
  });
}

void inner_loops(Draft &d, int n) {
  d.steps(n, [&](Var &x, int k) {
    d.b.while_loop([&] { return (x & 3) != 0; }, [&] { x += 1; });
    x = mixed(x, k);
  });
}

void nested_loops(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &) {
    std::function<void(int)> from = [&](int k) {
      x = mixed(x, k);
      if (k < n) d.b.for_range(0, x & 1, [&](const Value &) { from(k + 1); });
    };
    from(0);
  });
}

void nested_parallel_loops(Draft &d, int n) {
  std::function<void(int, const Value &)> from = [&](int k, const Value &i) {
    if (k == n) return void(d.b.atomic_add(d.X[i], 1));
    d.b.for_range(0, d.rows / 64, d.loop_kind(), [&](const Value &j) { from(k + 1, i ^ j); });
  };
  d.b.for_range(0, d.rows, d.loop_kind(), [&](const Value &i) { from(1, i); });
}

void sums(Draft &d, int n) {
  for (int k = 0; k < n; ++k)
    d.X[0] += d.b.reduce(Reduce::Sum, 1, d.rows, d.loop_kind(),
                         [&](const Value &i) { return mixed(d.X[i], k); });
}

void nested_sums(Draft &d, int n) {
  std::function<Value(int, const Value &)> from = [&](int k, const Value &i) -> Value {
    if (k == n) return cast(f32, d.byte_at(i));
    return d.b.reduce(Reduce::Sum, 0, d.rows / 64, d.loop_kind(),
                      [&](const Value &j) { return from(k + 1, i + j); });
  };
  d.X[0] = cast(u32, from(0, d.rows));
}

void nested_reducers(Draft &d, int n) {
  std::function<Value(int, const Value &)> from = [&](int k, const Value &i) -> Value {
    if (k == n) return d.byte_at(i);
    return d.b.reduce(Reducer::argmax(u32), 0, d.rows / 64, d.loop_kind(),
                      [&](const Value &j) { return Values{from(k + 1, i + j), j}; })[0];
  };
  d.X[0] = from(0, d.rows);
}

void filters(Draft &d, int n) {
  Buffer kept = d.b.allocate("kept", i64, {d.rows}, Scope::Global);
  for (int k = 0; k < n; ++k)
    d.X[0] += cast(u32, d.b.compact(1, d.rows, d.loop_kind(), kept,
                                    [&](const Value &i) { return d.X[i] % (k + 2) == 0; }));
}

// ---- Threads

void barriers(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &i) {
    Buffer S = d.b.allocate("S", u32, {Draft::block_threads}, Scope::Shared);
    for (int k = 0; k < n; ++k) {
      S[i % Draft::block_threads] = x;
      x = x * 3 + S[(i + k + 1) % Draft::block_threads];
    }
  });
}

void shuffles(Draft &d, int n) {
  d.steps(n, [&](Var &x, int k) { x = x * 3 + d.b.shuffle_xor(x, k % 31 + 1); });
}

void tile_operations(Draft &d, int n) {
  d.each_row([&](Var &x, const Value &i) {
    Buffer S = d.b.allocate("S", u32, {Draft::block_threads}, Scope::Shared);
    Buffer total = d.b.allocate("total", u32, {1}, Scope::Shared);
    for (int k = 0; k < n; ++k) {
      S[i % Draft::block_threads] = x;
      d.b.reduce(Reduce::Max, S, total, {});
      x = mixed(x, k) + total[0];
    }
  });
}

constexpr Shape shapes[] = {
    {"steps", 500, steps},
    {"squarings", 500, squarings},
    {"live values", 200, live_values},
    {"variables", 100, variables},
    {"IN list", 500, in_list},
    {"selects", 200, selects},
    {"divisions", 100, divisions},
    {"math calls", 20, math_calls},
    {"stored fields", 32, stored_fields},
    {"loaded fields", 32, loaded_fields},
    {"gathers", 100, gathers},
    {"masked gathers", 100, masked_gathers},
    {"atomics", 50, atomics},
    {"local arrays", 50, local_arrays},
    {"long local array", 400, long_local_array},
    {"unrolled local array", 100, unrolled_local_array},
    {"heap arrays", 15, heap_arrays},
    {"table kilobytes", 1600, table_kilobytes},
    {"tables", 100, tables},
    {"requirements", 100, requirements},
    {"prints", 50, prints},
    {"branches", 200, branches},
    {"CASE arms", 200, case_arms, Reach::OnlyLoops},
    {"shared expression", 50, shared_expression},
    {"breaks", 100, breaks},
    {"else-ifs", 100, else_ifs},
    {"if_then_elses", 100, if_then_elses},
    {"nested branches", 19, nested_branches},
    {"loops", 30, loops},
    {"dependent loops", 10, dependent_loops},
    {"inner loops", 50, inner_loops},
    {"nested loops", 10, nested_loops},
    {"nested parallel loops", 3, nested_parallel_loops, Reach::OnlyLoops},
    {"sums", 20, sums, Reach::OnlyLoops},
    {"nested sums", 3, nested_sums, Reach::OnlyLoops},
    {"nested reducers", 3, nested_reducers, Reach::OnlyLoops},
    {"filters", 5, filters, Reach::OnlyLoops},
    {"barriers", 30, barriers, Reach::OnlyThreads},
    {"shuffles", 50, shuffles, Reach::OnlyThreads},
    {"tile operations", 10, tile_operations, Reach::OnlyThreads},
};

} // namespace

std::string_view name_of(Setting setting) {
  constexpr std::string_view names[] = {"vector", "serial", "threads"};
  return names[int(setting)];
}

bool Shape::suits(Setting setting) const {
  return reach == Reach::Anywhere || (reach == Reach::OnlyThreads) == (setting == Setting::Threads);
}

Function Shape::build(int count, Setting setting) const {
  Draft draft(name, count, setting);
  grow(draft, count);
  return draft.b.finish();
}

std::span<const Shape> all_shapes() { return shapes; }

} // namespace heddle::bench
