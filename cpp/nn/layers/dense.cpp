// out = in W + bias, along the last axis.
#include "core/product.h"
#include "nn/elementwise.h"
#include "nn/layer.h"

namespace thetahat {
namespace {

template <class T>
class Dense final : public Layer<T> {
 public:
  Dense(const Shape& shape, Index units)
      : Layer<T>(shape),
        inputs_(shape.back()),
        units_(units),
        positions_(volume(shape) / inputs_),
        // An odd number of registers per stashed row spreads its columns over the cache.
        stride_(((padded<T>(units) + padded<T>(inputs_ + 1)) / kLanes<T> | 1) * kLanes<T>) {
    this->output.back() = this->weight_cols = units;
    this->weight_rows = inputs_ + 1;
  }

  double work() const override { return double(positions_ * this->weight_count()); }

  void forward(const Pass<T>& pass) const override {
    const Index count = pass.rows * positions_;
    for (Index i = 0; i < count; ++i) copy_values(pass.out + i * units_, this->bias(pass), units_);
    multiply({pass.out, count, units_}, {pass.in, count, inputs_},
             this->matrix(pass).row_range(0, inputs_), Update::add);
  }

  void backward(const Pass<T>& pass) const override {
    const Index count = pass.rows * positions_;
    for (Index i = 0; i < count; ++i) {
      T* row = pass.stash + (pass.first * positions_ + i) * stride_;  // [d_out | in 1]
      copy_values(row, pass.d_out + i * units_, units_);
      copy_values(row + padded<T>(units_), pass.in + i * inputs_, inputs_);
      row[padded<T>(units_) + inputs_] = 1;
    }
    if (!pass.d_in) return;
    multiply({pass.d_in, count, inputs_}, View<const T>(pass.d_out, count, units_),
             this->matrix(pass).row_range(0, inputs_).transposed());
  }

  Index stash_per_row() const override { return positions_ * stride_; }

  void gradient_from_stash(const T* stash, Index batch, Index first_row, View<T> out,
                           Lookahead ahead) const override {
    const View<const T> all(stash, batch * positions_, stride_);
    multiply(out, all.col_range(padded<T>(units_) + first_row, out.rows).transposed(),
             all.col_range(0, units_), Update::assign, Triangle::both, ahead);
  }

 private:
  Index inputs_, units_, positions_, stride_;
};

}  // namespace

template <class T>
LayerPtr<T> dense_layer(const LayerSpec& spec, const Shape& input) {
  if (spec.kind == "dense") return std::make_unique<Dense<T>>(input, spec.count(0));
  return nullptr;
}
THETAHAT_INSTANTIATE_LAYERS(dense_layer);

}  // namespace thetahat
