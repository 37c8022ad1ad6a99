// The tools' command lines. CLI11 parses them; it is slow to compile, so only CommandLine.cpp
// includes it.
#pragma once

#include "Support/Fail.h"

#include <charconv>
#include <functional>
#include <limits>
#include <memory>
#include <vector>

namespace CLI {
class App;
}

namespace heddle {
struct CompileOptions;
}

namespace heddle::tools {

/// Declare the options, in the order that --help should list them, and then call `parse`. An option
/// that takes a value is declared by its synopsis, such as "--target NAME". Any option may be
/// repeated, and a variable keeps the last value.
class CommandLine {
public:
  using Callback = std::function<void(const std::string &value)>;

  /// --help prints `header`, the options and `footer`.
  explicit CommandLine(const std::string &header, const std::string &footer = "");
  ~CommandLine();

  void flag(const std::string &name, const std::string &help, const std::function<void()> &);
  void flag(const std::string &name, const std::string &help, bool &is_given);

  void option(const std::string &synopsis, const std::string &help, const Callback &);
  void option(const std::string &synopsis, const std::string &help, std::string &last);
  void option(const std::string &synopsis, const std::string &help, std::vector<std::string> &all);

  /// The value must be one of `names`. `take` gets its index.
  void choice(const std::string &synopsis, const std::string &help,
              const std::vector<std::string_view> &names, const std::function<void(size_t)> &take);

  /// The value must be a decimal integer from `least` up. CLI11's own conversion would read 010 as
  /// octal, and saturate a number that is too large.
  template <class T>
  void number(const std::string &synopsis, const std::string &help, T &value, int least) {
    option(synopsis, help, [&value, least, name = name_in(synopsis)](const std::string &text) {
      auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error != std::errc() || *rest != '\0' || value < T(least))
        fail({}, name, " takes a whole number from ", least, " to ", std::numeric_limits<T>::max(),
             ", not ", quote(text));
    });
  }

  /// Declares the options that set members of `options`. Each also sets `*any_given`.
  void compile_options(CompileOptions &options, bool *any_given = nullptr);

  /// Returns the arguments that are not options. A mistake is an Error. After --help, it prints the
  /// help and ends the process.
  std::vector<std::string> parse(int argc, const char *const *argv);

private:
  static std::string name_in(const std::string &synopsis);

  std::unique_ptr<CLI::App> app_;
};

} // namespace heddle::tools
