#pragma once

#ifdef _WIN32
#define FASTBAYES_API
#else
#define FASTBAYES_API __attribute__((visibility("default")))
#endif

// Nothing in namespace fastbayes::detail is public interface.
namespace fastbayes::detail {
struct Access;
}
