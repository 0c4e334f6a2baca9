#include "cancellation.h"
#include "treadle/linalg.h"

namespace treadle::python {
namespace {

/// Makes `Kind` arrive in Python as the class of that name in treadle._errors.
template <class Kind>
void translate(const char* name) {
  nb::object python_class = nb::module_::import_("treadle._errors").attr(name);
  const auto translator = [](const std::exception_ptr& thrown, void* payload) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Kind& error) {
      // A damaged file can put any bytes into a message.
      const std::string message = error.what();
      const nb::object text = nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
      PyErr_SetObject(static_cast<PyObject*>(payload), text.ptr());
    }
  };
  nb::register_exception_translator(translator, python_class.release().ptr());
}

void bind(nb::module_& module) {
  // Later translators are tried first.
  translate<Error>("Error");
  translate<InvalidArgument>("InvalidArgument");
  translate<LinAlgError>("LinAlgError");
  translate<FileError>("FileError");
  translate<Unsupported>("Unsupported");
  translate<OutOfMemory>("OutOfMemory");
  translate<DeviceLost>("DeviceLost");
  translate<Cancelled>("Cancelled");
  translate<InternalError>("InternalError");

  // Objects that other libraries hold at exit are no leak of ours.
  nb::set_leak_warnings(false);
  module.attr("version") = TREADLE_VERSION;
  Interruptible::find_main_thread();
  bind_device(module);
  bind_tensor(module);
  bind_address(module);
  bind_arrays(module);
  bind_blas(module);
  bind_linalg(module);
  bind_sparse(module);
  bind_kernels(module);
  bind_numerics(module);
  bind_nn(module);
  bind_training(module);
  bind_dlpack(module);
  bind_package(module);
  bind_model(module);
  bind_language_model(module);
  bind_tuning(module);
}

}  // namespace
}  // namespace treadle::python

NB_MODULE(_native, module) { treadle::python::bind(module); }
