// 2-D convolution as matrix products on tiles of patches that fit the first-level cache.
// The weights are (kernel height, kernel width, channels) x filters, then the bias.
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
        patch_(down_.size * run_),
        pitch_(across_.extent * channels_),
        pixels_(down_.steps * across_.steps),
        tile_(std::min(pixels_,
                       std::clamp<Index>((20 << 10) / (patch_ * sizeof(T)) / 24 * 24, 24, 240))) {
    this->output = {down_.steps, across_.steps, filters_};
    this->weight_rows = patch_ + 1, this->weight_cols = filters_;
  }

  double work() const override { return double(pixels_ * this->weight_count()); }
  Index scratch_size(Index) const override {
    return 2 * canvas_size() + patches_size() + filters_ * padded<T>(patch_);
  }

  void forward(const Pass<T>& pass) const override {
    T *canvas = pass.scratch, *patches = canvas + 2 * canvas_size();
    std::fill_n(canvas, canvas_size(), 0);
    for (Index row = 0; row < pass.rows; ++row) {
      if (work() > 1e7) check_interrupt();
      paint(canvas, pass.in + row * volume(this->input));
      for (Index first = 0; first < pixels_; first += tile_) {
        const View<T> out(pass.out + (row * pixels_ + first) * filters_,
                          std::min(tile_, pixels_ - first), filters_);
        for (Index i = 0; i < out.rows; ++i) copy_values(&out(i, 0), this->bias(pass), filters_);
        multiply(out, gather(canvas, first, out.rows, patches),
                 this->matrix(pass).row_range(0, patch_), Update::add);
      }
    }
  }

  void backward(const Pass<T>& pass) const override {
    T *canvas = pass.scratch, *d_canvas = canvas + canvas_size(),
      *patches = d_canvas + canvas_size();
    const View<T> transposed(patches + patches_size(), filters_, patch_, padded<T>(patch_));
    if (pass.d_in) copy(transposed, this->matrix(pass).row_range(0, patch_).transposed());
    for (Index row = 0; row < pass.rows; ++row) {
      if (work() > 1e7) check_interrupt();
      paint(canvas, pass.in + row * volume(this->input));
      if (pass.d_in) std::fill_n(d_canvas, canvas_size(), 0);
      for (Index first = 0; first < pixels_; first += tile_) {
        const View<const T> d_out(pass.d_out + (row * pixels_ + first) * filters_,
                                  std::min(tile_, pixels_ - first), filters_);
        const View<T> tile = gather(canvas, first, d_out.rows, patches);
        multiply({pass.gradient, patch_, filters_}, tile.transposed(), d_out, Update::add);
        for_each_piece<T>(filters_, [&](auto at) {
          Pack<T> sum = T(0);
          for (Index i = 0; i < d_out.rows; ++i) sum = sum + at(&d_out(i, 0));
          at.store(pass.gradient + patch_ * filters_, at(pass.gradient + patch_ * filters_) + sum);
        });
        if (!pass.d_in) continue;
        multiply(tile, d_out, transposed);
        for_each_run(d_canvas, first, tile,
                     [run = run_](T* image, T* patch) { add_values(image, patch, run); });
      }
      for (Index y = 0, width = this->input[1] * channels_; pass.d_in && y < this->input[0]; ++y) {
        copy_values(pass.d_in + (row * this->input[0] + y) * width, interior(d_canvas, y), width);
      }
    }
  }

 private:
  // The image within its zeros. Both sizes leave room for a register past the end.
  Index canvas_size() const { return padded<T>(down_.extent * pitch_ + kLanes<T>); }
  Index patches_size() const { return padded<T>(tile_ * patch_ + kLanes<T>); }
  T* interior(T* canvas, Index y) const {
    return canvas + (down_.before + y) * pitch_ + across_.before * channels_;
  }

  void paint(T* canvas, const T* image) const {
    const Index width = this->input[1] * channels_;
    for (Index y = 0; y < this->input[0]; ++y)
      copy_values(interior(canvas, y), image + y * width, width);
  }

  // A patch is one contiguous run from each of the kernel's rows.
  template <class Visit>
  EIGEN_ALWAYS_INLINE void for_each_run(T* canvas, Index first, View<T> patches,
                                        Visit visit) const {
    const Index height = down_.size, pitch = pitch_, run = run_, step = across_.stride * channels_;
    T* patch = patches.data;
    for (Index y = first / across_.steps, x = first % across_.steps, left = patches.rows; left > 0;
         ++y, x = 0) {
      T* corner = canvas + y * down_.stride * pitch + x * step;
      for (const Index end = std::max<Index>(left - (across_.steps - x), 0); left > end;
           --left, corner += step) {
        for (Index k = 0; k < height; ++k, patch += run) visit(corner + k * pitch, patch);
      }
    }
  }

  View<T> gather(T* canvas, Index first, Index count, T* memory) const {
    const View<T> patches(memory, count, patch_);
    // Whole registers overshoot a run, but the next one then overwrites the excess.
    for_each_run(canvas, first, patches, [run = run_](const T* image, T* patch) {
      for (Index j = 0; j < run; j += kLanes<T>) Pack<T>::load(image + j).store(patch + j);
    });
    return patches;
  }

  Window down_, across_;
  Index channels_, filters_, run_, patch_, pitch_, pixels_, tile_;
};

}  // namespace

template <class T>
LayerPtr<T> convolution_layer(const LayerSpec& spec, const Shape& input) {
  if (spec.kind == "conv") return std::make_unique<Convolution<T>>(input, spec);
  return nullptr;
}
THETAHAT_INSTANTIATE_LAYERS(convolution_layer);

}  // namespace thetahat
