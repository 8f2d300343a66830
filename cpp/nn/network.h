// A stack of layers with its loss and scalings. It holds no weights, and never changes.
#pragma once

#include "data/design.h"
#include "nn/layer.h"
#include "nn/losses.h"

namespace thetahat {

// The net sees (value - centre) * factor, with an entry for each value of a row.
struct Scaling {
  Array centre, factor;
};

template <class T>
class Network {
 public:
  // Throws BadInput, with the layer's position, if a layer does not fit what comes before it.
  Network(const Shape& input, const std::vector<LayerSpec>& specs, Loss loss);

  Index size() const { return std::ssize(layers_); }
  const Layer<T>& layer(Index k) const { return *layers_[k]; }
  // The shape before layer k, or with size(), after the last.
  const Shape& shape(Index k) const {
    return k < size() ? layers_[k]->input : layers_.back()->output;
  }
  // Where layer k's weights start in the flat buffer, or with size(), its length.
  Index offset(Index k) const { return offsets_[k]; }
  Loss loss() const { return loss_; }
  double work() const { return work_; }

  // The loss applies to the last axis, at each position of the others.
  Index positions() const { return volume(shape(size())) / shape(size()).back(); }
  Index targets() const { return positions() * targets_for(loss_, shape(size()).back()); }

  Scaling input_scaling, target_scaling;

 private:
  std::vector<LayerPtr<T>> layers_;
  IndexList offsets_{0};
  Loss loss_;
  double work_ = 0;
};

struct MisfitLayer : BadInput {
  MisfitLayer(Index position, Shape input, const std::string& need)
      : BadInput(need), position(position), input(std::move(input)) {}
  Index position;
  Shape input;
};

// Rows for a net, each flattened. All but `x` may be null; without `y`, the target is `x`.
struct Examples {
  DesignPtr x, y;
  const double* weights = nullptr;
  double weight_scale = 1;
  const Index *lengths = nullptr, *conditions = nullptr;
};

}  // namespace thetahat
