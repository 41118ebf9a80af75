/* The boundary between rowmill and its plugins. It is plain C and is crossed once per batch. Write plugins
 * against <rowmill/job.hpp> or <rowmill/format.hpp>, which wrap it.
 *
 * A function that returns int returns 0 on success; otherwise it has called host->fail first. Pointers are
 * valid during the call only, except in a struct with a `release` function: its receiver calls that once,
 * from any thread, when it has done with the memory. */
#ifndef ROWMILL_ABI_H
#define ROWMILL_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ROWMILL_ABI_VERSION 1
#define ROWMILL_NO_RECORD UINT32_MAX
/* As a cell's timestamp: the time of the write. */
#define ROWMILL_NOW INT64_MAX

typedef struct rowmill_bytes {
  const char* data;
  size_t size;
} rowmill_bytes;

typedef struct rowmill_pair {
  rowmill_bytes name;
  rowmill_bytes value;
} rowmill_pair;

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

typedef struct rowmill_batch {
  uint32_t rows;
  uint32_t column_count;
  const rowmill_column* columns;
  const uint32_t* selection; /* the rows that count, ascending, or NULL for all */
  uint32_t selected;
  /* Row keys, decoded when first asked for; for a file, each record's position as a little-endian uint64.
   * Returns NULL if they cannot be read. The function is NULL in a batch that has none. */
  const rowmill_column* (*keys)(void* owner);
  void* owner;
  void (*release)(void* owner);
} rowmill_batch;

/* Reduce input. Group g has keys[g] and values[ends[g - 1]] up to values[ends[g]]. */
typedef struct rowmill_groups {
  uint32_t count;
  const rowmill_bytes* keys;
  const uint32_t* ends;
  const rowmill_bytes* values;
} rowmill_groups;

/* One cell of a job's output. Its byte ranges lie in rowmill_cells.data. */
typedef struct rowmill_cell {
  int64_t timestamp;
  uint32_t row_begin;
  uint32_t value_begin;
  uint32_t value_size;
  uint32_t target;         /* which WRITES declaration, counted from 0 */
  uint32_t qualifier_size; /* where the target is a family; the qualifier follows the value */
  uint16_t row_size;
  uint8_t kind; /* HBase's type code: 4 is a put */
} rowmill_cell;

typedef struct rowmill_cells {
  const char* data;
  size_t data_size;
  const rowmill_cell* cells;
  size_t count;
  void* owner;
  void (*release)(void* owner);
} rowmill_cells;

enum rowmill_declaration_kind {
  ROWMILL_PARAMETER = 1,     /* name; text: default; help */
  ROWMILL_READS_COLUMN = 2,  /* name: F:Q; text: type, or empty for any. Takes the next batch column */
  ROWMILL_READS_FIELD = 3,   /* number, or a name from the header. Takes the next batch column */
  ROWMILL_WRITES_COLUMN = 4, /* name: F:Q; text: type */
  ROWMILL_WRITES_FAMILY = 5, /* name: F */
  ROWMILL_FILTER = 6,        /* text */
  ROWMILL_FIELD_COUNT = 7    /* number: a record with more fields is a bad line */
};

typedef struct rowmill_declaration {
  uint32_t kind;
  uint32_t number;
  rowmill_bytes name;
  rowmill_bytes text;
  rowmill_bytes help;
} rowmill_declaration;

/* What a plugin may call during a call to it, on the calling thread. */
typedef struct rowmill_host {
  void* self;
  /* `record` is the row or group of the input that was being worked on, or ROWMILL_NO_RECORD. */
  void (*fail)(void* self, rowmill_bytes message, uint32_t record);
  /* A line for the job's summary, such as a guess about a file. Equal lines are shown once. */
  void (*note)(void* self, rowmill_bytes message);
  void (*count)(void* self, rowmill_bytes counter, int64_t amount);
  void (*declare)(void* self, const rowmill_declaration* declaration);
  /* One element of a call's result: a field's name, a split with its size in bytes, or a place. */
  void (*item)(void* self, rowmill_bytes item, uint64_t size);
  void (*batch)(void* self, const rowmill_batch* batch);
  void (*cells)(void* self, const rowmill_cells* cells);
} rowmill_host;

typedef struct rowmill_job_setup {
  const rowmill_pair* parameters;
  size_t parameter_count;
  const rowmill_pair* file_options;
  size_t file_option_count;
  const rowmill_bytes* header; /* the field names of the first input file, if it has any */
  size_t header_count;
  const rowmill_pair* output_types; /* the types that the output table declares, by F:Q */
  size_t output_type_count;
  uint32_t combine; /* 0: map must not combine what it emits */
} rowmill_job_setup;

/* One instance is used by one thread at a time. */
typedef struct rowmill_job {
  uint32_t value_width; /* of the values that map emits; 0 if they vary */
  /* Declares what the job reads and writes, and makes an instance. */
  int (*create)(const rowmill_host* host, const rowmill_job_setup* setup, void** job);
  void (*destroy)(void* job);
  /* Gives host->batch batches of two plain columns, key and value. Does not release `input`. */
  int (*map)(const rowmill_host* host, void* job, const rowmill_batch* input);
  /* Folds value i into *totals[i], in order, skipping null totals. NULL if the job has no combiner. */
  int (*fold)(const rowmill_host* host, char* const* totals, const char* values, uint32_t count);
  /* Gives its output to host->cells. */
  int (*reduce)(const rowmill_host* host, void* job, const rowmill_groups* groups);
} rowmill_job;

/* A field that a job reads: by its name in the header, or by its number if the name is empty. */
typedef struct rowmill_field {
  uint32_t number;
  rowmill_bytes name;
} rowmill_field;

typedef struct rowmill_file {
  rowmill_bytes path;
  /* The file options by their flag's name: header, separator, encoding, skip-bad-lines. */
  const rowmill_pair* options;
  size_t option_count;
  const rowmill_field* fields;
  size_t field_count;
  uint32_t expected_fields; /* how many a record may have; 0 if the job does not say */
} rowmill_file;

typedef struct rowmill_format {
  /* Gives host->item the name of each field. Called with the option `header` only, before fields are known.
   */
  int (*header)(const rowmill_host* host, const rowmill_file* file);
  /* Gives host->item the file's splits in order, each about `split_bytes` long. Only `open` reads them. */
  int (*plan)(const rowmill_host* host, const rowmill_file* file, uint64_t split_bytes);
  int (*open)(const rowmill_host* host, const rowmill_file* file, rowmill_bytes split, void** reader);
  /* Gives host->batch one batch with a column for each of the file's `fields`, or none at the split's end. */
  int (*next)(const rowmill_host* host, void* reader);
  void (*close)(void* reader);
  /* Gives host->item a record's position in words, such as "line 12". May be slow. */
  int (*locate)(const rowmill_host* host, const rowmill_file* file, uint64_t position);
} rowmill_format;

enum rowmill_plugin_kind { ROWMILL_JOB_PLUGIN = 1, ROWMILL_FORMAT_PLUGIN = 2 };

/* A library's ELF section ".rowmill" is an array of these, so that it can be inspected without being run.
 * This struct is the same in every ABI version. Its strings end with a zero byte. */
typedef struct rowmill_label {
  uint32_t abi_version;
  uint32_t kind;
  char name[56];
  char symbol[128]; /* the exported rowmill_job or rowmill_format */
} rowmill_label;

#ifdef __cplusplus
}

/* Exports `table`, of type `type`, as the plugin `name`. `identifier` must be unique in the library. */
#define ROWMILL_EXPORT_PLUGIN(kind, name, type, identifier, table)                                  \
  extern "C" __attribute__((visibility("default"))) const type rowmill_plugin_##identifier = table; \
  __attribute__((used, retain, section(".rowmill"),                                                 \
                 aligned(64))) static const rowmill_label rowmill_label_##identifier = {            \
      ROWMILL_ABI_VERSION, kind, name, "rowmill_plugin_" #identifier};
#endif

#endif
