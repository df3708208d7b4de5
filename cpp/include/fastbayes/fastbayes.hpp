// rows, labels -> Moments -> Model -> Rule (+ Loss) -> actions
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
#include "fastbayes/view.hpp"
