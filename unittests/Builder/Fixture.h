#pragma once

#include "Errors.h"
#include "IR/Verify/Verify.h"
#include "heddle/Builder/IRBuilder.h"

#include <gmock/gmock.h>

namespace heddle {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// The message of what `action` throws. Lines of the caller's file are counted from this call, so
/// the next line reads "+1".
template <class Action>
std::string refusal(Action action, std::source_location call = std::source_location::current()) {
  std::string message = error_of(action), file = std::string(call.file_name()) + ':';
  for (size_t at; (at = message.find(file)) != std::string::npos;) {
    size_t digits = 0;
    int offset = std::stoi(message.substr(at + file.size()), &digits) - int(call.line());
    message.replace(at, file.size() + digits, (offset < 0 ? "" : "+") + std::to_string(offset));
  }
  return message;
}

/// Matches a `refusal` at this line whose message has all of `parts`.
template <class... Parts> auto blames(const std::string &line, const Parts &...parts) {
  return AllOf(StartsWith(line + ": error: "), HasSubstr(parts)...);
}

/// The code, which stands on one line, throws an Error that blames that line.
#define EXPECT_REFUSED(code, ...) EXPECT_THAT(refusal([&] { code; }), blames("+0", __VA_ARGS__))

class BuilderTest : public testing::Test {
protected:
  /// Finishes the function, which must verify and read back from text, and gives its statements.
  std::string body() {
    Function function = b.finish();
    ir::verify(function);
    std::string text = to_string(function);
    EXPECT_EQ(to_string(parse(text)), text);
    size_t blank = text.find("\n\n");
    return blank == std::string::npos ? "" : text.substr(blank + 1, text.size() - blank - 3);
  }

  IRBuilder b{"f"};
  Value n = b.size_var("n");
  Value flag = b.scalar("flag", boolean);
  Buffer A = b.input("A", i32, {n});
  Buffer out = b.output("out", i32, {n});
};

} // namespace heddle
