// Layers that treat each value alone: activations, dropout, noise and flattening.
#include "nn/elementwise.h"

#include "nn/layer.h"

namespace thetahat {
namespace {

// Each gives its value, and its gradient from that value and the gradient above.
struct Relu {
  template <class T>
  static Pack<T> value(Pack<T> x) {
    return max(x, Pack<T>(T(0)));
  }
  template <class T>
  static Pack<T> gradient(Pack<T> y, Pack<T> above) {
    return if_less<T>(T(0), y, above, T(0));
  }
};
struct Sigmoid {
  template <class T>
  static Pack<T> value(Pack<T> x) {
    return Logistic<T>(x).sigmoid();
  }
  template <class T>
  static Pack<T> gradient(Pack<T> y, Pack<T> above) {
    return above * (y - y * y);
  }
};
struct Tanh {
  template <class T>
  static Pack<T> value(Pack<T> x) {
    return tanh(x);
  }
  template <class T>
  static Pack<T> gradient(Pack<T> y, Pack<T> above) {
    return above - above * y * y;
  }
};
struct Softplus {
  template <class T>
  static Pack<T> value(Pack<T> x) {
    return Logistic<T>(x).softplus();
  }
  template <class T>
  static Pack<T> gradient(Pack<T> y, Pack<T> above) {
    return above - above * exp(-y);
  }
};

template <class T, class Function>
class Activation final : public Layer<T> {
 public:
  using Layer<T>::Layer;
  bool works_in_place() const override { return true; }
  bool needs_output() const override { return true; }

  void forward(const Pass<T>& pass) const override {
    for_each_piece<T>(pass.rows * volume(this->input), [in = pass.in, out = pass.out](auto at) {
      at.store(out, Function::value(at(in)));
    });
  }
  void backward(const Pass<T>& pass) const override {
    for_each_piece<T>(pass.rows * volume(this->input),
                      [out = pass.out, d_out = pass.d_out, d_in = pass.d_in](auto at) {
                        at.store(d_in, Function::gradient(at(out), at(d_out)));
                      });
  }
};

// Zeroes a share `rate` of the values, and scales up the rest to keep their mean.
template <class T>
class Dropout final : public Layer<T> {
 public:
  Dropout(const Shape& shape, double rate) : Layer<T>(shape), rate_(rate) {
    require(rate >= 0 && rate < 1, "needs a rate from 0 up to 1");
  }
  bool works_in_place() const override { return true; }
  bool idle(bool training) const override { return !training || rate_ == 0; }

  void forward(const Pass<T>& pass) const override { mask(pass, pass.in, pass.out); }
  void backward(const Pass<T>& pass) const override { mask(pass, pass.d_out, pass.d_in); }

 private:
  void mask(const Pass<T>& pass, const T* from, T* to) const {
    const Index size = volume(this->input);
    const auto threshold = std::uint32_t(rate_ * 0x1p32);
    const T boost = T(1 / (1 - rate_));
    for (Index row = 0; row < pass.rows; ++row, from += size, to += size) {
      const auto seed = std::uint32_t(pass.random(row).bits());
      for (Index j = 0; j < size; ++j)
        to[j] = from[j] * (hash(seed + std::uint32_t(j)) < threshold ? 0 : boost);
    }
  }

  // MurmurHash3's finaliser. Unlike a generator's steps, hashes of a counter vectorise.
  static std::uint32_t hash(std::uint32_t value) {
    value = (value ^ (value >> 16)) * 0x85ebca6b;
    value = (value ^ (value >> 13)) * 0xc2b2ae35;
    return value ^ (value >> 16);
  }

  double rate_;
};

template <class T>
class GaussianNoise final : public Layer<T> {
 public:
  GaussianNoise(const Shape& shape, double deviation) : Layer<T>(shape), deviation_(deviation) {}
  bool works_in_place() const override { return true; }
  bool idle(bool training) const override { return !training; }

  void forward(const Pass<T>& pass) const override {
    const Index size = volume(this->input);
    for (Index row = 0; row < pass.rows; ++row) {
      Random random = pass.random(row);
      for (Index j = row * size; j < (row + 1) * size; ++j)
        pass.out[j] = pass.in[j] + T(deviation_ * random.normal());
    }
  }
  void backward(const Pass<T>& pass) const override {
    copy_values(pass.d_in, pass.d_out, pass.rows * volume(this->input));
  }

 private:
  double deviation_;
};

// Rows are contiguous already, so only the shape changes.
template <class T>
class Flatten final : public Layer<T> {
 public:
  explicit Flatten(const Shape& shape) : Layer<T>(shape) { this->output = {volume(shape)}; }
  bool idle(bool) const override { return true; }
  void forward(const Pass<T>&) const override {}
  void backward(const Pass<T>&) const override {}
};

}  // namespace

template <class T>
LayerPtr<T> elementwise_layer(const LayerSpec& spec, const Shape& input) {
  if (spec.kind == "relu") return std::make_unique<Activation<T, Relu>>(input);
  if (spec.kind == "sigmoid") return std::make_unique<Activation<T, Sigmoid>>(input);
  if (spec.kind == "tanh") return std::make_unique<Activation<T, Tanh>>(input);
  if (spec.kind == "softplus") return std::make_unique<Activation<T, Softplus>>(input);
  if (spec.kind == "dropout") return std::make_unique<Dropout<T>>(input, spec.number(0));
  if (spec.kind == "noise") return std::make_unique<GaussianNoise<T>>(input, spec.number(0));
  if (spec.kind == "flatten") return std::make_unique<Flatten<T>>(input);
  return nullptr;
}
THETAHAT_INSTANTIATE_LAYERS(elementwise_layer);

}  // namespace thetahat
