// The one training loop. All its memory is taken up front.
//
// A step has two phases. First the threads split the batch's rows, and take them forward and back.
// Then they split the weights, and each forms and applies its own part of the gradient.
#pragma once

#include "nn/optimizer.h"
#include "nn/worker.h"

namespace thetahat {

template <class T>
class Trainer {
 public:
  // `state` has three rows as long as the weights: those, and the optimiser's two moments.
  Trainer(const Network<T>& net, View<T> state, Index batch_size);

  // One pass over `rows`, in an order drawn from `seed` if `shuffle`. `steps` counts all steps
  // ever taken. Returns the weighted sum of the losses met, and stops once that is not finite.
  double epoch(const Examples& examples, Indices rows, bool shuffle, std::uint64_t seed,
               const OptimizerSettings& settings, Index& steps);

  // The mean loss of one batch, and its gradient.
  double gradient(const Examples& examples, Indices batch, std::uint64_t seed, T* out);

 private:
  // Some rows of one layer's weights.
  struct Chunk {
    Index layer, first_row, rows, offset, count;
  };

  double propagate(const Examples& examples, Indices batch, std::uint64_t seed);
  void form_gradient(const Chunk& chunk, Index batch, T* out) const;
  void update(const OptimizerSettings& settings, Index step, Index batch);
  template <class Visit>
  void for_each_chunk(Visit visit);

  const Network<T>& net_;
  View<T> given_state_;
  MatrixOf<T> state_;  // A copy, since NumPy's arrays don't start on a cache line.
  Index batch_size_, parts_;
  VectorOf<T> stash_, whole_gradient_;
  IndexList stash_offsets_{0};
  std::vector<std::unique_ptr<Worker<T>>> workers_;
  std::vector<std::vector<Chunk>> chunks_;  // Of each part.
  MatrixOf<T> chunk_gradients_;
  Matrix sums_;  // A cache line for each part.
};

}  // namespace thetahat
