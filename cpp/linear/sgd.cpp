#include "linear/sgd.h"

#include <cmath>
#include <numeric>

#include "core/parallel.h"
#include "core/random.h"
#include "core/simd.h"
#include "data/value_checks.h"

namespace thetahat {
namespace {

// Shuffling moves runs of rows, which fill whole cache lines in either memory order, and then mixes
// the rows within a block of such runs.
constexpr Index kRun = 16, kBlock = 1024;

// Takes from `value` the shrinkage that is `due` but not yet `had`, without crossing zero.
inline void truncate(double& value, double& had, double due) {
  const double before = value;
  value = before > 0 ? std::max(0.0, before - (due + had))
                     : std::min(0.0, before + (due - had)) * (before < 0);
  had += value - before;
}

class Epoch {
 public:
  Epoch(const Dataset& data, double label, const SgdOptions& options, SgdState& state)
      : data_(data),
        options_(options),
        state_(state),
        label_(label),
        features_(data.features()),
        x_(options.centres.size() ? data.x() : data.given_x()),
        sparse_(x_.sparse_rows()),
        width_(sparse_ ? features_ : padded<double>(features_)),
        origin_(x_.shift()),
        coef_(extended(state.coef)),
        gains_(extended(options.gains)),
        had_(extended(state.shrinkage)),
        due_(state.shrinkage[features_]) {
    if (!sparse_ && options.centres.size()) {
      centres_ = extended(Array(options.centres - origin_));
      origin_ = options.centres;
    }
    intercept_ = state.coef[features_] + (origin_ * coef_.head(features_)).sum();
    sum_.setZero(width_);
    if (sparse_) {
      for (Index j = 0; j < features_; ++j) lazy_.push_back({coef_[j], gains_[j], 0, had_[j]});
      // Summing touches every feature, so it waits until the steps have done as much work.
      average_every_ *=
          std::max<Index>(1, Index(double(features_ * x_.rows()) / (1 + x_.entries())));
    }
  }

  // Steps through the rows of `block` in the given order of positions.
  void run(Indices block, const IndexList& order) {
    targets_.resize(block.size(), 1);
    data_.given_y().read(block, {0, 1}, targets_);
    if (!sparse_) {
      if (tile_.rows() < block.size()) tile_.setZero(block.size(), width_);
      x_.read(block, x_.all_cols(), tile_.topLeftCorner(block.size(), features_));
    }
    margins_.resize(block.size()), weights_.resize(block.size());
    for (Index position = 0; position < block.size(); ++position) {
      const Index i = order[position];
      if (sparse_ && position + 6 < block.size()) {
        prefetch(&sparse_->starts[block[order[position + 6]]]);
        fetch_sparse(block[order[position + 1]], block[order[position + 3]]);
      }
      weights_[i] = data_.weight(block[i]);
      set_rate();
      sparse_ ? sparse_step(block[i], i) : dense_step(i);
      if (++state_.steps > options_.average_from && ++since_summed_ >= average_every_) add_to_sum();
    }
    const Array losses =
        options_.logistic
            ? Array((1 + (-margins_.abs()).max(-700.0).exp()).log() + (-margins_).max(0.0))
            : Array(margins_.square() / 2);
    loss_ += (weights_ * losses).sum();
  }

  double loss() const { return loss_; }

  void finish() {
    if (since_summed_ > 0) add_to_sum();
    catch_up_all();
    state_.coef << coef_.head(features_), intercept_ - (origin_ * coef_.head(features_)).sum();
    state_.sum.head(features_) += sum_.head(features_);
    state_.sum[features_] += intercept_sum_ - (origin_ * sum_.head(features_)).sum();
    state_.shrinkage << had_.head(features_), due_;
  }

 private:
  template <class Values>
  Array extended(const Values& values) const {
    Array result = Array::Zero(width_);
    result.head(features_) = values.head(features_);
    return result;
  }

  void set_rate() {
    const double time = 1 + state_.steps / options_.horizon, power = options_.power;
    const double root = power == 0.5    ? std::sqrt(time)
                        : power == 0.25 ? std::sqrt(std::sqrt(time))
                        : power == 0    ? 1
                        : power == 1    ? time
                                        : std::pow(time, power);
    rate_ = options_.rate / root;
    due_ += rate_ * options_.l1;
  }

  // The row's rate times its negative gradient. `length` is its squared norm under the gains.
  double pull(Index i, double prediction, double length) {
    double residual, curvature = 1;
    if (options_.logistic) {
      const double sign = targets_(i, 0) == label_ ? 1 : -1;
      margins_[i] = sign * prediction;
      residual = sign / (1 + std::exp(std::min(margins_[i], 700.0)));
      curvature = 0.25;
    } else {
      margins_[i] = residual = targets_(i, 0) - prediction;
    }
    double rate = rate_ * weights_[i] * options_.weight_scale;
    if (options_.guarded)
      rate = std::min(rate, 1 / (curvature * (length + options_.intercept_gain)));
    intercept_ += rate * residual * options_.intercept_gain;
    return rate * residual;
  }

  void dense_step(Index i) {
    using P = Pack<double>;
    double *row = &tile_(i, 0), *coef = coef_.data();
    const double* gains = gains_.data();
    P prediction = 0.0, length = 0.0;
    for (Index j = 0; j < width_; j += kLanes<double>) {
      const P value = centres_.size() ? P::load(row + j) - P::load(&centres_[j]) : P::load(row + j);
      const P scaled = value * P::load(gains + j);
      prediction = multiply_add(value, P::load(coef + j), prediction);
      length = multiply_add(value, scaled, length);
      scaled.store(row + j);
    }
    const P step = pull(i, prediction.sum() + intercept_, length.sum());
    const P decay = -(options_.guarded ? rate_ * options_.l2 : std::min(rate_ * options_.l2, 1.0));
    for (Index j = 0; j < width_; j += kLanes<double>) {
      const P old = P::load(coef + j);
      multiply_add(step, P::load(row + j), multiply_add(decay * P::load(gains + j), old, old))
          .store(coef + j);
    }
    if (options_.l1 == 0) return;
    double* __restrict had = had_.data();
    for (Index j = 0; j < width_; ++j) truncate(coef[j], had[j], due_ * gains[j]);
  }

  // A sparse coefficient gets its penalties only when its feature turns up. All that this needs
  // shares a cache line.
  struct alignas(32) Lazy {
    double coef, gain, decayed, had;
  };

  EIGEN_ALWAYS_INLINE static void catch_up(Lazy& feature, double decay, double due, bool roughly) {
    const double lag = feature.gain * (decay - std::exchange(feature.decayed, decay));
    feature.coef *= roughly || lag < 1e-3 ? 1 / (1 + lag * (1 + lag * (0.5 + lag * (1.0 / 6))))
                                          : std::exp(-lag);
    if (due > 0) truncate(feature.coef, feature.had, due * feature.gain);
  }

  void catch_up_all() {
    for (Index j = 0; Lazy& feature : lazy_) {
      catch_up(feature, decay_, options_.l1 > 0 ? due_ : 0, options_.guarded);
      coef_[j] = feature.coef, had_[j++] = feature.had;
    }
  }

  void fetch_sparse(Index next, Index later) const {
    for (Index k = sparse_->starts[later], last = sparse_->starts[later + 1]; k < last; k += 8) {
      prefetch(sparse_->values + k), prefetch(sparse_->positions + k);
    }
    for (Index k = sparse_->starts[next], last = sparse_->starts[next + 1]; k < last; ++k)
      prefetch(&lazy_[sparse_->positions[k]]);
  }

  void sparse_step(Index row, Index i) {
    const Index count = sparse_->length(row);
    const double* values = sparse_->values + sparse_->starts[row];
    const std::int32_t* positions = sparse_->positions + sparse_->starts[row];
    const double shrink =
        options_.guarded ? rate_ * options_.l2 : std::min(rate_ * options_.l2, 1 - 1e-16);
    const double before = decay_, due = options_.l1 > 0 ? due_ : 0;
    // Exact for a gain of 1. With other gains `shrink` has units, and only its first order counts.
    const double after = decay_ += options_.guarded ? shrink : -std::log1p(-shrink);
    const bool roughly = options_.guarded;
    Lazy* features = lazy_.data();
    double prediction = intercept_, length = 0;
    for (Index k = 0; k < count; ++k) {
      Lazy& feature = features[positions[k]];
      catch_up(feature, before, due, roughly);
      prediction += values[k] * feature.coef;
      length += square(values[k]) * feature.gain;
    }
    const double step = pull(i, prediction, length);
    for (Index k = 0; k < count; ++k) {
      Lazy& feature = features[positions[k]];
      feature.coef += feature.gain * (step * values[k] - shrink * feature.coef);
      feature.decayed = after;
    }
  }

  void add_to_sum() {
    catch_up_all();
    const double count = double(std::exchange(since_summed_, 0));
    sum_ += count * coef_, intercept_sum_ += count * intercept_, state_.summed += count;
  }

  const Dataset& data_;
  const SgdOptions& options_;
  SgdState& state_;
  double label_;
  Index features_;
  const Design& x_;
  const SparseLines* sparse_;
  Index width_;
  Array origin_, centres_, coef_, gains_, had_, sum_, margins_, weights_;
  std::vector<Lazy> lazy_;
  Matrix tile_, targets_;
  double due_, intercept_ = 0, intercept_sum_ = 0, decay_ = 0, rate_ = 0, loss_ = 0;
  Index average_every_ = options_.average_every, since_summed_ = 0;
};

}  // namespace

double sgd_epoch(const Dataset& data, Indices rows, double label, const SgdOptions& options,
                 SgdState& state) {
  [[maybe_unused]] const FlushSubnormals flushing;
  Random random(options.seed);
  IndexList runs(ceil_div(rows.size(), kRun)), block, order;
  std::iota(runs.begin(), runs.end(), 0);
  if (options.shuffle) random.shuffle(runs);

  Epoch epoch(data, label, options, state);
  for (Index next = 0; next < std::ssize(runs) && std::isfinite(epoch.loss());) {
    check_interrupt();
    block.clear();
    for (; next < std::ssize(runs) && std::ssize(block) + kRun <= kBlock; ++next) {
      const Indices run = rows.slice(runs[next] * kRun, kRun);
      for (Index k = 0; k < run.size(); ++k) block.push_back(run[k]);
    }
    order.resize(block.size());
    std::iota(order.begin(), order.end(), 0);
    if (options.shuffle) random.shuffle(order);
    epoch.run(block, order);
  }
  epoch.finish();
  if (std::isfinite(epoch.loss()) && state.coef.allFinite()) return epoch.loss();
  require_finite(data.given_x());
  require_finite(data.given_y());
  return kInfinity;
}

}  // namespace thetahat
