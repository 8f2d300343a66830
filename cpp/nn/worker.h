// One thread's buffers for taking a few rows at a time through a net.
#pragma once

#include "nn/network.h"

namespace thetahat {

template <class T>
class Worker {
 public:
  // Runs layers `first` up to `last`, on up to `most_rows` at a time. Only a worker that is given
  // the batch's `stash` trains.
  Worker(const Network<T>& net, const T* weights, Index most_rows, Index first, Index last,
         T* stash = nullptr, const IndexList& stash_offsets = {});

  Index capacity() const { return capacity_; }

  // Takes rows forward. `position` is that of the first in its batch, and `share` the weight in
  // the loss of a row of weight 1. Randomness depends on `seed` and the rows' positions alone.
  const T* forward(const Examples& examples, Indices rows, Index position, double share,
                   std::uint64_t seed);
  // The loss of those rows, which starts the way back.
  double loss(const Examples& examples, Indices rows);
  void backward();

  // The sum of the gradients that layers do not stash.
  const T* gradient(Index layer) const { return passes_[layer].gradient; }
  void clear_gradient() { std::fill_n(gradients_, gradient_size_, 0); }

 private:
  bool training() const { return gradients_ != nullptr; }
  void load(const Design& source, Indices rows, const Scaling* scaling, Index steps, T* out);

  const Network<T>& net_;
  Index first_, last_, capacity_, gradient_size_ = 0;
  std::vector<Pass<T>> passes_;
  VectorOf<T> memory_;
  Vector staging_;
  T *input_, *output_, *targets_, *shares_, *position_shares_, *deltas_[2], *gradients_ = nullptr;
  IndexList lengths_, conditions_;
  std::vector<std::uint64_t> seeds_;
  double layer_loss_ = 0;
};

}  // namespace thetahat
