#include "nn/losses.h"

#include <cmath>
#include <numbers>

#include "nn/elementwise.h"

namespace thetahat {
namespace {

// `term(output, target)` gives the loss and its slope.
template <class T, class Term>
double separable(View<const T> outputs, const T* targets, const T* shares, T* gradient, Term term) {
  const auto sum_run = [&](Index start, Index count, auto share) {
    Pack<T> sum = T(0);
    for_each_piece<T>(count, [&](auto at) {
      const auto [loss, slope] = term(at(outputs.data + start), at(targets + start));
      sum = sum + at.clip(share(at) * loss);
      at.store(gradient + start, share(at) * slope);
    });
    return double(sum.sum());
  };
  if (outputs.cols == 1) return sum_run(0, outputs.rows, [&](auto at) { return at(shares); });
  double total = 0;
  for (Index i = 0; i < outputs.rows; ++i) {
    total += sum_run(i * outputs.cols, outputs.cols,
                     [share = Pack<T>(shares[i])](auto) { return share; });
  }
  return total;
}

template <class T>
double softmax(View<const T> outputs, const T* targets, const T* shares, T* gradient) {
  double total = 0;
  for (Index i = 0; i < outputs.rows; ++i, gradient += outputs.cols) {
    const T *logits = &outputs(i, 0), highest = *std::max_element(logits, logits + outputs.cols);
    const Index label = std::clamp<Index>(Index(targets[i]), 0, outputs.cols - 1);
    T sum = 0;
    for_each_piece<T>(outputs.cols, [&](auto at) {
      const Pack<T> power = at.clip(exp(at(logits) - highest));
      at.store(gradient, power), sum += power.sum();
    });
    for_each_piece<T>(outputs.cols,
                      [&](auto at) { at.store(gradient, at(gradient) * (shares[i] / sum)); });
    gradient[label] -= shares[i];
    total += double(shares[i] * (std::log(sum) + (highest - logits[label])));
  }
  return total;
}

template <class T>
double gaussian(View<const T> outputs, const T* targets, const T* shares, T* gradient) {
  using P = Pack<T>;
  const Index size = outputs.cols / 2;
  const T constant = T(std::log(2 * std::numbers::pi));
  double total = 0;
  for (Index i = 0; i < outputs.rows; ++i, targets += size, gradient += outputs.cols) {
    P sum = T(0);
    for_each_piece<T>(size, [&](auto at) {
      const P log_variance = at(&outputs(i, size)), error = at(&outputs(i, 0)) - at(targets);
      const P pull = error * exp(-log_variance);
      sum = sum + at.clip(multiply_add(error, pull, log_variance + constant));
      at.store(gradient, pull * shares[i]);
      at.store(gradient + size, (P(T(1)) - error * pull) * (shares[i] / 2));
    });
    total += double(shares[i] * sum.sum()) / 2;
  }
  return total;
}

}  // namespace

template <class T>
double apply_loss(Loss loss, View<const T> outputs, const T* targets, const T* shares,
                  T* gradient) {
  using P = Pack<T>;
  if (loss == Loss::softmax) return softmax(outputs, targets, shares, gradient);
  if (loss == Loss::gaussian) return gaussian(outputs, targets, shares, gradient);
  if (loss == Loss::squared) {
    return separable(outputs, targets, shares, gradient, [](P output, P target) {
      const P error = output - target;
      return std::pair(error * error * T(0.5), error);
    });
  }
  return separable(outputs, targets, shares, gradient, [](P logit, P target) {
    const Logistic<T> curve(logit);
    return std::pair(curve.softplus() - logit * target, curve.sigmoid() - target);
  });
}

template double apply_loss(Loss, View<const float>, const float*, const float*, float*);
template double apply_loss(Loss, View<const double>, const double*, const double*, double*);

}  // namespace thetahat
