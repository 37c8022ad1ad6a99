// Two queries of TPC-H, and columns to run them on. Unlike TPC-H's, three of these hold NULLs.
#pragma once

#include "plain.h"
#include "query.h"

#include <random>

namespace tutorial {

// A real engine gets its trees from a parser.
inline Expr operator+(Expr x, Expr y) { return {Expr::Add, {std::move(x), std::move(y)}}; }
inline Expr operator-(Expr x, Expr y) { return {Expr::Subtract, {std::move(x), std::move(y)}}; }
inline Expr operator*(Expr x, Expr y) { return {Expr::Multiply, {std::move(x), std::move(y)}}; }
inline Expr operator<(Expr x, Expr y) { return {Expr::Less, {std::move(x), std::move(y)}}; }
inline Expr operator<=(Expr x, Expr y) { return {Expr::AtMost, {std::move(x), std::move(y)}}; }
inline Expr operator&&(Expr x, Expr y) { return {Expr::And, {std::move(x), std::move(y)}}; }
inline Expr known(Expr x) { return {Expr::Known, {std::move(x)}}; }

/// The pricing summary. count(*) is sum(1), and avg(x) is sum(x) over sum(known(x)).
inline Query q1() {
  Expr quantity = "quantity", price = "price", discount = "discount", tax = "tax";
  Expr discounted = price * (100 - discount);
  return {.sums = {1, price, known(quantity), quantity, known(discount), discount, discounted,
                   discounted * (100 + tax)},
          .where = Expr("ship_date") <= sep_2_1998,
          .group = Expr("return_flag") * 2 + "line_status",
          .groups = 6};
}

/// The revenue that a year's discounts cost.
inline Query q6() {
  Expr date = "ship_date", discount = "discount", quantity = "quantity";
  return {.sums = {"price" * discount},
          .where = jan_1_1994 <= date && date < jan_1_1995 && 5 <= discount && discount <= 7 &&
                   quantity < 24};
}

/// On the host. The return flags are A, N and R, and the line statuses F and O.
inline Table generate_line_items(int64_t rows) {
  std::mt19937 engine(1);
  auto between = [&](int low, int high) { return low + int(engine() % (high - low + 1)); };
  std::vector<int16_t> quantity(rows);
  std::vector<int64_t> price(rows);
  std::vector<int8_t> discount(rows), tax(rows);
  std::vector<uint8_t> flag(rows), status(rows);
  std::vector<int32_t> date(rows);
  for (int64_t i = 0; i < rows; ++i) {
    constexpr int jan_1_1992 = 8035, jun_17_1995 = 9298, aug_2_1998 = 10440;
    quantity[i] = between(1, 50);
    price[i] = quantity[i] * between(90'000, 210'000);
    discount[i] = between(0, 10);
    tax[i] = between(0, 8);
    date[i] = between(jan_1_1992, aug_2_1998);
    date[i] += between(1, 121);
    flag[i] = date[i] + between(1, 30) > jun_17_1995 ? 1 : 2 * between(0, 1);
    status[i] = date[i] > jun_17_1995;
  }

  Device cpu = Device::cpu();
  auto mostly_valid = [&] {
    std::vector<uint64_t> bits(ceildiv(rows, 64));
    for (int64_t i = 0; i < rows; ++i) bits[i / 64] |= uint64_t(between(1, 20) > 1) << (i % 64);
    return Tensor::from(bits, cpu);
  };
  return {{"quantity", Tensor::from(quantity, cpu), mostly_valid()},
          {"price", Tensor::from(price, cpu)},
          {"discount", Tensor::from(discount, cpu), mostly_valid()},
          {"tax", Tensor::from(tax, cpu)},
          {"return_flag", Tensor::from(flag, cpu)},
          {"line_status", Tensor::from(status, cpu)},
          {"ship_date", Tensor::from(date, cpu), mostly_valid()}};
}

/// The same memory, for plain C++.
inline LineItems pointers_to(const Table &table) {
  auto bits = [&](int c) { return static_cast<const uint64_t *>(table[c].valid->data()); };
  return {table[0].values.size(),
          static_cast<const int16_t *>(table[0].values.data()),
          static_cast<const int64_t *>(table[1].values.data()),
          static_cast<const int8_t *>(table[2].values.data()),
          static_cast<const int8_t *>(table[3].values.data()),
          static_cast<const uint8_t *>(table[4].values.data()),
          static_cast<const uint8_t *>(table[5].values.data()),
          static_cast<const int32_t *>(table[6].values.data()),
          bits(0),
          bits(2),
          bits(6)};
}

} // namespace tutorial
