// The encoding of artifacts and of the cache's entries. docs/artifacts.md describes it.
#pragma once

#include "Runtime/Artifact/Compiled.h"

namespace heddle::detail {

inline constexpr int64_t artifact_version = 2;
inline constexpr int64_t max_artifact_bytes = int64_t(1) << 30;

class HEDDLE_API Encoder {
public:
  void put(int64_t);
  void put(std::string_view);
  void put(const std::vector<std::string> &);
  void put(const Compiled &);

  /// All that was put, behind a header with the 8 bytes of `magic`, the version and a checksum.
  std::string sealed(std::string_view magic) const;
  const std::string &bytes() const { return bytes_; }

private:
  std::string bytes_;
};

/// Reads what an Encoder wrote. It borrows the bytes.
class HEDDLE_API Decoder {
public:
  explicit Decoder(std::string_view unsealed) : rest_(unsealed) {}
  /// Unless the bytes are whole, it gives an Error at `at` that calls them `name`.
  Decoder(std::string_view sealed, std::string_view magic, std::string name, Location at = {});

  void get(int64_t &);
  void get(std::string &);
  void get(std::vector<std::string> &);
  void get(Compiled &);
  /// A length that the bytes which are left could hold.
  size_t count();
  int64_t version() const { return version_; }

private:
  std::string_view take(size_t count);
  [[noreturn]] void refuse(std::string_view why) const;

  std::string_view rest_;
  std::string name_;
  Location at_;
  int64_t version_ = artifact_version;
};

} // namespace heddle::detail
