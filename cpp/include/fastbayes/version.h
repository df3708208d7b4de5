/* Gives the version of these headers, to C and C++. CMake and the Python package read it from here.
 * The version of the library that is running is fastbayes_version() or config().version. */
#ifndef FASTBAYES_VERSION_H
#define FASTBAYES_VERSION_H

/* NOLINTBEGIN(modernize-*): they are macros so that #if can test them. */
#define FASTBAYES_VERSION_MAJOR 0
#define FASTBAYES_VERSION_MINOR 2
#define FASTBAYES_VERSION_PATCH 0
/* NOLINTEND(modernize-*) */

/* This is the version as text, such as "1.2.3". */
#define FASTBAYES_VERSION \
  FASTBAYES_DETAIL_DOTTED(FASTBAYES_VERSION_MAJOR, FASTBAYES_VERSION_MINOR, FASTBAYES_VERSION_PATCH)

/* It takes two macros to quote the numbers, and not their names. */
#define FASTBAYES_DETAIL_DOTTED(major, minor, patch) FASTBAYES_DETAIL_QUOTED(major, minor, patch)
#define FASTBAYES_DETAIL_QUOTED(major, minor, patch) #major "." #minor "." #patch

#endif
