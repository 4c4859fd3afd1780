// What the CUDA toolkit ships for linking against: a library that loads, but is no driver.

constexpr unsigned ERROR_STUB_LIBRARY = 34;

extern "C" __attribute__((visibility("default"))) unsigned cuInit(unsigned) { return ERROR_STUB_LIBRARY; }
