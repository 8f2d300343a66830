// Random affine maps of images in training, by bilinear interpolation. Edges are extended.
#include <cmath>
#include <numbers>

#include "nn/layers/window.h"

namespace thetahat {
namespace {

// Takes an output pixel to its source, both as (y, x) from the image's centre.
struct AffineMap {
  double yy = 1, yx = 0, xy = 0, xx = 1, y = 0, x = 0;
};

template <class T>
class Warp final : public Layer<T> {
 public:
  Warp(const Shape& shape, std::function<AffineMap(Random&)> draw)
      : Layer<T>(image_shape(shape)), draw_(std::move(draw)) {}

  bool idle(bool training) const override { return !training; }
  double work() const override { return 100 * double(volume(this->input)); }

  void forward(const Pass<T>& pass) const override {
    std::fill_n(pass.out, pass.rows * volume(this->input), 0);
    for_each_tap(pass,
                 [&](Index to, Index from, T weight) { pass.out[to] += weight * pass.in[from]; });
  }
  void backward(const Pass<T>& pass) const override {
    std::fill_n(pass.d_in, pass.rows * volume(this->input), 0);
    for_each_tap(
        pass, [&](Index to, Index from, T weight) { pass.d_in[from] += weight * pass.d_out[to]; });
  }

 private:
  template <class Visit>
  void for_each_tap(const Pass<T>& pass, Visit visit) const {
    const Index height = this->input[0], width = this->input[1], channels = this->input[2];
    const double middle_y = double(height - 1) / 2, middle_x = double(width - 1) / 2;
    for (Index row = 0, to = 0; row < pass.rows; ++row) {
      Random random = pass.random(row);
      const AffineMap map = draw_(random);
      for (Index i = 0; i < height; ++i) {
        for (Index j = 0; j < width; ++j) {
          const double down = double(i) - middle_y, across = double(j) - middle_x;
          const double y =
              std::clamp(middle_y + map.yy * down + map.yx * across + map.y, 0.0, 2 * middle_y);
          const double x =
              std::clamp(middle_x + map.xy * down + map.xx * across + map.x, 0.0, 2 * middle_x);
          const Index top = Index(y), left = Index(x),
                      corner = ((row * height + top) * width + left) * channels;
          const Index below = top + 1 < height ? width * channels : 0,
                      right = left + 1 < width ? channels : 0;
          const T low = T(y - double(top)), far = T(x - double(left));
          for (Index from = corner; from < corner + channels; ++from, ++to) {
            visit(to, from, (1 - low) * (1 - far)), visit(to, from + right, (1 - low) * far);
            visit(to, from + below, low * (1 - far)), visit(to, from + below + right, low * far);
          }
        }
      }
    }
  }

  std::function<AffineMap(Random&)> draw_;
};

std::function<AffineMap(Random&)> random_map(const LayerSpec& spec) {
  const auto within = [](Random& random, double limit) {
    return limit * (2 * random.uniform() - 1);
  };
  if (spec.kind == "rotation") {
    return [=, limit = spec.number(0) * std::numbers::pi / 180](Random& random) {
      const double angle = within(random, limit);
      return AffineMap{std::cos(angle), std::sin(angle), -std::sin(angle), std::cos(angle)};
    };
  }
  if (spec.kind == "stretch") {
    return [=, limit = std::log1p(std::abs(spec.number(0)))](Random& random) {
      return AffineMap{.yy = std::exp(within(random, limit)),
                       .xx = std::exp(within(random, limit))};
    };
  }
  if (spec.kind == "shift") {
    return [=, limit = spec.number(0)](Random& random) {
      return AffineMap{.y = within(random, limit), .x = within(random, limit)};
    };
  }
  if (spec.kind == "flip") {
    return [vertical = spec.number(0) != 0, horizontal = spec.number(1) != 0](Random& random) {
      const auto sign = [&](bool allowed) {
        return allowed && random.uniform() < 0.5 ? -1.0 : 1.0;
      };
      return AffineMap{.yy = sign(vertical), .xx = sign(horizontal)};
    };
  }
  return nullptr;
}

}  // namespace

template <class T>
LayerPtr<T> warping_layer(const LayerSpec& spec, const Shape& input) {
  if (auto draw = random_map(spec)) return std::make_unique<Warp<T>>(input, std::move(draw));
  return nullptr;
}
THETAHAT_INSTANTIATE_LAYERS(warping_layer);

}  // namespace thetahat
