#include "Transforms/Pipeline.h"
#include "Errors.h"

#include <gmock/gmock.h>

namespace heddle::ir {
namespace {

Function add_a_stray_break(const Function &function, PassContext &) {
  return {function.interface(), {Stmt(Break(), {})}};
}

TEST(Pipeline, BlamesThePassThatMadeAnInvalidFunction) {
  Pass pass{"planted", "", add_a_stray_break};
  PassContext context;
  EXPECT_THAT(error_of([&] { run_pipeline(parse("heddle 1\nfunction f {}"), {&pass}, context); }),
              testing::HasSubstr("the pass planted made an invalid function: "));
}

} // namespace
} // namespace heddle::ir
