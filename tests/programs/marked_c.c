#include <sonde/sonde.h>

void zones_from_c(int count) {
  for (int i = 0; i < count; ++i) {
    SONDE_ZONE_BEGIN("from C");
    SONDE_ZONE_END();
  }
}
