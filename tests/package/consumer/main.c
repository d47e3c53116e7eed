/* Takes the version to expect, and compiles one op. */

#include "sdfuse/c_api.h"

#include <string.h>

int main(int argc, char **argv) {
  if (argc != 2 || strcmp(sdfuse_version(), argv[1]) != 0)
    return 1;
  float x = 3, square = 0;
  sdfuse_view input = {&x, SDFUSE_FLOAT32}, output = {&square, SDFUSE_FLOAT32};
  return sdfuse_exec_op_into("square", &input, 1, NULL, &output, 1) && square == 9 ? 0 : 2;
}
