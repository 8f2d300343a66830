// 2-D convolution as matrix products that read the image in place, with no buffer of patches.
//
// With channels last, one row of the kernel meets a contiguous run of the image. The runs of one
// output row overlap at a fixed stride, so they are a matrix as they stand, and the kernel's rows
// are segments of one product. The weights are (kernel height, width, channels) x filters.
#include "core/parallel.h"
#include "core/product.h"
#include "nn/elementwise.h"
#include "nn/layers/window.h"

namespace thetahat {
namespace {

template <class T>
class Convolution final : public Layer<T> {
 public:
  Convolution(const Shape& shape, const LayerSpec& spec)
      : Layer<T>(image_shape(shape)),
        down_(shape[0], spec.count(1), spec.count(3), spec.number(5) != 0),
        across_(shape[1], spec.count(2), spec.count(4), spec.number(5) != 0),
        channels_(shape[2]),
        filters_(spec.count(0)),
        run_(across_.size * channels_),
        pitch_(across_.extent * channels_),
        line_(across_.steps * filters_) {
    this->output = {down_.steps, across_.steps, filters_};
    this->weight_rows = down_.size * run_ + 1, this->weight_cols = filters_;
  }

  double work() const override {
    return double(down_.steps * across_.steps) * double(this->weight_count());
  }
  Index scratch_size(Index) const override { return 2 * (canvas_size() + kernel_size()); }

  void forward(const Pass<T>& pass) const override {
    T* canvas = pass.scratch;
    const View<T> kernel(canvas + 2 * canvas_size(), down_.size * run_, filters_,
                         padded<T>(filters_));
    std::fill_n(pass.scratch, scratch_size(0), 0);
    copy(kernel, this->matrix(pass).row_range(0, kernel.rows));
    for (Index row = 0; row < pass.rows; ++row) {
      paint(canvas, pass.in + row * volume(this->input));
      for (Index y = 0; y < down_.steps; ++y) {
        const View<T> out(pass.out + (row * down_.steps + y) * line_, across_.steps, filters_);
        for (Index x = 0; x < out.rows; ++x) copy_values(&out(x, 0), this->bias(pass), filters_);
        add_segment_products(out, runs(canvas, y * down_.stride), kernel.row_range(0, run_),
                             {down_.size, pitch_, run_ * kernel.row_stride});
      }
    }
  }

  void backward(const Pass<T>& pass) const override {
    T *canvas = pass.scratch, *d_canvas = canvas + canvas_size();
    // Both hold a filters x run matrix for each row of the kernel.
    const View<T> kernel(canvas + 2 * canvas_size(), down_.size * filters_, padded<T>(run_));
    const View<T> d_kernel(kernel.data + kernel_size(), kernel.rows, kernel.cols);
    std::fill_n(kernel.data, 2 * kernel_size(), 0);
    for (Index k = 0; pass.d_in && k < down_.size; ++k) {
      copy(kernel.block(k * filters_, 0, filters_, run_),
           this->matrix(pass).row_range(k * run_, run_).transposed());
    }
    for (Index row = 0; row < pass.rows; ++row) {
      const View<const T> d_out(pass.d_out + row * volume(this->output), across_.steps, filters_);
      paint(canvas, pass.in + row * volume(this->input));
      add_weight_gradient(d_kernel, canvas, d_out);
      add_bias_gradient(pass.gradient + this->weight_count() - filters_, d_out.data);
      if (pass.d_in) pass_down(pass.d_in + row * volume(this->input), d_canvas, kernel, d_out);
    }
    for (Index k = 0; k < down_.size; ++k) {
      for (Index j = 0; j < run_; ++j) {
        for (Index f = 0; f < filters_; ++f)
          pass.gradient[(k * run_ + j) * filters_ + f] += d_kernel(k * filters_ + f, j);
      }
    }
  }

 private:
  // The image within its zeros, and room for a register past the end.
  Index canvas_size() const { return padded<T>(down_.extent * pitch_ + kLanes<T>); }
  Index kernel_size() const { return down_.size * padded<T>(run_) * padded<T>(filters_); }

  // The run under each output pixel, in row y of the canvas.
  View<T> runs(T* canvas, Index y, bool whole_registers = false) const {
    return {canvas + y * pitch_, across_.steps, whole_registers ? padded<T>(run_) : run_,
            across_.stride * channels_};
  }

  void paint(T* canvas, const T* image) const {
    if (work() > 1e7) check_interrupt();
    const Index width = this->input[1] * channels_;
    for (Index y = 0; y < this->input[0]; ++y) {
      copy_values(canvas + (down_.before + y) * pitch_ + across_.before * channels_,
                  image + y * width, width);
    }
  }

  // `d_out` is the image's first row. A few rows at a time stay in the first-level cache.
  void add_weight_gradient(View<T> d_kernel, T* canvas, View<const T> d_out) const {
    const Index band = std::max<Index>(1, (6 << 10) / (line_ + pitch_));
    for (Index y = 0; y < down_.steps; y += band, d_out.data += band * line_) {
      for (Index k = 0; k < down_.size; ++k) {
        add_segment_products(d_kernel.row_range(k * filters_, filters_), d_out.transposed(),
                             runs(canvas, y * down_.stride + k, true),
                             {std::min(band, down_.steps - y), line_, down_.stride * pitch_});
      }
    }
  }

  void add_bias_gradient(T* gradient, const T* d_out) const {
    for_each_piece<T>(filters_, [&](auto at) {
      Pack<T> sum = T(0);
      for (Index y = 0; y < down_.steps; ++y) {
        Pack<T> of_line = T(0);
        for (Index x = 0; x < line_; x += filters_) of_line = of_line + at(d_out + y * line_ + x);
        sum = sum + of_line;
      }
      at.store(gradient, at(gradient) + sum);
    });
  }

  // Row r of the canvas was met by kernel row k in output row y wherever y stride + k = r.
  void pass_down(T* d_in, T* d_canvas, View<const T> kernel, View<const T> d_out) const {
    const Index width = this->input[1] * channels_;
    for (Index i = 0; i < this->input[0]; ++i) {
      const Index r = down_.before + i, y = std::min(r / down_.stride, down_.steps - 1),
                  k = r - y * down_.stride;
      std::fill_n(d_canvas, pitch_ + kLanes<T>, 0);
      if (k < down_.size) {
        const Index count = std::min(y + 1, ceil_div(down_.size - k, down_.stride));
        add_segment_products(runs(d_canvas, 0, true),
                             {d_out.data + y * line_, d_out.rows, filters_},
                             kernel.row_range(k * filters_, filters_),
                             {count, -line_, down_.stride * filters_ * kernel.cols});
      }
      copy_values(d_in + i * width, d_canvas + across_.before * channels_, width);
    }
  }

  Window down_, across_;
  Index channels_, filters_;
  Index run_, pitch_, line_;  // The values in a row of the kernel, of the canvas and of the output.
};

}  // namespace

template <class T>
LayerPtr<T> convolution_layer(const LayerSpec& spec, const Shape& input) {
  if (spec.kind == "conv") return std::make_unique<Convolution<T>>(input, spec);
  return nullptr;
}
THETAHAT_INSTANTIATE_LAYERS(convolution_layer);

}  // namespace thetahat
