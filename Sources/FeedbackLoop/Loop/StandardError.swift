#if canImport(Glibc)
    import Glibc
#else
    import Darwin
#endif

/// The last resort for a report, so there is nobody to tell if it fails.
func printToStandardError(_ message: String) {
    let line = message + "\n"
    _ = write(STDERR_FILENO, line, line.utf8.count)
}
