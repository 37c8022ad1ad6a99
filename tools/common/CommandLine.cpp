#include "CommandLine.h"

#include "Files.h"
#include "heddle/Compiler/Compile.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace heddle::tools {
namespace {

/// Leaves out CLI11's usage line, since each tool's header has a more exact one.
struct HelpFormatter : CLI::Formatter {
  HelpFormatter() { column_width(24); }
  std::string make_usage(const CLI::App *, std::string) const override { return ""; }
};

/// Splits each "NAME=VALUE" that names an option into two arguments. Left to itself, CLI11 would
/// keep the '=' of "-o=FILE", and take the next argument as the value of "--out=".
std::vector<std::string> split_values(const CLI::App &app, std::span<const char *const> arguments) {
  std::vector<std::string> split;
  for (std::string argument : arguments) {
    std::string name = argument.substr(0, argument.find('='));
    const CLI::Option *option = name.starts_with('-') ? app.get_option_no_throw(name) : nullptr;
    if (!option || name == argument)
      split.push_back(argument);
    else if (option->get_items_expected_max() == 0)
      fail({}, name, " takes no value");
    else
      split.insert(split.end(), {name, argument.substr(name.size() + 1)});
  }
  return split;
}

} // namespace

CommandLine::CommandLine(const std::string &header, const std::string &footer)
    : app_(std::make_unique<CLI::App>(header)) {
  app_->formatter(std::make_shared<HelpFormatter>())->footer(footer)->allow_extras();
  app_->set_help_flag(); // `parse` adds it again, at the end of the list.
}

CommandLine::~CommandLine() = default;

std::string CommandLine::name_in(const std::string &synopsis) {
  return synopsis.substr(0, synopsis.find(' '));
}

void CommandLine::flag(const std::string &name, const std::string &help,
                       const std::function<void()> &action) {
  app_->add_flag_callback(name, action, help);
}

void CommandLine::flag(const std::string &name, const std::string &help, bool &is_given) {
  flag(name, help, [&is_given] { is_given = true; });
}

void CommandLine::option(const std::string &synopsis, const std::string &help,
                         const Callback &take) {
  CLI::callback_t take_each = [take](const CLI::results_t &values) {
    for (const std::string &value : values) take(value);
    return true;
  };
  std::string name = name_in(synopsis);
  app_->add_option(name, take_each, help)->type_name(synopsis.substr(name.size() + 1))->take_all();
}

void CommandLine::option(const std::string &synopsis, const std::string &help, std::string &last) {
  option(synopsis, help, [&last](const std::string &value) { last = value; });
}

void CommandLine::option(const std::string &synopsis, const std::string &help,
                         std::vector<std::string> &all) {
  option(synopsis, help, [&all](const std::string &value) { all.push_back(value); });
}

void CommandLine::choice(const std::string &synopsis, const std::string &help,
                         const std::vector<std::string_view> &names,
                         const std::function<void(size_t)> &take) {
  option(synopsis, help, [=](const std::string &value) {
    if (auto found = std::ranges::find(names, value); found != names.end())
      return take(found - names.begin());
    fail({}, name_in(synopsis), " takes ",
         CLI::detail::join(std::span(names).first(names.size() - 1), ", "), " or ", names.back(),
         ", not ", quote(value));
  });
}

void CommandLine::compile_options(CompileOptions &options, bool *any_given) {
  auto set = [any_given](auto &member, auto value) {
    member = value;
    if (any_given) *any_given = true;
  };
  flag("--no-contract", "do not fuse products into sums",
       [set, &options] { set(options.contract, false); });
  flag("--fast-math", "allow inexact rewrites of floating-point arithmetic",
       [set, &options] { set(options.fast_math, true); });
  flag("--no-insert-barriers", "keep only the author's barriers",
       [set, &options] { set(options.insert_barriers, false); });
  flag("--no-bounds-checks", "do not check indices; one out of bounds is then undefined",
       [set, &options] { set(options.bounds_checks, false); });
  choice("--warp-size 32|64", "the lanes of a warp on a CPU; 32 by default", {"32", "64"},
         [set, &options](size_t index) { set(options.cpu_warp_size, 32 << index); });
}

std::vector<std::string> CommandLine::parse(int argc, const char *const *argv) {
  app_->set_help_flag("-h,--help", "print this help");
  CLI::Option *operands = app_->add_option("operands")->expected(0, -1)->allow_extra_args();
  operands->take_all()->group(""); // An empty group hides it from --help.

  std::vector<std::string> arguments = split_values(*app_, {argv + 1, argv + argc});
  try {
    app_->parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp &) {
    write_output("-", app_->help());
    std::exit(0);
  } catch (const CLI::ArgumentMismatch &) {
    fail({}, arguments.back(), " needs a value");
  } catch (const CLI::ParseError &error) {
    fail({}, error.what());
  }
  for (const std::string &extra : app_->remaining())
    if (extra != "--") fail({}, "unknown option ", quote(extra), "; --help lists the options");
  return operands->results();
}

} // namespace heddle::tools
