// The thread pool, and cancellation.
//
// Results never depend on which thread ran what: work is cut into numbered parts by its size and
// the thread count alone, and partial results are merged in that order.
#pragma once

#include "core/function_ref.h"
#include "core/matrix.h"

namespace thetahat {

int thread_count();
void set_thread_count(int count);

// Runs body(0) .. body(tasks - 1) and rethrows the first exception. The caller takes part, and
// takes over any task that no worker has claimed. Nested calls run inline, as do calls made while
// another thread holds the pool.
void parallel_for(Index tasks, FunctionRef<void(Index)> body);

// How many parts a job of about `operations` scalar operations is worth cutting into.
Index parts_for(double operations);

// Part `part` of `parts` nearly equal slices, whose starts are multiples of `granule`.
Indices part_of(Indices all, Index part, Index parts, Index granule = 1);

// Calls body on slices of 0 .. count - 1 in parallel, if `operations` make that worthwhile.
void parallel_slices(Index count, double operations, FunctionRef<void(Indices)> body,
                     Index granule = 1);

// Long loops call this. It throws if the user has interrupted, or if a sibling task has failed.
void check_interrupt();

// `hook` throws if the user has interrupted. It is polled a few times a second by calling threads.
void set_interrupt_hook(void (*hook)());

}  // namespace thetahat
