// Includes the whole C++ interface, apart from the opt-in eigen.hpp. Four types do the work:
//
//   rows, labels -> Moments -> Model -> Rule (+ Loss) -> actions
//
// Moments sum up labelled rows. A Model has the Gaussian classes that are estimated from them. A
// Loss has the cost of each action for each class. A Rule takes the action of least expected cost.
//
// In these headers, n is the number of rows, d that of features, K that of classes and A that of
// actions. Results and parameters are row-major. No call keeps a pointer to the caller's memory
// after it returns, apart from the constructors of views and of a LabelColumn.
#pragma once

#include "fastbayes/config.hpp"
#include "fastbayes/encoding.hpp"
#include "fastbayes/error.hpp"
#include "fastbayes/execution.hpp"
#include "fastbayes/file.hpp"
#include "fastbayes/label.hpp"
#include "fastbayes/loss.hpp"
#include "fastbayes/mixture.hpp"
#include "fastbayes/model.hpp"
#include "fastbayes/moments.hpp"
#include "fastbayes/posterior.hpp"
#include "fastbayes/row_inputs.hpp"
#include "fastbayes/rule.hpp"
#include "fastbayes/structure.hpp"
#include "fastbayes/table.hpp"
#include "fastbayes/version.h"
#include "fastbayes/view.hpp"
