// Release callbacks for the stand-ins in cuda.py. Those that ctypes makes take the GIL by themselves,
// which real ones need not: pylibcudf's calls Py_DECREF at once.

#include <stdint.h>

int PyGILState_Check(void);

// How often a callback has run without the GIL, and with it.
typedef int Calls[2];

struct ArrowArray {
    int64_t counts[5];
    void *pointers[3];
    void (*release)(struct ArrowArray *);
    Calls *calls;
};

struct OldTensor {
    int64_t tensor[6];
    Calls *calls;
};

struct VersionedTensor {
    uint32_t version[2];
    Calls *calls;
};

void release_array(struct ArrowArray *array) {
    (*array->calls)[PyGILState_Check()]++;
    array->release = 0;
}

void delete_old(struct OldTensor *tensor) { (*tensor->calls)[PyGILState_Check()]++; }

void delete_versioned(struct VersionedTensor *tensor) { (*tensor->calls)[PyGILState_Check()]++; }
