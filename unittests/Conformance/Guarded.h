// Arrays that notice an access past either end.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace heddle {

enum class Edge { Start, End };

/// One edge of these bytes touches an unreadable page. A write past the other fails the test.
class GuardedBytes {
public:
  GuardedBytes(size_t size, Edge);
  GuardedBytes(const GuardedBytes &) = delete;
  ~GuardedBytes();

  void *data() const { return bytes_.data(); }

private:
  std::span<char> mapping_, bytes_, slack_;
};

template <class T> class Guarded {
public:
  explicit Guarded(const std::vector<T> &values, Edge edge = Edge::End)
      : bytes_(values.size() * sizeof(T), edge),
        span_(static_cast<T *>(bytes_.data()), values.size()) {
    std::ranges::copy(values, span_.begin());
  }

  std::span<T> span() const { return span_; }
  std::vector<T> to_vector() const { return {span_.begin(), span_.end()}; }

private:
  GuardedBytes bytes_;
  std::span<T> span_;
};

} // namespace heddle
