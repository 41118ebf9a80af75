const char* inner_edition();

const char* borrowed_edition() { return inner_edition(); }
