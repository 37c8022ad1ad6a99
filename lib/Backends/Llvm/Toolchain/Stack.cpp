#include "Backends/Llvm/Toolchain/Stack.h"

#include "Support/Fail.h"
#include "Support/Safepoint.h"
#include "Support/StartThread.h"

#include <llvm/IR/Module.h>

#include <future>
#include <pthread.h>

namespace heddle::codegen {
namespace {

constexpr size_t max_instructions_in_place = 2000;
constexpr size_t least_stack_bytes = size_t(4) << 20;
/// Several times what the known recursions take. Pages that are not touched cost nothing.
constexpr size_t bytes_per_instruction = 512;

/// LLVM's own threads abort the process if they cannot start.
void run_on_thread(size_t stack_bytes, llvm::function_ref<void()> action) {
  using Task = std::packaged_task<void()>;
  Task task([&, actions = detail::SafepointScope::current()] {
    detail::SafepointScope safepoints(actions);
    action();
  });
  auto start = [](void *argument) -> void * {
    (*static_cast<Task *>(argument))();
    return nullptr;
  };
  std::optional<pthread_t> thread = detail::start_thread(stack_bytes, start, &task);
  if (!thread)
    fail({}, "out of memory or threads: compiling a kernel this large takes a thread with ",
         stack_bytes, " bytes of stack");
  pthread_join(*thread, nullptr);
  task.get_future().get();
}

} // namespace

void run_with_stack_for(const llvm::Module &module, llvm::function_ref<void()> passes) {
  size_t longest = 0;
  for (const llvm::Function &function : module)
    longest = std::max<size_t>(longest, function.getInstructionCount());
  if (longest <= max_instructions_in_place) return passes();
  run_on_thread(least_stack_bytes + longest * bytes_per_instruction, passes);
}

} // namespace heddle::codegen
