#pragma once

#include <cstddef>
#include <vector>

#include "fastbayes/label.hpp"
#include "file/bytes.hpp"

namespace fastbayes::detail {

constexpr std::size_t least_label_bytes = 10;

void write_label(Writer& out, const Label& label);
void write_labels(Writer& out, const std::vector<Label>& labels);
Label read_label(Reader& in);
std::vector<Label> read_labels(Reader& in);

}  // namespace fastbayes::detail
