// Writes and reads all that follows the header. Each type has a body, which is that of format
// version 1 and never changes. Later versions add sections after it.
#pragma once

#include "estimation/sums.hpp"
#include "fastbayes/execution.hpp"
#include "fastbayes/moments.hpp"
#include "fastbayes/rule.hpp"
#include "file/bytes.hpp"

namespace fastbayes::detail {

void write_sums(Writer& out, const Sums& sums);
void write(Writer& out, const Moments& moments);
void write(Writer& out, const Model& model);
void write(Writer& out, const Rule& rule);

// These check every value that they read, and throw std::invalid_argument for an impossible one.
Sums read_sums(Reader& in);
Moments read_moments(Reader& in, const Execution& execution);
Model read_model(Reader& in, const Execution& execution);
Rule read_rule(Reader& in, const Execution& execution);

}  // namespace fastbayes::detail
