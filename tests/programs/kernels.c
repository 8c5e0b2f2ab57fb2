/* kernels [SYMBOL COUNT]...: launches each kernel so many times. */
#include "support.h"

int main(int argc, char **argv)
{
    use_device(0);
    for (int i = 1; i + 1 < argc; i += 2)
        launch(load_function(argv[i]), number(argv[i + 1]));
    return 0;
}
