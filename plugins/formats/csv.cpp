// Comma-separated values, quoted as in RFC 4180.
#include "plugins/formats/lines/line_format.hpp"

using Csv = rowmill::formats::LineFormat<rowmill::formats::Dialect{.separator = ',', .quoted = true}>;

ROWMILL_FORMAT("csv", Csv)
