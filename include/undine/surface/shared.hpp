// `UNDINE_SHARED_PASS` marks the functions of bakes, meshing, whitewater and exports that can be
// compiled once, as `UNDINE_SHARED` does in core/portable.hpp. They are inline unless the target
// undine::passes holds them, with the kernels in one source file and the whole jobs in another.
#pragma once

#if !defined(UNDINE_COMPILED_PASSES)
#define UNDINE_SHARED_PASS inline
#define UNDINE_DEFINE_PASS_KERNELS
#define UNDINE_DEFINE_PASS_JOBS
#else
#define UNDINE_SHARED_PASS
#endif
