// Which instruction set this CPU and its operating system can run. Compile with baseline flags.
#pragma once

#include <cstdint>

#if defined(_M_X64)
#include <intrin.h>
#elif defined(__x86_64__)
#include <cpuid.h>
#endif

namespace thetahat {

#if defined(__x86_64__) || defined(_M_X64)

struct CpuidRegisters {
  unsigned a = 0, b = 0, c = 0, d = 0;
};

inline CpuidRegisters cpuid(unsigned leaf) {
  CpuidRegisters r;
#if defined(_M_X64)
  __cpuidex(reinterpret_cast<int*>(&r), int(leaf), 0);
#else
  __get_cpuid_count(leaf, 0, &r.a, &r.b, &r.c, &r.d);
#endif
  return r;
}

// The register sets that the operating system saves.
inline unsigned saved_registers() {
#if defined(_M_X64)
  return unsigned(_xgetbv(0));
#else
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

template <int... Bits>
constexpr bool has(unsigned flags) {
  return ((flags >> Bits & 1) && ...);
}

// 0 for the baseline, 1 for x86-64-v3, 2 for x86-64-v4.
inline int cpu_level() {
  const unsigned basic = cpuid(1).c, extended = cpuid(0x80000001).c, structured = cpuid(7).b;
  const bool v2 = has<0, 9, 13, 19, 20, 23>(basic) &&  // SSE3 SSSE3 CX16 SSE4.1 SSE4.2 POPCNT
                  has<0>(extended);                    // LAHF
  const bool v3 = v2 && has<12, 22, 26, 27, 28, 29>(basic) &&  // FMA MOVBE XSAVE OSXSAVE AVX F16C
                  has<3, 5, 8>(structured) &&                  // BMI1 AVX2 BMI2
                  has<5>(extended) &&                          // LZCNT
                  has<1, 2>(saved_registers());
  const bool v4 = v3 && has<16, 17, 28, 30, 31>(structured) &&  // AVX-512 F DQ CD BW VL
                  has<5, 6, 7>(saved_registers());
  return v3 + v4;
}

#else

inline int cpu_level() { return 0; }

#endif

}  // namespace thetahat
