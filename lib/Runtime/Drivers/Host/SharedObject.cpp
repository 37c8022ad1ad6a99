// The system's loader takes several mappings for each object, and time in proportion to the number
// that it has loaded. Generated code needs little of it: there are no constructors, no thread-local
// variables and four kinds of relocation. So it is copied into CodePages and relocated here. Only
// an object with debug information goes to the system's loader, where debuggers look for it.
#include "Runtime/Drivers/Host/SharedObject.h"

#include "Runtime/Artifact/Format.h"
#include "Runtime/CodePages.h"
#include "Runtime/Forks.h"
#include "Support/Fail.h"
#include "Support/MemoryFile.h"

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <filesystem>
#include <memory>
#include <vector>

namespace heddle::detail {
namespace {

struct LoadRefusal {
  const std::string &kernel_name;
  const Location &at;

  template <class... Parts> [[noreturn]] void operator()(const Parts &...why) const {
    fail(at, "cannot load ", quote(kernel_name), ": ", why...);
  }
  void unless(bool is_sound) const {
    if (!is_sound) (*this)("its host code is damaged");
  }
};

/// Reads the tables of an ELF file, and refuses any that lies outside it.
class ElfFile {
public:
  ElfFile(std::string_view bytes, const LoadRefusal &refuse) : bytes_(bytes), refuse_(refuse) {
    refuse.unless(bytes.starts_with(ELFMAG));
    Elf64_Ehdr header = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr))[0];
    segments_ = table<Elf64_Phdr>(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
    std::erase_if(segments_, [](const Elf64_Phdr &each) { return each.p_type != PT_LOAD; });
    sections_ = table<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    section_names_ = header.e_shstrndx;
  }

  const std::vector<Elf64_Phdr> &loaded_segments() const { return segments_; }

  std::string_view range(uint64_t offset, uint64_t size) const {
    refuse_.unless(offset <= bytes_.size() && size <= bytes_.size() - offset);
    return bytes_.substr(offset, size);
  }

  bool has_section(std::string_view name) const {
    return std::ranges::any_of(sections_, [&](const Elf64_Shdr &section) {
      return text(section_names_, section.sh_name) == name;
    });
  }

  /// Calls `visit` with each row of each section of a type, and the section that it links to.
  template <class Row, class Visit> void for_each_row(uint32_t type, const Visit &visit) const {
    for (const Elf64_Shdr &section : sections_)
      if (section.sh_type == type)
        for (const Row &row : table<Row>(section.sh_offset, section.sh_size))
          visit(row, section.sh_link);
  }

  std::string text(size_t section, uint64_t offset) const {
    refuse_.unless(section < sections_.size() && offset < sections_[section].sh_size);
    std::string_view rest =
        range(sections_[section].sh_offset, sections_[section].sh_size).substr(offset);
    return std::string(rest.substr(0, rest.find('\0')));
  }

private:
  template <class Row> std::vector<Row> table(uint64_t offset, uint64_t size) const {
    std::string_view source = range(offset, size);
    std::vector<Row> rows(size / sizeof(Row));
    source.copy(reinterpret_cast<char *>(rows.data()), rows.size() * sizeof(Row));
    return rows;
  }

  std::string_view bytes_;
  const LoadRefusal &refuse_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_;
  size_t section_names_ = 0;
};

using LibraryHandle = std::unique_ptr<void, int (*)(void *)>;

LibraryHandle open_library(const std::string &path, int flags, const LoadRefusal &refuse) {
  LibraryHandle handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | flags), dlclose);
  if (!handle) refuse(dlerror());
  return handle;
}

/// The libraries that an object needs. They stay loaded for good.
class NeededLibraries {
public:
  NeededLibraries(const ElfFile &file, const LoadRefusal &refuse) : refuse_(refuse) {
    file.for_each_row<Elf64_Dyn>(SHT_DYNAMIC, [&](const Elf64_Dyn &row, size_t names) {
      if (row.d_tag == DT_NEEDED)
        handles_.push_back(open_library(file.text(names, row.d_un.d_val), RTLD_NODELETE, refuse));
    });
  }

  char *find(const std::string &symbol) const {
    for (const LibraryHandle &handle : handles_)
      if (void *address = dlsym(handle.get(), symbol.c_str())) return static_cast<char *>(address);
    refuse_("no library defines ", quote(symbol));
  }

private:
  const LoadRefusal &refuse_;
  std::vector<LibraryHandle> handles_;
};

HostCode load_into_code_pages(const ElfFile &file, const LoadRefusal &refuse) {
  uint64_t size = 0;
  for (const Elf64_Phdr &segment : file.loaded_segments()) {
    refuse.unless(segment.p_filesz <= segment.p_memsz &&
                  std::max(segment.p_vaddr, segment.p_memsz) <= uint64_t(max_artifact_bytes));
    size = std::max(size, segment.p_vaddr + segment.p_memsz);
  }
  auto pages = std::make_shared<CodePages>(size);
  char *base = pages->data();
  for (const Elf64_Phdr &segment : file.loaded_segments()) {
    file.range(segment.p_offset, segment.p_filesz).copy(base + segment.p_vaddr, segment.p_filesz);
    std::memset(base + segment.p_vaddr + segment.p_filesz, 0, segment.p_memsz - segment.p_filesz);
  }

  HostCode code{nullptr, nullptr, pages};
  NeededLibraries libraries(file, refuse);
  std::vector<char *> symbols;
  file.for_each_row<Elf64_Sym>(SHT_DYNSYM, [&](const Elf64_Sym &symbol, size_t names) {
    std::string name = file.text(names, symbol.st_name);
    bool is_imported = symbol.st_shndx == SHN_UNDEF && !name.empty();
    refuse.unless(symbol.st_value <= size);
    symbols.push_back(is_imported ? libraries.find(name) : base + symbol.st_value);
    if (name == entry_symbol) code.entry = reinterpret_cast<EntryFunction>(symbols.back());
    if (name == derive_symbol) code.derive = reinterpret_cast<DeriveFunction>(symbols.back());
  });
  refuse.unless(code.entry != nullptr);

  file.for_each_row<Elf64_Rela>(SHT_RELA, [&](const Elf64_Rela &row, size_t) {
    uint64_t type = ELF64_R_TYPE(row.r_info), symbol = ELF64_R_SYM(row.r_info);
    refuse.unless(type == R_X86_64_RELATIVE || type == R_X86_64_64 || type == R_X86_64_GLOB_DAT ||
                  type == R_X86_64_JUMP_SLOT);
    refuse.unless(symbol < symbols.size() && row.r_offset < size &&
                  size - row.r_offset >= sizeof(char *));
    // A relative one names symbol 0, whose address is the base.
    uintptr_t value = reinterpret_cast<uintptr_t>(symbols[symbol]) + row.r_addend;
    std::memcpy(base + row.r_offset, &value, sizeof value);
  });
  pages->seal();
  return code;
}

/// An object that the system's loader has mapped. A debugger reads it lazily, so its file stays
/// open.
class SystemLoaded {
public:
  SystemLoaded(std::string_view bytes, const LoadRefusal &refuse)
      : file_(bytes), handle_(open_library(unique_path(), 0, refuse)) {}
  SystemLoaded(const SystemLoaded &) = delete;
  ~SystemLoaded() {
    ForkGuard guard;
    handle_.reset();
  }

  template <class Pointer> Pointer find(const char *symbol) const {
    return reinterpret_cast<Pointer>(dlsym(handle_.get(), symbol));
  }

private:
  /// `dlopen` returns an already loaded library if the path is the same, and the numbers of closed
  /// files are reused. So the path encodes the bits of this object's address, as "./" and "/"
  /// parts.
  std::string unique_path() const {
    // A debugger opens this path too, and "self" would then name the debugger's process.
    std::error_code ignored;
    std::string path =
        concat("/proc/", std::filesystem::read_symlink("/proc/self", ignored).native(), "/fd/");
    for (auto bits = reinterpret_cast<uintptr_t>(this); bits != 0; bits /= 2)
      path += bits % 2 ? "./" : "/";
    return concat(path, file_.number());
  }

  MemoryFile file_;
  LibraryHandle handle_;
};

} // namespace

HostCode load_shared_object(std::string_view bytes, const std::string &kernel_name,
                            const Location &at) {
  LoadRefusal refuse{kernel_name, at};
  ElfFile file(bytes, refuse);
  ForkGuard guard;
  if (!file.has_section(".debug_line")) return load_into_code_pages(file, refuse);
  auto library = std::make_shared<SystemLoaded>(bytes, refuse);
  return {library->find<EntryFunction>(entry_symbol), library->find<DeriveFunction>(derive_symbol),
          library};
}

} // namespace heddle::detail
