/* The kernels' only uninitialised statics are their __shared__ variables. Gathering them here lets
   the scheduler fill them with junk; a section attribute would miss those in templates. */
SECTIONS {
    .emulated_shared : {
        HIDDEN(emulator_shared_start = .);
        *.kernels.o(.bss .bss.*)
        HIDDEN(emulator_shared_end = .);
    }
} INSERT AFTER .data;
