// Recurrent layers, with backpropagation through time.
// Step t forms gates = [x_t, h_(t-1), 1] W, and a cell turns them into h_t.
#include "core/parallel.h"
#include "core/product.h"
#include "nn/elementwise.h"
#include "nn/layer.h"

namespace thetahat {
namespace {

// One row at one step. Going back, the gates are replaced by their gradients.
template <class T>
struct Step {
  Index units;
  T *gates, *memory;
  const T* previous_memory;
};

// h = tanh(gates).
struct PlainCell {
  static constexpr Index kGates = 1, kMemory = 0;

  template <class T>
  static void forward(Step<T> s, T* hidden) {
    for_each_piece<T>(s.units, [=](auto at) {
      const Pack<T> h = tanh(at(s.gates));
      at.store(s.gates, h), at.store(hidden, h);
    });
  }
  template <class T>
  static void backward(Step<T> s, const T* d_hidden, T*) {
    for_each_piece<T>(s.units, [=](auto at) {
      at.store(s.gates, at(d_hidden) * (Pack<T>(T(1)) - at(s.gates) * at(s.gates)));
    });
  }
};

// Gates in the order input, forget, candidate, output: c = f c + i g and h = o tanh(c).
// The memory holds c and tanh(c).
struct LstmCell {
  static constexpr Index kGates = 4, kMemory = 2;

  template <class T>
  static void forward(Step<T> s, T* hidden) {
    const Index u = s.units;
    for_each_piece<T>(u, [=](auto at) {
      const Pack<T> i = gate(at(s.gates)), f = gate(at(s.gates + u));
      const Pack<T> g = tanh(at(s.gates + 2 * u)), o = gate(at(s.gates + 3 * u));
      at.store(s.gates, i), at.store(s.gates + u, f), at.store(s.gates + 2 * u, g),
          at.store(s.gates + 3 * u, o);
      at.store(s.memory, multiply_add(f, at(s.previous_memory), i * g));
    });
    for_each_piece<T>(u, [=](auto at) {
      const Pack<T> squashed = tanh(at(s.memory));
      at.store(s.memory + u, squashed), at.store(hidden, at(s.gates + 3 * u) * squashed);
    });
  }
  template <class T>
  static void backward(Step<T> s, const T* d_hidden, T* d_memory) {
    const Index u = s.units;
    for_each_piece<T>(u, [=](auto at) {
      const Pack<T> i = at(s.gates), f = at(s.gates + u), g = at(s.gates + 2 * u),
                    o = at(s.gates + 3 * u);
      const Pack<T> one = T(1), squashed = at(s.memory + u), dh = at(d_hidden);
      const Pack<T> dc = multiply_add(dh * o, one - squashed * squashed, at(d_memory));
      at.store(s.gates, dc * g * i * (one - i));
      at.store(s.gates + u, dc * at(s.previous_memory) * f * (one - f));
      at.store(s.gates + 2 * u, dc * i * (one - g * g));
      at.store(s.gates + 3 * u, dh * squashed * o * (one - o));
      at.store(d_memory, dc * f);
    });
  }
};

template <class T, class Cell>
class Recurrent final : public Layer<T> {
 public:
  Recurrent(const Shape& shape, Index units, bool sequences)
      : Layer<T>(shape), units_(units), sequences_(sequences) {
    this->require_dimensions(2, "(steps, features)");
    steps_ = shape[0], features_ = shape[1];
    this->output = sequences ? Shape{steps_, units} : Shape{units};
    this->weight_rows = features_ + units + 1, this->weight_cols = Cell::kGates * units;
    // An odd number of registers per record spreads its columns over the cache.
    record_ = ((padded<T>(this->weight_cols) + padded<T>(Cell::kMemory * units) +
                padded<T>(this->weight_rows)) /
                   kLanes<T> |
               1) *
              kLanes<T>;
  }

  double work() const override { return double(steps_ * this->weight_count()); }
  Index scratch_size(Index rows) const override {
    return (steps_ + 2) * rows * record_ +
           (this->weight_cols + 2 * rows) * padded<T>(this->weight_rows);
  }

  void forward(const Pass<T>& pass) const override {
    std::fill_n(pass.scratch, 2 * pass.rows * record_, 0);
    if (sequences_) std::fill_n(pass.out, pass.rows * steps_ * units_, 0);
    for (Index t = 0, last = longest(pass); t < last; ++t) {
      if (t % 64 == 63) check_interrupt();
      const View<T> inputs = inputs_at(pass, t);
      for (Index row = 0; row < pass.rows; ++row) {
        copy_values(&inputs(row, 0), pass.in + (row * steps_ + t) * features_, features_);
        inputs(row, features_ + units_) = 1;
      }
      multiply(gates_at(pass, t), inputs, this->matrix(pass));
      for (Index row = 0; row < pass.rows; ++row) {
        T* hidden = &inputs_at(pass, t + 1)(row, features_);
        Cell::forward(step(pass, t, row), hidden);
        if (const Index at = output_position(pass, t, row); at >= 0)
          copy_values(pass.out + at, hidden, units_);
      }
    }
  }

  void backward(const Pass<T>& pass) const override {
    // Without an earlier layer to learn, only h needs its gradient.
    const Index skipped = pass.d_in ? 0 : features_, wanted = features_ + units_ - skipped;
    const Index pitch = padded<T>(wanted), last = longest(pass);
    const View<T> transposed(pass.scratch + (steps_ + 2) * pass.rows * record_, this->weight_cols,
                             pitch);
    const View<T> d_inputs(transposed.data + transposed.rows * pitch, pass.rows, pitch);
    const View<T> d_memory(d_inputs.data + pass.rows * pitch, pass.rows, pitch);
    std::fill_n(transposed.data, (transposed.rows + 2 * pass.rows) * pitch, 0);
    copy(transposed.col_range(0, wanted),
         this->matrix(pass).row_range(skipped, wanted).transposed());
    if (pass.d_in) std::fill_n(pass.d_in, pass.rows * steps_ * features_, 0);

    for (Index t = last - 1; t >= 0; --t) {
      if (t % 64 == 63) check_interrupt();
      for (Index row = 0; row < pass.rows; ++row) {
        T* d_hidden = &d_inputs(row, features_ - skipped);
        if (const Index at = output_position(pass, t, row); at >= 0)
          add_values(d_hidden, pass.d_out + at, units_);
        Cell::backward(step(pass, t, row), d_hidden, &d_memory(row, 0));
      }
      multiply(d_inputs, gates_at(pass, t), transposed);
      for (Index row = 0; pass.d_in && row < pass.rows; ++row) {
        copy_values(pass.d_in + (row * steps_ + t) * features_, &d_inputs(row, 0), features_);
      }
    }
    View<T> inputs = inputs_at(pass, 0), gates = gates_at(pass, 0);
    inputs.rows = gates.rows = last * pass.rows;
    multiply({pass.gradient, this->weight_rows, this->weight_cols}, inputs.transposed(), gates,
             Update::add);
  }

 private:
  // The scratch holds a record [gates | memory | x h 1] for each step from -1 on, and each row.
  T* records(const Pass<T>& pass, Index t) const {
    return pass.scratch + (t + 1) * pass.rows * record_;
  }
  View<T> gates_at(const Pass<T>& pass, Index t) const {
    return {records(pass, t), pass.rows, this->weight_cols, record_};
  }
  View<T> inputs_at(const Pass<T>& pass, Index t) const {
    const Index offset = padded<T>(this->weight_cols) + padded<T>(Cell::kMemory * units_);
    return {records(pass, t) + offset, pass.rows, this->weight_rows, record_};
  }
  Step<T> step(const Pass<T>& pass, Index t, Index row) const {
    T *gates = records(pass, t) + row * record_, *memory = gates + padded<T>(this->weight_cols);
    return {units_, gates, memory, memory - pass.rows * record_};
  }

  Index length(const Pass<T>& pass, Index row) const {
    return pass.lengths ? std::min(pass.lengths[row], steps_) : steps_;
  }
  Index longest(const Pass<T>& pass) const {
    Index result = 0;
    for (Index row = 0; row < pass.rows; ++row) result = std::max(result, length(pass, row));
    return result;
  }
  // Where h_t goes in the output, or -1. Steps past a row's length reach neither it nor the loss.
  Index output_position(const Pass<T>& pass, Index t, Index row) const {
    if (sequences_) return t < length(pass, row) ? (row * steps_ + t) * units_ : -1;
    return t == length(pass, row) - 1 ? row * units_ : -1;
  }

  Index units_, steps_, features_, record_;
  bool sequences_;
};

}  // namespace

template <class T>
LayerPtr<T> recurrent_layer(const LayerSpec& spec, const Shape& input) {
  if (spec.kind == "rnn")
    return std::make_unique<Recurrent<T, PlainCell>>(input, spec.count(0), spec.number(1) != 0);
  if (spec.kind == "lstm")
    return std::make_unique<Recurrent<T, LstmCell>>(input, spec.count(0), spec.number(1) != 0);
  return nullptr;
}
THETAHAT_INSTANTIATE_LAYERS(recurrent_layer);

}  // namespace thetahat
