// An argument or an allocation, and what is known of its elements.
#pragma once

#include "Interpreter/Program.h"
#include "Support/Limits.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <optional>

namespace heddle::interpreter {

class Array {
public:
  struct Dimension {
    int64_t extent;
    int64_t stride; ///< In elements.
  };

  explicit Array(const Declaration &declaration)
      : declaration(declaration), dimensions(declaration.memory.rank()),
        type_(declaration.memory.type()) {}

  /// Stands for an argument, once `dimensions` is filled in.
  void borrow(void *data) { data_ = static_cast<std::byte *>(data); }
  /// Becomes dense and uninitialised, with the extents in `dimensions`. False if it cannot.
  bool allocate();

  ir::Type type() const { return type_; }

  /// Reads the element at `offset` into a register a lane.
  void read(int64_t offset, Bits *to) const {
    with_type(type_.element, [&]<class T>(T) {
      for (int lane = 0; lane < type_.lanes; ++lane) {
        Stored<T> value;
        std::memcpy(&value, data_ + (offset * type_.lanes + lane) * ssize<T>, sizeof value);
        to[lane] = to_bits(T(value));
      }
    });
  }

  /// True if this changed the element.
  bool write(int64_t offset, const Bits *from) {
    if (tracks_initialisation_) mark_initialised(offset);
    return with_type(type_.element, [&]<class T>(T) {
      bool changed = false;
      for (int lane = 0; lane < type_.lanes; ++lane) {
        std::byte *address = data_ + (offset * type_.lanes + lane) * ssize<T>;
        T value = from_bits<T>(from[lane]);
        changed |= std::memcmp(address, std::bit_cast<Bytes<T>>(value).data(), sizeof value) != 0;
        std::memcpy(address, &value, sizeof value);
      }
      return changed;
    });
  }

  /// Replaces a scalar element with `update(element)`, unless that gives nothing. Gives the old
  /// value. It is one step for other calls that share an argument. An element whose bytes would not
  /// change is only read.
  template <class Update> Bits update_atomically(int64_t offset, const Update &update) {
    if (tracks_initialisation_) mark_initialised(offset);
    auto as_words = [&]<class Word>(Word) {
      std::atomic_ref element(reinterpret_cast<Word *>(data_)[offset]);
      for (Word held = element.load(std::memory_order_relaxed);;) {
        Bits old = wrap(type_.element, held);
        std::optional<Bits> next = update(old);
        if (!next || Word(*next) == held ||
            element.compare_exchange_weak(held, Word(*next), std::memory_order_relaxed))
          return old;
      }
    };
    switch (bytes(type_.element)) {
    case 1: return as_words(uint8_t());
    case 2: return as_words(uint16_t());
    case 4: return as_words(uint32_t());
    default: return as_words(uint64_t());
    }
  }

  bool is_initialised(int64_t offset) const {
    if (!tracks_initialisation_) return true;
    const Flags &flags = flags_[offset / 64];
    return flags.life == life_ && (flags.bits >> (offset % 64) & 1);
  }

  const Declaration &declaration;
  std::vector<Dimension> dimensions;

private:
  template <class T> using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
  template <class T> using Bytes = std::array<std::byte, sizeof(T)>;
  template <class T> static constexpr int64_t ssize = sizeof(T);

  /// Which of 64 elements are initialised. Those of an earlier life are not, so allocating anew
  /// takes constant time.
  struct Flags {
    uint64_t life;
    uint64_t bits;
  };

  struct Free {
    void operator()(void *memory) const { std::free(memory); }
  };

  void mark_initialised(int64_t offset) {
    Flags &flags = flags_[offset / 64];
    if (flags.life != life_) flags = {life_, 0};
    flags.bits |= uint64_t(1) << (offset % 64);
  }

  ir::Type type_;
  std::byte *data_ = nullptr;
  bool tracks_initialisation_ = false;
  uint64_t life_ = 0;
  int64_t capacity_ = 0;
  /// The flags, and behind them the elements.
  std::unique_ptr<Flags[], Free> flags_;
};

} // namespace heddle::interpreter
