/* The exports of libcudnn.so that we lack. */
#include "libs/dnn/status.h"

#define SERVED(name)
#define LACKING(name) STAND_IN_MISSING(name, DNN_NOT_SUPPORTED)
#include "libs/dnn/exports.def"
