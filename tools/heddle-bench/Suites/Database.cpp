// The inner loops of a query engine.
#include "Suite.h"

namespace heddle::bench {
namespace {

/// Unpacks 11-bit fields. The words end with one of padding.
Call unpack_fields(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), length = b.size_var("length");
  Buffer words = b.input("words", u32, {length}), fields = b.output("fields", u32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Value word = i * 11 / 32, shift = i * 11 % 32;
    fields[i] = (words[word] >> shift | words[word + 1] << (32 - shift)) & 2047;
  });
  int count = d.shrunk(100000);
  return {std::tuple{d.noise(u32, {count * 11 / 32 + 2}), Data::blank(u32, {count})}, count};
}

/// Compares two columns of strings whose lengths are already known to be equal.
Call equal_strings(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), bytes = b.size_var("bytes");
  Buffer starts = b.input("starts", i32, {n + 1});
  Buffer left = b.input("left", u8, {bytes}), right = b.input("right", u8, {bytes});
  Buffer equal = b.output("equal", u8, {n});
  b.for_range(0, n, Loop::Parallel, [&](Value i) {
    equal[i] = cast(u8, b.reduce(Reduce::And, starts[i], starts[i + 1], Loop::Vectorize,
                                 [&](Value k) { return left[k] == right[k]; }));
  });
  int count = d.shrunk(8192), total = 0;
  Tensor offsets =
      Data::tabulate(i32, {count + 1}, [&](int i) { return total += i ? 4 + d.below(24) : 0; });
  auto letter = [&](int i) { return d.below(50) ? 'a' + i % 26 : '?'; };
  return {std::tuple{offsets, Data::tabulate(u8, {total}, letter),
                     Data::tabulate(u8, {total}, letter), Data::blank(u8, {count})},
          count};
}

Call divide_column(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), divisor = b.scalar("divisor", i32);
  Buffer X = b.input("X", i32, {n}), Y = b.output("Y", i32, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) { Y[i] = X[i] / divisor; });
  int count = d.shrunk(65536);
  return {std::tuple{3600, d.noise(i32, {count}), Data::blank(i32, {count})}, count};
}

/// Hashes a key of two columns, and scales the hash to a partition's number.
Call hash_rows(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), parts = b.scalar("parts", u32);
  Buffer first = b.input("first", u64, {n}), second = b.input("second", u32, {n});
  Buffer hashes = b.output("hashes", u64, {n}), partitions = b.output("partitions", u16, {n});
  auto mix = [](Value x) {
    x = (x ^ x >> 32) * 0x9e3779b97f4a7c15;
    return x ^ x >> 29;
  };
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Value hash = mix(mix(first[i]) + second[i]);
    hashes[i] = hash;
    partitions[i] = cast(u16, (hash >> 32) * parts >> 32);
  });
  int count = d.shrunk(65536);
  return {std::tuple{200u, d.noise(u64, {count}), d.noise(u32, {count}), Data::blank(u64, {count}),
                     Data::blank(u16, {count})},
          count};
}

Call count_substring(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), m = b.size_var("m");
  Buffer text = b.input("text", u8, {n}), pattern = b.input("pattern", u8, {m});
  Buffer count = b.output("count", i32, {1});
  count[0] = b.reduce(Reduce::Sum, 0, n - m + 1, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Var found = b.var("found", i32, 1);
    b.for_range(0, m, [&](Value k) {
      b.if_scope(text[i + k] != pattern[k], [&] {
        found = 0;
        b.break_loop();
      });
    });
    return Value(found);
  });
  int length = d.shrunk(200000), sought = 5;
  // Random letters, with the alphabet's first few planted at intervals.
  auto letter = [&](int i) { return 'a' + (i % 997 < sought ? i % 997 : d.below(26)); };
  return {std::tuple{Data::tabulate(u8, {length}, letter), Data::tabulate(u8, {sought}, letter),
                     Data::blank(i32, {1})},
          length, sought};
}

/// The year and the month of each day since 1970. The arithmetic uses years that start in March,
/// and eras of 400 years.
Call date_parts(IRBuilder &b, Data &d) {
  Value n = b.size_var("n");
  Buffer dates = b.input("dates", i32, {n}), years = b.output("years", i16, {n});
  Buffer months = b.output("months", u8, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Value days = dates[i] + 719468, era = days / 146097, day = days - era * 146097;
    Value year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
    Value month = (5 * (day - (365 * year + year / 4 - year / 100)) + 2) / 153;
    years[i] = cast(i16, era * 400 + year + cast(i32, month >= 10));
    months[i] = cast(u8, select(month < 10, month + 3, month - 9));
  });
  int count = d.shrunk(65536);
  return {std::tuple{d.random(i32, {count}, -20000, 40000), Data::blank(i16, {count}),
                     Data::blank(u8, {count})},
          count};
}

/// Reads a column of decimal strings. A string with any other character gives -1.
Call parse_integers(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), bytes = b.size_var("bytes");
  Buffer starts = b.input("starts", i32, {n + 1}), text = b.input("text", u8, {bytes});
  Buffer numbers = b.output("numbers", i64, {n});
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Var number = b.var("number", i64, 0);
    b.for_range(starts[i], starts[i + 1], [&](Value k) {
      Value digit = text[k] - 48;
      b.if_scope(digit > 9, [&] {
        number = -1;
        b.break_loop();
      });
      number = number * 10 + digit;
    });
    numbers[i] = number;
  });
  int count = d.shrunk(30000), total = 0;
  Tensor offsets =
      Data::tabulate(i32, {count + 1}, [&](int i) { return total += i ? 1 + d.below(12) : 0; });
  auto character = [&](int) { return d.below(500) ? '0' + d.below(10) : '?'; };
  return {std::tuple{offsets, Data::tabulate(u8, {total}, character), Data::blank(i64, {count})},
          count};
}

/// Joins facts to a filtered dimension by its dense key, and sums their prices by its group.
Call star_join(IRBuilder &b, Data &d) {
  Value n = b.size_var("n"), groups = b.size_var("groups"), members = b.size_var("members");
  Buffer keys = b.input("keys", i32, {n}), prices = b.input("prices", i64, {n});
  Buffer chosen = b.input("chosen", u32, {ceildiv(members, 32)}),
         group_of = b.input("group_of", u8, {members});
  Buffer sums = b.output("sums", i64, {groups});
  b.for_range(0, groups, Loop::Vectorize, [&](Value g) { sums[g] = 0; });
  b.for_range(0, n, Loop::Parallel | Loop::Vectorize, [&](Value i) {
    Value key = keys[i];
    b.if_scope((chosen[key >> 5] >> (key & 31) & 1) != 0,
               [&] { b.atomic_add(sums[group_of[key]], prices[i]); });
  });
  int count = d.shrunk(100000), kinds = 25, known = 20000;
  auto quarter_set = [&](int) {
    uint32_t word = 0;
    for (int bit = 0; bit < 32; ++bit) word = 2 * word + (d.below(4) == 0);
    return word;
  };
  return {std::tuple{d.random(i32, {count}, 0, known), d.random(i64, {count}, 0, 1e6),
                     Data::tabulate(u32, {ceildiv(known, 32)}, quarter_set),
                     d.random(u8, {known}, 0, kinds), Data::blank(i64, {kinds})},
          count, kinds};
}

} // namespace

Suite database_suite() {
  return {"database",
          "the inner loops of a query engine",
          {
              {"unpack_fields", unpack_fields},
              {"equal_strings", equal_strings},
              {"divide_column", divide_column},
              {"hash_rows", hash_rows},
              {"count_substring", count_substring},
              {"date_parts", date_parts},
              {"parse_integers", parse_integers},
              {"star_join", star_join},
          }};
}

} // namespace heddle::bench
