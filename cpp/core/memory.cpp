#include "core/memory.h"

#include <cmath>
#include <fstream>

#include "core/errors.h"

#if defined(_WIN32)
#define NOMINMAX
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace thetahat {
namespace {

double physical_memory() {
#if defined(_WIN32)
  ULONGLONG kilobytes = 0;
  return GetPhysicallyInstalledSystemMemory(&kilobytes) ? 1024.0 * kilobytes : kInfinity;
#else
  return double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGE_SIZE));
#endif
}

double container_limit() {
  double bytes = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> bytes ? bytes : kInfinity;
}

}  // namespace

double memory_limit() {
  static const double limit = std::min(physical_memory(), container_limit());
  return limit;
}

void require_memory(double bytes, const char* purpose) {
  if (bytes <= memory_limit()) return;
  const auto gigabytes = [](double size) { return std::round(size / 1e8) / 10; };
  throw TooLarge(concat(purpose, " needs ", gigabytes(bytes), " GB of memory, but there are only ",
                        gigabytes(memory_limit()), " GB. Use fewer features or a smaller model."));
}

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr std::uintptr_t kPage = 4096, kTwoHugePages = 4 << 20;
  if (bytes < kTwoHugePages) return;
  const std::size_t skipped = kPage - reinterpret_cast<std::uintptr_t>(start) % kPage;
  madvise(static_cast<char*>(start) + skipped, bytes - skipped, MADV_HUGEPAGE);
#endif
}

}  // namespace thetahat
