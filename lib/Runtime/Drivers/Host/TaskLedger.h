#pragma once

#include "Runtime/Drivers/Host/ThreadPool.h"

#include <cstdint>
#include <functional>

namespace heddle::detail {

/// Has the application's executor run `task` for each number below `count`, and holds it to its
/// contract. Throws if it throws, or does not run each task once. No task outlasts this call.
void run_tasks(const ThreadPool::Executor &, int64_t count,
               const std::function<void(int64_t)> &task);

} // namespace heddle::detail
