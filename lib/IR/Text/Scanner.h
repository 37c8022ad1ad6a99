// Cuts the text form into pieces as the parser asks for them. No word is reserved, because the
// parser always knows whether a keyword or a name comes next.
#pragma once

#include "IR/Text/Spelling.h"

namespace heddle::ir {

/// Each function first skips blanks and a comment, but not the end of a line. What is expected and
/// absent is an Error.
class Scanner {
public:
  /// `start` is where the text begins.
  Scanner(std::string_view text, const Location &start);

  /// Where the next piece begins.
  Location here();
  /// The first character of the next piece; '\n' at the end of the text.
  char peek();
  /// The next piece if it is a word, else nothing. It is not consumed.
  std::string_view peek_word();
  /// True if a word comes next, and one of `marks` after it.
  bool at_word_before(std::string_view marks);
  bool at_end();

  void skip_lines();
  /// Consumes a whole word or a mark, if it comes next.
  bool accept(std::string_view);
  /// The same, also on a later line.
  bool accept_below(std::string_view);
  template <class T, size_t N> std::optional<T> accept(const Keyword<T> (&keywords)[N]) {
    for (const Keyword<T> &keyword : keywords)
      if (accept(keyword.word)) return keyword.value;
    return std::nullopt;
  }
  void expect(std::string_view);

  std::string_view word(std::string_view what);
  /// A word or a quoted string.
  std::string name();
  /// The ".2" that directly follows a name, or nothing.
  std::string_view name_suffix();
  /// The "$x" of an abbreviation.
  std::string_view abbreviation();
  /// All that could belong to a number, be it one or not.
  std::string_view literal();

  [[noreturn]] void fail_expected(std::string_view what);

private:
  struct Cursor {
    size_t offset = 0;
    size_t line_offset = 0;
    int line;
  };

  char ahead(size_t distance) const;
  size_t run_length(size_t from, bool (*belongs)(char)) const;
  std::string_view take(size_t length);
  char escaped_byte();

  std::string_view text_;
  Location start_;
  Cursor cursor_;
};

/// A piece of the text for a message: quoted, and cut short if it is long.
std::string excerpt(std::string_view);

} // namespace heddle::ir
