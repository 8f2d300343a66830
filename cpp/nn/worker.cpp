#include "nn/worker.h"

#include <cmath>

#include "core/memory.h"
#include "core/simd.h"
#include "data/value_checks.h"

namespace thetahat {
namespace {

// Rows go through all layers in groups whose values stay in the second-level cache, but that are
// large enough to make reading the weights worthwhile.
constexpr Index kCacheBytes = 3 << 19, kFewestRows = 8, kMostRows = 192;
constexpr Index kStagedRows = 16;

}  // namespace

template <class T>
Worker<T>::Worker(const Network<T>& net, const T* weights, Index most_rows, Index first, Index last,
                  T* stash, const IndexList& stash_offsets)
    : net_(net), first_(first), last_(last), passes_(net.size()) {
  const bool trains = stash != nullptr;
  Index per_row = 0, widest = volume(net.shape(first));
  for (Index k = first; k < last; ++k) {
    const Layer<T>& layer = net.layer(k);
    per_row += volume(layer.output) + layer.scratch_size(2) - layer.scratch_size(1);
    widest = std::max(widest, volume(layer.output));
  }
  const Index fitting =
      std::clamp<Index>(kCacheBytes / ((per_row + widest) * sizeof(T)), kFewestRows, kMostRows);
  capacity_ = std::min(most_rows, round_up(ceil_div(most_rows, ceil_div(most_rows, fitting)),
                                           most_rows > 1000 ? 24 : 8));

  // Lays the buffers out twice: once to learn their size, and again within the memory.
  const auto lay_out = [&](T* base) {
    Index used = 0;
    const auto take = [&](Index count) {
      return used += padded<T>(count), base ? base + used - padded<T>(count) : nullptr;
    };
    T* values = input_ = take(capacity_ * volume(net.shape(first)));
    bool expendable = net.loss() != Loss::gaussian && net.targets() != volume(net.shape(0));
    for (Index k = first; k < last; ++k) {
      const Layer<T>& layer = net.layer(k);
      if (layer.idle(trains)) continue;
      Pass<T>& pass = passes_[k];
      pass.in = values;
      pass.out = values =
          layer.works_in_place() && expendable ? values : take(capacity_ * volume(layer.output));
      pass.scratch = take(layer.scratch_size(capacity_));
      expendable = !layer.needs_output();
    }
    output_ = values;
    targets_ = take(capacity_ * net.targets());
    shares_ = take(capacity_), position_shares_ = take(capacity_ * net.positions());
    deltas_[0] = take(capacity_ * (trains ? widest : volume(net.shape(last))));
    if (!trains) return used;
    deltas_[1] = take(capacity_ * widest);
    const Index before = used;
    gradients_ = take(0);
    for (Index k = first; k < last; ++k) {
      if (net.layer(k).stash_per_row() == 0)
        passes_[k].gradient = take(net.layer(k).weight_count());
    }
    gradient_size_ = used - before;
    return used;
  };
  const Index size = lay_out(nullptr);
  require_memory(double(size) * sizeof(T), "Running this net");
  memory_.resize(size);
  prefer_huge_pages(memory_.data(), size * sizeof(T));
  lay_out(memory_.data());

  staging_.resize(std::min(capacity_, kStagedRows) *
                  std::max(volume(net.shape(first)), net.targets()));
  seeds_.resize(capacity_);
  for (Index k = first; k < last; ++k) {
    Pass<T>& pass = passes_[k];
    pass.training = trains, pass.position = k, pass.weights = weights + net.offset(k);
    pass.shares = shares_, pass.seeds = seeds_.data(), pass.loss = &layer_loss_;
    if (trains) pass.stash = stash + stash_offsets[k];
  }
}

// Rows of `steps` steps are zeroed past their length, whatever they are padded with.
template <class T>
void Worker<T>::load(const Design& source, Indices rows, const Scaling* scaling, Index steps,
                     T* out) {
  const Index width = source.cols();
  for (Index first = 0; first < rows.size(); first += kStagedRows) {
    const Indices block = rows.slice(first, kStagedRows);
    const MatrixView staged(staging_.data(), block.size(), width);
    source.read(block, source.all_cols(), staged);
    for (Index i = 0; i < block.size(); ++i) {
      T* __restrict to = out + (first + i) * width;
      const double* __restrict from = &staged(i, 0);
      if (scaling) {
        const double* __restrict centre = scaling->centre.data(), * __restrict factor =
                                                                      scaling->factor.data();
        for (Index j = 0; j < width; ++j) to[j] = T((from[j] - centre[j]) * factor[j]);
      } else {
        std::copy_n(from, width, to);
      }
      if (steps > 1 && !lengths_.empty())
        std::fill(to + std::min(lengths_[first + i], steps) * (width / steps), to + width, 0);
    }
  }
  if ((Eigen::Map<ArrayOf<T>>(out, rows.size() * width) * 0).sum() == 0) return;
  const Index bad =
      std::find_if(out, out + rows.size() * width, [](T value) { return !std::isfinite(value); }) -
      out;
  source.read(rows.slice(bad / width, 1), {bad % width, 1}, {staging_.data(), 1, 1});
  require_finite_value(source, rows[bad / width], bad % width, staging_[0]);
  throw BadInput(concat("Input ", source.label, " has the value ", staging_[0], " in row ",
                        rows[bad / width],
                        ", which is too far outside the range that the net was scaled to."));
}

template <class T>
const T* Worker<T>::forward(const Examples& examples, Indices rows, Index position, double share,
                            std::uint64_t seed) {
  const Index count = rows.size();
  lengths_.resize(examples.lengths ? count : 0),
      conditions_.resize(examples.conditions ? count : 0);
  for (Index i = 0; i < count; ++i) {
    if (examples.lengths) lengths_[i] = std::max<Index>(examples.lengths[rows[i]], 1);
    if (examples.conditions) conditions_[i] = examples.conditions[rows[i]];
    shares_[i] =
        T(examples.weights ? share * examples.weight_scale * examples.weights[rows[i]] : share);
    seeds_[i] = seed + std::uint64_t(position + i);
  }
  const Shape& shape = net_.shape(first_);
  load(*examples.x, rows, first_ == 0 ? &net_.input_scaling : nullptr,
       shape.size() == 2 ? shape[0] : 1, input_);
  layer_loss_ = 0;
  for (Index k = first_; k < last_; ++k) {
    Pass<T>& pass = passes_[k];
    if (!pass.in) continue;
    pass.rows = count, pass.first = position;
    pass.lengths = examples.lengths ? lengths_.data() : nullptr;
    pass.conditions = examples.conditions ? conditions_.data() : nullptr;
    net_.layer(k).forward(pass);
  }
  return output_;
}

template <class T>
double Worker<T>::loss(const Examples& examples, Indices rows) {
  const Index positions = net_.positions();
  if (examples.y) load(*examples.y, rows, &net_.target_scaling, positions, targets_);
  // A row's share is spread over the steps that it has.
  for (Index i = 0; i < rows.size(); ++i) {
    const Index length = lengths_.empty() ? positions : std::min(lengths_[i], positions);
    for (Index t = 0; t < positions; ++t)
      position_shares_[i * positions + t] = t < length ? shares_[i] / T(length) : 0;
  }
  const View<const T> outputs(output_, rows.size() * positions, net_.shape(last_).back());
  return layer_loss_ + apply_loss<T>(net_.loss(), outputs, examples.y ? targets_ : input_,
                                     position_shares_, deltas_[0]);
}

template <class T>
void Worker<T>::backward() {
  T *delta = deltas_[0], *spare = deltas_[1];
  for (Index k = last_ - 1; k >= 0 && net_.offset(k + 1) > 0; --k) {
    Pass<T>& pass = passes_[k];
    if (!pass.in) continue;
    pass.d_out = delta;
    if (!net_.layer(k).works_in_place()) std::swap(delta, spare);
    pass.d_in = net_.offset(k) > 0 ? delta : nullptr;
    net_.layer(k).backward(pass);
  }
}

template class Worker<float>;
template class Worker<double>;

}  // namespace thetahat
