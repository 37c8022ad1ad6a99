#include "Errors.h"
#include "Support/Fail.h"
#include "Support/Scalars.h"
#include "Support/ScopedMap.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace heddle {
namespace {

TEST(Float16, EachValueSurvivesAFloatAndItsOwnText) {
  auto check = [&]<class T>(T) {
    for (Bits each = 0; each <= 0xffff; ++each) {
      float value = from_bits<T>(each);
      if (value != value) continue;
      ASSERT_EQ(T(value).bits, each);
      ASSERT_EQ(T(std::strtod(number_text(dtype_of<T>, each).c_str(), nullptr)).bits, each);
    }
  };
  check(float16());
  check(bfloat16());
  EXPECT_EQ(number_text(f16, float16(0.1).bits), "0.1");
}

TEST(Float16, RoundsAnyNumberOnce) {
  EXPECT_EQ(float16(1).bits, 0x3c00);
  EXPECT_EQ(float16(-65519.99).bits, 0xfbff);
  EXPECT_EQ(float16(65520).bits, 0x7c00);
  EXPECT_EQ(float16(0x1p-25).bits, 0);
  EXPECT_EQ(float16(1 + 0x1p-11 + 0x1p-40).bits, 0x3c01);
  EXPECT_EQ(bfloat16(1 + 0x1p-8 + 0x1p-60L).bits, 0x3f81);
  EXPECT_EQ(bfloat16(-(int64_t(259) << 52) + 1).bits, 0xdd81);
  EXPECT_EQ(bfloat16(1e39).bits, 0x7f80);
}

TEST(DType, DescribesItsCppType) {
  for (DType type : all_dtypes)
    with_type(type, [&]<class T>(T) {
      SCOPED_TRACE(to_string(type));
      EXPECT_EQ(dtype_of<T>, type);
      EXPECT_EQ(bytes(type), int(sizeof(T)));
      EXPECT_EQ(is_signed(type), std::is_signed_v<T> || !Number<T>);
      EXPECT_EQ(is_float(type), !std::is_integral_v<T>);
      EXPECT_EQ(is_integer(type), std::is_integral_v<T> && type != boolean);
      EXPECT_EQ(integer_type(bits(type), is_signed(type)) == type, is_integer(type));
    });
  EXPECT_EQ(dtype_of<long long>, i64);
  EXPECT_EQ(dtype_of<const bool>, boolean);
}

TEST(DType, AValueOutsideTheEnumHasNoName) {
  EXPECT_EQ(error_of([] { to_string(DType(200)); }), "error: 200 is not a DType");
}

TEST(Error, OpensWithAsMuchOfThePlaceAsIsKnown) {
  Location file("query.sql", 3);
  EXPECT_EQ(error_of([&] { fail(file.at(4, 9), "no ", 7); }), "query.sql:4:9: error: no 7");
  EXPECT_EQ(error_of([&] { fail(file, "no ", f32); }), "query.sql:3: error: no f32");
  EXPECT_EQ(error_of([] { fail({}, "no"); }), "error: no");
  EXPECT_EQ(error_of([] { internal_error("no"); }), "error: a bug in Heddle: no");
}

TEST(Location, OwnsItsFileName) {
  std::string name = "first.cpp";
  Location at(name, 1);
  name = "other.cpp";
  EXPECT_EQ(to_string(at), "first.cpp:1");
  EXPECT_EQ(to_string(Location()), "<unknown>");
}

TEST(Location, KeepsAMessageOnOneLine) {
  Location at("C:\\two\r\nlines", 1);
  EXPECT_EQ(to_string(at), R"(C:\two\x0d\x0alines:1)");
  EXPECT_EQ(at.file(), "C:\\two\r\nlines");
}

TEST(Text, QuoteKeepsANameOnOneLineAndInsideItsMarks) {
  EXPECT_EQ(quote("it's \"λ\""), R"('it\'s "λ"')");
  EXPECT_EQ(quote("it's \"λ\"", '"'), R"("it's \"λ\"")");
  EXPECT_EQ(quote(std::string("\0\n\x7f\\", 4)), R"('\x00\x0a\x7f\\')");
}

TEST(Scalars, WrapExtendsByTheTypesOwnSign) {
  EXPECT_EQ(wrap(i8, 0x180), Bits(-128));
  EXPECT_EQ(wrap(u8, 0x180), Bits(128));
  EXPECT_EQ(wrap(i32, 0xffffffff), Bits(-1));
  EXPECT_EQ(wrap(f32, Bits(-1)), Bits(0xffffffff));
}

TEST(Scalars, AFloatSaturatesToAnyInteger) {
  for (DType to : all_dtypes) {
    if (!is_integer(to)) continue;
    SCOPED_TRACE(to_string(to));
    double first_too_big = std::ldexp(1.0, bits(to) - is_signed(to));
    Bits highest = ~Bits(0) >> (64 - bits(to) + is_signed(to));
    for (DType from : {f32, f64}) {
      auto cast = [&](double x) { return cast_bits(to, from, cast_bits(from, f64, to_bits(x))); };
      EXPECT_EQ(cast(first_too_big), highest);
      EXPECT_EQ(cast(first_too_big / 2), highest / 2 + 1);
      EXPECT_EQ(cast(-HUGE_VAL), is_signed(to) ? ~highest : 0);
      EXPECT_EQ(cast(-1.9), is_signed(to) ? Bits(-1) : 0);
      EXPECT_EQ(cast(std::nan("")), 0u);
    }
  }
}

TEST(Scalars, AnIntegerRoundsOnceToAFloat) {
  // Just above a tie in f32, and exactly on it once rounded to f64.
  Bits value = (Bits(1) << 60) + (Bits(1) << 36) + 1;
  EXPECT_EQ(cast_bits(f32, i64, value), to_bits(0x1.000002p60f));
  EXPECT_EQ(cast_bits(f64, u64, ~Bits(0)), to_bits(0x1p64));
}

TEST(Scalars, ConversionsInIntegerArithmeticGiveWhatTheHardwareDoes) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 100'000; ++round) {
    Bits digits = random() << random() % 64; // with low zeros, many are ties
    auto check = [&]<class From>(From x) {
      ASSERT_EQ(cast_bits(f32, dtype_of<From>, to_bits(x)), to_bits(float(x))) << x;
      ASSERT_EQ(cast_bits(f64, dtype_of<From>, to_bits(x)), to_bits(double(x))) << x;
    };
    check(digits);
    check(int64_t(digits));
    check(from_bits<double>(digits));
    check(from_bits<float>(digits >> 32));
    check(std::ldexp(double(digits), int(random() % 320) - 230));
    long double extended = std::ldexp(1.0L * digits, int(random() % 2200) - 1180);
    ASSERT_EQ(detail::nearest_double(extended), to_bits(double(extended)));
  }
}

TEST(Scalars, AllButZeroIsTrue) {
  EXPECT_EQ(cast_bits(boolean, i32, 256), 1u);
  EXPECT_EQ(cast_bits(boolean, f64, to_bits(0.25)), 1u);
  EXPECT_EQ(cast_bits(boolean, f64, to_bits(std::nan(""))), 1u);
  EXPECT_EQ(cast_bits(boolean, f64, to_bits(-0.0)), 0u);
}

template <class T> std::string converted(DType to, T value) {
  std::optional<Bits> result = convert_number(to, dtype_of<T>, to_bits(value));
  return result ? number_text(to, *result) : "refused";
}

TEST(Scalars, ANumberConvertsOnlyIfItFits) {
  EXPECT_EQ(converted(i8, -128), "-128");
  EXPECT_EQ(converted(i8, 128), "refused");
  EXPECT_EQ(converted(u64, -1), "refused");
  EXPECT_EQ(converted(i64, UINT64_MAX), "refused");
  EXPECT_EQ(converted(i8, UINT64_MAX), "refused");
  EXPECT_EQ(converted(u64, INT64_MAX), "9223372036854775807");
  EXPECT_EQ(converted(i32, 2.0), "refused");
  EXPECT_EQ(converted(i32, 0.0), "refused");
  EXPECT_EQ(converted(f32, 0.1), "0.1");
  EXPECT_EQ(converted(f32, 1e39), "refused");
  EXPECT_EQ(converted(f32, -HUGE_VAL), "-inf");
  EXPECT_EQ(converted(boolean, 1), "true");
  EXPECT_EQ(converted(boolean, 2), "refused");
  EXPECT_EQ(converted(i32, true), "refused");
}

TEST(ScopedMap, AScopeUndoesWhatWasAddedAndWhatWasReplaced) {
  ScopedMap<int, char> map;
  map.set(1, 'a');
  {
    ScopedMap<int, char>::Scope scope(map);
    map.set(1, 'b');
    map.set(1, 'c');
    map.set(2, 'd');
    EXPECT_EQ(*map.find(1), 'c');
    EXPECT_EQ(*map.find(2), 'd');
  }
  EXPECT_EQ(*map.find(1), 'a');
  EXPECT_EQ(map.find(2), nullptr);
}

} // namespace
} // namespace heddle
