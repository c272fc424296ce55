// The few calls in which Windows differs from the other systems.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#ifdef _WIN32
#define NOMINMAX
#include <io.h>
#include <windows.h>
#undef small

inline void* openLibrary(const char* path) { return LoadLibraryA(path); }
inline void* findSymbol(void* library, const char* name) { return GetProcAddress(static_cast<HMODULE>(library), name); }
inline std::string libraryError() { return "error " + std::to_string(GetLastError()); }

inline FILE* newPrivateFile(std::string& path) {
  path = _tempnam(nullptr, "wavelint") + std::string(".dll");
  return std::fopen(path.c_str(), "wbx");
}
#else
#include <dlfcn.h>
#include <unistd.h>

// Global, so that the user's host code finds the driver's functions without being linked against it.
inline void* openLibrary(const char* path) { return dlopen(path, RTLD_LAZY | RTLD_GLOBAL); }
inline void* findSymbol(void* library, const char* name) { return dlsym(library, name); }

inline std::string libraryError() {
  const char* error = dlerror();
  return error ? error : "unknown error";
}

inline FILE* newPrivateFile(std::string& path) {
  const char* folder = std::getenv("TMPDIR");
  path = std::string(folder && *folder && access(folder, W_OK) == 0 ? folder : "/tmp") + "/wavelint-XXXXXX";
  return fdopen(mkstemp(&path[0]), "wb");
}
#endif

inline void* openLibraryImage(const std::string& image) {
  std::string path;
  FILE* file = newPrivateFile(path);
  if (!file) throw std::runtime_error("cannot write " + path);
  std::fwrite(image.data(), 1, image.size(), file);
  std::fclose(file);
  void* library = openLibrary(path.c_str());
  std::remove(path.c_str());
  if (!library) throw std::runtime_error("cannot load the host code: " + libraryError());
  return library;
}
