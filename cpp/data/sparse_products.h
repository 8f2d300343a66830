// Products of some sparse lines with a dense matrix whose rows are contiguous, on this thread.
#pragma once

#include "data/design.h"

namespace thetahat {

// Whether a product takes the entries as they are, or their squares.
enum class Entries { plain, squared };

// out[l] = line chosen[l] · right.
void gather_lines(const SparseLines& lines, Indices chosen, ConstView right, MatrixView out,
                  Entries entries = Entries::plain);

// sum += Σ (line chosen[l])ᵀ factors[l].
void scatter_lines(const SparseLines& lines, Indices chosen, ConstView factors, MatrixView sum,
                   Entries entries = Entries::plain);

// Part `part` of `parts` slices of `all` that hold nearly equal numbers of entries.
Indices balanced_part(const SparseLines& lines, Indices all, Index part, Index parts);

}  // namespace thetahat
