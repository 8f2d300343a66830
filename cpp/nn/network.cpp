#include "nn/network.h"

#include "core/memory.h"
#include "core/simd.h"

namespace thetahat {
namespace {

template <class T>
LayerPtr<T> make_layer(const LayerSpec& spec, const Shape& input) {
  for (const auto factory :
       {dense_layer<T>, elementwise_layer<T>, convolution_layer<T>, pooling_layer<T>,
        recurrent_layer<T>, variational_layer<T>, warping_layer<T>}) {
    if (LayerPtr<T> layer = factory(spec, input)) return layer;
  }
  throw BadInput(concat("is of the unknown kind '", spec.kind, "'"));
}

// In floating point, so that absurd sizes are refused before they can overflow.
void require_room(const Shape& shape, const std::vector<double>& settings) {
  double values = 1, largest = 1;
  for (const Index length : shape) {
    require(length >= 1, "needs at least one value in each row");
    values *= double(length);
  }
  for (const double setting : settings) largest *= std::max(setting, 1.0);
  require_memory(4 * std::max(values, largest), "One row of this net");
}

}  // namespace

template <class T>
Network<T>::Network(const Shape& input, const std::vector<LayerSpec>& specs, Loss loss)
    : loss_(loss) {
  require(!input.empty() && !specs.empty(), "A net needs an input and a layer.");
  for (const LayerSpec& spec : specs) {
    const Shape& shape = layers_.empty() ? input : layers_.back()->output;
    try {
      require_room(shape, spec.settings);
      layers_.push_back(make_layer<T>(spec, shape));
    } catch (const BadInput& error) {
      throw MisfitLayer(size(), shape, error.what());
    }
    const Layer<T>& added = *layers_.back();
    // Weights, their gradient, the optimiser's two moments, and a copy of the best.
    require_memory(
        5 * sizeof(T) *
            (double(offsets_.back()) + double(added.weight_rows) * double(added.weight_cols)),
        "This net");
    // The same on every CPU, so that saved weights load anywhere.
    offsets_.push_back(offsets_.back() + round_up(added.weight_count(), 16));
    work_ += added.work();
  }
  input_scaling = {Array::Zero(volume(input)), Array::Ones(volume(input))};
  target_scaling = {Array::Zero(targets()), Array::Ones(targets())};
}

template class Network<float>;
template class Network<double>;

}  // namespace thetahat
