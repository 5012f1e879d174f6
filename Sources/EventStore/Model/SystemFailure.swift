extension EventStoreError {
    /// A failed system call, as in "Cannot write /a/b: No space left on device."
    package static func system(_ code: Int32, _ action: String, _ path: String) -> EventStoreError {
        let cause = SystemError(code: code)
        let advice =
            cause.isDiskFull
            ? " Free some space and try again."
            : cause.isFileTooLarge ? " Raise the limit on file size and try again." : ""
        return EventStoreError(.io, "Cannot \(action) \(path): \(cause.text).\(advice)", systemCode: code)
    }

    var isMissingFile: Bool { systemCode == SystemError.missing }
    package var isDiskFull: Bool { SystemError(code: systemCode).isDiskFull }
    var isExistingFile: Bool { systemCode == SystemError.exists }
    var isNotADirectory: Bool { SystemError(code: systemCode).isNotADirectory }
    var isReadOnly: Bool { SystemError(code: systemCode).isForbidden }
}

/// The result of `body`, or nil if it failed because a file or directory does not exist.
package func unlessMissing<Result>(_ body: () throws -> Result) throws -> Result? {
    do {
        return try body()
    } catch let error as EventStoreError where error.isMissingFile {
        return nil
    }
}
