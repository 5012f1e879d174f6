import Dispatch

/// The one right to change a store, among threads and among processes.
///
/// It is a `flock` on the store's directory itself, so there is no lock file whose removal would admit two writers.
final class StoreLock: Sendable {
    let suspension = Suspension()
    private let diagnostics: Diagnostics
    private let folder: Folder
    /// Nil once the handle is closed.
    private let opened: Guarded<(any File)?>
    private let timeoutMicroseconds: Int
    /// Threads share the directory's descriptor, so `flock` does not keep them apart. This does, and is taken first.
    private let gate = DispatchSemaphore(value: 1)

    init(_ folder: Folder, timeout: Duration, diagnostics: Diagnostics) throws {
        self.diagnostics = diagnostics
        self.folder = folder
        opened = Guarded(try folder.files.open(folder.path, for: .directory))
        timeoutMicroseconds = Int(min(max(timeout / .microseconds(1), 0), 1e15))
    }

    func holding<Result>(_ body: () throws -> Result) throws -> Result {
        guard let result = try suspension.holding({ try take(within: timeoutMicroseconds, for: body) }) else {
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
        guard try current == directory().status().identity else {
            throw EventStoreError(
                .notAStore, "\(folder.path) was moved, deleted or replaced while it was open. Open it again.")
        }
    }

    /// Nil if the lock did not come free in time, or the handle is suspended.
    func holding<Result>(ifFreeWithin microseconds: Int, _ body: () throws -> Result) throws -> Result? {
        try suspension.unlessSuspended { try take(within: microseconds, for: body) } ?? nil
    }

    private func take<Result>(within microseconds: Int, for body: () throws -> Result) throws -> Result? {
        var waited = 0
        while gate.wait(timeout: .now() + .microseconds(min(microseconds - waited, 50_000))) != .success {
            guard try keepWaiting(&waited, after: 50_000, limit: microseconds) else { return nil }
        }
        defer { gate.signal() }
        let directory = try directory()
        // `flock` cannot time out, so poll: often at first, since a commit takes well under a millisecond.
        while try !directory.tryLock() {
            let pause = min(50 + waited / 16, waited < 2_000_000 ? 500 : 5000)
            guard waited < microseconds else { return nil }
            folder.files.sleep(microseconds: pause)
            _ = try keepWaiting(&waited, after: pause, limit: microseconds)
        }
        defer { directory.unlock() }
        return try body()
    }

    /// Runs `body` while no other thread of this handle has the lock. Returns false, at once, if one has.
    func ifFreeInThisHandle(_ body: () -> Void) -> Bool {
        guard gate.wait(timeout: .now()) == .success else { return false }
        defer { gate.signal() }
        body()
        return true
    }

    /// Waits for this handle's own holder, and then gives the directory up for good.
    func close(then release: () -> Void) {
        gate.wait()
        defer { gate.signal() }
        opened.withLock { $0 = nil }
        release()
    }

    private func directory() throws -> any File {
        guard let directory = opened.withLock({ $0 }) else { throw EventStoreError(closed: folder.path) }
        return directory
    }

    private func keepWaiting(_ waited: inout Int, after pause: Int, limit: Int) throws -> Bool {
        try Cancellation.check()
        waited += pause
        if waited >= 1_000_000, waited - pause < 1_000_000, waited < limit {
            diagnostics.report(Diagnostic(.slowLock, "Waiting for another writer, which holds \(folder.path)."))
        }
        return waited < limit
    }
}

extension Folder {
    /// Runs `body` under a lock on this folder, which others who ask wait for.
    package func locked<Result>(_ body: () throws -> Result) throws -> Result {
        try StoreLock(self, timeout: .seconds(60), diagnostics: Diagnostics(to: nil)).holding(body)
    }
}
