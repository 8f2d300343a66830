// The update of the weights: penalty, momentum and step in one loop.
#pragma once

#include <cmath>

#include "nn/elementwise.h"

namespace thetahat {

struct OptimizerSettings {
  bool adam = true;  // Else SGD with momentum.
  double rate = 1e-3;
  double momentum = 0.9;  // Adam's beta 1.
  bool nesterov = true;
  double beta_2 = 0.999, epsilon = 1e-8;
  // As in scikit-learn, a batch's penalty is (l1 |w| + l2 w² / 2) over its number of rows.
  double l1 = 0, l2 = 0;
  double clip_norm = kInfinity;  // The longest that the loss's gradient may be.
};

// One step, applied to the weights a stretch at a time.
template <class T>
class OptimizerStep {
  using P = Pack<T>;

 public:
  // `step` counts from 1.
  OptimizerStep(const OptimizerSettings& settings, Index step, Index batch)
      : settings_(settings), batch_(double(batch)), rate_(settings.rate) {
    if (!settings.adam) return;
    rate_ *= std::sqrt(1 - std::pow(settings.beta_2, double(step))) /
             (1 - std::pow(settings.momentum, double(step)));
  }

  void apply(T* weights, T* velocity, T* squares, const T* gradient, Index count, double scale,
             bool penalised) const {
    const P l1 = T(penalised * settings_.l1 / batch_), l2 = T(penalised * settings_.l2 / batch_);
    const P zero = T(0), factor = T(scale), rate = T(rate_), beta_1 = T(settings_.momentum);
    const auto slope_at = [=, has_l1 = settings_.l1 > 0](auto at, P weight) {
      const P slope = multiply_add(l2, weight, factor * at(gradient));
      return has_l1 ? slope + if_less(zero, weight, l1, if_less(weight, zero, -l1, zero)) : slope;
    };
    if (settings_.adam) {
      const P new_1 = T(1 - settings_.momentum), beta_2 = T(settings_.beta_2),
              new_2 = T(1 - settings_.beta_2);
      const P epsilon = T(settings_.epsilon);
      return for_each_piece<T>(count, [=](auto at) {
        const P weight = at(weights), slope = slope_at(at, weight);
        const P mean = multiply_add(beta_1, at(velocity), new_1 * slope);
        const P square = multiply_add(beta_2, at(squares), new_2 * slope * slope);
        at.store(velocity, mean), at.store(squares, square);
        at.store(weights, weight - rate * mean / (sqrt(square) + epsilon));
      });
    }
    for_each_piece<T>(count, [=, nesterov = settings_.nesterov](auto at) {
      const P weight = at(weights), push = -(rate * slope_at(at, weight));
      const P moving = multiply_add(beta_1, at(velocity), push);
      at.store(velocity, moving);
      at.store(weights, weight + (nesterov ? multiply_add(beta_1, moving, push) : moving));
    });
  }

 private:
  const OptimizerSettings& settings_;
  double batch_, rate_;
};

}  // namespace thetahat
