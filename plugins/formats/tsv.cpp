// Tab-separated values. A quote is data.
#include "plugins/formats/lines/line_format.hpp"

using Tsv = rowmill::formats::LineFormat<rowmill::formats::Dialect{.separator = '\t'}>;

ROWMILL_FORMAT("tsv", Tsv)
