// The Cholesky factor of the Hessian on the non-zero variables, updated as they come and go.
#pragma once

#include "core/cholesky.h"
#include "linear/path/penalty.h"
#include "linear/path/quadratic.h"

namespace thetahat {

class SupportFactor {
 public:
  const IndexList& members() const { return members_; }

  // Rough nanoseconds for `update` and a solve.
  double cost(const Quadratic& quadratic, const Penalty& penalty, const IndexList& support) const;
  // Makes `support` the members, but for any whose pivot rounding has eaten.
  void update(Quadratic& quadratic, const Penalty& penalty, const IndexList& support);

  void solve(Vector& rhs) const { factor_.solve(rhs); }
  void remove(Index position);
  // For variables that now stand for other columns.
  void forget(const IndexList& variables);
  void clear();

 private:
  struct Plan {
    IndexList leaving;  // Positions, rising.
    IndexList joining;
    double cost;
  };
  Plan plan(const Quadratic& quadratic, const Penalty& penalty, const IndexList& support) const;

  Cholesky factor_;
  IndexList members_;
  std::vector<double> l2_;  // What each member's diagonal was factored with.
};

}  // namespace thetahat
