// Some columns of a design, in any order, read from it as they are needed.
#pragma once

#include "data/design.h"

namespace thetahat {

// The result is dense, and has the shifts of `base`.
std::shared_ptr<Design> selected_columns(DesignPtr base, IndexList columns);

}  // namespace thetahat
