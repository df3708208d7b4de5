// The bodies, which are those of format version 1 and never change. Later versions add sections.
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

// These trust nothing, and throw std::invalid_argument.
Sums read_sums(Reader& in);
Moments read_moments(Reader& in, const Execution& execution);
Model read_model(Reader& in, const Execution& execution);
Rule read_rule(Reader& in, const Execution& execution);

}  // namespace fastbayes::detail
