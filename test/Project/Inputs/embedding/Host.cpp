// Takes the steps that its arguments name, after the paths of a plug-in and of a shared LLVM.
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <span>
#include <string_view>

namespace {

void *checked(void *result) {
  if (result) return result;
  std::puts(dlerror());
  std::exit(1);
}

template <class Function> Function *find(void *library, const char *name) {
  return reinterpret_cast<Function *>(checked(dlsym(library, name)));
}

void use_llvm(void *llvm) {
  find<void()>(llvm, "LLVMInitializeX86TargetInfo")();
  find<void()>(llvm, "LLVMInitializeX86Target")();
  void *module = find<void *(const char *)>(llvm, "LLVMModuleCreateWithName")("other");
  find<void(void *)>(llvm, "LLVMDisposeModule")(module);
  std::puts("llvm");
}

void *plugin = nullptr;

} // namespace

int main(int argc, char **argv) {
  for (std::string_view step : std::span(argv, argc).subspan(3)) {
    if (step == "llvm") {
      use_llvm(checked(dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL)));
    } else if (step == "load") {
      plugin = checked(dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL));
    } else if (step == "call_last") {
      // Before `load`, this runs after the destructors of all that the plug-in brings with it.
      std::atexit([] { find<void()>(plugin, "call_kept")(); });
    } else if (step == "unload") {
      dlclose(plugin);
      std::puts(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) ? "still there" : "gone");
    } else {
      find<void()>(plugin, step.data())();
    }
  }
}
