// Made by Polynomials.sollya. The lowest power comes first.
constexpr double exp_terms[] = {
    0x1p0,
    0x1.fffff8p-2,
    0x1.55548cp-3,
    0x1.555b82p-5,
    0x1.123cf8p-7,
    0x1.686a48p-10,
};
constexpr double exp2_terms[] = {
    0x1.62e43p-1,
    0x1.ebfbd8p-3,
    0x1.c6af76p-5,
    0x1.3b30ap-7,
    0x1.5f0b82p-10,
    0x1.3fa208p-13,
};
constexpr double short_exp2_terms[] = {
    0x1.62e42ap-1,
    0x1.ebf9bap-3,
    0x1.c6b69ap-5,
    0x1.3ceaf8p-7,
    0x1.5bfd58p-10,
};
constexpr double quick_exp2_terms[] = {
    0x1.62e4bap-1,
    0x1.ebdb6ap-3,
    0x1.c91c0ep-5,
    0x1.277c32p-7,
    0x1.e9689ep-10,
};
constexpr double log_terms[] = {
    -0x1.fffffap-2,
    0x1.5556f4p-2,
    -0x1.0004b4p-2,
    0x1.98d2a8p-3,
    -0x1.5358e8p-3,
    0x1.31825ep-3,
    -0x1.252096p-3,
    0x1.6618dep-4,
};
constexpr double log2_terms[] = {
    0x1.715476p0,
    -0x1.71547p-1,
    0x1.ec7144p-2,
    -0x1.715b18p-2,
    0x1.27655ep-2,
    -0x1.ea8206p-3,
    0x1.a5b57ap-3,
    -0x1.8b4f0ap-3,
    0x1.70a43ap-3,
    -0x1.94c822p-4,
};
constexpr double quick_log2_terms[] = {
    0x1.71548ep0,
    -0x1.715692p-1,
    0x1.ec294ep-2,
    -0x1.6ffe9cp-2,
    0x1.2ecd42p-2,
    -0x1.13cefcp-2,
    0x1.5f83cep-3,
};
constexpr double tanh_terms[] = {
    -0x1.5554a4p-2,
    0x1.10ed68p-3,
    -0x1.b5608ep-5,
    0x1.4234d4p-6,
    -0x1.389e62p-8,
};
constexpr double erf_terms[] = {
    0x1.06eba4p-3,
    -0x1.812686p-2,
    0x1.ce0ab2p-4,
    -0x1.b5b00ep-6,
    0x1.427868p-8,
    -0x1.27cd46p-11,
};
constexpr double erfc_root_terms[] = {
    0x1.427126p-1,
    -0x1.a9756ap-2,
    0x1.1d57e4p-8,
    0x1.9ebe02p-5,
    -0x1.a73d9cp-9,
    -0x1.956ddp-8,
    0x1.e033f2p-10,
    -0x1.4cb7b2p-13,
};
