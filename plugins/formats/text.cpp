// Lines of text. Each is a record of one field, an empty line too.
#include "plugins/formats/lines/line_format.hpp"

using Text = rowmill::formats::LineFormat<rowmill::formats::Dialect{}>;

ROWMILL_FORMAT("text", Text)
