/* The boundary between rowmill and its plugins. It is plain C and is crossed once per batch. Write plugins
 * against <rowmill/job.hpp> or <rowmill/format.hpp>, which wrap it.
 *
 * A function that returns int returns 0 on success; otherwise it has called host->fail first. Pointers are
 * valid during the call only, except in a struct with a `release` function: its receiver calls that once,
 * from any thread, when it has done with the memory. */
#ifndef ROWMILL_ABI_H
#define ROWMILL_ABI_H

#include <rowmill/layout.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ROWMILL_ABI_VERSION 1
#define ROWMILL_NO_RECORD UINT32_MAX
/* Added to a code of the batch's only column, as a record: any row that has that value. */
#define ROWMILL_BY_VALUE 0x80000000U
#define ROWMILL_EVERY_INPUT UINT32_MAX

typedef struct rowmill_pair {
  rowmill_bytes name;
  rowmill_bytes value;
} rowmill_pair;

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
  const size_t* ends;
  const rowmill_bytes* values;
} rowmill_groups;

/* One cell of a job's output. Its byte ranges lie in rowmill_cells.data. */
typedef struct rowmill_cell {
  int64_t timestamp;
  uint32_t row_begin;
  uint32_t value_begin;
  uint32_t value_size;
  uint32_t target;         /* which WRITES declaration of this instance, counted from 0 */
  uint32_t qualifier_size; /* where the target is a family; the qualifier follows the value */
  uint16_t row_size;       /* 0 in a line */
  uint8_t kind;            /* HBase's type code: 4 is a put */
} rowmill_cell;

typedef struct rowmill_cells {
  uint32_t output; /* that all their targets belong to */
  const char* data;
  size_t data_size;
  const rowmill_cell* cells;
  size_t count;
  void* owner;
  void (*release)(void* owner);
} rowmill_cells;

/* Each READS declaration takes the next column of map's input. A WRITES one may also come during the job. */
enum rowmill_declaration_kind {
  ROWMILL_PARAMETER = 1,      /* name; text: default; help; number: 1 if it must be given */
  ROWMILL_READS_COLUMN = 2,   /* name: F:Q; text: type, or empty for any */
  ROWMILL_READS_FIELD = 3,    /* number, or a name from the header */
  ROWMILL_WRITES_COLUMN = 4,  /* name: F:Q; text: type */
  ROWMILL_WRITES_FAMILY = 5,  /* name: F; numbers: as in rowmill_family, for a new one, or all 0 */
  ROWMILL_FILTER = 6,         /* text */
  ROWMILL_FIELD_COUNT = 7,    /* number: a record with more fields is a bad line */
  ROWMILL_READS_CELLS = 8,    /* number: versions. cells.hpp has their layout */
  ROWMILL_SELECTS = 9,        /* name: F or F:Q */
  ROWMILL_ROW_RANGE = 10,     /* name: start; text: stop */
  ROWMILL_TIME_RANGE = 11,    /* numbers: from, and up to but not including */
  ROWMILL_WRITES_TABLE = 12,  /* a target for deletes of whole rows */
  ROWMILL_WRITES_LINES = 13,  /* a target whose values are lines of a file */
  ROWMILL_LOOKS_UP = 14,      /* name: a table; number: versions */
  ROWMILL_SIDE_FILE = 15,     /* name; help */
  ROWMILL_REDUCER_COUNT = 16, /* number */
  ROWMILL_SHAPE = 17          /* number: rowmill_shape flags */
};

enum rowmill_shape {
  ROWMILL_MAP_ONLY = 1,    /* map gives host->cells, and there is no reduce */
  ROWMILL_TASK_STATE = 2,  /* each map task needs a new instance, and lies in one file or table */
  ROWMILL_PARTITIONED = 4, /* a key starts with its reducer's number, as a big-endian uint16 */
  /* A key ends with a uint32: the size of its first part, which is what reduce groups by. No first part is
   * the start of another. */
  ROWMILL_SECONDARY_ORDER = 8,
  ROWMILL_WHOLE_FILES = 16 /* a map task is all of one file */
};

typedef struct rowmill_declaration {
  uint32_t kind;
  uint32_t place; /* the input or output that it is about, counted from 0, or ROWMILL_EVERY_INPUT */
  rowmill_bytes name;
  rowmill_bytes text;
  rowmill_bytes help;
  int64_t numbers[3];
} rowmill_declaration;

/* What the host looks at, from another thread, to tell where a call crashed and whether it hangs. */
typedef struct rowmill_pulse {
  volatile uint32_t record; /* the row, group or value being worked on; ROWMILL_NO_RECORD as a call begins */
  /* Any change of either shows progress within a record. */
  volatile uint32_t value;
  volatile uint32_t beat;
} rowmill_pulse;

typedef struct rowmill_lookup {
  uint32_t table;       /* which LOOKS_UP declaration, counted from 0 */
  rowmill_bytes start;  /* the first row from here */
  rowmill_bytes stop;   /* and before here, unless this is empty */
  rowmill_bytes column; /* F or F:Q; empty for all */
  /* The answer, valid until the next lookup. `row` is empty if there is none. */
  rowmill_bytes row;
  rowmill_bytes cells;
} rowmill_lookup;

/* What a plugin may call during a call to it, on the calling thread. */
typedef struct rowmill_host {
  void* self;
  rowmill_pulse* pulse;
  /* Blames the pulse's record. */
  void (*fail)(void* self, rowmill_bytes message);
  /* A line for the job's summary, such as a guess about a file. Equal lines are shown once. */
  void (*note)(void* self, rowmill_bytes message);
  void (*log)(void* self, rowmill_bytes line);
  void (*count)(void* self, rowmill_bytes counter, int64_t amount);
  void (*declare)(void* self, const rowmill_declaration* declaration);
  /* One element of a call's result: a field's name, a split with its size in bytes, a place, or a key. */
  void (*item)(void* self, rowmill_bytes item, uint64_t size);
  /* If one of these does not return 0, the host knows why, and the call should end. */
  int (*batch)(void* self, const rowmill_batch* batch);
  int (*cells)(void* self, const rowmill_cells* cells);
  int (*look_up)(void* self, rowmill_lookup* lookup);
} rowmill_host;

typedef struct rowmill_family {
  rowmill_bytes name;
  uint32_t versions;
  uint32_t min_versions;
  uint32_t ttl_seconds; /* 0: for ever */
} rowmill_family;

/* An input or an output. Only a table that exists has more than a format and a name. */
typedef struct rowmill_place {
  rowmill_bytes format;
  rowmill_bytes name;
  const rowmill_family* families;
  size_t family_count;
  const rowmill_pair* types; /* by F:Q */
  size_t type_count;
  const rowmill_bytes* splits; /* the first row of each region but the first */
  size_t split_count;
} rowmill_place;

typedef struct rowmill_job_setup {
  const rowmill_pair* parameters;
  size_t parameter_count;
  const rowmill_pair* file_options;
  size_t file_option_count;
  const rowmill_bytes* header; /* the field names of the first input file, if it has any */
  size_t header_count;
  const rowmill_pair* side_files; /* paths, by name */
  size_t side_file_count;
  const rowmill_place* inputs;
  size_t input_count;
  const rowmill_place* outputs;
  size_t output_count;
  uint32_t reducers;
  uint32_t combine;    /* 0: map must not combine what it emits */
  uint32_t describing; /* 1: nothing is given, and only the parameters and side files are of interest */
} rowmill_job_setup;

/* Where a batch of map's input comes from. */
typedef struct rowmill_origin {
  uint32_t input;
  rowmill_bytes file; /* empty for a table */
} rowmill_origin;

enum rowmill_phase { ROWMILL_MAPPING = 1, ROWMILL_REDUCING = 2 };

/* One instance is used by one thread at a time. A task is `begin`, any calls of map or of reduce, and `end`.
 */
typedef struct rowmill_job {
  uint32_t value_width; /* of the values that map emits; 0 if they vary */
  /* Declares what the job reads and writes, and makes an instance. */
  int (*create)(const rowmill_host* host, const rowmill_job_setup* setup, void** job);
  void (*destroy)(void* job);
  /* Each gives output as its phase does. */
  int (*begin)(const rowmill_host* host, void* job, uint32_t phase, uint32_t task);
  int (*end)(const rowmill_host* host, void* job);
  /* Gives host->batch batches of two plain columns, key and value. Does not release `input`. */
  int (*map)(const rowmill_host* host, void* job, const rowmill_batch* input, const rowmill_origin* origin);
  /* Folds value i into *totals[i], in order, skipping null totals. NULL if the host is not to combine. */
  int (*fold)(const rowmill_host* host, char* const* totals, const char* values, uint32_t count);
  /* Gives its output to host->cells. The keys lack what their shape added. */
  int (*reduce)(const rowmill_host* host, void* job, const rowmill_groups* groups);
  /* Gives host->item a key of reduce's as it reads in a message. */
  int (*show_key)(const rowmill_host* host, rowmill_bytes key);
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
