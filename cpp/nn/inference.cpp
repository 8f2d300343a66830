#include "nn/inference.h"

#include "core/parallel.h"
#include "core/simd.h"
#include "nn/worker.h"

namespace thetahat {
namespace {

// Calls visit(part, worker, block, its position in `rows`) for all of `rows`.
template <class T, class Visit>
void for_each_block(const Network<T>& net, const T* weights, Indices rows, Index first, Index last,
                    Index parts, Visit visit) {
  parallel_for(parts, [&](Index part) {
    [[maybe_unused]] const FlushSubnormals flushing;
    const Indices own = part_of({0, rows.size()}, part, parts);
    if (own.size() == 0) return;
    Worker<T> worker(net, weights, own.size(), first, last);
    for (Index done = 0; done < own.size(); done += worker.capacity()) {
      if (done > 0) check_interrupt();
      const Indices block = own.slice(done, worker.capacity());
      visit(part, worker, rows.slice(block[0], block.size()), block[0]);
    }
  });
}

}  // namespace

template <class T>
void predict(const Network<T>& net, const T* weights, const Examples& examples, Indices rows,
             Index first, Index last, bool unscale, MatrixView out) {
  const Index width = volume(net.shape(last)),
              parts = std::min(out.rows, parts_for(net.work() * double(out.rows) / 8));
  for_each_block(
      net, weights, rows, first, last, parts,
      [&](Index, Worker<T>& worker, Indices block, Index position) {
        const View<const T> values(worker.forward(examples, block, position, 1, 0), block.size(),
                                   out.cols, width);
        for (Index i = 0; i < values.rows; ++i) {
          auto row = out.row(position + i);
          row = values.row(i).template cast<double>();
          if (unscale) row = row / net.target_scaling.factor + net.target_scaling.centre;
        }
        require((Eigen::Map<Array>(&out(position, 0), values.rows * out.cols) * 0).sum() == 0,
                "The net's outputs overflow. X is far outside the range that it was fitted on.");
      });
}

template <class T>
double total_loss(const Network<T>& net, const T* weights, const Examples& examples, Indices rows,
                  std::uint64_t seed) {
  Vector sums = Vector::Zero(parts_for(net.work() * double(rows.size()) / 8));
  for_each_block(net, weights, rows, 0, net.size(), sums.size(),
                 [&](Index part, Worker<T>& worker, Indices block, Index position) {
                   worker.forward(examples, block, position, 1, seed);
                   sums[part] += worker.loss(examples, block);
                 });
  return sums.sum();
}

template void predict(const Network<float>&, const float*, const Examples&, Indices, Index, Index,
                      bool, MatrixView);
template void predict(const Network<double>&, const double*, const Examples&, Indices, Index, Index,
                      bool, MatrixView);
template double total_loss(const Network<float>&, const float*, const Examples&, Indices,
                           std::uint64_t);
template double total_loss(const Network<double>&, const double*, const Examples&, Indices,
                           std::uint64_t);

}  // namespace thetahat
