#include "data/sparse_products.h"

#include <array>

#include "core/parallel.h"
#include "data/sparse_kernels.h"

namespace thetahat {
namespace {

using P = Pack<double>;

// The end of a short line can't be predicted, and costs more than its entries. Against a vector,
// a group of such lines is therefore taken in one loop, and cut into lines in whole strides.
constexpr Index kGroupLines = 32, kGroupEntries = 1024, kStride = 16;

constexpr auto kMasks = [] {
  std::array<std::uint64_t, 2 * kStride> masks{};
  for (Index k = 0; k < kStride; ++k) masks[k] = ~std::uint64_t(0);
  return masks;
}();

template <bool Squared>
class ShortLines {
 public:
  ShortLines(const SparseLines& lines, Indices group)
      : starts_(&lines.starts[group[0]]),
        lines_(group.size()),
        count_(starts_[lines_] - starts_[0]),
        values_(lines.values + starts_[0]),
        positions_(lines.positions + starts_[0]) {}

  bool fit() const { return count_ <= kGroupEntries; }

  void gather(const double* vector, MatrixView out) {
    for (Index k = 0; k < count_; ++k)
      terms_[k] = entry<Squared>(values_, k) * vector[positions_[k]];
    std::fill_n(terms_ + count_, kStride, 0);
    for (Index l = 0; l < lines_; ++l) {
      const double* term = terms_ + (starts_[l] - starts_[0]);
      Index left = starts_[l + 1] - starts_[l];
      P sum = 0.0;
      for (; left > kStride; left -= kStride, term += kStride) {
        for (Index k = 0; k < kStride; k += kLanes<double>) sum = sum + P::load(term + k);
      }
      const auto* mask = reinterpret_cast<const double*>(&kMasks[kStride - left]);
      for (Index k = 0; k < kStride; k += kLanes<double>)
        sum = sum + P(Eigen::internal::pand(P::load(term + k).raw, P::load(mask + k).raw));
      out(l, 0) = sum.sum();
    }
  }

  void scatter(ConstView factors, double* sum) {
    for (Index l = 0; l < lines_; ++l) {
      const P factor = factors(l, 0);
      Index first = starts_[l] - starts_[0];
      do {
        for (Index k = 0; k < kStride; k += kLanes<double>) factor.store(terms_ + first + k);
      } while ((first += kStride) < starts_[l + 1] - starts_[0]);
    }
    const auto add = [=, values = values_, at = positions_, terms = terms_](Index k) {
      sum[at[k]] = multiply_add(terms[k], entry<Squared>(values, k), sum[at[k]]);
    };
    Index k = 0;
    for (const Index count = count_; k + 3 < count; k += 4) {
      fetch_ahead(values_ + k, positions_ + k);
      add(k), add(k + 1), add(k + 2), add(k + 3);
    }
    for (; k < count_; ++k) add(k);
  }

 private:
  const Index* starts_;
  Index lines_, count_;
  const double* values_;
  const std::int32_t* positions_;
  alignas(64) double terms_[kGroupEntries + kStride];
};

// Calls together(ShortLines, first) for each group that is short, and singly(l) for other lines.
template <bool Squared, class Together, class Singly>
void for_each_group(const SparseLines& lines, Indices chosen, Together together, Singly singly) {
  for (Index first = 0; first < chosen.size(); first += kGroupLines) {
    const Indices group = chosen.slice(first, kGroupLines);
    if (chosen.consecutive()) {
      if (ShortLines<Squared> joined(lines, group); joined.fit()) {
        together(joined, first);
        continue;
      }
    }
    for (Index l = first; l < first + group.size(); ++l) singly(l);
  }
}

template <bool Squared>
void gather(const SparseLines& lines, Indices chosen, ConstView right, MatrixView out) {
  if (right.cols > 1 || right.row_stride != 1) {
    for (Index l = 0; l < chosen.size(); ++l)
      gather_line<Squared>(lines, chosen[l], right, &out(l, 0));
    return;
  }
  // Spelling out the shape of a vector lets the compiler drop the strides.
  for_each_group<Squared>(
      lines, chosen,
      [&](auto& group, Index first) {
        group.gather(right.data, out.row_range(first, kGroupLines));
      },
      [&](Index l) {
        gather_line<Squared>(lines, chosen[l], {right.data, right.rows, 1, 1}, &out(l, 0));
      });
}

template <bool Squared>
void scatter(const SparseLines& lines, Indices chosen, ConstView factors, MatrixView sum) {
  if (sum.cols > 1 || sum.row_stride != 1) {
    for (Index l = 0; l < chosen.size(); ++l)
      scatter_line<Squared>(lines, chosen[l], &factors(l, 0), sum);
    return;
  }
  for_each_group<Squared>(
      lines, chosen,
      [&](auto& group, Index first) {
        group.scatter(factors.row_range(first, kGroupLines), sum.data);
      },
      [&](Index l) {
        scatter_line<Squared>(lines, chosen[l], &factors(l, 0), {sum.data, sum.rows, 1, 1});
      });
}

}  // namespace

void gather_lines(const SparseLines& lines, Indices chosen, ConstView right, MatrixView out,
                  Entries entries) {
  (entries == Entries::squared ? gather<true> : gather<false>)(lines, chosen, right, out);
}

void scatter_lines(const SparseLines& lines, Indices chosen, ConstView factors, MatrixView sum,
                   Entries entries) {
  (entries == Entries::squared ? scatter<true> : scatter<false>)(lines, chosen, factors, sum);
}

Indices balanced_part(const SparseLines& lines, Indices all, Index part, Index parts) {
  if (!all.consecutive()) return part_of(all, part, parts);
  constexpr Index kLineCost = 8;  // In entries.
  const std::span<const Index> starts(&lines.starts[all[0]], all.size() + 1);
  const auto cost = [&](const Index& start) {
    return start - starts[0] + kLineCost * (&start - starts.data());
  };
  const auto boundary = [&](Index k) {
    return std::ranges::lower_bound(starts, cost(starts.back()) * k / parts, {}, cost) -
           starts.begin();
  };
  return all.slice(boundary(part), boundary(part + 1) - boundary(part));
}

}  // namespace thetahat
