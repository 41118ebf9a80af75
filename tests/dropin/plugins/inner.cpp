// A test changes the edition in the built file.
const char* inner_edition() { return "inner-1"; }
