#include "StandIn/Intrinsics.h"

#include "StandIn/Grid.h"

#include <algorithm>
#include <bit>

namespace stand_in {
namespace {

using namespace this_thread;

// Code that is not optimised has one call for each in the IR.
#define SITE __builtin_return_address(0)

template <int axis> uint32_t thread_index() { return position().thread[axis]; }
template <int axis> uint32_t block_index() { return position().block[axis]; }
template <int axis> uint32_t block_extent() { return position().launch->block[axis]; }
template <int axis> uint32_t grid_extent() { return position().launch->grid[axis]; }

/// The lanes below the caller's among 32 that start at `first`.
template <int first> uint32_t count_below(uint32_t mask, uint32_t start) {
  return start + std::popcount(uint64_t(mask) << first & ((uint64_t(1) << position().lane) - 1));
}

uint64_t ballot(const Offers &offers) {
  uint64_t bits = 0;
  for (int lane = 0; lane < std::popcount(offers.lanes); ++lane)
    bits |= uint64_t(offers.values[lane] & 1) << lane;
  return bits;
}

/// A lane that does not exist gives an undefined value.
uint64_t value_of(const Offers &offers, uint32_t lane) {
  return offers.lanes >> lane & 1 ? offers.values[lane] : 0x0101010101010101u * poison;
}

enum class Shuffle { Index, Butterfly, Up, Down };

/// As the PTX manual defines shfl.sync.
template <Shuffle mode> uint32_t shuffle(uint32_t members, uint32_t value, int b, int c) {
  const Offers &offers = meet_warp(SITE, value, members);
  int lane = position().lane, segment = c >> 8 & 31;
  int bound = (lane & segment) | (c & 31 & ~segment);
  b &= 31;
  int from = mode == Shuffle::Index       ? (lane & segment) | (b & ~segment)
             : mode == Shuffle::Butterfly ? lane ^ b
             : mode == Shuffle::Up        ? lane - b
                                          : lane + b;
  return (mode == Shuffle::Up ? from >= bound : from <= bound) ? value_of(offers, from) : value;
}

uint32_t permute(uint32_t byte, uint32_t value) {
  const Offers &offers = meet_warp(SITE, value, {});
  return value_of(offers, byte / 4 % offers.width);
}

/// A narrower value travels in the low bits of the same register.
template <class Register> Register read_lane(Register value, uint32_t lane) {
  const Offers &offers = meet_warp(SITE, std::bit_cast<uint64_t>(value), {});
  return std::bit_cast<Register>(value_of(offers, lane % offers.width));
}

template <class Function> Intrinsic meeting(std::string_view name, Function *function) {
  return {name, reinterpret_cast<void *>(function), true};
}

// NOLINTBEGIN(bugprone-macro-parentheses): `function` is a template
#define AXES(name, function)                                                                       \
  plain(name ".x", function<0>), plain(name ".y", function<1>), plain(name ".z", function<2>)
// NOLINTEND(bugprone-macro-parentheses)

const Intrinsic intrinsics[] = {
    plain(
        "trap", +[] { fault("a trap"); }),

    AXES("nvvm.read.ptx.sreg.tid", thread_index),
    AXES("nvvm.read.ptx.sreg.ctaid", block_index),
    AXES("nvvm.read.ptx.sreg.ntid", block_extent),
    AXES("nvvm.read.ptx.sreg.nctaid", grid_extent),
    plain(
        "nvvm.read.ptx.sreg.laneid", +[] { return position().lane; }),
    meeting(
        "nvvm.barrier.cta.sync.aligned.all", +[] { meet_block(SITE, false); }),
    meeting(
        "nvvm.barrier.cta.red.or.aligned.all",
        +[](int, int vote) { return meet_block(SITE, vote & 1) > 0; }),
    meeting("nvvm.shfl.sync.idx.i32", shuffle<Shuffle::Index>),
    meeting("nvvm.shfl.sync.bfly.i32", shuffle<Shuffle::Butterfly>),
    meeting("nvvm.shfl.sync.up.i32", shuffle<Shuffle::Up>),
    meeting("nvvm.shfl.sync.down.i32", shuffle<Shuffle::Down>),
    meeting(
        "nvvm.vote.ballot.sync",
        +[](uint32_t members, int vote) { return ballot(meet_warp(SITE, vote, members)); }),

    AXES("amdgcn.workitem.id", thread_index),
    AXES("amdgcn.workgroup.id", block_index),
    plain("amdgcn.mbcnt.lo", count_below<0>),
    plain("amdgcn.mbcnt.hi", count_below<32>),
    meeting(
        "amdgcn.s.barrier", +[] { meet_block(SITE, false); }),
    plain(
        "amdgcn.sched.barrier", +[](int) {}),
    meeting("amdgcn.ds.bpermute", permute),
    meeting("amdgcn.readlane.i1", read_lane<uint64_t>),
    meeting("amdgcn.readlane.i8", read_lane<uint64_t>),
    meeting("amdgcn.readlane.i16", read_lane<uint64_t>),
    meeting("amdgcn.readlane.i32", read_lane<uint64_t>),
    meeting("amdgcn.readlane.i64", read_lane<uint64_t>),
    meeting("amdgcn.readlane.f16", read_lane<double>),
    meeting("amdgcn.readlane.bf16", read_lane<double>),
    meeting("amdgcn.readlane.f32", read_lane<double>),
    meeting("amdgcn.readlane.f64", read_lane<double>),
    meeting(
        "amdgcn.ballot.i32", +[](int vote) { return ballot(meet_warp(SITE, vote, {})); }),
    meeting(
        "amdgcn.ballot.i64", +[](int vote) { return ballot(meet_warp(SITE, vote, {})); }),
};

} // namespace

const Intrinsic *find_intrinsic(std::string_view name) {
  const Intrinsic *found = std::ranges::find(intrinsics, name, &Intrinsic::name);
  return found == std::end(intrinsics) ? find_math_intrinsic(name) : found;
}

} // namespace stand_in
