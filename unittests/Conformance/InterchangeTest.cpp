// Code and tensors that come from elsewhere: artifacts and DLPack.
#include "Conformance/Suite.h"

#include <dlpack/dlpack.h>

namespace heddle {
namespace {

CONFORMANCE_SUITE(Interchange);

using testing::ElementsAre;

Function doubling() {
  IRBuilder b("doubling");
  Value rows = b.size_var("rows"), cols = b.size_var("cols");
  Buffer X = b.output("X", i32, {rows, cols}, Layout::Strided);
  b.for_range(0, rows, Loop::Parallel, [&](Value i) {
    b.for_range(0, cols, Loop::Vectorize, [&](Value j) { X(i, j) *= 2; });
  });
  return b.finish();
}

TEST_P(Interchange, ASavedArtifactRuns) {
  if (on_check()) GTEST_SKIP() << "it runs no machine code";
  Artifact artifact = Artifact::open(compile_for(doubling(), device().target()).save());
  Tensor x = Tensor::from(Ints{1, 2}, {1, 2}, device());
  Kernel::load(artifact, device())(x);
  EXPECT_THAT(x.to_vector<int32_t>(), ElementsAre(2, 4));
  EXPECT_THAT(error_of([&] {
                Kernel::load(compile_for(doubling(), Target::parse("cuda:sm_75")), device());
              }),
              HasSubstr("compiled for cuda:sm_75"));
}

TEST_P(Interchange, AnExportedTensorKeepsItsMemory) {
  for (auto [type, code, bits] :
       {std::tuple(boolean, 6, 8), {u16, 1, 16}, {i64, 0, 64}, {f16, 2, 16}, {bf16, 4, 16}}) {
    DLManagedTensor *managed = Tensor::zeros(type, {2, 3}, device()).to_dlpack();
    const DLTensor &given = managed->dl_tensor;
    EXPECT_EQ(given.device.device_type, !on_gpu()                        ? kDLCPU
                                        : on_opencl()                    ? kDLOpenCL
                                        : GetParam().starts_with("cuda") ? kDLCUDA
                                                                         : kDLROCM);
    EXPECT_THAT(given.dtype, testing::FieldsAre(code, bits, 1));
    EXPECT_EQ(Longs(given.shape, given.shape + given.ndim), (Longs{2, 3}));
    EXPECT_EQ(Longs(given.strides, given.strides + given.ndim), (Longs{3, 1}));
    Tensor back = Tensor::from_dlpack(managed);
    EXPECT_THAT(back.native(), testing::FieldsAre(given.data, 0));
    EXPECT_EQ(back.data() == given.data, !on_opencl());
    EXPECT_EQ(back.to(Device::cpu()).dtype(), type);
  }
}

/// What another library might make of a tensor's memory.
struct Foreign {
  Foreign(const Tensor &memory, Longs own_shape, Longs own_strides, uint64_t byte_offset)
      : shape(std::move(own_shape)), strides(std::move(own_strides)) {
    DLManagedTensor *whole = memory.to_dlpack();
    managed = {whole->dl_tensor, &deletions,
               [](DLManagedTensor *self) { ++*static_cast<int *>(self->manager_ctx); }};
    whole->deleter(whole);
    managed.dl_tensor.ndim = int(shape.size());
    managed.dl_tensor.shape = shape.data();
    managed.dl_tensor.strides = strides.empty() ? nullptr : strides.data();
    managed.dl_tensor.byte_offset = byte_offset;
  }

  Longs shape, strides;
  int deletions = 0;
  DLManagedTensor managed{.dl_tensor = {.device = {kDLCPU, 0}}};
};

TEST_P(Interchange, AnImportedTensorHasItsStridesAndIsDeletedOnce) {
  Tensor memory = Tensor::from(Ints{0, 1, 2, 3, 4, 5, 6, 7}, device());
  Foreign dense(memory, {2, 2}, {}, 12), backwards(memory, {2, 2}, {-1, 4}, 8);
  EXPECT_THAT(Tensor::from_dlpack(&dense.managed).to_vector<int32_t>(), ElementsAre(3, 4, 5, 6));
  EXPECT_EQ(dense.deletions, 1);

  std::optional<BoundKernel> call;
  {
    Tensor x = Tensor::from_dlpack(&backwards.managed);
    EXPECT_THAT(x.to_vector<int32_t>(), ElementsAre(2, 6, 1, 5));
    Tensor copy = x.to(device());
    EXPECT_THAT(copy.to_vector<int32_t>(), ElementsAre(2, 6, 1, 5));
    EXPECT_THAT(error_of([&] { x.copy_to(copy, device().create_stream()); }), HasSubstr("dense"));
    call = compile(doubling(), device()).bind(x);
  }
  (*call)();
  EXPECT_THAT(memory.to_vector<int32_t>(), ElementsAre(0, 2, 4, 3, 4, 10, 12, 7));
  EXPECT_EQ(backwards.deletions, 0);
  call.reset();
  EXPECT_EQ(backwards.deletions, 1);
}

TEST_P(Interchange, ARefusedTensorIsStillTheCallers) {
  Tensor memory = Tensor::zeros(i32, {4}, device());
  auto refusal = [&](void (*spoil)(DLTensor &)) {
    Foreign foreign(memory, {4}, {}, 0);
    spoil(foreign.managed.dl_tensor);
    std::string message = error_of([&] { Tensor::from_dlpack(&foreign.managed); });
    EXPECT_EQ(foreign.deletions, 0);
    return message;
  };
  EXPECT_THAT(refusal([](DLTensor &t) { t.dtype.lanes = 4; }), HasSubstr("4 lanes"));
  EXPECT_THAT(refusal([](DLTensor &t) { t.dtype.code = kDLComplex; }), HasSubstr("code 5"));
  EXPECT_THAT(refusal([](DLTensor &t) { t.device.device_type = kDLMetal; }), HasSubstr("type 8"));
  EXPECT_THAT(refusal([](DLTensor &t) { t.ndim = -1; }), HasSubstr("rank is -1"));
  EXPECT_THAT(refusal([](DLTensor &t) { t.shape[0] = -4; }), HasSubstr("negative extent"));
  EXPECT_THAT(refusal([](DLTensor &t) { t.data = nullptr; }), HasSubstr("data is null"));
  EXPECT_THAT(refusal([](DLTensor &t) { t.shape[0] = INT64_MAX / 4; }),
              HasSubstr("outside the address space"));
}

} // namespace
} // namespace heddle
