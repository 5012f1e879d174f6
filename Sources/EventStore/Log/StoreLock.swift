import Dispatch

/// The one right to change a store, among threads and among processes.
///
/// It is a `flock` on the store's directory itself, so there is no lock file whose removal would admit two writers.
final class StoreLock: Sendable {
    private let folder: Folder
    private let directory: any File
    private let timeoutMicroseconds: Int
    /// Threads share the directory's descriptor, so the kernel does not keep them apart.
    private let gate = DispatchSemaphore(value: 1)

    init(_ folder: Folder, timeout: Duration) throws {
        self.folder = folder
        directory = try folder.files.open(folder.path, for: .directory)
        timeoutMicroseconds = Int(min(max(timeout / .microseconds(1), 0), 1e15))
    }

    func holding<Result>(_ body: () throws -> Result) throws -> Result {
        guard let result = try holding(ifFreeWithin: timeoutMicroseconds, body) else {
            throw EventStoreError(
                .lockTimeout,
                "Another writer has held \(folder.path) for \(timeoutMicroseconds / 1_000_000) seconds. "
                    + "Nothing was written. Try again when it has finished.")
        }
        return result
    }

    /// Files are opened by path, and the lock is on a directory. If that has been swapped, the lock guards nothing.
    func confirmFolder() throws {
        let current = try unlessMissing { try folder.files.open(folder.path, for: .directory).status().identity }
        guard try current == directory.status().identity else {
            throw EventStoreError(
                .notAStore, "\(folder.path) was moved, deleted or replaced while it was open. Open it again.")
        }
    }

    /// Nil if the lock did not come free in time.
    func holding<Result>(ifFreeWithin microseconds: Int, _ body: () throws -> Result) throws -> Result? {
        guard gate.wait(timeout: .now() + .microseconds(microseconds)) == .success else { return nil }
        defer { gate.signal() }
        // `flock` cannot time out, so poll: often at first, since a commit takes well under a millisecond.
        var waited = 0
        while try !directory.tryLock() {
            guard waited < microseconds else { return nil }
            let pause = min(50 + waited / 16, waited < 2_000_000 ? 500 : 5000)
            folder.files.sleep(microseconds: pause)
            waited += pause
        }
        defer { directory.unlock() }
        return try body()
    }
}
