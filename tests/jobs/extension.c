/* A Python extension that starts UCX as ucx-py does: read, modify, init, then print the config. */
#include <Python.h>
#include <ucp/api/ucp.h>

static PyObject *start(PyObject *module, PyObject *arguments)
{
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    const char *tls = NULL;
    ucp_config_t *config;
    ucp_context_h context;
    ucp_worker_h worker;
    char *text;
    size_t size;
    if (!PyArg_ParseTuple(arguments, "|s", &tls))
        return NULL;
    if (ucp_config_read(NULL, NULL, &config) != UCS_OK ||
        (tls && ucp_config_modify(config, "TLS", tls) != UCS_OK) ||
        ucp_init_version(1, 9, &params, config, &context) != UCS_OK ||
        ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) != UCS_OK)
        return PyErr_Format(PyExc_RuntimeError, "UCX did not start");
    FILE *stream = open_memstream(&text, &size);
    ucp_config_print(config, stream, NULL, UCS_CONFIG_PRINT_CONFIG);
    fclose(stream);
    ucp_config_release(config);
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    PyObject *result = Py_BuildValue("ss", ucp_get_version_string(), text);
    free(text);
    return result;
}

PyMODINIT_FUNC PyInit_extension(void);
PyMODINIT_FUNC PyInit_extension(void)
{
    static PyMethodDef methods[] = {{"start", start, METH_VARARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "extension", NULL, 0, methods};
    return PyModuleDef_Init(&module);
}
