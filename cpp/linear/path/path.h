// One model's way down a sequence of penalties.
#pragma once

#include <map>
#include <optional>

#include "linear/path/path_loss.h"

namespace thetahat {

struct PenaltyShape {
  double l1_ratio = 1;
  Array factors;  // One for each feature, or empty for ones.
  bool standardize = false;
  bool positive = false;

  // Each feature's weight at a penalty of 1. `variance` is needed to standardize.
  Array l1(Index features, const Array& variance) const;
  Array l2(Index features, const Array& variance) const;
};

// The models found, in the user's units. Sparse row `point * outputs + output` is one of them.
struct PathPoints {
  IndexList starts{0}, features;
  std::vector<double> values, intercepts;
  // One of each for a point.
  std::vector<Report> reports;
  std::vector<double> validation;
};

// A path over all features just solves at each penalty. A screened one takes turns with its driver:
// it proposes solutions on a working set for the next few penalties, gets the slopes of all
// features at them, keeps those that no feature outside objects to, and picks the next working set.
class Path {
 public:
  // `offsets` were taken from the columns that the loss sees. `variance` is needed to standardize.
  Path(std::unique_ptr<PathLoss> loss, const PenaltyShape& shape, Vector offsets,
       const Array& variance);

  // `spread` is each feature's mean square as the loss sees it, and `slopes`, here and below, have
  // a row for each output. These are the null model's.
  void screen(const Design& x, Array means, Array spread, ConstView slopes);
  bool screened() const { return working_set_.has_value(); }
  // Screening ends for good once the working set would need more than `most` features.
  void limit_working_set(Index most) { most_slots_ = most; }
  void end_screening_if_outgrown();
  const PathLoss& loss() const { return *loss_; }

  // `coef` is outputs x features, in the user's units.
  void warm_start(const Matrix& coef, const Vector& intercept);

  // An infinite penalty gives the model of the unpenalised features.
  void aim_at(Vector alphas);
  bool finished() const { return next_ == alphas_.size(); }
  PathPoints take_points() { return std::exchange(points_, {}); }

  // The smallest penalty at which the last solution's zeros would all stay zero.
  double entry_penalty();
  bool has_unpenalised_features() const { return (l1_ == 0 && l2_ == 0).any(); }

  void solve_all();

  // How many columns of residuals the next proposal has.
  Index proposal_width() const;
  void propose(MatrixView residuals);
  void review(ConstView slopes);

 private:
  struct Proposal {
    Vector theta;
    Report report;
    double validation = 0;
  };

  Index slots() const { return screened() ? working_set_->size() : l1_.size(); }
  Index feature(Index slot) const { return screened() ? working_set_->features()[slot] : slot; }
  Index lookahead() const { return std::min(lookahead_, alphas_.size() - next_); }
  Penalty penalty_at(double alpha) const;
  Report solve(double alpha, Vector& theta);
  Array pressures(ConstView slopes) const;
  Array keenness() const;
  void end_screening();
  void choose_working_set();
  void admit(IndexList entering, const IndexList& vacant);
  void record(const Proposal& proposal);

  std::unique_ptr<PathLoss> loss_;
  Index outputs_;
  Array l1_, l2_, inverse_l1_;  // Of each feature, at a penalty of 1.
  bool positive_;
  Vector offsets_, theta_, alphas_;
  Index next_ = 0;
  PathPoints points_;
  std::map<Index, double> restraints_;  // On the features that have no finite optimum.

  std::optional<WorkingSet> working_set_;
  Index most_slots_ = std::numeric_limits<Index>::max();
  Array spread_;
  std::vector<Proposal> proposals_;
  // A feature's pressure is the penalty at which its slope would move it from zero.
  Array pressure_;  // At the last solution.
  Array outlook_;   // Its ratio to the penalty, at the furthest point that has been looked at.
  Index lookahead_ = 8;
  Index setbacks_ = 0;  // Proposals in a row of which nothing was kept.
  double null_norm_ = 0;
};

}  // namespace thetahat
