// The neural-net engine. Weights and the optimiser's state live in NumPy arrays.
#include "bindings/common.h"
#include "core/memory.h"
#include "nn/channel_summary.h"
#include "nn/inference.h"
#include "nn/trainer.h"

namespace thetahat {
namespace {

using Specs = std::vector<std::pair<std::string, std::vector<double>>>;
template <class T>
using Exactly = py::array_t<T, py::array::c_style>;

const Index* row_numbers(const py::object& values, Index rows) {
  if (values.is_none()) return nullptr;
  require(py::isinstance<Exactly<Index>>(values) && values.cast<py::array>().size() == rows,
          "Expected a contiguous int64 array with one value for each of the ", rows, " rows.");
  return static_cast<const Index*>(values.cast<py::array>().data());
}

Examples make_examples(py::handle x, py::handle y, const py::object& weights, double weight_scale,
                       const py::object& lengths, const py::object& conditions) {
  Examples examples{design_of(x)};
  const Index rows = examples.x->rows();
  if (!y.is_none()) {
    const std::shared_ptr<Design> targets = design_of(y);
    require(targets->rows() == rows, "X and y differ in their number of rows.");
    targets->label = "y";
    examples.y = targets;
  }
  examples.weights = row_values(weights, rows), examples.weight_scale = weight_scale;
  examples.lengths = row_numbers(lengths, rows),
  examples.conditions = row_numbers(conditions, rows);
  return examples;
}

template <class T>
void require_fit(const Network<T>& net, const Examples& examples) {
  require(examples.x->cols() == volume(net.shape(0)) &&
              (examples.y ? examples.y : examples.x)->cols() == net.targets(),
          "The rows do not fit the net.");
}

template <class T>
const T* weights_of(const Network<T>& net, const py::array& weights) {
  require(py::isinstance<Exactly<T>>(weights) && weights.size() == net.offset(net.size()),
          "The weights do not fit the net.");
  return static_cast<const T*>(weights.data());
}

template <class T>
py::array run(const Network<T>& net, const T* weights, const Examples& examples, Index first,
              Index last, const py::object& chosen) {
  require(0 <= first && first < last && last <= net.size() &&
              examples.x->cols() == volume(net.shape(first)),
          "The rows do not fit the net.");
  const bool unscale = last == net.size() && net.loss() != Loss::softmax;
  const RowSelection selection(chosen, examples.x->rows());
  const Index rows = Indices(selection).size(),
              cols = unscale ? net.targets() : volume(net.shape(last));
  require_memory(8 * double(rows) * double(cols), "The predictions");
  py::array_t<double> result({rows, cols});
  const MatrixView out(result.mutable_data(), rows, cols);
  {
    const ReleaseGilIfLarge release(net.work() * double(rows) / 32);
    predict(net, weights, examples, selection, first, last, unscale, out);
  }
  return result;
}

template <class T>
void bind_network(py::module_& module, const char* name, const char* trainer_name) {
  using Net = Network<T>;
  py::class_<Net>(module, name, py::module_local())
      .def(py::init([](const Shape& input, const Specs& given, Loss loss) {
        std::vector<LayerSpec> specs;
        for (const auto& [kind, settings] : given) specs.push_back({kind, settings});
        try {
          return std::make_unique<Net>(input, specs, loss);
        } catch (const MisfitLayer& error) {
          py::set_error(PyExc_ValueError, py::make_tuple(error.what(), error.position,
                                                         py::tuple(py::cast(error.input))));
          throw py::error_already_set();
        }
      }))
      .def_property_readonly("weight_count", [](const Net& net) { return net.offset(net.size()); })
      .def_property_readonly("targets", &Net::targets)
      .def_property_readonly(
          "layout",
          [](const Net& net) {
            py::list layers;
            for (Index k = 0; k < net.size(); ++k) {
              const Layer<T>& layer = net.layer(k);
              layers.append(py::make_tuple(py::tuple(py::cast(layer.output)), net.offset(k),
                                           layer.weight_rows, layer.weight_cols));
            }
            return layers;
          })
      .def("set_scaling",
           [](Net& net, bool of_targets, Array centre, Array factor) {
             Scaling& scaling = of_targets ? net.target_scaling : net.input_scaling;
             require(centre.size() == scaling.centre.size() && factor.size() == centre.size(),
                     "The scaling does not fit the net.");
             scaling = {std::move(centre), std::move(factor)};
           })
      .def("predict",
           [](const Net& net, const py::array& weights, py::handle x) {
             return run(net, weights_of(net, weights), {design_of(x)}, 0, net.size(), py::none());
           })
      .def("run",
           [](const Net& net, const py::array& weights, const Examples& examples, Index first,
              Index last, const py::object& rows) {
             return run(net, weights_of(net, weights), examples, first, last, rows);
           })
      .def("total_loss", [](const Net& net, const py::array& weights, const Examples& examples,
                            const py::object& rows, std::uint64_t seed) {
        require_fit(net, examples);
        const T* values = weights_of(net, weights);
        const RowSelection selection(rows, examples.x->rows());
        const py::gil_scoped_release release;
        return total_loss(net, values, examples, selection, seed);
      });

  struct BoundTrainer : Trainer<T> {
    BoundTrainer(const Net& net, View<T> state, Index batch)
        : Trainer<T>(net, state, batch), net(net) {}
    const Net& net;
  };
  py::class_<BoundTrainer>(module, trainer_name, py::module_local())
      .def(py::init([](const Net& net, Exactly<T> state, Index batch_size) {
             const Index count = net.offset(net.size());
             require(state.size() == 3 * count && batch_size >= 1,
                     "The state does not fit the net.");
             return std::make_unique<BoundTrainer>(net, View<T>(state.mutable_data(), 3, count),
                                                   batch_size);
           }),
           "net"_a, "state"_a.noconvert(), "batch_size"_a, py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>())
      .def("epoch",
           [](BoundTrainer& trainer, const Examples& examples, const py::object& rows, bool shuffle,
              std::uint64_t seed, const OptimizerSettings& settings, Index steps) {
             require_fit(trainer.net, examples);
             const RowSelection selection(rows, examples.x->rows());
             const py::gil_scoped_release release;
             const double loss = trainer.epoch(examples, selection, shuffle, seed, settings, steps);
             return std::pair(loss, steps);
           })
      .def("gradient", [](BoundTrainer& trainer, const Examples& examples, std::uint64_t seed) {
        require_fit(trainer.net, examples);
        py::array_t<T> gradient(trainer.net.offset(trainer.net.size()));
        const double loss =
            trainer.gradient(examples, examples.x->all_rows(), seed, gradient.mutable_data());
        return py::make_tuple(loss, gradient);
      });
}

}  // namespace

void bind_nets(py::module_& module) {
  py::enum_<Loss>(module, "Loss", py::module_local())
      .value("squared", Loss::squared)
      .value("logistic", Loss::logistic)
      .value("softmax", Loss::softmax)
      .value("gaussian", Loss::gaussian);
  py::class_<Examples>(module, "Examples", py::module_local())
      .def(py::init(&make_examples), "x"_a, "y"_a = py::none(), "weights"_a = py::none(),
           "weight_scale"_a = 1.0, "lengths"_a = py::none(), "conditions"_a = py::none(),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>(),
           py::keep_alive<1, 6>(), py::keep_alive<1, 7>());
  py::class_<OptimizerSettings>(module, "OptimizerSettings", py::module_local())
      .def(py::init<bool, double, double, bool, double, double, double, double, double>(), "adam"_a,
           "rate"_a, "momentum"_a, "nesterov"_a, "beta_2"_a, "epsilon"_a, "l1"_a, "l2"_a,
           "clip_norm"_a)
      .def_readwrite("rate", &OptimizerSettings::rate)
      .def_readonly("l1", &OptimizerSettings::l1)
      .def_readonly("l2", &OptimizerSettings::l2);
  module.def("summarize_channels", [](py::handle source, const std::string& label, Index channels,
                                      const py::object& weights, const py::object& lengths) {
    const std::shared_ptr<Design> x = design_of(source);
    x->label = label;
    const double* row_weights = row_values(weights, x->rows());
    const Index* row_lengths = row_numbers(lengths, x->rows());
    const py::gil_scoped_release release;
    const auto [mean, variance, lowest, highest] =
        summarize_channels(*x, channels, row_weights, row_lengths);
    return std::tuple(mean, variance, lowest, highest);
  });
  bind_network<float>(module, "Network", "Trainer");
  bind_network<double>(module, "Network64", "Trainer64");
}

}  // namespace thetahat
