// A pass's request and sums as bytes, for other processes of the same version. They are never
// saved.
#pragma once

#include "file/bytes.hpp"
#include "training/block_pass.hpp"

namespace fastbayes::detail {

Bytes bytes_of(const BlockRequest& request);
Bytes bytes_of(const PassSums& pass);
BlockRequest request_from(Span<const std::uint8_t> bytes, const Execution& execution);
PassSums pass_sums_from(Span<const std::uint8_t> bytes);

}  // namespace fastbayes::detail
