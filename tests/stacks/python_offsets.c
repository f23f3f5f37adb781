// Prints the row of inject/stacks/python_layout.h for the interpreter whose headers it is compiled with.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 13
#include <internal/pycore_runtime.h>
#endif

#define NUMBER(value) printf(", %d", (int)(value))
#define OFFSET(type, field) NUMBER(offsetof(type, field))

static void print_frame(void) {
#if PY_MINOR_VERSION == 10
  OFFSET(PyThreadState, frame), NUMBER(-1);
  OFFSET(PyFrameObject, f_back), OFFSET(PyFrameObject, f_code), OFFSET(PyFrameObject, f_lasti), NUMBER(0);
#elif PY_MINOR_VERSION <= 12
  OFFSET(PyThreadState, cframe), OFFSET(_PyCFrame, current_frame);
  OFFSET(_PyInterpreterFrame, previous), OFFSET(_PyInterpreterFrame, f_code);
  OFFSET(_PyInterpreterFrame, prev_instr), OFFSET(_PyInterpreterFrame, owner);
#else
  OFFSET(PyThreadState, current_frame), NUMBER(-1);
  OFFSET(_PyInterpreterFrame, previous), OFFSET(_PyInterpreterFrame, f_executable);
  OFFSET(_PyInterpreterFrame, instr_ptr), OFFSET(_PyInterpreterFrame, owner);
#endif
}

static void print_threads(void) {
#if PY_MINOR_VERSION == 10
  NUMBER(0), OFFSET(PyFrameObject, f_localsplus);
#elif PY_MINOR_VERSION == 11
  NUMBER(0), OFFSET(_PyInterpreterFrame, localsplus);
#else
  OFFSET(PyThreadState, _status);
  OFFSET(_PyInterpreterFrame, localsplus);
#endif
  OFFSET(PyHeapTypeObject, ht_cached_keys);
#if PY_MINOR_VERSION >= 13
  OFFSET(_Py_DebugOffsets, interpreter_state.gc), OFFSET(_Py_DebugOffsets, gc.collecting);
#else
  NUMBER(0), NUMBER(0);
#endif
}

int main(void) {
  printf("{%d", PY_MINOR_VERSION);
  OFFSET(PyThreadState, thread_id);
  print_frame();
  OFFSET(PyCodeObject, co_filename), OFFSET(PyCodeObject, co_name);
  OFFSET(PyCodeObject, co_linetable), OFFSET(PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION == 10
  NUMBER(0);
#else
  OFFSET(PyCodeObject, co_code_adaptive);
#endif
  NUMBER(sizeof(PyASCIIObject)), NUMBER(sizeof(PyCompactUnicodeObject));
  print_threads();
  printf("},\n");
}
