#include "Backends/Llvm/Emit/Frames.h"

#include "Backends/Llvm/Emit/DebugInfo.h"
#include "Backends/Llvm/Emit/HostCalls.h"
#include "Backends/Llvm/Emit/SplitFunction.h"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace heddle::codegen {
namespace {

/// The rest of a call's 64 KiB is for the runtime and the C library.
constexpr int64_t max_generated_bytes = 40 << 10;

struct FrameLimits {
  PieceLimits pieces;
  int64_t slot_bytes;
};

/// For each value of Frames.
constexpr FrameLimits frame_limits[] = {
    {{.block = 2, .whole_function = 3000, .whole_loop = 2000, .piece = 700}, max_slot_bytes},
    {{.block = 0, .whole_function = 400, .whole_loop = 400, .piece = 300}, 4 << 10},
    {{.block = 0, .whole_function = 0, .whole_loop = 24, .piece = 24}, 0}};

int64_t slot_bytes_of(const llvm::Function &function) {
  int64_t bytes = 0;
  for (const llvm::Instruction &each : function.front())
    if (const auto *slot = llvm::dyn_cast<llvm::AllocaInst>(&each);
        slot && !isAllocaPromotable(slot))
      bytes += int64_t(*slot->getAllocationSize(function.getDataLayout()));
  return bytes;
}

class FrameFitter {
public:
  FrameFitter(Unit &unit, const Location &location, const FrameLimits &limits)
      : unit_(unit), location_(location), limits_(limits) {
    // So far only tasks have internal linkage. A task is used only by the function that it was
    // outlined from.
    for (llvm::Function &task : unit.module)
      if (task.hasInternalLinkage() && !task.use_empty())
        tasks_[llvm::cast<llvm::Instruction>(task.user_back())->getFunction()].push_back(&task);
  }

  /// The `depth` functions that are open around this one hold `taken` bytes of slots.
  void fit(llvm::Function &function, int depth, int64_t taken) {
    int64_t room = limits_.slot_bytes - taken, bytes = slot_bytes_of(function);
    if (is_too_long(function, limits_.pieces) || bytes > room) bytes = split(function, room);
    slot_bytes_[&function] = bytes;
    most_open_ = std::max(most_open_, depth + 1);
    most_taken_ = std::max(most_taken_, taken + bytes);
    for (llvm::Function *task : tasks_.lookup(&function)) fit(*task, depth + 1, taken + bytes);
  }

  void share_out_stack() {
    int64_t share = (max_generated_bytes - most_taken_) / most_open_;
    for (llvm::Function &function : unit_.module)
      if (!function.isDeclaration())
        function.addFnAttr("warn-stack-size",
                           std::to_string(slot_bytes_.lookup(&function) + share));
  }

private:
  /// The function then only makes the frame and starts the pieces. Gives the bytes of stack that
  /// the frame takes.
  int64_t split(llvm::Function &function, int64_t room) {
    Pieces pieces(function, limits_.pieces);
    PartBuilder b(function.getContext(), unit_.chip);
    b.SetInsertPoint(llvm::BasicBlock::Create(b.getContext(), "entry", &function));
    if (unit_.debug) b.SetCurrentDebugLocation(unit_.debug->place(function, location_));
    HostCalls host(b, function.getArg(0));

    bool fits = pieces.frame_bytes() <= room;
    llvm::Value *frame = nullptr;
    if (fits) {
      llvm::AllocaInst *slot = b.stack_slot(b.getInt8Ty(), pieces.frame_bytes());
      slot->setAlignment(llvm::Align(Pieces::frame_alignment));
      frame = slot;
    } else {
      frame = host.reserve(unit_.add_site(location_, "variables"), 1,
                           b.getInt64(pieces.frame_bytes()), false);
    }
    host.fail_if(b.CreateIsNotNull(pieces.emit_calls(b, frame)));
    host.emit_return();
    return fits ? pieces.frame_bytes() : 0;
  }

  Unit &unit_;
  const Location &location_;
  const FrameLimits &limits_;
  llvm::DenseMap<llvm::Function *, std::vector<llvm::Function *>> tasks_;
  llvm::DenseMap<llvm::Function *, int64_t> slot_bytes_;
  int most_open_ = 0;
  int64_t most_taken_ = 0;
};

} // namespace

void fit_frames(Unit &unit, llvm::Function &entry, const Location &location, Frames frames) {
  FrameFitter fitter(unit, location, frame_limits[int(frames)]);
  fitter.fit(entry, 0, 0);
  fitter.share_out_stack();
}

} // namespace heddle::codegen
