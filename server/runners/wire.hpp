// The runner's protocol. A request is one line of words, and a reply one line of JSON after a marker.
// Bytes travel as base64, so that the stream survives any launcher and needs no shared folder.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "gpu.h"

inline void must(GpuError error) {
  if (error) throw std::runtime_error(error);
}

inline std::string toBase64(const void* data, size_t size) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const auto* bytes = static_cast<const unsigned char*>(data);
  std::string text;
  unsigned held = 0, bits = 0;
  for (size_t i = 0; i < size; i++) {
    held = held << 8 | bytes[i];
    for (bits += 8; bits >= 6; bits -= 6) text += digits[held >> (bits - 6) & 63];
  }
  if (bits) text += digits[held << (6 - bits) & 63];
  return text;
}

inline std::string fromBase64(const std::string& text) {
  std::string bytes;
  unsigned held = 0, bits = 0;
  for (char c : text) {
    if (c == '=') break;
    held = held << 6 | (c == '+' ? 62 : c == '/' ? 63 : c <= '9' ? c - '0' + 52 : c <= 'Z' ? c - 'A' : c - 'a' + 26);
    if ((bits += 6) >= 8) bytes += static_cast<char>(held >> (bits -= 8));
  }
  return bytes;
}

class Request {
 public:
  explicit Request(std::string line) : line_(std::move(line)) {}

  bool more() const { return at_ < line_.size(); }

  std::string word() {
    if (!more()) throw std::runtime_error("the request is cut short");
    const size_t space = line_.find(' ', at_), start = at_;
    const size_t end = space == std::string::npos ? line_.size() : space;
    at_ = end + 1;
    return line_.substr(start, end - start);
  }

  uint64_t whole() { return std::strtoull(word().c_str(), nullptr, 10); }
  unsigned small() { return static_cast<unsigned>(whole()); }
  double real() { return std::strtod(word().c_str(), nullptr); }
  std::string bytes() { return fromBase64(word()); }

 private:
  std::string line_;
  size_t at_ = 0;
};

inline std::string jsonOf(double value) {
  char text[32];
  std::snprintf(text, sizeof text, "%.17g", value);
  return std::isfinite(value) ? text : std::isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"";
}

inline std::string jsonOf(const std::string& value) {
  std::string text = "\"";
  for (unsigned char c : value) {
    char escape[8];
    std::snprintf(escape, sizeof escape, c < ' ' || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
    text += escape;
  }
  return text + '"';
}

class Json {
 public:
  Json& raw(const char* key, const std::string& json) {
    members_ += (members_.empty() ? "\"" : ",\"") + std::string(key) + "\":" + json;
    return *this;
  }
  Json& number(const char* key, double value) { return raw(key, jsonOf(value)); }
  Json& text(const char* key, const std::string& value) { return raw(key, jsonOf(value)); }

  template <class Numbers>
  Json& numbers(const char* key, const Numbers& values) {
    std::string items;
    for (auto value : values) items += (items.empty() ? "" : ",") + jsonOf(static_cast<double>(value));
    return raw(key, "[" + items + "]");
  }

  std::string str() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};
