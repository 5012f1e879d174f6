#if canImport(Darwin)
    import Darwin
#else
    import Glibc
#endif

extension EventStoreError {
    /// A failed system call, as in "Cannot write /a/b: No space left on device."
    package static func system(_ code: Int32, _ action: String, _ path: String) -> EventStoreError {
        let advice =
            switch code {
            case ENOSPC, EDQUOT: " Free some space and try again."
            case EFBIG: " Raise the limit on file size and try again."
            default: ""
            }
        return EventStoreError(
            .io, "Cannot \(action) \(path): \(String(cString: strerror(code))).\(advice)", systemCode: code)
    }

    var isMissingFile: Bool { systemCode == ENOENT }
    var isNotADirectory: Bool { systemCode == ENOTDIR }
    var isExistingFile: Bool { systemCode == EEXIST }
    var isReadOnly: Bool { systemCode == EROFS || systemCode == EACCES || systemCode == EPERM }
}

/// The result of `body`, or nil if it failed because a file or directory does not exist.
func unlessMissing<Result>(_ body: () throws -> Result) throws -> Result? {
    do {
        return try body()
    } catch let error as EventStoreError where error.isMissingFile {
        return nil
    }
}
