// Run at configure time, to choose the instruction set of a source install.
#include "core/cpu.h"

int main() { return thetahat::cpu_level(); }
