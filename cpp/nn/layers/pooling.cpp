// The largest value or the mean of each window of each channel.
#include "nn/elementwise.h"
#include "nn/layers/window.h"

namespace thetahat {
namespace {

template <class T, bool Largest>
class Pooling final : public Layer<T> {
  using P = Pack<T>;

 public:
  Pooling(const Shape& shape, const LayerSpec& spec)
      : Layer<T>(image_shape(shape)),
        down_(shape[0], spec.count(0), spec.count(2), false),
        across_(shape[1], spec.count(1), spec.count(3), false),
        channels_(shape[2]) {
    this->output = {down_.steps, across_.steps, channels_};
    for (Index y = 0; y < down_.size; ++y) {
      for (Index x = 0; x < across_.size; ++x) offsets_.push_back((y * shape[1] + x) * channels_);
    }
  }

  bool needs_output() const override { return Largest; }

  void forward(const Pass<T>& pass) const override {
    const P share = T(1) / T(offsets_.size());
    for_each_window(pass.rows,
                    [&, in = pass.in, out = pass.out](Index corner, Index pixel, auto at) {
                      P result = Largest ? at(in + corner) : P(T(0));
                      for (const Index offset : offsets_) {
                        const P value = at(in + corner + offset);
                        result = Largest ? max(result, value) : multiply_add(share, value, result);
                      }
                      at.store(out + pixel, result);
                    });
  }

  void backward(const Pass<T>& pass) const override {
    const P share = T(1) / T(offsets_.size()), zero = T(0);
    std::fill_n(pass.d_in, pass.rows * volume(this->input), 0);
    for_each_window(pass.rows, [&, in = pass.in, out = pass.out, d_out = pass.d_out,
                                d_in = pass.d_in](Index corner, Index pixel, auto at) {
      P left = at(d_out + pixel);
      for (const Index offset : offsets_) {
        // Of several equal values, the first takes it all.
        const P taken =
            Largest ? if_less(at(in + corner + offset), at(out + pixel), zero, left) : share * left;
        if (Largest) left = left - taken;
        at.store(d_in + corner + offset, at(d_in + corner + offset) + taken);
      }
    });
  }

 private:
  template <class Visit>
  void for_each_window(Index rows, Visit visit) const {
    const Index height = this->input[0], width = this->input[1];
    for (Index row = 0, pixel = 0; row < rows; ++row) {
      for (Index y = 0; y < down_.steps; ++y) {
        for (Index x = 0; x < across_.steps; ++x, pixel += channels_) {
          const Index corner =
              ((row * height + y * down_.stride) * width + x * across_.stride) * channels_;
          for_each_piece<T>(channels_, [&](auto at) { visit(corner, pixel, at); });
        }
      }
    }
  }

  Window down_, across_;
  Index channels_;
  IndexList offsets_;  // Of a window's pixels from its corner.
};

}  // namespace

template <class T>
LayerPtr<T> pooling_layer(const LayerSpec& spec, const Shape& input) {
  if (spec.kind == "max_pool") return std::make_unique<Pooling<T, true>>(input, spec);
  if (spec.kind == "mean_pool") return std::make_unique<Pooling<T, false>>(input, spec);
  return nullptr;
}
THETAHAT_INSTANTIATE_LAYERS(pooling_layer);

}  // namespace thetahat
