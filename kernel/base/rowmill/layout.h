/* How data lies in memory, on both sides of the plugin ABI (abi.h). */
#ifndef ROWMILL_LAYOUT_H
#define ROWMILL_LAYOUT_H

#include <stddef.h>
#include <stdint.h>

/* As a cell's timestamp: the time of the write. */
#define ROWMILL_NOW INT64_MAX

typedef struct rowmill_bytes {
  const char* data;
  size_t size;
} rowmill_bytes;

/* One column of a batch. Its arrays are little-endian and need not be aligned. Row r holds value number
 * codes[r], or number r where there are no codes; a row that is not present still has a valid number. */
typedef struct rowmill_column {
  const char* data;
  const char* begins;     /* uint32 per value: where it starts in data. NULL: every value is `width` bytes */
  const char* ends;       /* uint32 per value: where it ends */
  const char* codes;      /* uint16 per row, or NULL */
  const uint8_t* present; /* a bit per row, lowest bit first, or NULL if every row is present */
  uint32_t width;
  uint32_t values; /* how many values data holds */
} rowmill_column;

#endif
