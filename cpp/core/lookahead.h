// Memory that will be needed next. A product fetches it a little at each step, so that waiting for
// memory overlaps with arithmetic instead of following it.
#pragma once

#include "core/matrix.h"

namespace thetahat {

class Lookahead {
 public:
  Lookahead() = default;
  // One of the view's strides must be 1.
  template <class T>
  explicit Lookahead(View<T> view) {
    if (view.col_stride != 1 || view.cols == 1) view = view.transposed();
    if (view.col_stride != 1 || view.rows <= 0 || view.cols <= 0) return;
    const bool contiguous = view.row_stride == view.cols;
    start_ = reinterpret_cast<std::uintptr_t>(view.data);
    length_ = (contiguous ? view.rows : 1) * view.cols * Index(sizeof(T));
    stride_ = view.row_stride * Index(sizeof(T));
    runs_ = contiguous ? 1 : view.rows;
  }

  bool finished() const { return runs_ == 0; }

  // Spreads what is left over this many multiplications of whole registers, with room to spare.
  void pace(double multiplications) {
    pace_ = 1.8 * double(runs_ * length_ - done_) / multiplications;
  }

  struct Stretch {
    std::uintptr_t start;
    Index step;
  };
  // What to fetch in a loop of `steps` steps, each of `multiplications`.
  Stretch take(Index steps, int multiplications) {
    const Index wanted = std::min(Index(pace_ * multiplications) + 1, kCacheLine);
    const Stretch stretch{start_ + done_, std::min(wanted, ceil_div(length_ - done_, steps))};
    if ((done_ += stretch.step * steps) >= length_) start_ += stride_, done_ = 0, --runs_;
    return stretch;
  }

 private:
  static constexpr Index kCacheLine = 64;

  std::uintptr_t start_ = 0;
  Index length_ = 0, stride_ = 0, runs_ = 0, done_ = 0;
  double pace_ = 0;
};

}  // namespace thetahat
