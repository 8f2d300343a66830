// Stresses the thread pool. Meant to run under ThreadSanitizer; see .ci/sanitize.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "core/parallel.h"

using namespace thetahat;

namespace {

void expect(bool condition, const char* property) {
  if (condition) return;
  std::fprintf(stderr, "Failed: %s\n", property);
  std::exit(1);
}

void run_jobs() {
  for (Index job = 0; job < 3000; ++job) {
    const Index tasks = 2 + job % 7;
    IndexList runs(tasks, 0);
    parallel_for(tasks, [&](Index task) { parallel_for(2, [&](Index) { ++runs[task]; }); });
    expect(std::accumulate(runs.begin(), runs.end(), Index(0)) == 2 * tasks, "each task runs once");
    if (job % 500 == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(2));  // Workers go to sleep.
  }
}

void fail_jobs() {
  for (Index job = 0; job < 300; ++job) {
    bool caught = false;
    try {
      parallel_for(4, [&](Index task) {
        if (task == job % 4) throw std::runtime_error("on purpose");
        check_interrupt();
      });
    } catch (const std::runtime_error&) {
      caught = true;
    }
    expect(caught, "a task's exception reaches the caller");
  }
}

}  // namespace

int main() {
  for (const int threads : {4, 2, 3}) {
    set_thread_count(threads);
    std::thread rival(run_jobs);
    run_jobs();
    fail_jobs();
    rival.join();
  }
  std::puts("The thread pool passed.");
}
