#include "IR/Text/Scanner.h"

#include "Support/Fail.h"

#include <algorithm>

namespace heddle::ir {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
bool is_beyond_ascii(char c) { return static_cast<unsigned char>(c) >= 0x80; }

} // namespace

std::string excerpt(std::string_view piece) {
  constexpr size_t room = 48;
  return piece.size() <= room ? quote(piece) : quote(piece.substr(0, room)) + "...";
}

Scanner::Scanner(std::string_view text, const Location &start)
    : text_(text), start_(start), cursor_{.line = start.line()} {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text_.starts_with(byte_order_mark)) text_.remove_prefix(byte_order_mark.size());
}

char Scanner::ahead(size_t distance) const {
  return cursor_.offset + distance < text_.size() ? text_[cursor_.offset + distance] : '\n';
}

size_t Scanner::run_length(size_t from, bool (*belongs)(char)) const {
  size_t length = 0;
  while (belongs(ahead(from + length))) ++length;
  return length;
}

std::string_view Scanner::take(size_t length) {
  std::string_view piece = text_.substr(cursor_.offset, length);
  cursor_.offset += piece.size();
  return piece;
}

char Scanner::peek() {
  cursor_.offset += run_length(0, is_blank);
  if (ahead(0) == '/' && ahead(1) == '/')
    cursor_.offset = std::min(text_.find('\n', cursor_.offset), text_.size());
  return ahead(0);
}

Location Scanner::here() {
  peek();
  size_t column = cursor_.offset - cursor_.line_offset + 1;
  if (ahead(0) == '\n' && column > 1 && text_[cursor_.offset - 1] == '\r') --column;
  return start_.at(cursor_.line, int(column));
}

std::string_view Scanner::peek_word() {
  if (!starts_word(peek())) return {};
  return text_.substr(cursor_.offset, run_length(0, continues_word));
}

bool Scanner::at_word_before(std::string_view marks) {
  size_t length = peek_word().size();
  return length != 0 &&
         marks.find(ahead(length + run_length(length, is_blank))) != std::string_view::npos;
}

bool Scanner::at_end() { return peek() == '\n' && cursor_.offset == text_.size(); }

void Scanner::skip_lines() {
  while (peek() == '\n' && !at_end()) {
    cursor_.line_offset = ++cursor_.offset;
    ++cursor_.line;
  }
}

bool Scanner::accept(std::string_view piece) {
  if (peek() != piece[0] || !text_.substr(cursor_.offset).starts_with(piece)) return false;
  if (starts_word(piece[0]) && continues_word(ahead(piece.size()))) return false;
  cursor_.offset += piece.size();
  return true;
}

bool Scanner::accept_below(std::string_view piece) {
  Cursor before = cursor_;
  skip_lines();
  if (accept(piece)) return true;
  cursor_ = before;
  return false;
}

void Scanner::expect(std::string_view piece) {
  if (!accept(piece)) fail_expected(quote(piece));
}

std::string_view Scanner::word(std::string_view what) {
  size_t length = peek_word().size();
  if (length == 0) fail_expected(what);
  return take(length);
}

std::string Scanner::name() {
  if (std::string_view next = peek_word(); next == "true" || next == "false")
    fail(here(), next, " is a constant; as a name it needs double quotes");
  if (peek() != '"') return std::string(word("a name"));
  Location opening = here();
  take(1);
  std::string name;
  while (ahead(0) != '"') {
    if (ahead(0) == '\n') fail(opening, "this name has no closing quote on its line");
    name += ahead(0) == '\\' ? escaped_byte() : take(1)[0];
  }
  take(1);
  return name;
}

char Scanner::escaped_byte() {
  if (ahead(1) == '"' || ahead(1) == '\\') return take(2)[1];
  std::optional<Bits> byte = read_literal(u8, std::string{'0', ahead(1), ahead(2), ahead(3)});
  if (ahead(1) != 'x' || !byte)
    fail(here(), R"(a backslash in a name must start \", \\, or \x and two hexadecimal digits)");
  take(4);
  return char(*byte);
}

std::string_view Scanner::name_suffix() {
  return take(ahead(0) == '.' && is_digit(ahead(1)) ? 1 + run_length(1, is_digit) : 0);
}

std::string_view Scanner::abbreviation() {
  if (peek() != '$' || !continues_word(ahead(1))) fail_expected("an abbreviation, such as $1");
  return take(1 + run_length(1, continues_word));
}

std::string_view Scanner::literal() {
  peek();
  size_t length = 0;
  for (;; ++length) {
    char c = ahead(length);
    bool is_point = c == '.' && ahead(length + 1) != '.';
    if (!continues_word(c) && !is_point && c != '-' && c != '+') break;
  }
  if (length == 0) fail_expected("a number");
  return take(length);
}

void Scanner::fail_expected(std::string_view what) {
  Location at = here();
  if (at_end()) fail(at, "expected ", what, ", but the text ends");
  if (peek() == '\n') fail(at, "expected ", what, ", but the line ends");
  size_t length = std::max({run_length(0, continues_word), run_length(0, is_beyond_ascii)});
  fail(at, "expected ", what, ", not ", excerpt(take(std::max<size_t>(length, 1))));
}

} // namespace heddle::ir
