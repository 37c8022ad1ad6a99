#pragma once

#include <initializer_list>
#include <string_view>

namespace heddle::detail {

/// One of a driver's functions. Its types have other names than the vendor's, but the same ABI.
template <class Result, class... Parameters> struct Symbol {
#ifdef __clang__
  [[clang::no_sanitize("function")]]
#endif
  Result operator()(Parameters... arguments) const {
    return address(arguments...);
  }

  const char *name = nullptr;
  Result (*address)(Parameters...) = nullptr;
};

/// A driver's shared library, which is loaded at run time and never closed.
class Library {
public:
  /// Opens the first of `names` that the process has loaded already, or else the first that it can
  /// load. If there is none, throws an Unavailable that calls the library `what`.
  Library(std::string_view what, std::initializer_list<const char *> names);

  bool has(const char *symbol) const { return lookup(symbol); }
  /// Sets `entry.name` and `entry.address`. Throws Unavailable if the symbol is missing.
  template <class Entry> void find(Entry &entry, const char *symbol) const {
    entry.name = symbol;
    entry.address = reinterpret_cast<decltype(entry.address)>(require(symbol));
  }

private:
  void *lookup(const char *symbol) const;
  void *require(const char *symbol) const;

  const char *name_ = nullptr;
  void *handle_ = nullptr;
};

} // namespace heddle::detail
