// The instructions that Heddle's planners have a cost for. Each function runs 96 of one kind, which
// do not wait for each other, on 1 KiB of aligned memory. They need AVX2.

#ifdef __AVX512F__
#define WHOLE "zmm"
#define HALF "ymm"
#define SET_MASK "kxnorw %%k0, %%k0, %%k1"
#define MASKED_LOAD "vmovups 64*\\r(%0), %%zmm\\r %{%%k1%}%{z%}"
#define MASKED_STORE "vmovups %%zmm\\r, 64*\\r(%0) %{%%k1%}"
#define GATHER(size) SET_MASK "; vpgatherdd (%0,%%" size "15,4), %%" size "\\r %{%%k1%}"
#define SCATTER(size) SET_MASK "; vpscatterdd %%" size "\\r, (%0,%%" size "15,4) %{%%k1%}"
#else
#define WHOLE "ymm"
#define HALF "xmm"
#define SET_MASK "vpcmpeqd %%ymm14, %%ymm14, %%ymm14"
#define MASKED_LOAD "vmaskmovps 64*\\r(%0), %%ymm14, %%ymm\\r"
#define MASKED_STORE "vmaskmovps %%ymm\\r, %%ymm14, 64*\\r(%0)"
#define GATHER(size) SET_MASK "; vpgatherdd %%" size "14, (%0,%%" size "15,4), %%" size "\\r"
#endif

static const int indices[16] = {0,  37, 74,  111, 148, 185, 222, 3,
                                40, 77, 114, 151, 188, 225, 6,   43};

// `\r` takes each of eight register numbers in turn.
#define TIMED(name, registers, instruction)                                                        \
  void name(void *memory, long rounds) {                                                           \
    __asm__ volatile("vzeroall; vmovups %2, %%" WHOLE "15;" SET_MASK "\n"                          \
                     "1: .rept 12\n.irp r," registers "\n" instruction "\n.endr\n.endr\n"          \
                     "dec %1; jnz 1b; vzeroupper"                                                  \
                     : "+D"(memory), "+S"(rounds)                                                  \
                     : "m"(indices)                                                                \
                     : "memory", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15");            \
  }
#define SCALAR(name, instruction) TIMED(name, "8,9,10,11,12,13,14,15", instruction)
#define VECTOR(name, instruction) TIMED(name, "0,1,2,3,4,5,6,7", instruction)

// A chain of multiplications takes three cycles for each on every chip, so it is the clock.
SCALAR(three_cycles, "imul %%r8, %%r8")
SCALAR(scalar_op, "xor %1, %%r\\r")
VECTOR(vector_op, "vpaddd %%" WHOLE "15, %%" WHOLE "15, %%" WHOLE "\\r")
VECTOR(load, "vmovups 64*\\r(%0), %%" WHOLE "\\r")
VECTOR(store, "vmovups %%" WHOLE "\\r, 64*\\r(%0)")
VECTOR(masked_load, MASKED_LOAD)
VECTOR(masked_store, MASKED_STORE)
VECTOR(shuffle, "vpshufb %%" WHOLE "15, %%" WHOLE "15, %%" WHOLE "\\r")
VECTOR(permute, "vpermd %%" WHOLE "15, %%" WHOLE "15, %%" WHOLE "\\r")
VECTOR(whole_gather, GATHER(WHOLE))
VECTOR(half_gather, GATHER(HALF))
#ifdef SCATTER
VECTOR(whole_scatter, SCATTER(WHOLE))
VECTOR(half_scatter, SCATTER(HALF))
#endif
VECTOR(lane_load, "vpinsrd $1, 64*\\r(%0), %%xmm15, %%xmm\\r")
VECTOR(lane_store, "vpextrd $1, %%xmm\\r, 64*\\r(%0)")
SCALAR(lane_move, "vpextrq $1, %%xmm15, %%r\\r")
