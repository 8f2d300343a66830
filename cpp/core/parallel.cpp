#include "core/parallel.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace thetahat {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Waking a thread takes tens of microseconds, so one waits this long for the next job of a fit.
constexpr auto kSpinTime = 300us;
constexpr auto kPollInterval = 30ms;
// Below this, handing work over costs more than it saves.
constexpr double kOperationsPerPart = 1.5e5;

std::atomic<int> configured_threads = 1;
void (*interrupt_hook)() = nullptr;

struct Cancelled {};

struct ThreadState {
  bool in_task = false;
  bool is_worker = false;
  const std::atomic<bool>* job_failed = nullptr;
  Clock::time_point next_poll;
};
thread_local ThreadState this_thread;

void relax() {
#if defined(EIGEN_VECTORIZE_SSE2)
  _mm_pause();
#endif
}

// Whether `ready` came true within kSpinTime. Yielding lets a thread that shares the core get on.
template <class Ready>
bool spin_until(Ready ready) {
  if (ready()) return true;
  const auto deadline = Clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 256; ++i) {
      if (ready()) return true;
      relax();
    }
    std::this_thread::yield();
  } while (Clock::now() < deadline);
  return false;
}

class TaskScope {
 public:
  explicit TaskScope(const std::atomic<bool>* job_failed)
      : was_in_task_(std::exchange(this_thread.in_task, true)), outer_job_(this_thread.job_failed) {
    if (job_failed) this_thread.job_failed = job_failed;
  }
  ~TaskScope() {
    this_thread.in_task = was_in_task_;
    this_thread.job_failed = outer_job_;
  }

 private:
  bool was_in_task_;
  const std::atomic<bool>* outer_job_;
};

class Pool {
 public:
  std::mutex owner;

  void run(Index tasks, FunctionRef<void(Index)> body) {
    wanted_workers_ = thread_count() - 1;
    for (; started_workers_ < wanted_workers_; ++started_workers_) {
      std::thread(&Pool::work, this, started_workers_).detach();
    }
    body_ = &body;
    tasks_ = tasks;
    failed_.store(false, std::memory_order_relaxed);
    unfinished_.store(tasks, std::memory_order_relaxed);
    unclaimed_ = tasks - 1;
    if (sleeping_workers_ > 0) notify(job_posted_);
    run_task(0);  // Always here, so that a loop of jobs finds its data in the same core's cache.
    while (claim_and_run()) continue;
    await_workers();
    if (failed_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  void work(int id) {
    this_thread.is_worker = true;
    const auto has_work = [&] { return unclaimed_ > 0 && id < wanted_workers_; };
    while (true) {
      if (!spin_until(has_work)) {
        std::unique_lock lock(mutex_);
        ++sleeping_workers_;
        if (!has_work()) job_posted_.wait(lock);
        --sleeping_workers_;
      }
      while (has_work() && claim_and_run()) continue;
    }
  }

  bool claim_and_run() {
    Index left = unclaimed_;
    while (left > 0 && !unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    if (left > 0) run_task(tasks_ - left);
    return left > 0;
  }

  void run_task(Index task) {
    guarded([&] {
      TaskScope scope(&failed_);
      (*body_)(task);
    });
    if (--unfinished_ == 0 && caller_sleeps_) notify(job_done_);
  }

  void await_workers() {
    const auto done = [&] { return unfinished_ == 0; };
    if (spin_until(done)) return;
    caller_sleeps_ = true;
    while (!done()) {
      guarded([] {
        TaskScope scope(nullptr);  // A signal handler that fits a model must not take the pool.
        check_interrupt();
      });
      std::unique_lock lock(mutex_);
      job_done_.wait_for(lock, kPollInterval, done);
    }
    caller_sleeps_ = false;
  }

  template <class Action>
  void guarded(Action action) {
    try {
      if (!failed_) action();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void notify(std::condition_variable& condition) {
    std::lock_guard lock(mutex_);
    condition.notify_all();
  }

  // Claiming a task through unclaimed_ is what makes the job's other fields safe to read.
  alignas(64) std::atomic<Index> unclaimed_ = 0;
  const FunctionRef<void(Index)>* body_ = nullptr;
  Index tasks_ = 0;
  std::atomic<int> wanted_workers_ = 0;
  alignas(64) std::atomic<Index> unfinished_ = 0;
  alignas(64) std::atomic<bool> failed_ = false;
  std::atomic<bool> caller_sleeps_ = false;
  std::atomic<int> sleeping_workers_ = 0;
  std::exception_ptr error_;
  int started_workers_ = 0;
  std::mutex mutex_;
  std::condition_variable job_posted_, job_done_;
};

// Never destroyed, as its threads are detached. A forked child has none of them and starts anew.
Pool& pool() {
  static Pool* current = [] {
#if !defined(_WIN32)
    pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
#endif
    return new Pool;
  }();
  return *current;
}

}  // namespace

int thread_count() { return configured_threads; }
void set_thread_count(int count) { configured_threads = std::max(count, 1); }
void set_interrupt_hook(void (*hook)()) { interrupt_hook = hook; }

void parallel_for(Index tasks, FunctionRef<void(Index)> body) {
  if (tasks == 1) return body(0);
  if (tasks > 1 && thread_count() > 1 && !this_thread.in_task) {
    Pool& threads = pool();
    if (std::unique_lock lock(threads.owner, std::try_to_lock); lock) {
      return threads.run(tasks, body);
    }
  }
  TaskScope scope(nullptr);
  for (Index task = 0; task < tasks; ++task) body(task);
}

Index parts_for(double operations) {
  if (operations < 2 * kOperationsPerPart || this_thread.in_task) return 1;
  return Index(std::min<double>(operations / kOperationsPerPart, thread_count()));
}

Indices part_of(Indices all, Index part, Index parts, Index granule) {
  const Index granules = ceil_div(all.size(), granule);
  const Index first = granules * part / parts * granule;
  return all.slice(first, granules * (part + 1) / parts * granule - first);
}

void parallel_slices(Index count, double operations, FunctionRef<void(Indices)> body,
                     Index granule) {
  const Index parts = std::min(parts_for(operations), ceil_div(count, granule));
  parallel_for(parts, [&](Index part) { body(part_of({0, count}, part, parts, granule)); });
}

void check_interrupt() {
  ThreadState& state = this_thread;
  if (state.job_failed && *state.job_failed) throw Cancelled();
  if (state.is_worker || !interrupt_hook) return;
  if (const auto now = Clock::now(); now >= state.next_poll) {
    state.next_poll = now + kPollInterval;
    interrupt_hook();
  }
}

}  // namespace thetahat
