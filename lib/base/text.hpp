// Decoding, splitting and escaping of text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace earmark {

/// Removes leading and trailing ASCII white space.
std::string trim_whitespace(std::string_view text);
/// Returns a key for case-insensitive comparison: Unicode case-folded, and normalised to NFC.
std::string casefold_text(std::string_view text);
/// Splits `text` at each `separator`, and trims each part. Returns at least one part.
std::vector<std::string> split_and_trim(std::string_view text, char separator);

/// Converts a text file's bytes (UTF-8, or UTF-16 with a byte-order mark) to UTF-8 with LF line
/// endings. Throws, with the line number, if the encoding is invalid.
std::string decode_text(std::string bytes);

/// Returns `text` as one line of valid UTF-8, with each ASCII control character replaced by "?", so
/// that it cannot inject terminal escape sequences.
std::string sanitise_text(std::string_view text);

/// Returns "1 file" or "2 files", for a `noun` with a regular plural.
std::string format_count(std::size_t count, std::string_view noun);

/// Encloses `text` in double quotes, and doubles each double quote in it, as CSV and Praat do.
std::string quote_text(std::string_view text);

/// Returns `text` as one CSV field (RFC 4180). An apostrophe is prepended if a spreadsheet would
/// evaluate the field as a formula.
std::string escape_csv_field(std::string_view text);
/// Removes the apostrophe that escape_csv_field() prepends to a formula. `field` is already
/// unquoted.
std::string_view remove_formula_guard(std::string_view field);

/// Escapes `text` for XML or HTML, as an element's content or an attribute's value.
std::string escape_markup(std::string_view text);

/// Neutralises markup in `text` for subtitle formats that have no escape syntax, such as SRT.
std::string escape_subtitle(std::string_view text);

}  // namespace earmark
