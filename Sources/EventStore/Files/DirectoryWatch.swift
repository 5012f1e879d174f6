import Dispatch

#if os(Linux)
    import Glibc
#endif

/// Reports changes to a directory's files: through inotify, which costs nothing while idle, or else by polling.
///
/// Sendable because its one property never changes, and dispatch sources are thread-safe.
final class DirectoryWatch: @unchecked Sendable {
    private let source: any DispatchSourceProtocol

    init(_ path: String, onChange: @escaping @Sendable () -> Void) {
        let queue = DispatchQueue(label: "EventStore.watch")
        source = Self.notifications(of: path, on: queue, onChange) ?? Self.timer(on: queue, onChange)
        source.activate()
    }

    deinit { source.cancel() }

    private static func notifications(
        of path: String, on queue: DispatchQueue, _ onChange: @escaping @Sendable () -> Void
    ) -> (any DispatchSourceProtocol)? {
        #if os(Linux)
            let descriptor = inotify_init1(Int32(IN_NONBLOCK | IN_CLOEXEC))
            guard descriptor >= 0 else { return nil }
            // A close tells of a writer that was killed after its sync, whose commit is then adopted.
            guard inotify_add_watch(descriptor, path, UInt32(IN_MODIFY | IN_MOVED_TO | IN_CLOSE_WRITE)) >= 0 else {
                close(descriptor)
                return nil
            }
            let source = DispatchSource.makeReadSource(fileDescriptor: descriptor, queue: queue)
            source.setEventHandler {
                withUnsafeTemporaryAllocation(byteCount: 4096, alignment: 8) {
                    _ = read(descriptor, $0.baseAddress, $0.count)
                }
                onChange()
            }
            source.setCancelHandler { close(descriptor) }
            return source
        #else
            return nil
        #endif
    }

    private static func timer(
        on queue: DispatchQueue, _ onChange: @escaping @Sendable () -> Void
    ) -> any DispatchSourceProtocol {
        let timer = DispatchSource.makeTimerSource(queue: queue)
        timer.schedule(deadline: .now(), repeating: .milliseconds(50))
        timer.setEventHandler(handler: onChange)
        return timer
    }
}
