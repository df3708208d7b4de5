// Marks the names that a shared build exports. The other public headers include it.
#pragma once

#ifdef _WIN32
#define FASTBAYES_API
#else
#define FASTBAYES_API __attribute__((visibility("default")))
#endif

// Nothing in namespace fastbayes::detail is public interface. Access is the one friend through
// which the library reaches the private parts of its public types.
namespace fastbayes::detail {
struct Access;
}
