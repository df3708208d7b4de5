/* A plugin host: unload LIBRARY RULE, for a rule of 8 features. */
#include <dlfcn.h>
#include <fastbayes/fastbayes.h>
#include <stdio.h>
#include <unistd.h>

#define CALL(name) ((__typeof__(&name))dlsym(library, #name))
enum { count = 100000 };

int main(int argc, char** argv) {
  static double values[count * 8];
  static int32_t actions[count];
  const fastbayes_rows_f64 rows = {values, count, 8, 8, 1};
  void* library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
  fastbayes_rule* rule = NULL;
  if (library == NULL || CALL(fastbayes_rule_load)(argv[2], &rule) != FASTBAYES_OK ||
      CALL(fastbayes_decide_f64)(rule, &rows, actions, count, 2) != FASTBAYES_OK) {
    return 1;
  }
  CALL(fastbayes_rule_free)(rule);
  dlclose(library);
  usleep(100000);
  puts("alive");
  return 0;
}
