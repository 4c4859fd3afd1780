// The size of each kernel's parameter, which a launch copies. Kernels include this, so it includes
// no system header.
#pragma once

namespace emulator {

void register_parameter_bytes(const char* kernel, unsigned long bytes);

template <class Parameter>
void register_parameter(const char* name, void (*)(Parameter)) {
    register_parameter_bytes(name, sizeof(Parameter));
}

}  // namespace emulator

#define EMULATOR_REGISTER_PARAMETER(name)                            \
    __attribute__((constructor)) void register_parameter_##name() { \
        emulator::register_parameter(#name, name);                   \
    }
