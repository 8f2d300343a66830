// What a layer is. T is float for training, and double for checking gradients.
#pragma once

#include <functional>
#include <memory>
#include <numeric>
#include <string>

#include "core/errors.h"
#include "core/lookahead.h"
#include "core/random.h"

namespace thetahat {

// Of one row: (features), (steps, features) or (height, width, channels).
using Shape = std::vector<Index>;

inline Index volume(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index(1), std::multiplies());
}

struct LayerSpec {
  std::string kind;
  std::vector<double> settings;

  double number(std::size_t k) const {
    require(k < settings.size() && std::abs(settings[k]) < 1e9, "has a missing or absurd setting");
    return settings[k];
  }
  Index count(std::size_t k) const {
    require(number(k) >= 1, "needs sizes of at least 1");
    return Index(number(k));
  }
};

// A few rows on their way through one layer, on one thread. Each row's values are contiguous.
template <class T>
struct Pass {
  Index rows = 0;
  Index first = 0;  // Where they start in the batch.
  bool training = false;

  const T* in = nullptr;
  T* out = nullptr;
  // Going back: the loss's gradient at `out`, which may be overwritten, and where to put that at
  // `in`. That is null if no earlier layer learns.
  T *d_out = nullptr, *d_in = nullptr;

  const T* weights = nullptr;
  T* gradient = nullptr;  // This thread's running sum.
  T* scratch = nullptr;   // This thread's, kept from forward to backward.
  T* stash = nullptr;     // Shared by the whole batch.

  // One entry for each row.
  const Index *lengths = nullptr, *conditions = nullptr;
  const T* shares = nullptr;  // The weight of the row in the batch's loss.
  const std::uint64_t* seeds = nullptr;
  Index position = 0;  // Of the layer.
  double* loss = nullptr;

  // The same in forward and in backward, whichever thread has the row.
  Random random(Index row) const { return {seeds[row], std::uint64_t(position)}; }
};

template <class T>
class Layer {
 public:
  explicit Layer(Shape input) : input(input), output(std::move(input)) {}
  virtual ~Layer() = default;

  Shape input, output;
  // The weights are one row-major matrix. Its last row is the bias, which is not penalised.
  Index weight_rows = 0, weight_cols = 0;
  Index weight_count() const { return weight_rows * weight_cols; }

  virtual void forward(const Pass<T>& pass) const = 0;
  virtual void backward(const Pass<T>& pass) const = 0;

  virtual Index scratch_size(Index /*rows*/) const { return 0; }
  // Multiplications for one row going forward.
  virtual double work() const { return double(volume(output)); }

  // Whether `out` may be the same memory as `in`, and `d_in` as `d_out`.
  virtual bool works_in_place() const { return false; }
  // Whether backward reads `out`, so that the next layer must leave it alone.
  virtual bool needs_output() const { return false; }
  // Whether it only passes its input on, and can be skipped.
  virtual bool idle(bool /*training*/) const { return false; }

  // A layer with many weights can stash what its gradient needs, instead of adding to
  // `pass.gradient`. The threads then each form some rows of it for the whole batch, and
  // update them while they are in cache.
  virtual Index stash_per_row() const { return 0; }
  virtual void gradient_from_stash(const T* /*stash*/, Index /*batch*/, Index /*first_row*/,
                                   View<T> /*out*/, Lookahead) const {}

 protected:
  View<const T> matrix(const Pass<T>& pass) const {
    return {pass.weights, weight_rows, weight_cols};
  }
  const T* bias(const Pass<T>& pass) const { return pass.weights + weight_count() - weight_cols; }
  void require_dimensions(std::size_t count, const char* names) const {
    require(input.size() == count, "needs rows of shape ", names);
  }
};

template <class T>
using LayerPtr = std::unique_ptr<Layer<T>>;

// Each file in layers/ makes its own kinds, and gives null for the others.
template <class T>
LayerPtr<T> dense_layer(const LayerSpec&, const Shape&);
template <class T>
LayerPtr<T> elementwise_layer(const LayerSpec&, const Shape&);
template <class T>
LayerPtr<T> convolution_layer(const LayerSpec&, const Shape&);
template <class T>
LayerPtr<T> pooling_layer(const LayerSpec&, const Shape&);
template <class T>
LayerPtr<T> recurrent_layer(const LayerSpec&, const Shape&);
template <class T>
LayerPtr<T> variational_layer(const LayerSpec&, const Shape&);
template <class T>
LayerPtr<T> warping_layer(const LayerSpec&, const Shape&);

#define THETAHAT_INSTANTIATE_LAYERS(factory)                        \
  template LayerPtr<float> factory(const LayerSpec&, const Shape&); \
  template LayerPtr<double> factory(const LayerSpec&, const Shape&)

}  // namespace thetahat
