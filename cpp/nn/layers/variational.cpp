// The layers that make a stack a variational autoencoder.
#include <cmath>

#include "nn/elementwise.h"
#include "nn/layer.h"

namespace thetahat {
namespace {

// A log-variance is limit tanh(raw / limit), so its exponential can't overflow.
constexpr double kLatentLimit = 20, kNoiseLimit = 8;
// Makes a lone bias move about as fast as the output of a layer, which has many weights to move it.
constexpr double kNoiseSpeed = 10;

// From [mean, raw log-variance], draws z = mean + deviation noise. Adds the divergence of that
// Gaussian from the standard one to the loss.
template <class T>
class Latent final : public Layer<T> {
 public:
  explicit Latent(const Shape& shape) : Layer<T>(shape), size_(shape[0] / 2) {
    require(shape.size() == 1 && shape[0] % 2 == 0,
            "needs a mean and a log-variance for each value");
    this->output = {size_};
  }

  Index scratch_size(Index rows) const override { return rows * size_; }

  void forward(const Pass<T>& pass) const override {
    for (Index row = 0; row < pass.rows; ++row) {
      Random random = pass.random(row);
      T* noise = pass.scratch + row * size_;
      for (Index j = 0; j < size_; ++j) noise[j] = T(random.normal());
      for_each_value(pass, row, [&](auto at, P mean, P log_variance, P deviation) {
        at.store(pass.out + row * size_, multiply_add(deviation, at(noise), mean));
        const P doubled = mean * mean + deviation * deviation - log_variance - T(1);
        *pass.loss += double(pass.shares[row] * at.clip(doubled).sum()) / 2;
      });
    }
  }

  void backward(const Pass<T>& pass) const override {
    for (Index row = 0; row < pass.rows; ++row) {
      const P share = pass.shares[row];
      T* d_in = pass.d_in + row * 2 * size_;
      for_each_value(pass, row, [&](auto at, P mean, P log_variance, P deviation) {
        const P above = at(pass.d_out + row * size_), ratio = log_variance * T(1 / kLatentLimit);
        const P doubled = above * deviation * at(pass.scratch + row * size_) +
                          share * (deviation * deviation - T(1));
        at.store(d_in, multiply_add(share, mean, above));
        at.store(d_in + size_, doubled * T(0.5) * (P(T(1)) - ratio * ratio));
      });
    }
  }

 private:
  using P = Pack<T>;

  template <class Visit>
  void for_each_value(const Pass<T>& pass, Index row, Visit visit) const {
    const T* in = pass.in + row * 2 * size_;
    for_each_piece<T>(size_, [&](auto at) {
      const P log_variance = tanh(at(in + size_) * T(1 / kLatentLimit)) * T(kLatentLimit);
      visit(at, at(in), log_variance, exp(log_variance * T(0.5)));
    });
  }

  Index size_;
};

// Appends `extra` values to each row.
template <class T>
class Appending : public Layer<T> {
 public:
  Appending(const Shape& shape, Index extra) : Layer<T>(shape), size_(shape[0]), extra_(extra) {
    this->require_dimensions(1, "(features,)");
    this->output = {size_ + extra};
  }

 protected:
  T* pass_on(const Pass<T>& pass, Index row) const {
    copy_values(pass.out + row * (size_ + extra_), pass.in + row * size_, size_);
    return pass.out + row * (size_ + extra_) + size_;
  }
  const T* pass_back(const Pass<T>& pass, Index row) const {
    if (pass.d_in) copy_values(pass.d_in + row * size_, pass.d_out + row * (size_ + extra_), size_);
    return pass.d_out + row * (size_ + extra_) + size_;
  }

  Index size_, extra_;
};

// Appends the row's class, one-hot.
template <class T>
class Condition final : public Appending<T> {
 public:
  using Appending<T>::Appending;

  void forward(const Pass<T>& pass) const override {
    require(pass.conditions, "The net needs a class for each row.");
    for (Index row = 0; row < pass.rows; ++row) {
      T* indicators = this->pass_on(pass, row);
      for (Index k = 0; k < this->extra_; ++k) indicators[k] = k == pass.conditions[row];
    }
  }
  void backward(const Pass<T>& pass) const override {
    for (Index row = 0; row < pass.rows; ++row) this->pass_back(pass, row);
  }
};

// Appends a learned log-variance for each value, the same in all rows.
template <class T>
class NoiseLevel final : public Appending<T> {
 public:
  explicit NoiseLevel(const Shape& shape) : Appending<T>(shape, shape[0]) {
    this->weight_rows = 1, this->weight_cols = shape[0];
  }

  void forward(const Pass<T>& pass) const override {
    for (Index row = 0; row < pass.rows; ++row) {
      T* levels = this->pass_on(pass, row);
      for_each_piece<T>(this->extra_, [&](auto at) {
        at.store(levels, squashed(at(pass.weights)) * T(kNoiseLimit));
      });
    }
  }
  void backward(const Pass<T>& pass) const override {
    for (Index row = 0; row < pass.rows; ++row) {
      const T* above = this->pass_back(pass, row);
      for_each_piece<T>(this->extra_, [&](auto at) {
        const Pack<T> ratio = squashed(at(pass.weights)),
                      slope = (Pack<T>(T(1)) - ratio * ratio) * T(kNoiseSpeed);
        at.store(pass.gradient, multiply_add(at(above), slope, at(pass.gradient)));
      });
    }
  }

 private:
  static Pack<T> squashed(Pack<T> raw) { return tanh(raw * T(kNoiseSpeed / kNoiseLimit)); }
};

}  // namespace

template <class T>
LayerPtr<T> variational_layer(const LayerSpec& spec, const Shape& input) {
  if (spec.kind == "latent") return std::make_unique<Latent<T>>(input);
  if (spec.kind == "condition") return std::make_unique<Condition<T>>(input, spec.count(0));
  if (spec.kind == "noise_level") return std::make_unique<NoiseLevel<T>>(input);
  return nullptr;
}
THETAHAT_INSTANTIATE_LAYERS(variational_layer);

}  // namespace thetahat
