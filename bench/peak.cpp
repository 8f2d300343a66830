// Multiplies and adds in registers alone, which no product of matrices can outrun.
#if defined(__AVX512F__)
constexpr int kLanes = 16, kChains = 24;
#elif defined(__AVX__)
constexpr int kLanes = 8, kChains = 12;
#else
constexpr int kLanes = 4, kChains = 12;
#endif

using Register = float __attribute__((vector_size(4 * kLanes)));

// Returns the float32 operations that it took.
extern "C" double multiply_and_add(int rounds, float factor) {
  Register chains[kChains];
  for (int k = 0; k < kChains; ++k) chains[k] = Register{} + float(k);
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 32
    for (Register& chain : chains) chain = chain * factor + factor;
  }
  [[maybe_unused]] volatile Register kept;
  for (const Register& chain : chains) kept = chain;
  return 2.0 * kLanes * kChains * rounds;
}
