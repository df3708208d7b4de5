# Builds for macOS on Arm with Zig's Clang and linker, which bring their own C and C++ libraries.
# `python-zig` comes with the Python package ziglang.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER python-zig cc -target aarch64-macos)
set(CMAKE_CXX_COMPILER python-zig c++ -target aarch64-macos)
set(CMAKE_CXX_ARCHIVE_CREATE "python-zig ar qc <TARGET> <OBJECTS>")
set(CMAKE_CXX_ARCHIVE_FINISH "python-zig ranlib <TARGET>")
# CMake insists on finding this tool, which only an install would run.
set(CMAKE_INSTALL_NAME_TOOL /bin/false)
